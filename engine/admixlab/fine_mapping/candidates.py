"""What an effect in a region may fall on: a variant, a variant on one ancestry, or local ancestry itself."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from admixlab.fine_mapping.column_kernel import fill_columns
from admixlab.runtime import simd
from admixlab.runtime.arrays import Floats, Integers
from admixlab.stats.glm import NullModel
from admixlab.stats.linear import span
from admixlab.stats.susie import Prior
from admixlab.stats.susie_screening import Columns, weighted
from admixlab.variants.alleles import AlleleBlock, Variants
from admixlab.variants.along import padded

# Most causal variants act alike in every ancestry (Hou et al. 2023).
SHARED, SPECIFIC, UNTYPED = 0.75, 0.15, 0.1
EFFECT_SDS = np.geomspace(0.05, 1.6, 4)
LEAST_VARIATION = 1e-3  # of a column, after covariates and relative to before
FEWEST_COPIES = 0.5


@dataclass(frozen=True, eq=False)
class Candidates:
    """Columns are each variant's `ways` in turn, and then those of `ancestry` [person, column].

    Way 0 is one effect in all ancestries, and way k + 1 is ancestry k's alone.
    """

    variants: Variants
    ancestry: Floats
    ways: int
    model: NullModel

    @property
    def typed(self) -> int:
        """How many columns are those of variants."""
        return len(self.variants) * self.ways

    @cached_property
    def columns(self) -> Columns:
        scale = self._scale[:, None]
        basis = span(self.model.design * scale) * scale
        products, squares = self._sums(np.hstack([weighted(self.model, self.model.residual[:, None]), basis]))
        information = squares - (products[:, 1:] ** 2).sum(axis=1)
        varies = information > LEAST_VARIATION * squares + FEWEST_COPIES * np.mean(self._scale**2)
        return Columns(products[:, 0], information * varies, lambda v: self._sums(v)[0], self.read)

    def prior(self, effects: int) -> Prior | None:
        """Of the `effects`, about one is expected. None if nothing varies."""
        kinds = np.r_[np.tile(np.arange(self.ways) > 0, len(self.variants)), [2] * self.ancestry.shape[1]]
        kinds, varies = kinds.astype(int), self.columns.information > 0
        if not varies.any():
            return None
        weights = (np.array([SHARED, SPECIFIC, UNTYPED]) / np.bincount(kinds[varies], minlength=3).clip(1))[
            kinds
        ]
        present = 1 / max(effects, 2)
        logs = np.where(varies, np.log(present * weights / weights[varies].sum()), -np.inf)
        return Prior(logs, 1 - present, EFFECT_SDS)

    def read(self, columns: Integers) -> Floats:
        """float32 [person, column]."""
        values = np.empty((len(columns), len(self.ancestry)), np.float32)
        typed = np.flatnonzero(columns < self.typed)
        values[columns >= self.typed] = self.ancestry.T[columns[columns >= self.typed] - self.typed]
        rows, places = np.unique(columns[typed] // self.ways, return_inverse=True)

        def fill(block: AlleleBlock) -> None:
            own = (places >= block.rows.start) & (places < block.rows.stop)
            wanted = (places[own] - block.rows.start) * self.ways + columns[typed[own]] % self.ways
            values[typed[own]] = self._of(block)[0][wanted, : values.shape[1]]

        if len(rows):
            list(self.variants.subset(rows).map(fill))
        return values.T

    def copies(self, column: int) -> Floats:
        """[person]: the copies of a variant's minor allele that act in this column's way."""
        variant, way = divmod(column, self.ways)
        block = next(self.variants.subset(np.array([variant])).blocks())
        minor = block.alt[0] if block.alt.sum() < block.local.sum() / 2 else block.local[0] - block.alt[0]
        return minor[way - 1] if way else minor.sum(axis=0)

    @cached_property
    def _scale(self) -> Floats:
        scale = np.empty(len(self.ancestry))
        for block in self.model.blocks:
            scale[block.rows] = block.scale
        return scale

    @cached_property
    def _weights(self) -> Floats:
        return padded(self._scale**2)

    def _of(self, block: AlleleBlock) -> tuple[Floats, Floats]:
        """[column, padded person], and each column's weighted sum of squares."""
        totals = np.concatenate([block.totals.sum(axis=2, keepdims=True), block.totals], axis=2)
        frequencies = (totals[:, 0] / totals[:, 1].clip(1e-6)).astype(np.float32)
        columns = simd.empty(len(totals), self.ways, len(self._weights))
        squares = np.empty((len(totals), self.ways))
        fill_columns(*block.padded, frequencies, self._weights, columns, squares)
        return columns.reshape(squares.size, -1), squares.ravel()

    def _sums(self, vectors: Floats) -> tuple[Floats, Floats]:
        """Every column's products with `vectors` [person, vector], and its weighted sum of squares."""
        rows = padded(vectors.T).reshape(vectors.shape[1], -1)

        def multiply(block: AlleleBlock) -> tuple[Floats, Floats]:
            columns, squares = self._of(block)
            return columns @ rows.T, squares

        own = self.ancestry.T @ vectors, self._scale**2 @ self.ancestry**2
        products, squares = zip(*self.variants.map(multiply, "Fine-mapping"), own, strict=True)
        return np.concatenate(products), np.concatenate(squares)
