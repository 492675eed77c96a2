"""Files to take away: the run, the results, exports for other tools, and the report."""

import io
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import admixlab as al
from admixlab.core.model import Model
from admixlab.runtime.errors import InputError
from admixlab_dashboard.paper.on_page import OnPage
from admixlab_dashboard.state import recipe
from admixlab_dashboard.state.workbench import Workbench

LARGEST_DOWNLOAD = 200_000_000  # bytes; a download passes through the memory of the server and the browser
EXPORTS = {
    "Proportions and dosages": "tsv",
    "Tracts (BED)": "bed",
    "RFMix": "msp",
    "FLARE": "flare",
    "admix-kit": "lanc",
    "Tractor": "tractor",
    "Frequencies by ancestry": "frequencies",
    "ADMIXTURE": "q",
    "GCTA kinship": "grm",
    "Relatives": "kinship",
}


def download(
    bench: Workbench, what: str, genotypes: Sequence[str] = (), without_phase: bool = False
) -> tuple[str, bytes]:
    """The name and content of one of `EXPORTS`, or of the Run, the Report, the Scan or the Heritability."""
    _require_small(bench, what)
    with tempfile.TemporaryDirectory() as folder:
        _write(bench, what, Path(folder, "results"), genotypes, without_phase)
        return _packed(Path(folder), EXPORTS.get(what, what.lower()))


def result_files(result: Any, name: str) -> tuple[str, bytes]:
    """All that the command `name` writes, as one archive."""
    with tempfile.TemporaryDirectory() as folder:
        result.save(Path(folder, "results"))
        return _packed(Path(folder), name)


def model_file(model: Model) -> tuple[str, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model.nc"))
        return _packed(Path(folder), "model")


def _packed(folder: Path, name: str) -> tuple[str, bytes]:
    paths = sorted(folder.iterdir())
    if (size := sum(path.stat().st_size for path in paths)) > LARGEST_DOWNLOAD:
        raise InputError(f"{_too_large(size)} Use the copied command, on the server.")
    return (paths[0].name, paths[0].read_bytes()) if len(paths) == 1 else (f"{name}.zip", _zipped(paths))


def _too_large(size: int) -> str:
    return f"That would be about {size / 1e6:,.0f} MB, and the limit is {LARGEST_DOWNLOAD / 1e6:.0f} MB."


def _zipped(paths: list[Path]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", compresslevel=1) as archive:
        for path in paths:
            archive.write(
                path, path.name, zipfile.ZIP_STORED if path.suffix == ".gz" else zipfile.ZIP_DEFLATED
            )
    return content.getvalue()


def _write(bench: Workbench, what: str, prefix: Path, genotypes: Sequence[str], without_phase: bool) -> None:
    assert bench.run is not None
    if what == "Run":
        bench.run.save(prefix.with_name("run.nc"))
    elif what == "Report":
        from admixlab_dashboard.report import write_report  # a page starts sooner without matplotlib

        command = recipe.as_command(bench, with_ids=False)
        write_report([OnPage(bench)], prefix.with_name("report.html"), bench.data.label, command)
    elif what in EXPORTS:
        study, snps = bench.data.study if bench.data else None, bench.run.snps
        own = study if snps and snps.phased is None else None
        if EXPORTS[what] in ("frequencies", "tractor"):  # these are of the Variants view's genotypes
            own = bench.variants.choices.genotypes or (study if EXPORTS[what] == "frequencies" else own)
        al.export(
            bench.run,
            prefix,
            genotypes=list(genotypes) or own,
            format=EXPORTS[what],
            ancestry=bench.ancestry_name,
            without_phase=without_phase,
        )
    else:
        (bench.scan if what == "Scan" else bench.heritability).save(prefix)


def _require_small(bench: Workbench, what: str) -> None:
    assert bench.run is not None
    people, cells = len(bench.run.people), bench.run.local.codes.size
    size = 4 * people**2 if EXPORTS.get(what) == "grm" else cells if what in ("Run", *EXPORTS) else 0
    if EXPORTS.get(what) in ("flare", "lanc") and bench.run.snps:
        size = people * len(bench.run.snps.markers)
    if EXPORTS.get(what) == "tractor" and bench.run.snps:
        size = people * len(bench.run.snps.markers) * len(bench.run.ancestries)
    if size > LARGEST_DOWNLOAD:
        raise InputError(f"{_too_large(size)} Save the run on the server, and use admixlab export there.")
