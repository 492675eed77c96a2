"""Patterson's freqcheck and mapcheck: each marker against the ancestry that its neighbours predict."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import chdtrc, chdtri, ndtr

from admixlab.ancestry.misfit import typical
from admixlab.ancestry.smoothing import log_likelihood, smooth
from admixlab.core.evidence import MarkerEvidence, x_ploidy
from admixlab.core.genome import X, even_grid, nearest_loci
from admixlab.core.run import GRID_CM
from admixlab.core.study import MISSING, Study
from admixlab.runtime import progress
from admixlab.runtime.arrays import Floats, Integers, Mask, slices, spread
from admixlab.runtime.parallel import imap

FOLDS = 4
FEWEST_PEOPLE, MOST_PEOPLE, MOST_CELLS = 256, 2000, 100_000_000
BLOCK_CELLS = 200_000
GENERATIONS = (2, 4, 8, 16, 32, 64)
# Drift between references and ancestors: the paper's, and more for freqcheck, which feels it most.
USUAL_TAU, LOW_TAU = 300, 100
ANY_FREQUENCY = 1 / 12  # its variance; an allele that is rare in a stand-in may be common in the ancestors
SPILL = 0.1  # of that into the other ancestries, since a stand-in biases the proportions
SMALLEST_MISFIT = RARE = 0.05  # in allele frequency
LARGEST_SE = 0.5  # of a slope that can tell 1 from 0
COLUMNS = ["frequency", "expected", "misfit", "swapped_misfit", "chi_square", "linkage", "linkage_se"]


@dataclass(frozen=True)
class MarkerModel:
    """The study's `chosen` markers predict ancestry. `frequencies` is [marker, ancestry], for all of them.

    stand_ins: [ancestry], whether its reference is distant from the cohort's ancestors.
    """

    study: Study
    chosen: Integers
    frequencies: Floats
    proportions: Floats
    stand_ins: Mask | bool = False


def evidence_at(study: Study, rows: Integers) -> MarkerEvidence:
    loci = study.markers.iloc[rows].reset_index(drop=True)
    return MarkerEvidence(
        loci, study.genotypes.counts(rows), study.reference_counts[rows], x_ploidy(study.people)
    )


def check_markers(model: MarkerModel, false_alarms: float) -> pd.DataFrame:
    """A row for each marker, with `freqcheck` and `mapcheck` true where it fails."""
    model = _with_enough_people(model)
    generations = _likeliest_generations(model)
    table = _judged(model, _statistics(model, model.chosen, generations), false_alarms)
    sound = ~(table["freqcheck"] | table["mapcheck"]).to_numpy()[model.chosen]
    if sound.any() and not sound.all():  # a faulty marker misleads about its neighbours
        table = _judged(model, _statistics(model, model.chosen[sound], generations), false_alarms)
    return table


def people_tested(study: Study) -> int:
    return min(max(MOST_CELLS // len(study.markers), FEWEST_PEOPLE), MOST_PEOPLE, len(study.people))


def _with_enough_people(model: MarkerModel) -> MarkerModel:
    study = model.study
    people = spread(len(study.people), people_tested(study))
    fewer = study.without(people=study.people.index.delete(people))
    return replace(model, study=fewer, proportions=model.proportions[people])


def _likeliest_generations(model: MarkerModel) -> float:
    evidence, frequencies = evidence_at(model.study, model.chosen), model.frequencies[model.chosen]
    ones = np.ones(len(model.proportions))
    return max(
        GENERATIONS, key=lambda g: log_likelihood(evidence, model.proportions, g * ones, frequencies).sum()
    )


def _statistics(model: MarkerModel, predictors: Integers, generations: float) -> pd.DataFrame:
    """The predictors are dealt into folds. A marker is judged without the fold of the nearest one."""
    markers = model.study.markers
    grid = even_grid(markers, GRID_CM)
    points = nearest_loci(grid, markers)
    folds = np.zeros(len(markers), int)
    near = markers["chrom"].isin(markers["chrom"].iloc[predictors]).to_numpy()
    folds[near] = nearest_loci(markers.iloc[predictors], markers[near])
    folds[predictors] = np.arange(len(predictors))
    values = np.empty((len(markers), len(COLUMNS)))
    for fold in range(FOLDS):
        rows = np.flatnonzero(folds % FOLDS == fold)
        others = predictors[folds[predictors] % FOLDS != fold]
        local = _local_proportions(model, others, generations, grid)
        blocks = [rows[block] for block in slices(len(rows), BLOCK_CELLS // len(model.proportions) + 1)]
        tests = imap(partial(_tests, model, local, points), blocks, local=True)
        for block, tested in zip(blocks, tests, strict=True):
            values[block] = tested
        progress.report("Checking markers", fold + 1, FOLDS)
    return pd.DataFrame(values, columns=COLUMNS)


def _local_proportions(model: MarkerModel, rows: Integers, generations: float, grid: pd.DataFrame) -> Floats:
    """float32 [ancestry, locus, person]: the probability of an allele's ancestry, given these markers."""
    local = np.repeat(model.proportions.T[:, None].astype(np.float32), len(grid), axis=1)
    covered = grid["chrom"].isin(model.study.markers["chrom"].iloc[rows]).to_numpy()
    if covered.any():
        each = np.full(len(model.proportions), generations)
        probabilities = smooth(
            evidence_at(model.study, rows), model.proportions, each, grid[covered], model.frequencies[rows]
        )
        copies = probabilities[:, 0] + 2 * probabilities[:, 1]
        local[:, covered] = (copies / copies.sum(axis=0)).swapaxes(1, 2)
    return local


