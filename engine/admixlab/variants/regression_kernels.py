"""Tractor's model at each variant of a block.

With K ancestries a variant has 2K rows of predictors: K - 1 of local ancestry, K of ALT alleles, and the sum
of those. It has 3K tests of one degree of freedom: of each ancestry; the shared effect; K steps that add up
to the joint test; and K - 1 that add up to that of heterogeneity. Steps are nearly independent, so each can
have its own tail corrected. They take the ancestries in turn, from that with the fewest minor alleles.
"""

from typing import NamedTuple

import numpy as np

from admixlab.runtime.arrays import Floats, Integers, Mask
from admixlab.runtime.compiling import njit
from admixlab.runtime.simd import (
    LANES,
    added_up,
    count_bits,
    floats,
    larger,
    load,
    smaller,
    store,
    where,
)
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
FOLLOWING_CHI_SQUARE = 0.5  # the same for local ancestry, once a variant before has needed its fit
SEPARATED_VARIANCE = 100.0  # times that under the null
TAIL_CHI_SQUARE = 4.0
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
        minor = _minor(totals, k)
        varies[row], minor_in_all = added_up(squares) >= LEAST_SQUARES, minor_in_all + minor
        enough[row] = varies[row] and minor >= people.least_minor
        varies[-1] = varies[row] or (k > 0 and varies[-1])
        reach[row] = min(np.sqrt(added_up(largest)), 1)
    enough[-1] = varies[-1] and minor_in_all >= people.least_minor
    return varies, enough


@njit(cache=True, nogil=True)
def _hypothesis(test: int, varies: Mask, enough: Mask, totals: Floats, given: Mask, tested: Mask) -> None:
    """Mark the rows that a test is `given`, and any that it tests. Both begin with the covariates'."""
    count, first = len(varies) // 2, len(given) - len(varies) // 2 - 1
    for row in range(len(given)):
        given[row], tested[row] = row < first, False
    if test == count:
        tested[-1] = enough[-1]
        return
    given[-1] = test > 2 * count
    step = (test - count - 1) % count
    for k in range(count):
        if not enough[count - 1 + k]:
            given[first + k] = varies[count - 1 + k]
        elif test < count:
            tested[first + k], given[first + k] = k == test, k != test
        else:
            earlier = later = 0
            for j in range(count):
                if j != k and enough[count - 1 + j]:
                    rarer = (_minor(totals, j), j) < (_minor(totals, k), k)
                    earlier, later = earlier + rarer, later + (not rarer)
            if later or not given[-1]:  # the shared effect stands for the last
                tested[first + k], given[first + k] = earlier == step, earlier < step


