"""Tractor's model at each variant of a block.

With K ancestries a variant has 2K rows of predictors: K - 1 of local ancestry, K of ALT alleles, and the sum
of those. Its K + 3 tests are of each ancestry, the shared effect, all jointly, and heterogeneity.
"""

from typing import NamedTuple

import numpy as np

from admixlab.runtime.arrays import Floats, Integers, Mask
from admixlab.runtime.compiling import njit
from admixlab.runtime.simd import LANES, added_up, count_bits, floats, larger, load, store, where
from admixlab.stats.rows import (
    Decorrelation,
    combine,
    decorrelate,
    fit_logistic,
    logistic_state,
    logistic_sums,
    multiply,
)
from admixlab.stats.sweep import diagonal, score_test, sweep

# The fields of a test: those of `score_test`, and then what a binary trait's fit adds.
CHI_SQUARE, DF, EFFECT, VARIANCE, SQUARES, GIVEN, SEPARATED, FIELDS = range(8)
LEAST_SQUARES = 0.5  # of a row of alleles; one certain carrier gives about 1
REFIT_CHI_SQUARE = 20.0  # of what a test is given; a weaker effect is allowed for to first order
SEPARATED_VARIANCE = 100.0  # times that under the null
TAIL_CHI_SQUARE = 3.0  # beyond the degrees of freedom
BINS = 48


class People(NamedTuple):
    """A trait's people among the lanes: a bit for each, and what their predictors are multiplied by."""

    present: Integers
    coding: Floats
    scale: Floats
    families: Decorrelation
    least_minor: float


class Found(NamedTuple):
    """totals: [variant, 2, ancestry], ALT and all copies. people: [variant], with a genotype.

    tests: [variant, trait, test, field]. correlations: [variant, ancestry, ancestry], of the effects.
    """

    totals: Floats
    people: Integers
    tests: Floats
    correlations: Floats


@njit(cache=True, nogil=True, error_model="numpy")
def _predictors(
    alt: Floats,
    local: Floats,
    genotyped: Integers,
    people: People,
    rows: Floats,
    totals: Floats,
    reach: Floats,
) -> tuple[Mask, Mask]:
    """Fill a variant's `rows`, and say which vary and which have enough minor alleles for a test.

    Alleles are centred within their ancestry. That changes no effect, and spares single precision.
    """
    count, groups = alt.shape[:2]
    varies, enough, minor_in_all = np.ones(2 * count, np.bool_), np.zeros(2 * count, np.bool_), 0.0
    for k in range(count):
        carried = copies = squares = floats(0)
        for group in range(groups):
            counted = genotyped[group] & people.present[group]
            carried = carried + where(counted, load(alt, (k, group)), 0)
            copies = copies + where(counted, load(local, (k, group)), 0)
        totals[0, k], totals[1, k] = added_up(carried), added_up(copies)
        frequency, row, largest = floats(totals[0, k] / (totals[1, k] + 1e-9)), count - 1 + k, floats(0)
        for group in range(groups):
            coding, scale = load(people.coding, (group,)), load(people.scale, (group,))
            copies = load(local, (k, group)) * coding
            centred = where(genotyped[group], load(alt, (k, group)) * coding - copies * frequency, 0)
            squares, largest = squares + centred * centred, larger(largest, centred * centred)
            centred = centred * scale
            store(rows, (row, group), centred)
            store(
                rows, (2 * count - 1, group), load(rows, (2 * count - 1, group)) + centred if k else centred
            )
            if k < count - 1:
                store(rows, (k, group), copies * scale)
        minor = min(totals[0, k], totals[1, k] - totals[0, k]) + 1e-3
        varies[row], minor_in_all = added_up(squares) >= LEAST_SQUARES, minor_in_all + minor
        enough[row] = varies[row] and minor >= people.least_minor
        varies[-1] = varies[row] or (k > 0 and varies[-1])
        reach[row] = min(np.sqrt(added_up(largest)), 1)
    enough[-1] = varies[-1] and minor_in_all >= people.least_minor
    return varies, enough


@njit(cache=True, nogil=True)
def _hypothesis(test: int, varies: Mask, enough: Mask, covariates: int) -> tuple[Mask, Mask]:
    """The rows that a test is given, and those that it tests. Both begin with the covariates'."""
    count, size = len(varies) // 2, covariates + len(varies)
    given, tested = np.zeros(size, np.bool_), np.zeros(size, np.bool_)
    given[: covariates + count - 1] = True
    if test == count:
        tested[-1] = enough[-1]
        return given, tested
    testable = 0
    for row in range(count - 1, 2 * count - 1):
        tested[covariates + row] = enough[row] and (test > count or row == count - 1 + test)
        given[covariates + row] = varies[row] and not tested[covariates + row]
        testable += enough[row]
    if test == count + 2:
        given[-1] = True
        for row in range(size - 1, 0, -1):  # the shared effect stands for one of them
            if tested[row]:
                tested[row] = False
                break
    return given, tested


