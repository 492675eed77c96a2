"""Small cohorts, and plain writers of each format that share no code with the readers."""

import gzip
import shutil
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import admixlab as al

ANCESTRY = {"AFR": ["YRI"], "EUR": ["CEU"]}
COMPLEMENT = str.maketrans("ACGT", "TGCA")


@dataclass
class Cohort:
    """people: id, sex, population. markers: chrom, id, cm, bp, ref, alt. alleles: [marker, person, 2]."""

    people: pd.DataFrame
    markers: pd.DataFrame
    alleles: np.ndarray

    @property
    def counts(self):
        return np.minimum(self.alleles.sum(axis=2), 3)

    def take(self, markers=slice(None), people=slice(None)):
        return Cohort(
            self.people.iloc[people].reset_index(drop=True),
            self.markers.iloc[markers].reset_index(drop=True),
            self.alleles[markers][:, people],
        )

    def only(self, *populations):
        return self.take(people=np.flatnonzero(self.people["population"].isin(populations)))

    def with_markers(self, **columns):
        return replace(self, markers=self.markers.assign(**columns))

    def swapped(self, where):
        ref, alt = self.markers["ref"], self.markers["alt"]
        alleles = np.where(where[:, None, None] & (self.alleles < 3), 1 - self.alleles, self.alleles)
        return replace(self.with_markers(ref=ref.mask(where, alt), alt=alt.mask(where, ref)), alleles=alleles)

    def flipped(self, where):
        return self.with_markers(
            **{
                name: self.markers[name].mask(where, self.markers[name].str.translate(COMPLEMENT))
                for name in ("ref", "alt")
            }
        )

    @property
    def ambiguous(self):
        return (self.markers["ref"].str.translate(COMPLEMENT) == self.markers["alt"]).to_numpy()


def make_cohort(seed=1, per_population=15, per_chromosome=60, chromosomes=("1", "2", "X"), fst=0.3):
    rng = np.random.default_rng(seed)
    size = per_chromosome * len(chromosomes)
    bp = np.tile(np.linspace(3e6, 45e6, per_chromosome).astype(int), len(chromosomes))
    letters = np.array([rng.permutation(list("ACGT"))[:2] for _ in range(size)])
    markers = pd.DataFrame(
        {"chrom": np.repeat(chromosomes, per_chromosome), "id": [f"rs{n}" for n in range(size)]}
    )
    markers = markers.assign(cm=(bp * 1.25e-6).round(3), bp=bp, ref=letters[:, 0], alt=letters[:, 1])
    people = pd.DataFrame({"population": np.repeat(["YRI", "CEU", "ASW"], per_population)})
    people = people.assign(id=[f"p{n}" for n in people.index], sex=np.resize(["M", "F"], len(people)))
    common = rng.uniform(0.1, 0.9, size)
    first, second = rng.beta(common * (1 / fst - 1), (1 - common) * (1 / fst - 1), (2, size))
    frequencies = np.repeat([first, second, (first + second) / 2], per_population, axis=0).T
    alleles = (rng.random((size, len(people), 2)) < frequencies[..., None]).astype(np.int8)
    haploid = np.outer(markers["chrom"] == "X", people["sex"] == "M")
    alleles[haploid] = alleles[haploid][:, :1]
    alleles[rng.random(alleles.shape[:2]) < 0.03] = 3
    return Cohort(people, markers, alleles)


def write_lines(path, rows, separator="\t"):
    text = "".join(separator.join(map(str, row)) + "\n" for row in rows).encode()
    Path(path).write_bytes(gzip.compress(text) if str(path).endswith(".gz") else text)
    return Path(path)


def write_labels(cohort, path):
    return write_lines(path, cohort.people[["id", "population"]].to_numpy())


def write_bed(cohort, prefix):
    families = cohort.people.get("family", cohort.people["id"])
    people = zip(families, cohort.people["id"], cohort.people["sex"], strict=True)
    write_lines(f"{prefix}.fam", [(fid, iid, 0, 0, "UMF".index(sex), -9) for fid, iid, sex in people], " ")
    write_lines(f"{prefix}.bim", cohort.markers[["chrom", "id", "cm", "bp", "alt", "ref"]].to_numpy())
    bits = np.array([[1, 1], [0, 1], [0, 0], [1, 0]], np.uint8)[cohort.counts].reshape(
        len(cohort.markers), -1
    )
    Path(f"{prefix}.bed").write_bytes(
        b"\x6c\x1b\x01" + np.packbits(bits, axis=1, bitorder="little").tobytes()
    )
    return Path(f"{prefix}.bed")


