"""Linear and logistic regression of traits on local ancestry, given global ancestry and covariates."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, combinations

import numpy as np
import pandas as pd
import scipy.linalg

from admixlab.ancestry.null_models import families_of, null_model
from admixlab.core.genome import chromosome_slices
from admixlab.core.matching import Matched
from admixlab.core.portable import portable
from admixlab.mapping.certainty import Certainty
from admixlab.mapping.columns import correlation_column
from admixlab.mapping.excess import Excess
from admixlab.mapping.thresholds import analytic_threshold
from admixlab.runtime import parallel
from admixlab.runtime.arrays import ALL, Floats, Integers, Selection
from admixlab.stats.glm import NullModel, sharing_a_design
from admixlab.stats.polygenic import PolygenicModel
from admixlab.stats.products import NO_SEGMENTS, Products, accumulate
from admixlab.stats.score_tests import Scores, ScoreTests

FEWEST_SEGMENTS, MOST_SEGMENTS, PEOPLE_PER_SEGMENT = 400, 1200, 10
Models = dict[bool, NullModel]


@dataclass(frozen=True)
class Regression:
    """`table` has `beta_NAME`, `se_NAME`, `z_NAME` and `p_NAME` for each ancestry tested, and `p_joint`.

    `models` are the null models of the autosomes (False) and of X (True).
    `polygenic` is the part of the residual variance that the polygenic effect takes.
    `roughness` is how much faster z changes along the genome once that effect has taken its smooth part.
    `mean_copies` [person, ancestry] are further covariates, there only if certainty differs with the trait.
    """

    table: pd.DataFrame
    models: Models
    polygenic: float
    roughness: float
    mean_copies: Floats | None = None


def regress(
    excess: Excess,
    traits: list[Matched],
    ancestry: int,
    pairs: pd.DataFrame | None,
    polygenic: str,
    wanted: Selection = ALL,
) -> list[Regression]:
    """Tests `ancestry`; with three or more, each against the rest and all jointly.

    The tables have the loci `wanted`, by row of the grid.
    """
    certainty = Certainty(excess)
    prepared = [_null_models(certainty, trait, pairs) for trait in traits]
    models = [own for own, _ in prepared]
    groups = sharing_a_design([list(own.values()) for own in models])
    jobs = [[models[trait] for trait in group] for group in groups]
    fit = partial(_regress_alike, ancestry=ancestry, polygenic=polygenic, wanted=wanted)
    results = parallel.farm_out(fit, excess, jobs, pack=lambda excess: Excess(portable(excess.run)))
    fits = dict(zip(chain(*groups), chain.from_iterable(results), strict=True))
    return [replace(fits[trait], mean_copies=means) for trait, (_, means) in enumerate(prepared)]


def _regress_alike(
    excess: Excess, models: list[Models], ancestry: int, polygenic: str, wanted: Selection
) -> list[Regression]:
    """Traits that share a design, in one pass over local ancestry."""
    grid = excess.run.grid.loci
    threshold = analytic_threshold(grid, excess.generations, len(excess.run.ancestries) - 1)
    fit = partial(_fit_polygenic, threshold=threshold, loco=polygenic == "other-chromosomes")
    tables: list[list[pd.DataFrame]] = [[] for _ in models]
    ratios: list[float | None] = [0 if polygenic == "none" else None for _ in models]
    effects: dict[int, tuple[float, float]] = {}
    tested = np.zeros(len(grid), bool)
    tested[wanted] = True
    for on_x, loci in _parts(excess).items():
        if not tested[loci.start :].any():
            break
        own = [model[on_x] for model in models]
        starts = NO_SEGMENTS if polygenic == "none" else segment_starts(excess, loci, len(own[0].people))
        read = partial(_read_part, excess, loci)
        products = accumulate(read, own, starts)
        chromosomes = list(chromosome_slices(grid.iloc[loci]).values())
        jobs = list(zip(range(len(own)), own, ratios, strict=True))
        fits = parallel.farm_out(fit, PolygenicModel(products, chromosomes), jobs)
        for trait, (ratio, scores) in enumerate(fits):
            ratios[trait] = ratio  # X takes the autosomes' ratio
            effects.setdefault(trait, _polygenic_effects(ratio, products, scores, own[trait]))
            if own[trait].uneven_predictors:
                scores = scores.inflated(Certainty(excess).inflation(own[trait], loci))
            tests = ScoreTests(read, own[trait], products, scores, tested[loci])
            tables[trait].append(_table(tests, excess.run.ancestries, ancestry))
    return [
        Regression(pd.concat(table, ignore_index=True).iloc[wanted], model, *effects[trait])
        for trait, (table, model) in enumerate(zip(tables, models, strict=True))
    ]


def _parts(excess: Excess) -> dict[bool, slice]:
    """The loci of the autosomes (False) and of X (True), if there are any."""
    autosomal = int(np.count_nonzero(~excess.on_x))
    parts = {False: slice(0, autosomal), True: slice(autosomal, len(excess.on_x))}
    return {on_x: loci for on_x, loci in parts.items() if loci.stop > loci.start}


def _fit_polygenic(
    mixed: PolygenicModel,
    job: tuple[int, NullModel, float | None],
    threshold: float,
    loco: bool,
) -> tuple[float, Scores]:
    trait, model, ratio = job
    if ratio is None:
        # Batches are biased at some loci, which the variance must take in: only a far stronger one is spared.
        ratio = mixed.fit(trait, model, threshold**2 if model.uneven_predictors else threshold)
    return ratio, mixed.scores(trait, model, ratio, loco)


def _polygenic_effects(
    ratio: float, products: Products, scores: Scores, model: NullModel
) -> tuple[float, float]:
    """`Regression.polygenic` and `Regression.roughness`."""
    if not ratio:
        return 0.0, 1.0
    plain, left = (float(np.einsum("aal->", each.information)) for each in (products, scores))
    return ratio * plain / (model.df + ratio * plain), plain / left


def _null_models(
    certainty: Certainty, trait: Matched, pairs: pd.DataFrame | None
) -> tuple[Models, Floats | None]:
    """And `Regression.mean_copies`."""
    excess = certainty.excess
    fit = partial(null_model, excess.run, trait, families_of(excess.run, trait, pairs))
    models: Models = {}
    means = []
    for on_x, loci in _parts(excess).items():
        models[on_x] = fit(on_x)
        if certainty.differs_with(models[on_x]):
            means.append(certainty.mean_copies(trait.positions, loci))
            models[on_x] = replace(fit(on_x, means[-1]), uneven_predictors=True)
    return models, np.hstack(means) if means else None


def _table(tests: ScoreTests, names: tuple[str, ...], ancestry: int) -> pd.DataFrame:
    columns: dict[str, Floats] = {}
    for k in [ancestry] if len(names) == 2 else range(len(names)):
        columns |= {f"{key}_{names[k]}": value for key, value in tests.of(contrasts(len(names))[k]).items()}
    if len(names) > 2:
        columns["p_joint"] = tests.joint_p()
        correlations = tests.correlations(contrasts(len(names)))
        for j, k in combinations(range(len(names)), 2):
            columns[correlation_column(names[j], names[k])] = correlations[j, k]
    return pd.DataFrame(columns)


def contrasts(ancestries: int) -> Floats:
    """[ancestry, contrast], orthonormal: an ancestry's excess is its row times the contrasts."""
    return scipy.linalg.helmert(ancestries).T