def _tests(model: MarkerModel, local: Floats, points: Integers, rows: Integers) -> Floats:
    """[marker, COLUMNS], from regressions on the proportions. Arrays are [marker, person] unless they say."""
    study, proportions = model.study, model.proportions.astype(np.float32)
    genotypes, frequencies = study.genotypes.counts(rows), model.frequencies[rows].astype(np.float32)
    called, ancestry = (genotypes != MISSING).astype(np.float32), local[:, points[rows]]
    expected = np.einsum("jk,kji->ji", frequencies, ancestry) * called
    residual = genotypes * called / 2 - expected
    people, normal = np.maximum(called.sum(axis=1), 1), _weighted_products(called, proportions)
    inverse = np.linalg.inv(normal)
    score = (residual @ proportions).astype(float)

    shift = np.einsum("jkl,jl->jk", inverse, score).astype(np.float32)
    variance = _allele_variance(expected, shift @ proportions.T) * called / 2
    variance[study.markers["chrom"].iloc[rows].to_numpy() == X] *= 2 / x_ploidy(study.people)
    # How far the ancestors' frequencies may be from the references' [marker, ancestry].
    sizes = study.reference_counts[rows].sum(axis=2)
    unit = _allele_variance(frequencies, shift) * sizes.any(axis=1)[:, None]
    free = ANY_FREQUENCY * np.maximum(model.stand_ins, SPILL * np.any(model.stand_ins))
    doubt, wide_doubt = (free + unit * (1 / (sizes + 2) + 1 / tau) for tau in (USUAL_TAU, LOW_TAU))
    covariance = _weighted_products(variance, proportions) + normal * wide_doubt[:, None] @ normal

    # What local ancestry predicts beyond the proportions. Its slope is 1 in place, and 0 anywhere else.
    lead = (
        expected
        - np.einsum("jkl,jl->jk", inverse, expected @ proportions).astype(np.float32) @ proportions.T * called
    )
    size = np.einsum("ji,ji->j", lead, lead) + 1e-9
    noise = np.einsum("ji,ji,ji->j", lead, lead, variance) + 1e-9
    noise += (np.einsum("ji,kji->jk", lead, ancestry) ** 2 * doubt).sum(axis=1)
    return np.column_stack(
        [
            (expected + residual).sum(axis=1) / people,
            expected.sum(axis=1) / people,
            np.sqrt(_form(score, inverse) / people),
            np.sqrt(_form(score + (2 * expected - called) @ proportions, inverse) / people),
            _form(score, np.linalg.inv(covariance)),
            1 + np.einsum("ji,ji->j", lead, residual) / size,
            np.sqrt(noise) / size,
        ]
    )


def _weighted_products(weights: Floats, proportions: Floats) -> Floats:
    """[marker, ancestry, ancestry], invertible even if everyone has the same proportions."""
    k = proportions.shape[1]
    products = (proportions[:, :, None] * proportions[:, None]).reshape(-1, k * k)
    return (weights @ products).reshape(-1, k, k) + 1e-3 * np.eye(k)


def _allele_variance(frequency: Floats, shift: Floats) -> Floats:
    """The larger under the references and under the cohort, or a rare allele's carriers look like a fault."""
    shifted = frequency + shift
    return np.maximum(frequency * (1 - frequency), shifted * (1 - shifted)).clip(min=RARE * (1 - RARE))


def _form(vectors: Floats, matrices: Floats) -> Floats:
    return np.einsum("jk,jkl,jl->j", vectors, matrices, vectors).clip(min=0)


def _judged(model: MarkerModel, table: pd.DataFrame, false_alarms: float) -> pd.DataFrame:
    """A marker fails if it stands out from the others beyond chance, and by enough to matter."""
    level, k = false_alarms / len(table), model.proportions.shape[1]
    inflation = max(typical(table["chi_square"], 0) / chdtri(k, 0.5), 1)
    freq_p = chdtrc(k, table["chi_square"] / inflation) if model.study.reference_counts.any() else np.nan
    freqcheck = (freq_p < level) & (table["misfit"] > SMALLEST_MISFIT)

    telling = table["linkage_se"] < LARGEST_SE
    usual = min(typical(table["linkage"][telling], 1), 1)
    map_p = ndtr((table["linkage"] - usual) / table["linkage_se"]).where(telling)
    unlinked = (map_p < false_alarms / max(telling.sum(), 1)) & (table["linkage"] < usual / 2)
    swapped = (freqcheck | unlinked) & (table["swapped_misfit"] < table["misfit"] / 2)
    return table.drop(columns=["swapped_misfit", "chi_square"]).assign(
        freq_p=freq_p,
        map_p=map_p,
        swapped=swapped,
        freqcheck=freqcheck | swapped,
        mapcheck=unlinked & ~(freqcheck | swapped),
    )