def write_vcf(cohort, prefix, bar="/", suffix=".vcf", extra=""):
    header = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *cohort.people["id"]]
    rows = [
        ["##fileformat=VCFv4.2"],
        ['##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">'],
        header,
    ]
    for marker, pairs in zip(cohort.markers.itertuples(), cohort.alleles, strict=True):
        ploidies = np.where((cohort.people["sex"] == "M") & (marker.chrom == "X"), 1, 2)
        calls = [
            bar.join("01?."[a] for a in pair[:n]) + extra for pair, n in zip(pairs, ploidies, strict=True)
        ]
        fixed = [marker.chrom, marker.bp, marker.id, marker.ref, marker.alt, ".", ".", "."]
        rows.append([*fixed, "GT" + ":DP" * bool(extra), *calls])
    return write_lines(f"{prefix}{suffix}", rows)


def write_eigenstrat(cohort, prefix, layout="text", reference_counts=None):
    markers = cohort.markers.assign(chrom=cohort.markers["chrom"].replace("X", "23"))
    columns = markers.assign(cm=(markers["cm"] / 100).round(6))[["id", "chrom", "cm", "bp"]].to_numpy()
    last = markers[["alt", "ref"]] if reference_counts is None else reference_counts.reshape(len(markers), -1)
    write_lines(f"{prefix}.snp", np.column_stack([columns, last]), " ")
    write_lines(f"{prefix}.ind", cohort.people[["id", "sex", "population"]].to_numpy(), " ")
    path = Path(f"{prefix}.geno")
    if layout == "text":
        return write_lines(path, np.where(cohort.counts == 3, 9, cohort.counts), "")
    if layout == "triples":
        names, ids, counts = markers["id"].tolist(), cohort.people["id"].tolist(), cohort.counts
        return write_lines(
            path, [(names[m], ids[p], counts[m, p]) for p, m in np.argwhere(counts.T < 3)], " "
        )
    bits = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], np.uint8)[cohort.counts].reshape(len(markers), -1)
    rows = [
        f"GENO {len(cohort.people):7} {len(markers):7} 0 0".encode(),
        *map(bytes, np.packbits(bits, axis=1)),
    ]
    path.write_bytes(b"".join(row.ljust(max(len(rows[1]), 48), b"\0") for row in rows))
    return path


def reference_counts(cohort):
    """[marker, ancestry, (alt, ref)], counted one allele at a time."""
    counts = np.zeros((len(cohort.markers), 2, 2), int)
    for ancestry, population in enumerate(["YRI", "CEU"]):
        for person in cohort.people[cohort.people["population"] == population].itertuples():
            for row, chrom in enumerate(cohort.markers["chrom"]):
                for allele in cohort.alleles[
                    row, person.Index, : 1 if (chrom, person.sex) == ("X", "M") else 2
                ]:
                    if allele < 3:
                        counts[row, ancestry, 1 - allele] += 1
    return counts


def study_of(cohort, folder, /, write=write_bed, **options):
    defaults = {"labels": write_labels(cohort, folder / "labels.tsv"), "ancestry": ANCESTRY}
    return al.read_study(write(cohort, folder / "study"), **defaults | options)


def everything(genotypes, markers):
    return genotypes.counts(np.arange(len(markers)))


def assert_same(study, expected):
    """All that inference sees is identical."""
    pd.testing.assert_frame_equal(study.people[["sex", "status"]], expected.people[["sex", "status"]])
    columns = ["chrom", "bp", "cm", "id"]
    pd.testing.assert_frame_equal(study.markers[columns], expected.markers[columns], check_exact=True)
    assert study.ancestries == expected.ancestries
    assert np.array_equal(study.reference_counts, expected.reference_counts)
    assert np.array_equal(
        everything(study.genotypes, study.markers), everything(expected.genotypes, study.markers)
    )
    if study.references and expected.references:
        ours, theirs = study.references, expected.references
        pd.testing.assert_frame_equal(ours.people, theirs.people)
        assert np.array_equal(
            everything(ours.genotypes, study.markers), everything(theirs.genotypes, study.markers)
        )


needs_converters = pytest.mark.skipif(
    not all(map(shutil.which, ["plink2", "bcftools", "convertf"])),
    reason="needs plink2, bcftools and convertf",
)


def run(command, folder):
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
