"""One chromosome's haplotypes as words of neighbouring SNPs, laid out for the kernels."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from admixlab.ancestry.haplotypes.copying import pack_words
from admixlab.ancestry.references.panel import Panel
from admixlab.runtime import simd
from admixlab.runtime.arrays import Array, Floats, Integers, slices
from admixlab.runtime.simd import LANES

LONGEST_GAP_CM = 0.1  # no word crosses a longer gap between markers
RAREST_JUMP = 1e-5  # so that markers at one position cannot drive a weight to zero
_BLOCK_CELLS = 2**22


def word_edges(cm: Floats, width: int) -> Integers:
    """Where each word of one chromosome starts, and where the last stops."""
    markers = np.arange(len(cm))
    run_starts = np.maximum.accumulate(markers * (np.diff(cm, prepend=cm[0]) > LONGEST_GAP_CM))
    return np.append(np.flatnonzero((markers - run_starts) % width == 0), len(cm))


def word_centres(values: Array, edges: Integers) -> Array:
    return (values[edges[:-1]] + values[edges[1:] - 1]) / 2


@dataclass(frozen=True, eq=False)
class Words:
    """`references` are uint32 [word, group, lane], and `columns` the place of each of the panel's haplotypes.

    edges: of the words, among the panel's markers. groups: each ancestry's first, and the end.
    """

    edges: Integers
    morgans: Floats
    references: Array
    columns: Integers
    groups: Integers

    @classmethod
    def of(cls, panel: Panel, rows: slice, width: int) -> "Words":
        cm = panel.markers["cm"].to_numpy()
        edges, sizes = rows.start + word_edges(cm[rows], width), 2 * np.bincount(panel.ancestry)
        groups = np.cumsum([0, *-(-sizes // LANES)])
        references = simd.empty(len(edges) - 1, groups[-1], dtype=np.uint32)
        references[:] = 0
        starts, flat = sizes.cumsum() - sizes, references.reshape(len(references), -1)
        for words, (alleles,) in _packed(panel.haplotypes, edges, sizes.sum(), bits=1):
            for start, size, group in zip(starts, sizes, groups[:-1], strict=True):
                flat[words, group * LANES :][:, :size] = alleles[:, start : start + size]
        columns = np.arange(sizes.sum()) + np.repeat(groups[:-1] * LANES - starts, sizes)
        centres = word_centres(cm, edges)
        return cls(
            edges, np.diff(centres, prepend=centres[0], append=centres[-1]) / 100, references, columns, groups
        )

    def jumps(self, per_morgan: float) -> Floats:
        return (-np.expm1(-per_morgan * self.morgans)).clip(RAREST_JUMP).astype(np.float32)

    def prior(self, sources: Integers) -> Floats:
        """From `Panel.sources`: equal within each ancestry, where it adds up to one."""
        prior = simd.empty(self.groups[-1])
        prior[:] = 0
        used = sources >= 0
        prior.reshape(-1)[self.columns[used]] = 1 / np.bincount(sources[used])[sources[used]]
        return prior

    def targets(self, read: Callable[[slice], Array], people: int) -> tuple[Array, Array]:
        """The alleles, and which are called, as [person, 2, word]. `read` gives [marker, person, 2]."""
        narrowest = np.min_scalar_type(2 ** int(np.diff(self.edges).max()) - 1)
        alleles, called = np.empty((2, 2 * people, len(self.references)), narrowest)
        for words, (low, high) in _packed(read, self.edges, 2 * people, bits=2):
            alleles[:, words], called[:, words] = (low & ~high).T, ~high.T
        return alleles.reshape(people, 2, -1), called.reshape(people, 2, -1)


def _packed(
    read: Callable[[slice], Array], edges: Integers, columns: int, bits: int
) -> Iterator[tuple[slice, Array]]:
    """Blocks of words, each with [bit, word, column]."""
    markers_per_word = (edges[-1] - edges[0]) // (len(edges) - 1) + 1
    for words in slices(len(edges) - 1, _BLOCK_CELLS // (columns * markers_per_word) + 1):
        own = edges[words.start : words.stop + 1]
        values = np.ascontiguousarray(read(slice(own[0], own[-1]))).reshape(-1, columns)
        out = np.empty((bits, len(own) - 1, columns), np.uint32)
        for bit in range(bits):
            pack_words(values, bit, own - own[0], out[bit])
        yield words, out
