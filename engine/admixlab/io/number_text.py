"""Columns of numbers as the text that %g gives, several times faster than one cell at a time.

Numbers with the same sign, exponent and count of digits are laid out alike. Python formats one of each kind,
and the others put their digits in its places.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from admixlab.runtime.arrays import Array, Floats

WIDTH, MOST_DIGITS = 16, 8
_SPECIAL = np.array(["NA", "0", "-0", "inf", "-inf"], f"S{WIDTH}").view(np.uint8).reshape(-1, WIDTH)
_FOURS = (np.arange(10_000)[:, None] // [1000, 100, 10, 1] % 10).astype(np.uint8)
_LAST_DIGIT = ((_FOURS > 0) * np.arange(1, 5)).max(axis=1)


def number_lines(columns: Sequence[Floats]) -> list[str]:
    """A line of cells for each row: 8 significant digits, or 6 in single precision, and NA for NaN."""
    cells = np.stack([_cells(column) for column in columns], axis=1)
    cells[..., -1] = ord("\t")
    cells[:, -1, -1] = ord("\n")
    return cells.tobytes().translate(None, b"\0").decode().splitlines()


def _cells(values: Floats) -> Array:
    """uint8 [value, WIDTH], padded with 0."""
    precision, negative = MOST_DIGITS if values.itemsize >= 8 else 6, np.signbit(values)
    plain = np.isfinite(values) & (values != 0)
    sizes = np.where(plain, np.abs(values, dtype=float), 1)
    exponents = np.floor(np.log10(sizes)).astype(int)
    least = int(exponents.min(initial=0))
    spanned = np.arange(least, exponents.max(initial=0) + 2)
    shifts = precision - 1 - spanned  # in two steps, since one power of ten may overflow
    whole = sizes * (10.0 ** (shifts // 2))[exponents - least] * (10.0 ** -(-shifts // 2))[exponents - least]
    whole = np.rint(whole).astype(np.uint32) * np.uint32(10 ** (MOST_DIGITS - precision))
    carried = whole >= 10**MOST_DIGITS
    whole[carried] //= 10
    high, low = np.divmod(whole, 10_000)
    count = np.where(low, 4 + _LAST_DIGIT[low], _LAST_DIGIT[high])
    kinds = ((exponents + carried - least) * MOST_DIGITS + count - 1) * 2 + negative
    text, places = np.hstack([_layouts(precision, exponent) for exponent in spanned.tolist()]).take(
        kinds, axis=1
    )
    digits = np.zeros((len(values), 3), np.uint32)
    digits[:, 1], digits[:, 2] = _FOURS.view(np.uint32)[high, 0], _FOURS.view(np.uint32)[low, 0]
    text += digits.view(np.uint8).take(places + 12 * np.arange(len(values))[:, None])
    odd = values[~plain]
    text[~plain] = _SPECIAL[np.where(np.isnan(odd), 0, 1 + 2 * np.isinf(odd) + np.signbit(odd))]
    return text


@cache
def _layouts(precision: int, exponent: int) -> Array:
    """[2, count of digits and sign, WIDTH]: the text with 0 for each digit, and 3 plus its number."""
    layouts = np.zeros((2, MOST_DIGITS, 2, WIDTH), np.uint8)
    fixed = -4 <= exponent < precision
    for count in range(1, precision + 1):
        number = float("0." + "12345678"[:count]) * 10.0 ** (exponent * fixed + 1)
        text = f"{number:.{precision}g}"
        for sign in (0, 1):
            own = np.frombuffer(("-" * sign + text).encode(), np.uint8)
            digit = own > ord("0")
            whole = np.where(digit, ord("0"), own).astype(np.uint8).tobytes() + b"e%+03d" % exponent * (
                not fixed
            )
            layouts[0, count - 1, sign, : len(whole)] = list(whole)
            layouts[1, count - 1, sign, : len(own)] = digit * (own - ord("0") + 3)
    return layouts.reshape(2, -1, WIDTH)
