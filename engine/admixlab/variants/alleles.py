"""The one way through a run and genotypes together: blocks of variants, each allele with its ancestry.

variants = open_variants(run, "cohort.pgen", region="8:120Mb-130Mb")
for block in variants.blocks(): ...
sums = variants.map(function)  # of each block, on the threads, in order
"""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, groupby
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from admixlab.core.run import Run
from admixlab.core.study import Genotypes, as_dosages
from admixlab.io.export.sites import turned_over
from admixlab.runtime import parallel, progress, simd
from admixlab.runtime.arrays import Array, Floats, Integers, Mask, Selection, slices
from admixlab.runtime.errors import InputError
from admixlab.runtime.long_table import LongTable
from admixlab.variants.allele_kernel import assign_alleles
from admixlab.variants.along import Chromosome, Probabilities, Tracts, padded

Result = TypeVar("Result")
Work = Callable[[pd.DataFrame, Iterator["AlleleBlock"]], Result]
BLOCK_CELLS, FEWEST_IN_A_BLOCK = 250_000, 4  # a block stays in the processor's cache
STRETCH_VARIANTS, SPAN_CODES = 2048, 32_000_000
PLACE: list[str] = ["chrom", "bp", "id", "ref", "alt"]


@dataclass(frozen=True, eq=False)
class AlleleBlock:
    """Some consecutive `rows` of `Variants`, all on one chromosome.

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
    def has_genotype(self) -> Mask:
        """[variant, person]"""
        bits = np.unpackbits(self.genotyped.view(np.uint8), axis=1, count=len(self.ploidy), bitorder="little")
        return bits.view(bool)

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
    """A file's ALT alleles, by its rows.

    columns: where the people of `Variants` are in it.
    turned: [row], if it counts REF anywhere.
    phased: whether it has the phase of the run's haplotypes.
    """

    genotypes: Genotypes
    read_dosages: Callable[[Integers], Array] | None
    columns: Integers
    turned: Mask | None = None
    phased: bool = False

    def dosages(self, rows: Integers) -> Floats:
        dosages = self.read_dosages(rows) if self.read_dosages else as_dosages(self.genotypes.counts(rows))
        if self.turned is not None:
            dosages[self.turned[rows]] = 2 - dosages[self.turned[rows]]
        return np.ascontiguousarray(dosages, np.float32)

    def haplotypes(self, rows: Integers) -> Array:
        if not self.phased:
            return np.zeros((0, 0, 2), np.int8)
        alleles = self.genotypes.haplotypes(rows)
        return np.ascontiguousarray(
            alleles if self.turned is None else turned_over(alleles, self.turned[rows])
        )


@dataclass(frozen=True, eq=False)
class Stretch:
    """A task's worth of variants, as plain data: those `within` a span whose `ancestry` was read at once.

    `table` is theirs, and is indexed by row of `Variants`.
    """

    table: pd.DataFrame
    ancestry: Probabilities | Tracts
    within: slice
    ploidy: Integers

    @property
    def chrom(self) -> str:
        return self.table["chrom"].iloc[0]

    def blocks(self, source: Genotyped) -> Iterator[AlleleBlock]:
        along, lanes, chrom = self.ancestry.along(self.within), padded(self.ploidy), self.chrom
        rows, seen = (self.table[name].to_numpy(copy=True) for name in ("row", "seen"))
        count, start = along.held.shape[1], self.table.index[0]
        for part in slices(len(rows), BLOCK_CELLS // len(self.ploidy) + FEWEST_IN_A_BLOCK):
            size = part.stop - part.start
            values, totals = simd.empty(2, size, count, len(lanes)), np.empty((size, 2, count))
            genotyped = np.empty((size, len(lanes)), np.uint32)
            given = (
                source.dosages(rows[part]),
                source.haplotypes(rows[part]),
                source.columns,
                seen[part],
                lanes,
            )
            assign_alleles(*given, *along.arguments(part), *values, totals, genotyped)
            own = slice(start + part.start, start + part.stop)
            yield AlleleBlock(own, chrom, values, totals, genotyped, self.ploidy)


@dataclass(frozen=True, eq=False)
class Variants:
    """What `open_variants` gives. However many they are, only a few thousand are in memory at a time.

    listed: sorted by place, with each block on one chromosome. It has the columns PLACE, the `row` of the
        source, and whether the run's probabilities have `seen` the variant's genotypes.
    people: positions in the run, increasing.
    left_out: the number of records, by reason.
    in_place: whether another process can read the source.
    """

    run: Run
    source: Genotyped
    listed: LongTable
    people: Integers
    left_out: dict[str, int]
    notes: tuple[str, ...] = ()
    in_place: bool = False

    def __len__(self) -> int:
        return len(self.listed)

    @cached_property
    def table(self) -> pd.DataFrame:
        """The columns PLACE of them all, in memory."""
        return self.listed.whole(PLACE)

    @cached_property
    def chromosomes(self) -> list[str]:
        return list(dict.fromkeys(self.listed.column(number, "chrom")[0] for number in self.listed.numbers))

    @property
    def ids(self) -> pd.Index:
        return self.run.cohort.index[self.people]

    def where(self, wanted: Callable[[pd.DataFrame], Mask | pd.Series]) -> "Variants":
        """Those that are `wanted` in each block of `listed`."""
        blocks = (block[np.asarray(wanted(block))] for block in self.listed.blocks())
        return replace(self, listed=LongTable((each for each in blocks if len(each)), self.listed.columns))

    def subset(self, rows: Selection | Mask) -> "Variants":
        """Some rows, which keep their order."""
        wanted = np.zeros(len(self), bool)
        wanted[rows] = True
        return self.where(lambda block: wanted[block.index])

    def of_people(self, people: Integers) -> "Variants":
        """Some of `people`, as positions in the run."""
        columns = self.source.columns[np.searchsorted(self.people, people)]
        return replace(self, people=people, source=replace(self.source, columns=columns))

    def blocks(self) -> Iterator[AlleleBlock]:
        """In order, on this thread."""
        for stretch in self.stretches():
            yield from stretch.blocks(self.source)

    def stretches(self) -> Iterator[Stretch]:
        return chain.from_iterable(self._spans())

    def map(self, function: Callable[[AlleleBlock], Result], label: str = "") -> Iterator[Result]:
        """`function` of each block, on the threads. Results come in order, and should be small."""
        return chain.from_iterable(self.map_stretches(lambda _, blocks: list(map(function, blocks)), label))

    def map_stretches(self, function: Work[Result], label: str = "") -> Iterator[Result]:
        """`function` of the table and the blocks of each stretch, on the threads."""
        tasks = (([each],) for each in self.stretches())
        return self._in_turn(parallel.stream(partial(_stretches, (function, self.source)), tasks), label)

    def spread_stretches(self, function: Work[Result], together: int, label: str = "") -> Iterator[Result]:
        """The same on any cluster, where a task reads the genotypes of several stretches `together`."""
        if not (self.in_place and parallel.on_cluster()):
            return self.map_stretches(function, label)
        # Pickled here, so that a worker that cannot see the files fails in a task, which can say so.
        work = parallel.share(_Packed(pickle.dumps((function, self.source))))
        tasks = ((work, span[some]) for span in self._spans() for some in slices(len(span), together))
        return self._in_turn(parallel.stream(_own_stretches, tasks, local=False), label)

    def _in_turn(self, tasks: Iterable[list[tuple[Result, int]]], label: str) -> Iterator[Result]:
        for result, done in chain.from_iterable(tasks):
            if label:
                progress.report(label, done, len(self))
            yield result

    def _spans(self) -> Iterator[list[Stretch]]:
        """Variants whose ancestry is read at once."""
        loci = SPAN_CODES // (2 * len(self.run.ancestries) * len(self.people)) + 1
        for name, blocks in groupby(self.listed.blocks(), lambda block: block["chrom"].iloc[0]):
            chromosome = Chromosome(self.run, self.people, name, self.source.phased)
            for block in blocks:
                for _, span in block.groupby(chromosome.places(block["bp"].to_numpy()) // loci):
                    ancestry, parts = (
                        chromosome.at(span["bp"].to_numpy()),
                        slices(len(span), STRETCH_VARIANTS),
                    )
                    yield [Stretch(span.iloc[rows], ancestry, rows, chromosome.ploidy) for rows in parts]


def _stretches(work: tuple[Work[Result], Genotyped], stretches: list[Stretch]) -> list[tuple[Result, int]]:
    """Each with the number of variants that are then done."""
    function, source = work
    return [(function(each.table, each.blocks(source)), each.table.index[-1] + 1) for each in stretches]


@dataclass
class _Packed:
    data: bytes

    @cached_property
    def opened(self) -> Any:
        try:
            return pickle.loads(self.data)
        except (OSError, InputError) as error:
            raise InputError(
                "The cluster's workers cannot read the genotypes. Put them where all see the same path.",
                "scheduler",
            ) from error


def _own_stretches(work: _Packed, stretches: list[Stretch]) -> list[tuple[Any, int]]:
    return _stretches(work.opened, stretches)
