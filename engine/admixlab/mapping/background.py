"""The polygenic background: a random effect of ancestry at every locus, handled in locus space."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from admixlab.core.genome import chromosome_slices
from admixlab.mapping.null_model import NullModel
from admixlab.mapping.products import Products
from admixlab.runtime.arrays import Floats

# Times the largest eigenvalue of the background, this is how much that direction's variance is inflated.
INFLATIONS = np.append(0, np.geomspace(0.01, 1e4, 120))


@dataclass(frozen=True)
class Scores:
    """`score` [contrast, locus], `information` [contrast, contrast, locus], residual `squares` [locus]."""

    score: Floats
    information: Floats
    squares: Floats


@dataclass(frozen=True, eq=False)
class Background:
    """A `ratio` is the variance of a locus's effect over the residual variance."""

    products: Products
    loci: pd.DataFrame

    @cached_property
    def _gram(self) -> Floats:
        return self.products.by_segment(self.products.background)

    @cached_property
    def _spectrum(self) -> tuple[Floats, Floats]:
        eigenvalues, vectors = np.linalg.eigh(self._gram)
        return eigenvalues.clip(0), vectors

    def fit(self, trait: int, model: NullModel, p_threshold: float) -> float:
        """The ratio, by REML.

        One large locus would pass for polygenic variance and hide itself. So each chromosome's best locus
        becomes a fixed effect here, if that raises the likelihood by the genome-wide threshold. Several
        would hide each other, so one that passes vouches for the stronger ones before it.
        """
        products = self.products
        eigenvalues, vectors = self._spectrum
        ratios = INFLATIONS / max(eigenvalues[-1], 1e-12)
        shrinkage = ratios[:, None] / (1 + np.outer(ratios, eigenvalues))
        rotated = products.by_segment(products.scores[[trait]])[0] @ vectors
        determinants = np.log1p(np.outer(ratios, eigenvalues)).sum(axis=1)

        def deviance(squares: Floats) -> Floats:
            return determinants + (
                model.df * np.log(squares.clip(1e-12)) if model.chance is None else squares
            )

        plain = chi_square(products.scores[trait], products.information, products.raw)
        best = [rows.start + plain[rows].argmax() for rows in chromosome_slices(self.loci).values()]
        loadings = np.tensordot(vectors.T, products.background[..., best], 1)
        scores = products.scores[trait][:, best, None] - np.einsum(
            "rs,s,sal->alr", shrinkage, rotated, loadings
        )
        explained = np.tensordot(np.einsum("sal,sbl->abls", loadings, loadings), shrinkage.T, 1)
        gains = chi_square(
            scores, products.information[..., best, None] - explained, products.raw[best, None]
        )

        squares = model.residual @ model.residual - shrinkage @ rotated**2
        needed = special.chdtri(len(scores), p_threshold)
        current = accepted = deviance(squares)
        for candidate in np.argsort(-plain[best]):
            with_locus = current + deviance(squares - gains[candidate]) - deviance(squares)
            if current.min() - with_locus.min() >= needed:
                accepted = with_locus
            current = with_locus
        return float(ratios[accepted.argmin()])

    def scores(self, trait: int, model: NullModel, ratio: float, other_chromosomes: bool) -> Scores:
        """Generalised least squares, by Woodbury's identity."""
        products = self.products
        score, information = products.scores[trait].copy(), products.information.copy()
        squares = np.full(len(self.loci), model.residual @ model.residual)
        if not ratio:
            return Scores(score, information, squares)
        with_trait = products.by_segment(products.scores[[trait]])[0]
        starts = np.repeat(products.starts, len(score))
        for rows in (
            chromosome_slices(self.loci).values() if other_chromosomes else [slice(0, len(self.loci))]
        ):
            kept = (starts < rows.start) | (starts >= rows.stop) | (not other_chromosomes)
            eigenvalues, vectors = (
                np.linalg.eigh(self._gram[np.ix_(kept, kept)]) if other_chromosomes else self._spectrum
            )
            root = vectors / np.sqrt(eigenvalues.clip(0) + 1 / ratio)
            loadings = np.tensordot(root.T, products.background[kept, :, rows], 1)
            rotated = with_trait[kept] @ root
            score[:, rows] -= np.tensordot(rotated, loadings, 1)
            information[..., rows] -= np.einsum("sal,sbl->abl", loadings, loadings)
            squares[rows] -= rotated @ rotated
        return Scores(score, information, squares)


def joint_effects(score: Floats, information: Floats, raw: Floats) -> Floats:
    """[contrast, ...]: the solution at each locus. A contrast that does not vary gets no effect."""
    ridge = np.multiply.outer(1e-6 * raw + 1e-9, np.eye(len(score)))
    matrices = np.moveaxis(information, (0, 1), (-2, -1)) + ridge
    return np.moveaxis(np.linalg.solve(matrices, np.moveaxis(score, 0, -1)[..., None])[..., 0], -1, 0)


def chi_square(score: Floats, information: Floats, raw: Floats) -> Floats:
    return (score * joint_effects(score, information, raw)).sum(axis=0).clip(0)
