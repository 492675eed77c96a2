"""The one way through a run and genotypes together: blocks of variants, each allele with its ancestry.

variants = open_variants(run, "cohort.pgen", region="8:120Mb-130Mb")
for block in variants.blocks(): ...
sums = variants.map(function)  # of each block, on the threads, in order
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import TypeVar

import numpy as np
import pandas as pd

from admixlab.core.genome import chromosome_slices
from admixlab.core.run import Run
from admixlab.runtime import parallel, progress, simd
from admixlab.runtime.arrays import Array, Floats, Integers, Mask, Selection, slices
from admixlab.variants.allele_kernel import assign_alleles
from admixlab.variants.along import Chromosome, padded

Result = TypeVar("Result")
BLOCK_CELLS, FEWEST_IN_A_BLOCK = 250_000, 4  # a block stays in the processor's cache
STRETCH_VARIANTS, STRETCH_CODES = 2048, 32_000_000


@dataclass(frozen=True, eq=False)
class AlleleBlock:
    """Some consecutive `rows` of `Variants.table`, all on one chromosome.

    padded: float32 [2, variant, ancestry, group, lane]: `alt` and `local`, as kernels read them.
    totals: [variant, 2, ancestry]: the sums of `alt` and of `local` over the people who have a genotype.
    genotyped: uint32 [variant, group], with a bit for each of those people.
    ploidy: [person], 1 for a man's X and otherwise 2.
    """

    rows: slice
    chrom: str
    padded: Floats
    totals: Floats
    genotyped: Integers
    ploidy: Integers

    @property
    def called(self) -> Integers:
        """[variant]: how many people have a genotype."""
        return np.bitwise_count(self.genotyped).sum(axis=1, dtype=int)

    @property
    def alt(self) -> Floats:
        """float32 [variant, ancestry, person]: expected ALT alleles of each ancestry.

        They add up to the dosage. A missing genotype has each ancestry's frequency.
        """
        return self._unpadded(0)

    @property
    def local(self) -> Floats:
        """float32 [variant, ancestry, person]: expected copies of each ancestry. They add up to `ploidy`."""
        return self._unpadded(1)

    @property
    def frequencies(self) -> Floats:
        """[variant, ancestry], of ALT. NaN for an ancestry with under one copy."""
        alt, copies = self.totals.swapaxes(0, 1)
        return (alt / np.where(copies > 0.999, copies, np.nan)).clip(0, 1)

    def _unpadded(self, part: int) -> Floats:
        return self.padded[part].reshape(*self.padded.shape[1:3], -1)[..., : len(self.ploidy)]


@dataclass(frozen=True, eq=False)
class Genotyped:
    """For rows of a file: `dosages` as `GenotypeFile` gives them, and `haplotypes` in the run's own phase."""

    dosages: Callable[[Integers], Array]
    haplotypes: Callable[[Integers], Array] | None


@dataclass(frozen=True, eq=False)
class Variants:
    """What `open_variants` gives.

    table: chrom, bp, id, ref and alt, sorted by place. `rows` are the same in the file.
    seen: the variants whose genotypes the run's probabilities have already taken in.
    people: positions in the run, increasing. `columns` are the same in the file.
    left_out: the number of records, by reason.
    """

    run: Run
    source: Genotyped
    table: pd.DataFrame
    rows: Integers
    seen: Mask
    people: Integers
    columns: Integers
    left_out: Counter[str]
    notes: tuple[str, ...] = ()

    @property
    def ids(self) -> pd.Index:
        return self.run.cohort.index[self.people]

    def subset(self, rows: Selection | Mask) -> "Variants":
        """Some rows of `table`, which must keep their order."""
        table = self.table.iloc[rows].reset_index(drop=True)
        return replace(self, table=table, rows=self.rows[rows], seen=self.seen[rows])

    def of_people(self, people: Integers) -> "Variants":
        """Some of `people`, as positions in the run."""
        return replace(self, people=people, columns=self.columns[np.searchsorted(self.people, people)])

    def blocks(self) -> Iterator[AlleleBlock]:
        """In order, on this thread."""
        for chromosome, start, stretches in self._chromosomes():
            for stretch in stretches:
                yield from self._read(chromosome, start, stretch)

    def map(self, function: Callable[[AlleleBlock], Result], label: str = "") -> Iterator[Result]:
        """`function` of each block, on the threads. Results come in order, and should be small."""
        return chain.from_iterable(self.map_stretches(lambda blocks: list(map(function, blocks)), label))

    def map_stretches(
        self, function: Callable[[Iterator[AlleleBlock]], Result], label: str = ""
    ) -> Iterator[Result]:
        """`function` of the blocks of each stretch of a chromosome, up to a few thousand variants long."""
        tasks = (
            (own, start, stretch) for own, start, stretches in self._chromosomes() for stretch in stretches
        )
        results = parallel.stream(lambda *task: (function(self._read(*task)), task[1] + task[2].stop), tasks)
        for result, done in results:
            if label:
                progress.report(label, done, len(self.table))
            yield result

    def _chromosomes(self) -> Iterator[tuple[Chromosome, int, list[slice]]]:
        """Each with its first row, and its stretches."""
        loci = STRETCH_CODES // (2 * len(self.run.ancestries) * len(self.people)) + 1
        for name, rows in chromosome_slices(self.table).items():
            bp, phased = self.table["bp"].to_numpy()[rows], self.source.haplotypes is not None
            chromosome = Chromosome.of(self.run, self.people, name, bp, phased)
            far = np.flatnonzero(np.diff(chromosome.places(slice(None)) // loci)) + 1
            edges = np.union1d(far, [*range(0, len(chromosome.bp), STRETCH_VARIANTS), len(chromosome.bp)])
            yield chromosome, rows.start, list(map(slice, edges[:-1].tolist(), edges[1:].tolist()))

    def _read(self, chromosome: Chromosome, start: int, stretch: slice) -> Iterator[AlleleBlock]:
        along, ploidy, count = chromosome.along(stretch), chromosome.ploidy, len(self.run.ancestries)
        lanes, start = padded(ploidy), start + stretch.start
        no_phase = np.zeros((0, 0, 2), np.int8)
        for part in slices(stretch.stop - stretch.start, BLOCK_CELLS // len(ploidy) + FEWEST_IN_A_BLOCK):
            rows = slice(start + part.start, start + part.stop)
            dosages = np.ascontiguousarray(self.source.dosages(self.rows[rows]), np.float32)
            haplotypes = self.source.haplotypes(self.rows[rows]) if self.source.haplotypes else no_phase
            values, totals = (
                simd.empty(2, len(dosages), count, len(lanes)),
                np.empty((len(dosages), 2, count)),
            )
            genotyped = np.empty((len(dosages), len(lanes)), np.uint32)
            given = dosages, np.ascontiguousarray(haplotypes), self.columns, self.seen[rows], lanes
            assign_alleles(*given, *along.arguments(part), *values, totals, genotyped)
            yield AlleleBlock(rows, chromosome.name, values, totals, genotyped, ploidy)
