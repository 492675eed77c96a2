"""Writing genotypes as PLINK, VCF and EIGENSTRAT files."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from admixlab.core.genome import X
from admixlab.core.study import MISSING, Genotypes
from admixlab.io.compressing import BGZF_END, bgzf_blocks
from admixlab.io.genotypes.plink import BED_MAGIC
from admixlab.io.writing import write_table
from admixlab.runtime import parallel
from admixlab.runtime.arrays import Array, Integers, slices
from admixlab.runtime.two_bits import pack_codes

CELLS_PER_BLOCK = 2**22
BED_CODES = np.array([3, 2, 0, 1], np.uint8)  # for 0, 1 and 2 copies of the first allele, and for missing
PGEN_CODES = np.array([0, 1, 2, -9], np.int8)
# A zero byte pads a haploid call to the width of the others, and is then dropped.
VCF_CALLS = np.array([b"\t0/0", b"\t0/1", b"\t1/1", b"\t./.", b"\t0", b"\t.", b"\t1", b"\t."], "S4")
VCF_PHASED = np.array([f"\t{a}|{b}" for a in "01.." for b in "01.."], "S4")


@dataclass(frozen=True)
class Genotyped:
    """People (by id, with `sex` and `status`) and their genotypes at a study's markers."""

    people: pd.DataFrame
    markers: pd.DataFrame
    genotypes: Genotypes

    def blocks(self) -> Iterator[Integers]:
        for rows in slices(len(self.markers), CELLS_PER_BLOCK // len(self.people) + 1):
            yield np.arange(rows.start, rows.stop)


def write_bed(sample: Genotyped, bed: Path, bim: Path, fam: Path) -> None:
    def packed(rows: Integers) -> bytes:
        return pack_codes(BED_CODES.take(sample.genotypes.counts(rows))).tobytes()

    with bed.open("wb") as handle:
        handle.write(BED_MAGIC)
        handle.writelines(parallel.imap(packed, sample.blocks(), label="Writing genotypes", local=True))
    write_table(sample.markers[["chrom", "id", "cm", "bp", "counted", "other"]], bim, header=False)
    write_table(_plink_people(sample.people), fam, header=False)


def write_pgen(sample: Genotyped, pgen: Path, pvar: Path, psam: Path) -> None:
    from pgenlib import PgenWriter

    shape = len(sample.people), len(sample.markers)
    if sample.genotypes.phased:
        write_phased_pgen(pgen, *shape, map(sample.genotypes.haplotypes, sample.blocks()))
    else:
        with PgenWriter(bytes(pgen), *shape, nonref_flags=True) as writer:
            for rows in sample.blocks():
                writer.append_biallelic_batch(PGEN_CODES.take(sample.genotypes.counts(rows)))
    write_table(_sites(sample.markers).assign(CM=sample.markers["cm"]), pvar)
    write_table(_plink_people(sample.people), psam)


def write_phased_pgen(path: Path, people: int, markers: int, blocks: Iterable[Array]) -> None:
    """`blocks` are as `Genotypes.haplotypes` gives them."""
    from pgenlib import PgenWriter

    with PgenWriter(bytes(path), people, markers, nonref_flags=True, hardcall_phase_present=True) as writer:
        for block in blocks:
            pairs = block.astype(np.int32, order="C")
            if pairs.max() == MISSING:
                pairs[(pairs == MISSING).any(axis=2)] = -9
            writer.append_alleles_batch(pairs.reshape(len(pairs), -1), all_phased=True)


def write_vcf(sample: Genotyped, vcf: Path) -> None:
    sites = _sites(sample.markers).assign(QUAL=".", FILTER=".", INFO=".", FORMAT="GT")
    header = [
        "##fileformat=VCFv4.2",
        *(f"##contig=<ID={chrom}>" for chrom in sample.markers["chrom"].unique()),
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
        "\t".join([*sites.columns, *sample.people.index]) + "\n",
    ]
    on_x, male = (sample.markers["chrom"] == X).to_numpy(), (sample.people["sex"] == "M").to_numpy()

    def compressed(rows: Integers) -> bytes:
        counts = sample.genotypes.counts(rows)
        if sample.genotypes.phased:
            pairs = sample.genotypes.haplotypes(rows)
            calls = VCF_PHASED.take(4 * pairs[..., 0] + pairs[..., 1])
        else:
            calls = VCF_CALLS.take(counts)
        haploid = np.ix_(on_x[rows], male)
        calls[haploid] = VCF_CALLS.take(4 + counts[haploid])
        starts = ("\t".join(map(str, site)).encode() for site in sites.iloc[rows].itertuples(index=False))
        text = b"".join(start + line.tobytes() + b"\n" for start, line in zip(starts, calls, strict=True))
        return bgzf_blocks(text.replace(b"\0", b""))

    with vcf.open("wb") as handle:
        handle.write(bgzf_blocks("\n".join(header).encode()))
        handle.writelines(parallel.imap(compressed, sample.blocks(), label="Writing genotypes", local=True))
        handle.write(BGZF_END)


def write_eigenstrat(sample: Genotyped, geno: Path, snp: Path, ind: Path, reference_counts: Array) -> None:
    """With two ancestries' reference counts in the marker file, as ANCESTRYMAP has them."""
    digits = np.frombuffer(b"0129", np.uint8)
    with geno.open("wb") as handle:
        for rows in sample.blocks():
            lines = digits.take(sample.genotypes.counts(rows))
            handle.write(np.pad(lines, [(0, 0), (0, 1)], constant_values=ord("\n")).tobytes())
    markers, people = sample.markers, sample.people
    counts = pd.DataFrame(reference_counts.reshape(-1, 4).astype(np.int64))
    write_table(markers[["id", "chrom", "cm", "bp"]].assign(cm=markers["cm"] / 100).join(counts), snp, False)
    status = people["status"].map({1: "Case", 0: "Control"}).fillna("Admixed")
    write_table(people[["sex"]].assign(status=status).reset_index(), ind, header=False)


def _plink_people(people: pd.DataFrame) -> pd.DataFrame:
    sex = people["sex"].map({"M": 1, "F": 2, "U": 0})
    status = (people["status"] + 1).fillna(0).astype(int)
    return pd.DataFrame(
        {"#FID": people.index, "IID": people.index, "PAT": 0, "MAT": 0, "SEX": sex, "PHENO1": status}
    )


def _sites(markers: pd.DataFrame) -> pd.DataFrame:
    names = {"chrom": "#CHROM", "bp": "POS", "id": "ID", "other": "REF", "counted": "ALT"}
    return markers[list(names)].rename(columns=names)
