"""Kernels for regression on float32 rows of people, laid out as [row, group, lane] and padded with 0."""

import numpy as np

from admixlab.runtime.arrays import Floats, Integers, Mask
from admixlab.runtime.compiling import njit
from admixlab.runtime.simd import (
    added_up,
    bits_of,
    floats,
    from_bits,
    larger,
    load,
    smaller,
    square_root,
    store,
)
from admixlab.stats.glm import NullModel
from admixlab.stats.sweep import diagonal, sweep

# A sparse matrix for the related people: who they are, where each one's entries start, columns and values.
Decorrelation = tuple[Integers, Integers, Integers, Floats]
LARGEST_ODDS = 18.0
MOST_STEPS, CONVERGED = 40, 1e-6  # in twice the log likelihood that is left to gain
SETTLED_SE = 5e-5  # twice the most that a last step, which is still taken, could change a standard error
LONGEST_STEP, SHORT_STEP = 4.0, 1.0  # in anyone's log odds
GROUPS_IN_CACHE = 80
_ROUNDER = 1.5 * 2**23


def sparse_decorrelation(model: NullModel, places: Integers) -> Decorrelation:
    """That of the model's blocks, for rows in which its people are at `places`."""
    owners, columns = [np.zeros(0, int)], [np.zeros(0, int)]
    values: list[Floats] = [np.zeros(0)]
    for block in model.blocks:
        if block.decorrelated is not None:
            own, other = np.nonzero(np.abs(block.decorrelated) > 1e-7)
            owners.append(places[block.rows[own]])
            columns.append(places[block.rows[other]])
            values.append(block.decorrelated[own, other])
    owner = np.concatenate(owners)
    starts = np.flatnonzero(np.diff(owner, prepend=-1, append=-2)) if len(owner) else np.zeros(1, int)
    people, others = owner[starts[:-1]], np.concatenate(columns)
    return (
        *(each.astype(np.uint32) for each in (people, starts, others)),
        np.hstack(values, dtype=np.float32),
    )  # type: ignore[return-value]


@njit(cache=True, nogil=True)
def decorrelate(rows: Floats, decorrelation: Decorrelation) -> None:
    people, starts, columns, values = decorrelation
    if not len(people):
        return
    flat, last = rows.reshape(len(rows), -1), len(rows) - 1
    mixed = np.empty((3, len(people)), np.float32)
    for first in range(0, len(rows), 3):  # three rows share each look-up
        a, b, c = flat[first], flat[min(first + 1, last)], flat[min(first + 2, last)]
        for own in range(len(people)):
            of_a = of_b = of_c = np.float32(0)
            for entry in range(starts[own], starts[own + 1]):
                column, value = columns[entry], values[entry]
                of_a, of_b, of_c = (
                    of_a + value * a[column],
                    of_b + value * b[column],
                    of_c + value * c[column],
                )
            mixed[0, own], mixed[1, own], mixed[2, own] = of_a, of_b, of_c
        for own in range(len(people)):
            a[people[own]], b[people[own]], c[people[own]] = mixed[0, own], mixed[1, own], mixed[2, own]


@njit(cache=True, nogil=True)
def multiply(left: Floats, right: Floats, symmetric: bool, sums: Floats) -> None:
    """sums[i, j] = left[i] . right[j], over as many people at a time as stay in the processor's cache."""
    sums[:] = 0
    for first in range(0, left.shape[1], GROUPS_IN_CACHE):
        _add_products(left, right, symmetric, first, min(first + GROUPS_IN_CACHE, left.shape[1]), sums)


@njit(cache=True, nogil=True)
def _add_products(left: Floats, right: Floats, symmetric: bool, first: int, stop: int, sums: Floats) -> None:
    """In tiles of three by three, which fill the registers."""
    for i in range(0, len(left), 3):
        for j in range(i * symmetric, len(right), 3):
            down = i, min(i + 1, len(left) - 1), min(i + 2, len(left) - 1)
            across = j, min(j + 1, len(right) - 1), min(j + 2, len(right) - 1)
            ax = ay = az = bx = by = bz = cx = cy = cz = floats(0)
            for at in range(first, stop):
                a, b, c = load(left, (down[0], at)), load(left, (down[1], at)), load(left, (down[2], at))
                x, y = load(right, (across[0], at)), load(right, (across[1], at))
                z = load(right, (across[2], at))
                ax, ay, az = ax + a * x, ay + a * y, az + a * z
                bx, by, bz = bx + b * x, by + b * y, bz + b * z
                cx, cy, cz = cx + c * x, cy + c * y, cz + c * z
            for row, (x, y, z) in enumerate(((ax, ay, az), (bx, by, bz), (cx, cy, cz))):
                for column, total in enumerate((added_up(x), added_up(y), added_up(z))):
                    if i + row < len(left) and j + column < len(right):
                        sums[i + row, j + column] += total
                        if symmetric and j > i:
                            sums[j + column, i + row] += total