@njit(cache=True, nogil=True, error_model="numpy")
def _correlate(sums: Floats, varies: Mask, covariates: int, correlations: Floats) -> None:
    count, solved, swept = len(correlations), sums.copy(), np.zeros(len(sums) - 1, np.bool_)
    sweep(solved, _every_effect(varies, covariates), diagonal(sums), swept)
    first = covariates + count - 1
    for j in range(first, first + count):
        for k in range(first, first + count):
            correlation = -solved[j, k] / np.sqrt(solved[j, j] * solved[k, k])
            correlations[j - first, k - first] = correlation if swept[j] and swept[k] else np.nan


@njit(cache=True, nogil=True)
def _every_effect(varies: Mask, covariates: int) -> Mask:
    used = np.ones(covariates + len(varies), np.bool_)
    for row in range(len(varies)):
        used[covariates + row] = varies[row] and row < len(varies) - 1
    return used


@njit(cache=True, nogil=True)
def _people_in(genotyped: Integers, present: Integers) -> int:
    total = 0
    for group in range(len(present)):
        total += count_bits(genotyped[group] & present[group])
    return total


@njit(cache=True, nogil=True, error_model="numpy")
def linear_tests(
    values: Floats,
    genotyped: Integers,
    people: People,
    known: Floats,
    squares: Floats,
    shapes: Floats,
    rows: Floats,
    found: Found,
    moments: Floats,
    weights: Floats,
) -> None:
    """`known` holds the covariates' orthonormal basis, and then each trait's residual, with `squares`.

    Far in the tail of a trait whose `shapes` [trait, 2] are not a normal one's, a test gets the third and
    fourth `moments` of its standardised predictor, whose `weights` are over `rows` and then the basis.
    """
    size, traits = len(rows), len(squares)
    covariates = len(known) - traits
    crossed, own, sums = np.empty((size, len(known))), np.empty((size, size)), np.empty((size + 1, size + 1))
    reach, nothing, combined = np.ones(size), np.zeros(size, np.bool_), np.empty_like(rows[0])
    for variant in range(len(genotyped)):
        alt, local = values[0, variant], values[1, variant]
        varies, enough = _predictors(
            alt, local, genotyped[variant], people, rows, found.totals[variant], reach
        )
        found.people[variant] = _people_in(genotyped[variant], people.present)
        decorrelate(rows, people.families)
        multiply(rows, rows, True, own)
        multiply(rows, known, False, crossed)
        raw = diagonal(own)
        for i in range(size):
            for j in range(size):
                for column in range(covariates):
                    own[i, j] -= crossed[i, column] * crossed[j, column]
                sums[i, j] = own[i, j]
        for test in range(found.tests.shape[2]):
            given, tested = _hypothesis(test, varies, enough, 0)
            for trait in range(traits):
                for i in range(size):
                    sums[i, size] = sums[size, i] = crossed[i, covariates + trait]
                sums[size, size] = squares[trait]
                result, weight = found.tests[variant, trait, test], weights[variant, trait, test]
                score_test(sums, raw, nothing, given, tested, weight, result)
                scaled = result[CHI_SQUARE] / result[SQUARES] * found.people[variant]
                if (shapes[trait, 0] or shapes[trait, 1]) and scaled > result[DF] + TAIL_CHI_SQUARE:
                    for column in range(covariates):
                        weight[size + column] = 0
                        for i in range(size):
                            weight[size + column] -= weight[i] * crossed[i, column]
                    _adjusted(rows, known, weight, combined)
                    _moments(combined, result[CHI_SQUARE], moments[variant, trait, test])
        _correlate(sums, varies, 0, found.correlations[variant])


@njit(cache=True, nogil=True)
def _adjusted(rows: Floats, known: Floats, weights: Floats, combined: Floats) -> None:
    combined[:] = 0
    combine(rows, weights[: len(rows)], combined)
    combine(known, weights[len(rows) :], combined)


@njit(cache=True, nogil=True, error_model="numpy")
def _moments(row: Floats, squares: float, moments: Floats) -> None:
    third = fourth = floats(0)
    for group in range(len(row)):
        value = load(row, (group,)) * squares**-0.5
        third, fourth = third + value * value * value, fourth + value * value * value * value
    moments[0], moments[1] = added_up(third), added_up(fourth)


