"""Linear and logistic regression of traits on local ancestry, given global ancestry and covariates."""

from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np
import pandas as pd
from scipy import special

from admixlab.core.portable import portable
from admixlab.core.traits import Matched
from admixlab.mapping.background import Background, Scores, joint_effects
from admixlab.mapping.excess import Excess
from admixlab.mapping.null_model import NullModel, fit_null_model, span
from admixlab.mapping.products import Products, accumulate, contrasts, read_contrasts
from admixlab.mapping.relatives import Families
from admixlab.mapping.thresholds import analytic_threshold, p_from_z
from admixlab.runtime import parallel
from admixlab.runtime.arrays import Floats, Integers, slices
from admixlab.stats.saddlepoint import saddlepoint

LEAST_VARIATION = 1e-4  # of a locus, after covariates and relative to before; below it there is no test
SADDLEPOINT_Z = 2.0
SADDLEPOINT_CELLS = 500_000
TINY = np.finfo(float).tiny
Models = dict[bool, NullModel]


@dataclass(frozen=True)
class Regression:
    """`table` has `beta_NAME`, `se_NAME`, `z_NAME` and `p_NAME` for each ancestry tested, and `p_joint`.

    `models` are the null models of the autosomes (False) and of X (True).
    `polygenic` is the part of the residual variance that the background takes.
    `roughness` is how much faster z changes along the genome once the background has taken its smooth part.
    """

    table: pd.DataFrame
    models: Models
    polygenic: float
    roughness: float


def regress(
    excess: Excess, traits: list[Matched], ancestry: int, pairs: pd.DataFrame | None, polygenic: str
) -> list[Regression]:
    """Tests `ancestry`; with three or more, each against the rest and all jointly."""
    models = [_null_models(excess, trait, pairs) for trait in traits]
    groups = _sharing_a_design(models)
    jobs = [[models[trait] for trait in group] for group in groups]
    fit = partial(_regress_alike, ancestry=ancestry, polygenic=polygenic)
    results = parallel.farm_out(fit, excess, jobs, pack=lambda excess: Excess(portable(excess.run)))
    fits = dict(zip(chain(*groups), chain.from_iterable(results), strict=True))
    return [fits[trait] for trait in range(len(traits))]


def _regress_alike(excess: Excess, models: list[Models], ancestry: int, polygenic: str) -> list[Regression]:
    """Traits that share a design, in one pass over local ancestry."""
    grid = excess.run.grid.loci
    threshold = analytic_threshold(grid, excess.generations, len(excess.run.ancestries) - 1)
    fit = partial(_fit_background, threshold=threshold, other_chromosomes=polygenic == "other-chromosomes")
    tables: list[list[pd.DataFrame]] = [[] for _ in models]
    ratios: list[float | None] = [0 if polygenic == "none" else None for _ in models]
    effects: dict[int, tuple[float, float]] = {}
    for on_x, loci in _parts(excess).items():
        own = [model[on_x] for model in models]
        products = accumulate(excess, own, loci, polygenic != "none")
        jobs = list(zip(range(len(own)), own, ratios, strict=True))
        fits = parallel.farm_out(fit, Background(products, grid.iloc[loci]), jobs)
        for trait, (ratio, scores) in enumerate(fits):
            ratios[trait] = ratio  # X takes the autosomes' ratio
            effects.setdefault(trait, _effects_of_background(ratio, products, scores, own[trait]))
            tables[trait].append(_Tests(excess, own[trait], loci, products, scores).table(ancestry))
    return [
        Regression(pd.concat(table, ignore_index=True), model, *effects[trait])
        for trait, (table, model) in enumerate(zip(tables, models, strict=True))
    ]


def _parts(excess: Excess) -> dict[bool, slice]:
    """The loci of the autosomes (False) and of X (True), if there are any."""
    autosomal = int(np.count_nonzero(~excess.on_x))
    parts = {False: slice(0, autosomal), True: slice(autosomal, len(excess.on_x))}
    return {on_x: loci for on_x, loci in parts.items() if loci.stop > loci.start}


def _fit_background(
    background: Background,
    job: tuple[int, NullModel, float | None],
    threshold: float,
    other_chromosomes: bool,
) -> tuple[float, Scores]:
    trait, model, ratio = job
    if ratio is None:
        ratio = background.fit(trait, model, threshold)
    return ratio, background.scores(trait, model, ratio, other_chromosomes)


