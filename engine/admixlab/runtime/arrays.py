"""Names for the array types used in signatures."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Selection = slice | Integers
ALL = slice(None)


def slices(length: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `length` items."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def as_slice(positions: Integers) -> Selection:
    """Evenly rising positions as a slice, which is far quicker to index with. Others as they are."""
    steps = np.diff(positions)
    step = int(steps[0]) if len(steps) else 1
    even = len(positions) and step > 0 and (steps == step).all()
    return slice(int(positions[0]), int(positions[-1]) + 1, step) if even else positions


def spread(length: int, most: int) -> Integers:
    """Up to `most` positions, evenly spaced."""
    return np.linspace(0, length - 1, min(length, most)).round().astype(np.int64)
