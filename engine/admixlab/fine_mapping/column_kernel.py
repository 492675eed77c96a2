"""The ways in which a variant may act, as columns of a regression."""

from admixlab.runtime.arrays import Floats
from admixlab.runtime.compiling import njit
from admixlab.runtime.simd import added_up, floats, load, store


@njit(cache=True, nogil=True)
def fill_columns(
    alt: Floats, local: Floats, frequencies: Floats, weights: Floats, columns: Floats, squares: Floats
) -> None:
    """`columns` [variant, way, group, lane]: all the copies of ALT, and then those on each ancestry.

    Each is less what its frequency [variant, way] leads one to expect, so which allele is ALT does not
    matter. `squares` [variant, way] are their sums of squares, by each person's weight.
    """
    for variant in range(len(alt)):
        total_squares = floats(0)
        for group in range(len(weights)):
            total = floats(0)
            for k in range(alt.shape[1]):
                total = total + load(alt, (variant, k, group))
                total = total - load(local, (variant, k, group)) * frequencies[variant, 0]
            store(columns, (variant, 0, group), total)
            total_squares = total_squares + total * total * load(weights, (group,))
        squares[variant, 0] = added_up(total_squares)
        for way in range(1, columns.shape[1]):
            own_squares = floats(0)
            for group in range(len(weights)):
                at = variant, way - 1, group
                own = load(alt, at) - load(local, at) * frequencies[variant, way]
                store(columns, (variant, way, group), own)
                own_squares = own_squares + own * own * load(weights, (group,))
            squares[variant, way] = added_up(own_squares)
