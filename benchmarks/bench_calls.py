"""Importing each format of calls, exporting, and checking, through the command line."""

import gzip
import shutil
import tempfile
from pathlib import Path

import numpy as np

import admixlab as al
from admixlab.checks.duplicates import MARKERS, find_duplicates
from tests.support.timing import ADMIXLAB, time_call, time_command

CHROMOSOME_BP = 200_000_000


def _calls(people, markers):
    """Each marker's position and calls [person, haplotype], with about a dozen switches a haplotype."""
    rng = np.random.default_rng(1)
    calls = (rng.random(2 * people) < 0.2).astype(np.uint8)
    for bp in np.linspace(1, CHROMOSOME_BP, markers).astype(int):
        switching = rng.integers(2 * people, size=rng.poisson(24 * people / markers))
        calls[switching] = rng.random(len(switching)) < 0.2
        yield bp, calls.reshape(-1, 2)


def _cells(*texts):
    return np.array([f"\t{text}".encode() for text in texts])


def _write_msp(handle, ids, rows):
    columns = "".join(f"\t{name}.0\t{name}.1" for name in ids)
    handle.write(
        f"#Subpopulation order/codes: A=0\tB=1\n#chm\tspos\tepos\tsgpos\tegpos\tn snps{columns}\n".encode()
    )
    cells = _cells(0, 1)
    for bp, calls in rows:
        handle.write(f"1\t{bp}\t{bp}\t{bp / 1e6}\t{bp / 1e6}\t1".encode() + cells[calls].tobytes() + b"\n")


def _write_fb(handle, ids, rows):
    columns = "".join(f"\t{name}:::hap{copy}:::{label}" for name in ids for copy in (1, 2) for label in "AB")
    handle.write(f"chromosome\tphysical_position\tgenetic_position\tgenetic_marker_index{columns}\n".encode())
    cells = _cells("0.99871\t0.00129", "0.01250\t0.98750")
    for bp, calls in rows:
        handle.write(f"1\t{bp}\t{bp / 1e6}\t0".encode() + cells[calls].tobytes() + b"\n")


def _write_flare(handle, ids, rows):
    fields = [("GT", "String"), ("AN1", "Integer"), ("AN2", "Integer")]
    lines = ["##fileformat=VCFv4.2", "##contig=<ID=1>", "##ANCESTRY=<A=0,B=1>"]
    lines += [f'##FORMAT=<ID={name},Number=1,Type={kind},Description="">' for name, kind in fields]
    lines += ["\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *ids]), ""]
    handle.write("\n".join(lines).encode())
    cells = _cells(*(f"{gt}:{a}:{b}" for gt in ("0|0", "0|1", "1|0", "1|1") for a in (0, 1) for b in (0, 1)))
    genotypes = np.random.default_rng(2).integers(4, size=(97, len(ids)), dtype=np.uint8)
    for bp, calls in rows:
        values = cells[4 * genotypes[bp % 97] + 2 * calls[:, 0] + calls[:, 1]]
        handle.write(f"1\t{bp}\t.\tA\tC\t.\t.\t.\tGT:AN1:AN2".encode() + values.tobytes() + b"\n")


def _row(job, size, timing):
    return {
        "job": job,
        "size": size,
        "wall s": f"{timing.wall:.1f}",
        "CPU s": f"{timing.cpu:.1f}",
        "peak GB": f"{timing.peak_gb:.2f}",
    }


def _imports(folder, people, markers):
    ids = [f"p{person}" for person in range(people)]
    for name, write, rows in [
        ("x.msp.tsv", _write_msp, markers),
        ("x.fb.tsv", _write_fb, markers // 5),
        ("x.anc.vcf.gz", _write_flare, markers),
    ]:
        path = folder / name
        for count in (2, rows):  # the first warms the compiled code
            with gzip.open(path, "wb", 1) if name.endswith("gz") else path.open("wb") as handle:
                write(handle, ids, _calls(people, count))
            timing = time_command(ADMIXLAB, "import", path, "--map", "1cM/Mb", "--out", folder / "calls.nc")
        size = f"{people:,} people x {rows:,} rows"
        yield _row(f"import {name[2:]}", size, timing)
        if write is _write_flare and shutil.which("bcftools"):
            yield _row(
                "bcftools view -Ou, same file",
                size,
                time_command("bcftools", "view", "-Ou", "-o", "/dev/null", path),
            )
        path.unlink()


def measure(people=10_000, markers=10_000, biobank=100_000):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield from _imports(folder, people, markers)
        run = al.simulate(people=people, markers=44).true_run()
        run.save(folder / "run.nc")
        size = f"{people:,} people x {len(run.local.loci):,} loci"
        for kind in ("tsv", "bed", "msp", "grm"):
            words = ["export", folder / "run.nc", "--format", kind, "--out", folder / "x"]
            yield _row(f"export {kind}", size, time_command(ADMIXLAB, *words))
        timing = time_command(ADMIXLAB, "import", folder / "x.tracts.bed", "--out", folder / "calls.nc")
        yield _row("import tracts.bed", size, timing)
    study = al.simulate(people=2000).study
    yield _row(
        "al.check(study)", "2,000 people x 2,154 markers", time_call(lambda: al.check(study), repeats=2)
    )
    genotypes = np.random.default_rng(3).choice(np.array([0, 0, 1, 1, 2], np.int8), (MARKERS, biobank))
    yield _row("finding duplicates", f"{biobank:,} people", time_call(lambda: find_duplicates(genotypes)))