@njit(cache=True, nogil=True)
def _minor(totals: Floats, k: int) -> float:
    return min(totals[0, k], totals[1, k] - totals[0, k]) + 1e-3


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
    tails: Floats,
    rows: Floats,
    found: Found,
    moments: Floats,
    weights: Floats,
) -> None:
    """`known` holds the covariates' orthonormal basis, and then each trait's residual, with `squares`.

    A trait that is not normal has a finite r2 at which its `tails` [trait] begin. Its tests get the
    third and fourth `moments` of their standardised predictors, whose `weights` are over `rows` and then the
    basis. Short of the tail the moments are those of the alleles alone, which serve every trait.
    """
    size, traits = len(rows), len(squares)
    covariates = len(known) - traits
    crossed, own, sums = np.empty((size, len(known))), np.empty((size, size)), np.empty((size + 1, size + 1))
    reach, nothing, combined = np.ones(size), np.zeros(size, np.bool_), np.empty_like(rows[0])
    given, tested = nothing.copy(), nothing.copy()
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
            _hypothesis(test, varies, enough, found.totals[variant], given, tested)
            third = fourth = 0.0
            for trait in range(traits):
                for i in range(size):
                    sums[i, size] = sums[size, i] = crossed[i, covariates + trait]
                sums[size, size] = squares[trait]
                result, weight = found.tests[variant, trait, test], weights[variant, trait, test]
                score_test(sums, raw, nothing, given, tested, weight, result)
                if not result[DF] or tails[trait] == np.inf:
                    continue
                if result[CHI_SQUARE] / result[SQUARES] < tails[trait]:
                    if not fourth:
                        third, fourth = _moments(
                            rows[size // 2 - 1 : -1], weight[size // 2 - 1 : size - 1] + weight[size - 1]
                        )
                    moments[variant, trait, test, 0], moments[variant, trait, test, 1] = third, fourth
                else:
                    for column in range(covariates):
                        weight[size + column] = 0
                        for i in range(size):
                            weight[size + column] -= weight[i] * crossed[i, column]
                    _adjusted(rows, known, weight, combined)
                    own_moments = _moments(combined.reshape(1, *combined.shape), np.ones(1))
                    moments[variant, trait, test, 0], moments[variant, trait, test, 1] = own_moments
        _correlate(sums, varies, 0, found.correlations[variant])


@njit(cache=True, nogil=True)
def _adjusted(rows: Floats, known: Floats, weights: Floats, combined: Floats) -> None:
    combined[:] = 0
    combine(rows, weights[: len(rows)], combined)
    combine(known, weights[len(rows) :], combined)


@njit(cache=True, nogil=True, error_model="numpy")
def _moments(rows: Floats, weights: Floats) -> tuple[float, float]:
    """The sums of cubes and of fourth powers of a combination of rows, for a sum of squares of 1."""
    largest = 1e-300
    for weight in weights:
        largest = max(largest, abs(weight))
    second = third = fourth = floats(0)
    for group in range(rows.shape[1]):
        value = floats(0)
        for row in range(len(rows)):
            value = value + load(rows, (row, group)) * (weights[row] * (1 / largest))
        square = value * value
        second, third, fourth = second + square, third + square * value, fourth + square * square
    squares = np.float64(added_up(second)) + 1e-100
    return added_up(third) / squares**1.5, added_up(fourth) / squares**2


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
    log_odds: Floats,
    trait: Floats,
    null_state: Floats,
    rows: Floats,
    room: Floats,
    found: Found,
    histograms: Floats,
) -> None:
    """Score tests, and effects by maximum likelihood. `rows` begin with the covariates.

    A test far in the tail gets `histograms` [variant, test, 3, bin] of its predictor, for the saddlepoint.
    Under a peak, each variant starts from the effects of local ancestry at the one before, which nearly hold.
    That moves `trait` and `null_state` away from the null model's `log_odds`.
    """
    count, size, families = values.shape[2], len(rows), people.families
    covariates, state, room = size - 2 * count, room[:3], room[3:]
    reach, weights, combined = np.ones(size), np.empty(size), np.empty_like(rows[0])
    reach[:covariates] = 0
    every, nothing = np.ones(size, np.bool_), np.zeros(size, np.bool_)
    given, tested = nothing.copy(), nothing.copy()
    carried, under_a_peak = np.zeros(size), False
    for variant in range(len(genotyped)):
        alt, local, totals = values[0, variant], values[1, variant], found.totals[variant]
        varies, enough = _predictors(
            alt, local, genotyped[variant], people, rows[covariates:], totals, reach[covariates:]
        )
        found.people[variant] = _people_in(genotyped[variant], people.present)
        _hypothesis(count, varies, enough, totals, given, tested)
        for attempt in range(2):
            if under_a_peak:
                _shift(rows, carried, log_odds, trait, null_state)
            null = logistic_sums(rows, every, null_state, families, room)
            base, swept, squares = null.copy(), nothing.copy(), diagonal(null)
            sweep(base, given, squares, swept)
            gain = null[size, size] - base[size, size]
            if attempt or gain < (FOLLOWING_CHI_SQUARE if under_a_peak else REFIT_CHI_SQUARE):
                break
            effects, _ = fit_logistic(rows, reach, given, null, trait, families, state, room)
            for row in range(size):
                carried[row] += effects[row]
            under_a_peak = True
        tests = found.tests[variant, 0]
        _correlate(null, varies, covariates, found.correlations[variant])
        for test in range(len(tests)):
            _hypothesis(test, varies, enough, totals, given, tested)
            result, probability = tests[test], null_state[0]
            score_test(base, squares, swept, given, tested, weights, result)
            if result[DF] and null[size, size] - result[SQUARES] > REFIT_CHI_SQUARE:
                effects, _ = fit_logistic(rows, reach, given, null, trait, families, state, room)
                logistic_state(rows, effects, trait, state)
                sums, probability = logistic_sums(rows, every, state, families, room), state[0]
                score_test(sums, diagonal(sums), nothing, given, tested, weights, result)
            if result[DF] and result[CHI_SQUARE] > TAIL_CHI_SQUARE:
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
def _shift(rows: Floats, effects: Floats, log_odds: Floats, trait: Floats, state: Floats) -> None:
    """Make the null model of `trait` and `state` that of `log_odds` plus these effects."""
    for group in range(len(log_odds)):
        store(trait, (2, group), load(log_odds, (group,)))
    combine(rows, effects, trait[2])
    logistic_state(rows, effects[:0], trait, state)


@njit(cache=True, nogil=True)
def _keep(effect: float, variance: float, test: Floats) -> None:
    """If all carriers share a status, the likelihood has no maximum, and the score's one step stands."""
    test[SEPARATED] = test[DF] > 0 and not variance < SEPARATED_VARIANCE * test[VARIANCE]
    if not test[SEPARATED]:
        test[EFFECT], test[VARIANCE] = effect, variance


@njit(cache=True, nogil=True, error_model="numpy")
def _histogram(values: Floats, probability: Floats, bins: Floats) -> None:
    """In bins of equal width: the sums of p, of p(1 - p), and of that times the value."""
    rows = values.reshape(-1, LANES)
    lowest = highest = load(rows, (0,))
    for group in range(len(rows)):
        lowest, highest = smaller(lowest, load(rows, (group,))), larger(highest, load(rows, (group,)))
    ends = np.empty((2, LANES), np.float32)
    store(ends, (0,), lowest)
    store(ends, (1,), highest)
    low = high = values[0]
    for value in ends.reshape(-1):
        low, high = min(low, value), max(high, value)
    per_unit = np.float32((BINS - 1) / (high - low + 1e-30))
    for person in range(len(values)):
        place, p = np.uint32((values[person] - low) * per_unit + np.float32(0.5)), probability[person]
        variance = p * (np.float32(1) - p)
        bins[0, place] += p
        bins[1, place] += variance
        bins[2, place] += variance * values[person]