@njit(cache=True, nogil=True)
def adjusted_predictors(
    values: Floats,
    genotyped: Integers,
    people: People,
    known: Floats,
    rows: Floats,
    variants: Integers,
    weights: Floats,
) -> Floats:
    """[test, person]: the predictors of some tests of `linear_tests`, from their `variants` and `weights`."""
    combined = np.empty((len(variants), rows.shape[1], LANES), np.float32)
    totals, reach = np.empty((2, len(rows) // 2)), np.ones(len(rows))
    for test, variant in enumerate(variants):
        _predictors(values[0, variant], values[1, variant], genotyped[variant], people, rows, totals, reach)
        decorrelate(rows, people.families)
        _adjusted(rows, known, weights[test], combined[test])
    return combined.reshape(len(variants), -1)


@njit(cache=True, nogil=True, error_model="numpy")
def logistic_tests(
    values: Floats,
    genotyped: Integers,
    people: People,
    trait: Floats,
    null_state: Floats,
    rows: Floats,
    room: Floats,
    found: Found,
    histograms: Floats,
) -> None:
    """Score tests, and effects by maximum likelihood. `rows` begin with the covariates.

    A test far in the tail gets `histograms` [variant, test, 3, bin] of its predictor, for the saddlepoint.
    """
    count, size, families = values.shape[2], len(rows), people.families
    covariates, state, room = size - 2 * count, room[:3], room[3:]
    reach, weights, combined = np.ones(size), np.empty(size), np.empty_like(rows[0])
    reach[:covariates] = 0
    every, nothing = np.ones(size, np.bool_), np.zeros(size, np.bool_)
    for variant in range(len(genotyped)):
        alt, local, totals = values[0, variant], values[1, variant], found.totals[variant]
        varies, enough = _predictors(
            alt, local, genotyped[variant], people, rows[covariates:], totals, reach[covariates:]
        )
        found.people[variant] = _people_in(genotyped[variant], people.present)
        null, tests = logistic_sums(rows, every, null_state, families, room), found.tests[variant, 0]
        _correlate(null, varies, covariates, found.correlations[variant])
        base, swept, squares = null.copy(), nothing.copy(), diagonal(null)
        sweep(base, _hypothesis(count, varies, enough, covariates)[0], squares, swept)
        for test in range(len(tests)):
            given, tested = _hypothesis(test, varies, enough, covariates)
            result, probability = tests[test], null_state[0]
            score_test(base, squares, swept, given, tested, weights, result)
            if result[DF] and null[size, size] - result[SQUARES] > REFIT_CHI_SQUARE:
                effects, _ = fit_logistic(rows, reach, given, null, trait, families, state, room)
                logistic_state(rows, effects, trait, state)
                sums, probability = logistic_sums(rows, every, state, families, room), state[0]
                score_test(sums, diagonal(sums), nothing, given, tested, weights, result)
            if result[DF] and result[CHI_SQUARE] > result[DF] + TAIL_CHI_SQUARE:
                combined[:] = 0
                combine(rows, weights, combined)
                _histogram(combined.reshape(-1), probability.reshape(-1), histograms[variant, test])
        if enough[-1]:
            used = _every_effect(varies, covariates)
            effects, variances = fit_logistic(rows, reach, used, null, trait, families, state, room)
            for k in range(count):
                _keep(effects[size - 1 - count + k], variances[size - 1 - count + k], tests[k])
            used[size - 1 - count :] = False
            used[-1] = True
            effects, variances = fit_logistic(rows, reach, used, null, trait, families, state, room)
            _keep(effects[-1], variances[-1], tests[count])


@njit(cache=True, nogil=True)
def _keep(effect: float, variance: float, test: Floats) -> None:
    """If all carriers share a status, the likelihood has no maximum, and the score's one step stands."""
    test[SEPARATED] = test[DF] > 0 and not variance < SEPARATED_VARIANCE * test[VARIANCE]
    if not test[SEPARATED]:
        test[EFFECT], test[VARIANCE] = effect, variance


@njit(cache=True, nogil=True, error_model="numpy")
def _histogram(values: Floats, probability: Floats, bins: Floats) -> None:
    """In bins of equal width: the sums of p, of p(1 - p), and of that times the value."""
    low = high = values[0]
    for value in values:
        low, high = min(low, value), max(high, value)
    per_unit = np.float32((BINS - 1) / (high - low + 1e-30))
    for person in range(len(values)):
        place, p = np.uint32((values[person] - low) * per_unit + np.float32(0.5)), probability[person]
        variance = p * (np.float32(1) - p)
        bins[0, place] += p
        bins[1, place] += variance
        bins[2, place] += variance * values[person]
