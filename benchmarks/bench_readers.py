"""Each genotype reader on 100 million genotypes, beside plink2 or bcftools reading the same file.

Every program decodes every genotype and counts alleles. Ours is timed after its imports.
"""

import os
import shutil
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from admixlab.io.frequencies import tally
from admixlab.io.genotypes import open_genotypes
from tests.support.timing import time_call, time_command

PEOPLE, MARKERS = 2000, int(os.environ.get("ADMIXLAB_BENCH_MARKERS", 50_000))


def measure():
    if not (shutil.which("plink2") and shutil.which("bcftools")):
        yield {"readers": "skipped: plink2 and bcftools are needed"}
        return
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _write_every_format(folder)
        for file, peer, options in [
            ("x.bed", "plink2", "--bfile x --freq"),
            ("x.pgen", "plink2", "--pfile x --freq"),
            ("x.vcf", "plink2", "--vcf x.vcf --freq"),
            ("x.vcf.gz", "plink2", "--vcf x.vcf.gz --freq"),
            ("x.vcf.gz", "bcftools", "view x.vcf.gz --min-ac 0 -Ou -o out.bcf"),
            ("x.bcf", "plink2", "--bcf x.bcf --freq"),
            ("x.bcf", "bcftools", "view x.bcf --min-ac 0 -Ou -o out.bcf"),
            ("x.geno", None, None),
            ("x.packedancestrymapgeno", None, None),
            ("x.ancestrymapgeno", None, None),
        ]:
            ours = time_call(partial(_count_alleles, folder / file), repeats=2 if peer else 1)
            theirs = peer and time_command(peer, *options.split(), cwd=folder)
            yield {
                "file": file,
                "million genotypes": f"{PEOPLE * MARKERS / 1e6:.0f}",
                "wall s": f"{ours.wall:.2f}",
                "CPU s": f"{ours.cpu:.2f}",
                "peer": peer or "neither reads it",
                "peer's wall s": f"{theirs.wall:.2f}" if theirs else "",
                "ratio": f"{ours.wall / theirs.wall:.1f}" if theirs else "",
            }


def _count_alleles(path):
    file = open_genotypes(path)
    return tally(file.genotypes, np.arange(len(file.markers)), [slice(None)])


def _write_every_format(folder):
    time_command(
        "plink2",
        "--dummy",
        PEOPLE,
        MARKERS,
        0.01,
        "acgt",
        "--seed",
        1,
        "--make-bed",
        "--out",
        "x",
        cwd=folder,
    )
    for options in ["--make-pgen", "--export vcf", "--export vcf bgz", "--export bcf"]:
        time_command("plink2", "--bfile", "x", *options.split(), "--out", "x", cwd=folder)
    file = open_genotypes(folder / "x.bed")
    counts = file.genotypes.counts(np.arange(MARKERS))
    markers = file.markers[["id", "chrom", "genetic", "bp", "counted", "other"]]
    markers.to_csv(folder / "x.snp", sep=" ", header=False, index=False)
    (folder / "x.ind").write_text("".join(f"{name} U Case\n" for name in file.people.index))
    digits = np.frombuffer(b"0129", np.uint8)[counts]
    np.column_stack([digits, np.full(MARKERS, ord("\n"), np.uint8)]).tofile(folder / "x.geno")
    packed = (counts.view(np.uint8).reshape(MARKERS, -1, 4) << np.array([6, 4, 2, 0], np.uint8)).sum(
        2, np.uint8
    )
    header = f"GENO {PEOPLE} {MARKERS} 0 0".encode().ljust(packed.shape[1], b"\0")
    (folder / "x.packedancestrymapgeno").write_bytes(header + packed.tobytes())
    endings = np.array([[f" {name} {count}\n" for name in file.people.index] for count in range(3)], object)
    with (folder / "x.ancestrymapgeno").open("w") as handle:
        for marker, row in zip(markers["id"], counts, strict=True):
            called = np.flatnonzero(row < 3)
            handle.write(marker + marker.join(endings[row[called], called]))