def read_contrasts(excess: Excess, people: Integers, loci: Selection) -> Floats:
    """float32 [person, contrast, locus]. K ancestries add up to a constant, so K - 1 contrasts hold them."""
    weights = contrasts(len(excess.run.ancestries))
    # The last ancestry's excess is minus the sum of the others', so it need not be read.
    loadings = (weights[:-1] - weights[-1]).astype(np.float32)
    values = excess.at(0, people, loci)[:, None] * loadings[0, :, None]
    for ancestry in range(1, len(loadings)):
        values += excess.at(ancestry, people, loci)[:, None] * loadings[ancestry, :, None]
    return values


def _read_part(excess: Excess, part: slice, people: Integers, loci: Selection) -> Floats:
    return read_contrasts(excess, people, part if loci is ALL else np.arange(part.start, part.stop)[loci])


def segment_starts(excess: Excess, loci: slice, people: int) -> Integers:
    """Larger cohorts resolve finer detail of the polygenic effect, so they get shorter segments."""
    grid = excess.run.grid.loci
    columns = len(grid) * (len(excess.run.ancestries) - 1)
    width = np.clip(columns / np.clip(people / PEOPLE_PER_SEGMENT, FEWEST_SEGMENTS, MOST_SEGMENTS), 2, 20)
    return np.concatenate(
        [
            np.linspace(rows.start, rows.stop, int(np.ceil((rows.stop - rows.start) / width)), False).astype(
                int
            )
            for rows in chromosome_slices(grid.iloc[loci]).values()
        ]
    )