def _effects_of_background(
    ratio: float, products: Products, scores: Scores, model: NullModel
) -> tuple[float, float]:
    """`Regression.polygenic` and `Regression.roughness`."""
    if not ratio:
        return 0.0, 1.0
    plain, left = (float(np.einsum("aal->", each.information)) for each in (products, scores))
    return ratio * plain / (model.df + ratio * plain), plain / left


def _null_models(excess: Excess, trait: Matched, pairs: pd.DataFrame | None) -> Models:
    people = trait.positions
    families = None if pairs is None else Families.among(excess.run.people.index[people], pairs)
    models = {}
    for on_x in _parts(excess):
        covariates = trait.covariates
        if on_x:
            ploidy = excess.run.grid.x_ploidy[people, None]
            covariates = np.hstack([covariates, ploidy, ploidy * excess.x_shares[people]])
        models[on_x] = fit_null_model(
            people, trait.y, trait.binary, excess.shares[people], covariates, families
        )
    return models


def _sharing_a_design(models: list[Models]) -> list[list[int]]:
    def alike(first: Models, second: Models) -> bool:
        return all(first[on_x].shares_design_with(second[on_x]) for on_x in first)

    groups: list[list[int]] = []
    for index, model in enumerate(models):
        group = next((group for group in groups if alike(models[group[0]], model)), None)
        if group is None:
            groups.append([index])
        else:
            group.append(index)
    return groups


@dataclass(frozen=True)
class _Tests:
    excess: Excess
    model: NullModel
    loci: slice
    products: Products
    scores: Scores

    def table(self, ancestry: int) -> pd.DataFrame:
        names = self.excess.run.ancestries
        columns: dict[str, Floats] = {}
        for k in [ancestry] if len(names) == 2 else range(len(names)):
            weights = np.broadcast_to(contrasts(len(names))[k, :, None], self.scores.score.shape)
            beta, se, z = self._test(weights)
            p = (
                p_from_z(z)
                if self.model.chance is not None
                else 2 * special.stdtr(self.model.df - 1, -np.abs(z))
            )
            values = {"beta": beta, "se": se, "z": z, "p": np.maximum(p, TINY)}
            columns |= {f"{name}_{names[k]}": value for name, value in values.items()}
        if len(names) > 2:
            columns["p_joint"] = np.maximum(self._joint_p(), TINY)
        return pd.DataFrame(columns)

    def _joint_p(self) -> Floats:
        """The joint statistic is the square of the z of the best combination of ancestries."""
        weights = joint_effects(self.scores.score, self.scores.information, self.products.raw)
        *_, z = self._test(weights / (np.linalg.norm(weights, axis=0) + TINY))
        tested, left = len(weights), self.model.df - len(weights)
        if self.model.chance is not None:
            return special.chdtrc(tested, z**2)
        return special.fdtrc(tested, left, z**2 / (self.model.df - 1) * left / tested)

    def _test(self, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """The effect with its standard error, and z, for a combination [contrast, locus] of ancestries."""
        plain = np.einsum("al,abl,bl->l", weights, self.products.information, weights)
        information = np.einsum("al,abl,bl->l", weights, self.scores.information, weights)
        varies = (plain > LEAST_VARIATION * self.products.raw + 1e-6) & (information > 0)
        information = np.where(varies, information, np.nan)
        beta = (weights * self.scores.score).sum(axis=0) / information
        if self.model.chance is None:
            squares = np.maximum(self.scores.squares - beta**2 * information, 1e-9 * self.scores.squares)
            se = np.sqrt(squares / (self.model.df - 1) / information)
            return beta, se, beta / se
        se = information**-0.5
        z = beta / se
        far = np.flatnonzero(np.abs(z) > SADDLEPOINT_Z)
        z[far], factor = self._saddlepoint(far, weights[:, far], z[far])
        beta[far] *= factor
        se[far] = beta[far] / z[far]
        return beta, se, z

    def _saddlepoint(self, loci: Integers, weights: Floats, z: Floats) -> Floats:
        """Relatives and the background enter through `z` alone; the skew is that of independent people."""
        people, chance = self.model.people, self.model.chance
        assert chance is not None
        scale = np.sqrt(chance * (1 - chance))[:, None]
        basis = span(self.model.design * scale)

        def read(block: slice) -> tuple[Floats, Floats, Floats]:
            values = read_contrasts(self.excess, people, self.loci.start + loci[block])
            copies = np.einsum("pal,al->pl", values, weights[:, block]) * scale
            return (copies - basis @ (basis.T @ copies)) / scale, chance, z[block]

        blocks = slices(len(loci), SADDLEPOINT_CELLS // len(people) + 8)
        return np.hstack([np.zeros((2, 0)), *parallel.imap(saddlepoint, blocks, read=read)])