@njit(cache=True, nogil=True)
def combine(rows: Floats, weights: Floats, combined: Floats) -> None:
    """Add each row, times its weight, to `combined` [group, lane]."""
    for first in range(0, len(combined), GROUPS_IN_CACHE):
        for row in range(len(weights)):
            if weights[row]:
                weight = floats(weights[row])
                for group in range(first, min(first + GROUPS_IN_CACHE, len(combined))):
                    store(combined, (group,), load(combined, (group,)) + load(rows, (row, group)) * weight)


@njit(cache=True, nogil=True, forceinline=True)
def _odds(log_odds: Floats) -> Floats:
    """exp, as a power of two times a polynomial."""
    log_odds = larger(smaller(log_odds, LARGEST_ODDS), -LARGEST_ODDS)
    rounded = log_odds * 1.4426950409 + _ROUNDER
    x = log_odds - (rounded - _ROUNDER) * 0.6931471806
    series = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720))))))
    return series * from_bits((bits_of(rounded) + 127) << 23)


@njit(cache=True, nogil=True)
def logistic_state(rows: Floats, effects: Floats, trait: Floats, state: Floats) -> None:
    """`trait` holds the status, who has one, and their log odds under the null model.

    `state` gets each person's probability, the root of its variance, and the residual.
    """
    for group in range(rows.shape[1]):
        store(state, (0, group), load(trait, (2, group)))
    combine(rows, effects, state[0])
    for group in range(rows.shape[1]):
        odds, present, status = (
            _odds(load(state, (0, group))),
            load(trait, (1, group)),
            load(trait, (0, group)),
        )
        other = present / (1 + odds)
        store(state, (0, group), odds * other)
        store(state, (1, group), square_root(odds) * other)
        store(state, (2, group), (status - (1 - status) * odds) * other)


@njit(cache=True, nogil=True)
def logistic_sums(rows: Floats, used: Mask, state: Floats, families: Decorrelation, room: Floats) -> Floats:
    """The information of the `used` rows, with their scores in a last row and column."""
    chosen = np.empty(len(rows) + 1, np.int64)
    count = 0
    for row in range(len(rows)):
        if used[row]:
            chosen[count] = row
            count += 1
    chosen[count], weighted = len(rows), room[: count + 1]
    packed, sums = np.zeros((count + 1, count + 1)), np.zeros((len(rows) + 1, len(rows) + 1))
    # Without relatives to mix, the weighted rows of a few people at a time never leave the cache.
    step = rows.shape[1] if len(families[0]) else GROUPS_IN_CACHE
    for first in range(0, rows.shape[1], step):
        size = min(step, rows.shape[1] - first)
        for row in range(count):
            source = chosen[row]
            for at in range(size):
                store(room, (row, at), load(rows, (source, first + at)) * load(state, (1, first + at)))
        for at in range(size):
            store(room, (count, at), load(state, (2, first + at)) / (load(state, (1, first + at)) + 1e-20))
        decorrelate(weighted, families)
        for start in range(0, size, GROUPS_IN_CACHE):
            _add_products(weighted, weighted, True, start, min(start + GROUPS_IN_CACHE, size), packed)
    for i in range(count + 1):
        for j in range(count + 1):
            sums[chosen[i], chosen[j]] = packed[i, j]
    return sums


@njit(cache=True, nogil=True, error_model="numpy")
def fit_logistic(
    rows: Floats,
    reach: Floats,
    used: Mask,
    start: Floats,
    trait: Floats,
    families: Decorrelation,
    state: Floats,
    room: Floats,
) -> tuple[Floats, Floats]:
    """The effects of the `used` rows and their variances, by Newton's method from the null model.

    `start` is `logistic_sums` there, and `reach` each row's largest size. After a short step the old
    information serves once more. Relatives add one step of generalised estimating equations.
    """
    size, sums, fresh = len(rows), start.copy(), True
    effects, step, variances = np.zeros(size), np.zeros(size), np.full(size, np.inf)
    nobody = families[0][:0], families[1], families[2], families[3]
    ending = False
    for iteration in range(MOST_STEPS):
        solved, swept = sums.copy(), np.zeros(size, np.bool_)
        sweep(solved, used, diagonal(sums), swept)
        gain = length = widest = 0.0
        for row in range(size):
            step[row] = solved[row, size] if swept[row] else 0
            variances[row] = -solved[row, row] if swept[row] else np.inf
            gain, length = gain + step[row] * sums[row, size], length + abs(step[row]) * reach[row]
            if swept[row] and reach[row]:
                widest = max(widest, variances[row])
        settled = gain < CONVERGED or length * np.sqrt(widest) < SETTLED_SE
        for row in range(size):
            effects[row] += step[row] if ending else step[row] * min(1, LONGEST_STEP / (length + 1e-12))
        converged = (fresh and iteration > 0 and settled) or iteration == MOST_STEPS - 2
        if ending or (converged and not len(families[0])):
            break
        logistic_state(rows, effects, trait, state)
        ending, fresh = converged, converged or not fresh or length > SHORT_STEP
        if fresh:
            sums = logistic_sums(rows, used, state, families if ending else nobody, room)
            continue
        for row in range(size):
            if used[row]:
                score = floats(0)
                for group in range(rows.shape[1]):
                    score = score + load(rows, (row, group)) * load(state, (2, group))
                sums[row, size] = sums[size, row] = added_up(score)
    return effects, variances
