"""Values that cannot belong with the rest: codes for what is missing, and slips of the hand.

A value is judged against the tail that the other values show, never against a normal curve.
"""

import re

import numpy as np

from admixlab.runtime.arrays import Floats, Integers, Mask

FEWEST_PEOPLE = 15
TAILS = (12, 50)  # how many people measure a tail
MOST_STRAYS = 0.03  # a larger group, such as the zeros of a zero-inflated trait, is part of the trait
_CODE = re.compile(r"-?(9+\.9+|9{2,}[5-8]|([789])\2*)|-([1-6])\3*")


def odd_values(values: Floats, covariate: bool = False) -> Mask:
    """NaN is not odd. A `covariate` with both signs may be a principal component, whose outliers are real."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    odd: list[float] = []
    for rule in (_codes, _strays, _codes):  # a stray value can hide a code
        if counts.sum() >= FEWEST_PEOPLE and len(distinct) > 2:
            found = rule(distinct, counts)
            if covariate and rule is _strays and distinct[1] < 0 < distinct[-2]:
                found &= distinct % 1 == 0
            odd += distinct[found].tolist()
            distinct, counts = distinct[~found], counts[~found]
    return np.isin(values, odd)


def _codes(values: Floats, counts: Integers) -> Mask:
    """Numbers such as -999, 9999 and -99.999, where they stand apart or pile up."""
    coded, found = np.zeros((2, len(values)), bool)
    nines = 10 ** (np.log10(np.abs(values) + (values == 0)) % 1) > 9.89
    for at in np.flatnonzero(nines | (values % 1 == 0)):
        coded[at] = bool(_CODE.fullmatch(f"{values[at]:.10g}"))
    if len(rest := values[~coded]) < 2:
        return found
    low, high, step = rest[0], rest[-1], np.median(np.diff(rest))
    for at in sorted(np.flatnonzero(coded), key=lambda at: abs(values[at])):
        value, count = values[at], counts[at]
        gap = max(low - value, value - high)
        widths = 0.25 if count > 2 else 1 if abs(value) > 90 else 4
        apart = gap > max(widths * (high - low), 2 * step)
        below_zero = value <= -9 and low >= 0
        around = np.r_[counts[max(at - 10, 0) : at], counts[at + 1 : at + 11]]
        piled = (value < -9 or value > 99) and len(around) >= 10 and count >= 2 + 2 * around.max()
        found[at] = apart or below_zero or piled
        if not found[at]:
            low, high = min(low, value), max(high, value)
    return found


def _strays(values: Floats, counts: Integers) -> Mask:
    """The few values beyond a gap, at either end."""
    found = np.zeros(len(values), bool)
    found[: _beyond_gap(-values, counts)] = True
    found[len(values) - _beyond_gap(values[::-1], counts[::-1]) :] = True
    return found


def _beyond_gap(values: Floats, counts: Integers) -> int:
    """How many of these falling values lie above a gap that the rest cannot explain."""
    people = counts.sum()
    most = np.searchsorted(counts.cumsum(), max(MOST_STRAYS * people, min(3, people // 15)), "right")
    repeated_code = values[0] != 0 and counts[0] < people / 2 and len(values) > 20
    most = min(max(most, repeated_code), len(values) - 2)
    middle = values[(most + len(values)) // 2]
    far = values - middle
    for strays in np.flatnonzero(far[:most] > 2 * far[1 : most + 1])[::-1] + 1:
        stray, rest, shares = values[strays - 1], values[strays:], counts[strays:]
        common = np.quantile(shares, 0.5, method="lower") >= 5  # too few values for a tail, as in a status
        if common and stray - rest[0] > 8 * np.ptp(rest):
            return strays
        chance = _chance_of_gap(far, counts, strays)
        # Among very many people, one value must be very far out to matter.
        matters = counts[:strays] @ far[:strays] ** 2 > 0.01 * (shares @ far[strays:] ** 2)
        # A slip multiplies or divides by ten, and leaves the value outside the rest by a factor.
        if rest[0] > 0:
            slipped = stray > 2.5 * rest[0] and chance < 0.1 and _chance_of_gap(values, counts, strays) < 3e-4
        else:
            mended = np.array([10 * stray, 100 * stray, 1000 * stray, -stray])
            slipped = far[strays - 1] > 4 * far[strays] and chance < 0.1
            slipped = slipped and (stray == 0 or ((rest[-1] <= mended) & (mended <= rest[0])).any())
        remote = far[strays - 1] > 5 * far[strays] and chance < 5e-4
        if (slipped and rest[0] * rest[-1] > 0) or (matters and (slipped or remote)):
            return strays
    return 0


def _chance_of_gap(falling: Floats, counts: Integers, above: int) -> float:
    """The chance of so wide a gap below the `above` largest values, in a tail as heavy as the next show.

    In a power-law tail, j log(x_j / x_j+1) are independent exponentials (Renyi 1953; Hill 1975), so the
    ratio of one to the mean of others has an F distribution. Lighter tails make this conservative.
    """
    tail = falling[above - 1 : above + TAILS[-1] + 1]
    steps = -np.diff(np.log(tail[tail > 0]))
    if len(steps) < 3:
        return 1.0
    ranks = counts[above : above + len(steps) - 1].cumsum()
    chances = (1 + above * steps[0] / ((above + ranks) * steps[1:]).cumsum()) ** -ranks
    return float(chances[np.searchsorted(ranks, TAILS).clip(1, len(ranks) - 1)].min())
