"""Files to take away: the run, the results, exports for other tools, and the report."""

import shutil
import tempfile
from pathlib import Path

import admixlab as al
from admixlab.errors import InputError
from admixlab_dashboard.report import write_report
from admixlab_dashboard.state.workbench import Workbench

LARGEST_DOWNLOAD = 200_000_000  # bytes; a download passes through the memory of the server and the browser
EXPORTS = {
    "Shares and dosages": "tsv",
    "Tracts (BED)": "bed",
    "RFMix": "msp",
    "ADMIXTURE": "q",
    "GCTA kinship": "grm",
}


def download(bench: Workbench, what: str) -> tuple[str, bytes]:
    """The name and content of one of `EXPORTS`, or of the Run, the Report, the Scan or the Heritability."""
    _require_small(bench, what)
    with tempfile.TemporaryDirectory() as folder:
        parts = Path(folder, "parts")
        parts.mkdir()
        _write(bench, what, parts / "results")
        path, *others = parts.iterdir()
        if others:
            path = Path(shutil.make_archive(f"{folder}/{EXPORTS.get(what, what.lower())}", "zip", parts))
        return path.name, path.read_bytes()


def _write(bench: Workbench, what: str, prefix: Path) -> None:
    assert bench.run is not None
    if what == "Run":
        bench.run.save(prefix.with_name("run.nc"))
    elif what == "Report":
        write_report(bench, prefix.with_name("report.html"))
    elif what in EXPORTS:
        al.export(bench.run, prefix, format=EXPORTS[what], ancestry=bench.ancestry_name)
    else:
        (bench.scan if what == "Scan" else bench.heritability).save(prefix)


def _require_small(bench: Workbench, what: str) -> None:
    assert bench.run is not None
    people, cells = len(bench.run.people), bench.run.local.codes.size
    size = 4 * people**2 if EXPORTS.get(what) == "grm" else cells if what in ("Run", *EXPORTS) else 0
    if size > LARGEST_DOWNLOAD:
        raise InputError(
            f"That would be about {size / 1e6:,.0f} MB, and the limit is {LARGEST_DOWNLOAD / 1e6:.0f} MB. "
            "Save the run on the server, and use admixlab export there."
        )
