"""A kinship Z Z' of low rank: K = S'S, from the leading directions of each group of Z's columns."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.linalg import eigh

from admixlab.runtime import parallel
from admixlab.runtime.arrays import Floats, Integers, slices

# The proportion of the sum of squared eigenvalues, and so of the information about h2, that may be dropped.
TOLERANCE = 3e-5
COARSE = 1e-3
FINE = 1e-8
ROUNDING = 1e-6  # float32 cannot tell a smaller eigenvalue, relative to the largest, from zero
NO_VARIANCE = 1e-10
BLOCK_PEOPLE = 2048
NO_PAIRS = np.empty((2, 0), np.int64)


@dataclass(frozen=True, eq=False)
class Part:
    """One stretch of genome, whose columns of Z are close to `scores.T @ basis.T`.

    loci: its columns of Z. basis: [locus, direction]. scores: float32 [direction, person], with orthogonal
    rows whose sums of squares are `values`, largest first. dropped: the mean of the kinship's lost diagonal.
    """

    loci: Integers
    basis: Floats
    scores: Floats
    values: Floats
    dropped: float

    def leading(self, tolerance: float) -> "Part":
        rank = _rank(self.values, tolerance)
        dropped = self.dropped + self.values[rank:].sum() / self.scores.shape[1]
        return Part(self.loci, self.basis[:, :rank], self.scores[:rank], self.values[:rank], dropped)


@dataclass(frozen=True, eq=False)
class Factors:
    """The parts of a kinship. S stacks their scores, and `rows` says where each one lies in it.

    `pairs` [2, pair] are relatives. They and the diagonal are the kinship's cells: the entries where a trait
    may covary for any reason, and which therefore say nothing of heritability.
    """

    parts: dict[str, Part]
    pairs: Integers = field(default_factory=lambda: NO_PAIRS)

    @property
    def people(self) -> int:
        return next(iter(self.parts.values())).scores.shape[1]

    @cached_property
    def rows(self) -> dict[str, slice]:
        edges = np.cumsum([0, *(len(part.values) for part in self.parts.values())]).tolist()
        return {name: slice(*edges[index : index + 2]) for index, name in enumerate(self.parts)}

    @property
    def rank(self) -> int:
        return sum(len(part.values) for part in self.parts.values())

    @property
    def dropped(self) -> float:
        return sum(part.dropped for part in self.parts.values())

    def scores(self, people: slice) -> Floats:
        """float32 [direction, person]: some columns of S."""
        return np.concatenate([part.scores[:, people] for part in self.parts.values()])

    @cached_property
    def gram(self) -> Floats:
        """float32 [direction, direction]: S S'."""
        total = np.zeros((self.rank, self.rank), np.float32)
        blocks = slices(self.people, BLOCK_PEOPLE)
        for product in parallel.imap(self._block_gram, blocks, label="Kinship", local=True):
            total += product
        return total

    @cached_property
    def entries(self) -> Floats:
        """[cell]: K on the diagonal, and then at each pair."""
        return np.sum(
            [self.entries_of(part.scores) for part in self.parts.values()], axis=0, dtype=np.float64
        )

    @cached_property
    def multiplicity(self) -> Floats:
        """[cell]: a pair lies on both sides of the diagonal."""
        return np.repeat([1.0, 2.0], [self.people, self.pairs.shape[1]])

    def cells(self, values: Floats) -> Floats:
        """[..., cell]: the squares of `values` [..., person], and then their products in each pair."""
        if not self.pairs.size:
            return np.square(values)
        first, second = (values.take(side, axis=-1) for side in self.pairs)
        return np.concatenate([np.square(values), first * second], axis=-1)

    def entries_of(self, rows: Floats) -> Floats:
        """[cell]: those of rows.T @ rows."""
        first, second = (rows.take(side, axis=1) for side in self.pairs)
        return np.append(np.einsum("dp,dp->p", rows, rows), np.einsum("dp,dp->p", first, second))

    def sparse(self, entries: Floats) -> Any:
        """The symmetric matrix that has these entries in the cells, and no others."""
        from scipy.sparse import csr_array

        own = np.arange(self.people)
        rows, columns = (np.concatenate([own, *sides]) for sides in (self.pairs, self.pairs[::-1]))
        return csr_array((np.append(entries, entries[self.people :]), (rows, columns)))

    def part(self, name: str) -> "Factors":
        return Factors({name: self.parts[name]}, self.pairs)

    def project(self, columns: Floats) -> Floats:
        """[direction, column]: S times [person, column]."""
        narrow = columns.astype(np.float32)
        products = parallel.imap(lambda part: part.scores @ narrow, self.parts.values(), local=True)
        return np.concatenate(list(products), dtype=np.float64)

    def combine(self, weights: Floats) -> Floats:
        """float32 [person, column]: S' times [direction, column]."""
        narrow = weights.astype(np.float32)
        blocks = slices(self.people, BLOCK_PEOPLE)
        products = parallel.imap(lambda people: self.scores(people).T @ narrow, blocks, local=True)
        return np.concatenate(list(products))

    def leading(self, tolerance: float) -> "Factors":
        """The same with fewer directions."""
        return Factors({name: part.leading(tolerance) for name, part in self.parts.items()}, self.pairs)

    def _block_gram(self, people: slice) -> Floats:
        scores = self.scores(people)
        return scores @ scores.T


def factorise(
    read: Callable[[Integers], Floats], groups: Mapping[str, Integers], tolerance: float, spare: int = 0
) -> Factors:
    """Compress each group of loci. `read` gives their columns of Z, as float32 [person, locus].

    Up to `spare` directions in all are kept although the tolerance would drop them. A group in which nothing
    varies is left out.
    """
    task = partial(_compress, read, tolerance, spare / sum(map(len, groups.values())))
    parts: Iterable[Part] = parallel.imap(task, groups.values(), label="Reading loci", local=True)
    return Factors({name: part for name, part in zip(groups, parts, strict=True) if len(part.values)})


def _compress(read: Callable[[Integers], Floats], tolerance: float, spare: float, loci: Integers) -> Part:
    columns = read(loci)
    values, vectors = eigh(columns.T @ columns, driver="evd", check_finite=False)
    values = values[::-1].astype(np.float64)
    rank = max(_rank(values, tolerance), min(_rank(values, FINE), int(spare * len(loci))))
    rank *= bool(values[0] > NO_VARIANCE * len(columns))
    basis = np.ascontiguousarray(vectors[:, ::-1][:, :rank])
    return Part(loci, basis, basis.T @ columns.T, values[:rank], values[rank:].sum() / len(columns))


def principal_axes(gram: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues of S S' that are more than rounding, smallest first, and their eigenvectors."""
    values, vectors = eigh(gram, driver="evd", check_finite=False)
    first = np.searchsorted(values, ROUNDING * abs(values[-1]), "right")
    return values[first:], vectors[:, first:]


def _rank(values: Floats, tolerance: float) -> int:
    remaining = np.cumsum(values[::-1] ** 2)[::-1]
    return int(np.sum((remaining > tolerance * remaining[:1]) & (values > ROUNDING * values[:1])))
