"""Small sets of calls, and each format's file for them, written without the product's help."""

import gzip
from dataclasses import dataclass, replace

import numpy as np
import pytest


@dataclass(frozen=True)
class Calls:
    """`labels` is [marker, person, haplotype]. Markers lie 1 cM (1 Mb) apart from 2 cM on."""

    people: list
    ancestries: list
    chromosomes: list
    bp: np.ndarray
    labels: np.ndarray

    def part(self, chrom=None, people=slice(None)):
        rows = [row for row, name in enumerate(self.chromosomes) if chrom in (None, name)]
        chromosomes = [self.chromosomes[row] for row in rows]
        return Calls(
            self.people[people], self.ancestries, chromosomes, self.bp[rows], self.labels[rows, people]
        )

    def recoded(self):
        """The same calls with the ancestries' codes reversed."""
        return replace(self, ancestries=self.ancestries[::-1], labels=len(self.ancestries) - 1 - self.labels)

    def rows(self):
        return zip(self.chromosomes, self.bp, self.labels, strict=True)

    def write(self, kind, stem):
        ending = {"msp": "msp.tsv", "fb": "fb.tsv", "flare": "anc.vcf.gz", "tracts": "tsv"}.get(kind, kind)
        path = stem.with_name(f"{stem.name}.{ending}")
        data = "".join("\t".join(map(str, row)) + "\n" for row in getattr(self, kind)(path)).encode()
        path.write_bytes(gzip.compress(data) if kind == "flare" else data)
        return path

    def msp(self, _):
        yield [f"#Subpopulation order/codes: {self.ancestries[0]}=0", *self._codes()[1:]]
        columns = [f"{person}.{haplotype}" for person in self.people for haplotype in (0, 1)]
        yield ["#chm", "spos", "epos", "sgpos", "egpos", "n snps", *columns]
        for chrom, bp, labels in self.rows():
            yield [chrom, bp, bp + 900_000, bp / 1e6, bp / 1e6 + 0.9, 1, *labels.ravel()]

    def fb(self, _):
        yield ["#reference_panel_population:", *self.ancestries]
        columns = [f"{p}:::hap{h}:::{a}" for p in self.people for h in (1, 2) for a in self.ancestries]
        yield ["chromosome", "physical_position", "genetic_position", "genetic_marker_index", *columns]
        for chrom, bp, labels in self.rows():
            yield [chrom, bp, bp / 1e6, ".", *np.eye(len(self.ancestries))[labels].ravel()]

    def flare(self, _):
        yield ["##fileformat=VCFv4.2"]
        yield [f"##ANCESTRY=<{','.join(self._codes())}>"]
        yield ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *self.people]
        for chrom, bp, labels in self.rows():
            yield [
                chrom,
                bp,
                ".",
                "A",
                "C",
                ".",
                "PASS",
                ".",
                "GT:AN1:AN2",
                *(f"0|1:{a}:{b}" for a, b in labels),
            ]

    def lanc(self, path):
        markers = "".join(f"{chrom}\t{bp}\t.\tA\tC\n" for chrom, bp, _ in self.rows())
        path.with_suffix(".pvar").write_text("#CHROM\tPOS\tID\tREF\tALT\n" + markers)
        path.with_suffix(".psam").write_text("#IID\tSEX\n" + "".join(f"{name}\tNA\n" for name in self.people))
        yield [f"{len(self.bp)} {len(self.people)}"]
        for pairs in self.labels.swapaxes(0, 1):
            stops = [*(1 + np.flatnonzero(np.diff(pairs, axis=0).any(axis=1))), len(pairs)]
            yield [" ".join(f"{stop}:{pairs[stop - 1, 0]}{pairs[stop - 1, 1]}" for stop in stops)]

    def tracts(self, _):
        yield ["id", "haplotype", "chrom", "start_bp", "end_bp", "ancestry"]
        for chrom, bp, labels in self.rows():
            for (person, haplotype), label in np.ndenumerate(labels):
                yield [self.people[person], "AB"[haplotype], chrom, bp, bp + 999_999, self.ancestries[label]]

    def _codes(self):
        return [f"{name}={code}" for code, name in enumerate(self.ancestries)]

    def assert_in(self, run):
        """At every marker, the run has these calls."""
        assert list(run.people.index) == sorted(self.people)
        people, loci = run.people.index.get_indexer(self.people), run.local.loci
        place = {key: row for row, key in enumerate(zip(loci["chrom"], loci["bp"], strict=True))}
        rows = np.array([place[chrom, bp] for chrom, bp, _ in self.rows()])
        for label, name in enumerate(self.ancestries):
            dosage = run.local.dosage(run.ancestry_index(name), people, rows)
            np.testing.assert_allclose(dosage, (self.labels == label).sum(axis=2).T, atol=1e-6)


def random_calls(people=4, ancestries=2, markers=12, chromosomes=("1", "2"), seed=0):
    rng = np.random.default_rng(seed)
    total = markers * len(chromosomes)
    labels = rng.integers(ancestries, size=(total, people, 2))
    for row in range(1, total):
        labels[row] = np.where(rng.random((people, 2)) < 0.7, labels[row - 1], labels[row])
    labels[:ancestries, 0, 0] = np.arange(ancestries)
    bp = np.tile(np.arange(2, markers + 2) * 1_000_000, len(chromosomes))
    ids = [f"00{person}.1" for person in range(people, 0, -1)]
    return Calls(
        ids, [str(code) for code in range(ancestries)], list(np.repeat(chromosomes, markers)), bp, labels
    )


@pytest.fixture(scope="session")
def make_calls():
    return random_calls


@pytest.fixture
def calls():
    return replace(random_calls(ancestries=3), ancestries=["AFR", "EUR", "NAT"])
