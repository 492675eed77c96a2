"""A random effect of every locus of a block, fitted from sums over people (no matrix of pairs is formed)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from admixlab.runtime.arrays import Floats
from admixlab.stats.glm import NullModel
from admixlab.stats.lmm.low_rank import principal_axes
from admixlab.stats.lmm.reml import SMALLEST_SQUARES, Rotated
from admixlab.stats.products import Products
from admixlab.stats.score_tests import Scores, chi_square

# Times the largest eigenvalue of the kinship, this is how much that direction's variance is inflated.
INFLATIONS = np.append(0, np.geomspace(0.01, 1e4, 120))


@dataclass(frozen=True, eq=False)
class PolygenicModel:
    """A `ratio` is the variance of a locus's effect over the residual variance."""

    products: Products
    chromosomes: list[slice]

    @cached_property
    def _gram(self) -> Floats:
        return self.products.by_segment(self.products.segments)

    @cached_property
    def _spectrum(self) -> tuple[Floats, Floats]:
        return principal_axes(self._gram)

    @cached_property
    def _loadings(self) -> Floats:
        """[direction, predictor, locus]: `segments` along the spectrum's directions, for every trait."""
        return np.tensordot(self._spectrum[1].T, self.products.segments, 1)

    def fit(self, trait: int, model: NullModel, p_threshold: float) -> float:
        """The ratio, by REML.

        One large locus would pass for polygenic variance and hide itself. So each chromosome's best locus
        becomes a fixed effect here, if that raises the likelihood by the genome-wide threshold. Several
        would hide each other, so one that passes takes the stronger ones in with it.
        """
        products = self.products
        eigenvalues, vectors = self._spectrum
        ratios = INFLATIONS / eigenvalues.max(initial=1e-12)
        shrinkage = ratios[:, None] / (1 + np.outer(ratios, eigenvalues))
        rotated = products.by_segment(products.scores[[trait]])[0] @ vectors
        plain = chi_square(products.scores[trait], products.information, products.raw)
        best = [rows.start + plain[rows].argmax() for rows in self.chromosomes]
        loadings = np.tensordot(vectors.T, products.segments[..., best], 1)
        scores = products.scores[trait][:, best, None] - np.tensordot(loadings, shrinkage * rotated, (0, 1))
        explained = np.tensordot(np.einsum("sal,sbl->abls", loadings, loadings), shrinkage.T, 1)
        gains = chi_square(
            scores, products.information[..., best, None] - explained, products.raw[best, None]
        )

        coordinates = rotated / np.sqrt(eigenvalues)
        rest = max(model.residual @ model.residual - coordinates @ coordinates, SMALLEST_SQUARES)
        mixed = Rotated(
            data=np.append(coordinates, np.sqrt(rest))[:, None],
            signal=1 + np.append(eigenvalues, 0),  # so that h is the ratio
            noise=np.ones(len(eigenvalues) + 1),
            count=np.append(np.ones(len(eigenvalues)), model.df - len(eigenvalues)),
            unit_scale=model.probability is not None,
        )
        current = accepted = mixed.log_likelihood(ratios)
        needed = special.chdtri(len(scores), p_threshold) / 2
        for gain in mixed.log_likelihood(ratios, gains[np.argsort(-plain[best])]) - current:
            if (current + gain).max() - current.max() >= needed:
                accepted = current + gain
            current = current + gain
        return float(ratios[accepted.argmax()])

    def scores(self, trait: int, model: NullModel, ratio: float, loco: bool) -> Scores:
        """Generalised least squares, by Woodbury's identity. `loco` leaves the tested chromosome out."""
        products, found = self.products, Scores.plain(self.products, trait, model)
        if not ratio or (loco and len(self.chromosomes) == 1):
            return found
        with_trait = products.by_segment(products.scores[[trait]])[0]
        starts = np.repeat(products.starts, len(found.score))
        for rows in self.chromosomes if loco else [slice(0, len(products.raw))]:
            kept = (starts < rows.start) | (starts >= rows.stop) | (not loco)
            eigenvalues, vectors = principal_axes(self._gram[np.ix_(kept, kept)]) if loco else self._spectrum
            loadings = (
                np.tensordot(vectors.T, products.segments[kept, :, rows], 1) if loco else self._loadings
            )
            shrinkage, rotated = 1 / (eigenvalues + 1 / ratio), with_trait[kept] @ vectors
            found.score[:, rows] -= np.tensordot(rotated * shrinkage, loadings, 1)
            found.information[..., rows] -= np.einsum("s,sal,sbl->abl", shrinkage, loadings, loadings)
            found.squares[rows] -= rotated**2 @ shrinkage
        return found
