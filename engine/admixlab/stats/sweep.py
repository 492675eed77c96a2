"""Small regressions from sums of products, by the sweep operator. The last row and column are the trait's."""

import numpy as np

from admixlab.runtime.arrays import Floats, Mask
from admixlab.runtime.compiling import njit

COLLINEAR = 2e-5  # of a column's sum of squares; the sums are made in single precision


@njit(cache=True, nogil=True, error_model="numpy")
def sweep(matrix: Floats, wanted: Mask, squares: Floats, swept: Mask) -> int:
    """Regress the `wanted` columns out of the rest, in place, and count those that were not collinear.

    Among the `swept` columns the matrix becomes minus the inverse, and between them and the others it holds
    the coefficients. `squares` is the diagonal before any sweep.
    """
    size, count = len(matrix), 0
    for k in range(size - 1):
        if not wanted[k] or swept[k] or not matrix[k, k] > COLLINEAR * squares[k] + 1e-30:
            continue
        inverse = 1 / matrix[k, k]
        for i in range(size):
            if i != k:
                factor = matrix[i, k] * inverse
                for j in range(size):
                    matrix[i, j] -= factor * matrix[k, j]
                matrix[i, k] = factor
        for j in range(size):
            matrix[k, j] *= inverse
        matrix[k, k], swept[k] = -inverse, True
        count += 1
    return count


@njit(cache=True, nogil=True)
def diagonal(matrix: Floats) -> Floats:
    values = np.empty(len(matrix))
    for k in range(len(matrix)):
        values[k] = matrix[k, k]
    return values


@njit(cache=True, nogil=True, error_model="numpy")
def score_test(
    matrix: Floats, squares: Floats, swept: Mask, given: Mask, tested: Mask, weights: Floats, found: Floats
) -> None:
    """Test some columns, `given` others and those already `swept`.

    found: the fall in the sum of squares; its degrees of freedom; the last tested column's effect and
        unscaled variance; the sum of squares before; and the number of columns given.
    weights: of the columns, in the best combination of those tested with the rest regressed out.
    """
    matrix, swept, last = matrix.copy(), swept.copy(), len(matrix) - 1
    sweep(matrix, given, squares, swept)
    found[2], found[3], found[4], found[5] = np.nan, np.nan, matrix[last, last], 0
    for k in range(last):
        weights[k] = -matrix[k, last] if swept[k] else 0
        found[5] += swept[k]
    found[1] = sweep(matrix, tested, squares, swept)
    found[0] = max(found[4] - matrix[last, last], 0)
    for k in range(last):
        if swept[k]:
            weights[k] += matrix[k, last]
            if tested[k]:
                found[2], found[3] = matrix[k, last], -matrix[k, k]
