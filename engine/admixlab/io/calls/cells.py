"""Parsing the numbers of very wide tables."""

import numpy as np

from admixlab.runtime.arrays import Array, Floats
from admixlab.runtime.compiling import njit

_ZERO, _POINT, _COMMA, _COLON, _MINUS, _PLUS, _QUOTE, _SPACE, _TAB, _NEWLINE, _E, _N, _A = b'0.,:-+" \t\nena'
_LOWER_CASE = 32
_POWERS = 10.0 ** np.arange(-60, 61)


@njit(cache=True, nogil=True)
def parse_cells(text: Array, separator: int, values: Floats) -> int:
    """Fill `values` [line, cell] from lines that each end in a line feed. NaN stands for '.', NA and NaN.

    Returns how many cells came before the first fault; a line that is too long fails at its last cell.
    """
    at = np.uint64(0)  # unsigned, so that no index is tested for being negative
    one, two = np.uint64(1), np.uint64(2)
    lines, cells = values.shape
    for line in range(lines):
        for cell in range(cells):
            digit = np.uint8(text[at] - _ZERO)
            if digit < 10 and text[at + one] == separator and cell < cells - 1:
                values[line, cell] = digit
                at += two
                continue
            value, at, valid = _number(text, at, separator)
            values[line, cell] = value
            if cell < cells - 1:
                valid &= text[at] == separator
            else:
                while text[at] == separator or text[at] == _SPACE or text[at] == _TAB:
                    at += one
                valid &= text[at] == _NEWLINE
            if not valid:
                return line * cells + cell
            at += one
    return lines * cells


@njit(cache=True, nogil=True)
def parse_fields(text: Array, columns: Array, values: Floats) -> int:
    """Like `parse_cells` for a VCF's sample columns, into `values` [line, column, person].

    The numbers of FORMAT's field f go to `columns[f, 0]` up to `columns[f, 1]`; absent ones are untouched.
    Returns how many people's cells came before the first fault.
    """
    at, one = np.uint64(0), np.uint64(1)
    lines, _, people = values.shape
    for line in range(lines):
        for person in range(people):
            for field in range(len(columns)):
                first, stop = columns[field, 0], columns[field, 1]
                while first == stop and text[at] != _COLON and text[at] != _TAB and text[at] != _NEWLINE:
                    at += one
                for column in range(first, stop):
                    value, at, valid = _number(text, at, _COMMA)
                    values[line, column, person] = value
                    goes_on = column < stop - 1 and text[at] == _COMMA
                    if not (valid and (goes_on or column == stop - 1 or np.isnan(value))):
                        return line * people + person
                    if not goes_on:
                        break
                    at += one
                if text[at] != _COLON:
                    break
                at += one
            if text[at] != (_TAB if person < people - 1 else _NEWLINE):
                return line * people + person
            at += one
    return lines * people


@njit(cache=True, nogil=True, inline="always")
def _number(text: Array, at: np.uint64, separator: int) -> tuple[float, np.uint64, bool]:
    """The value, where its cell ends, and whether it was a number or a word for a missing one."""
    one = np.uint64(1)
    while text[at] == _SPACE:
        at += one
    quoted, start = text[at] == _QUOTE, at
    at += np.uint64(quoted)
    negative = text[at] == _MINUS
    at += np.uint64(negative)
    whole, at, digits = _digits(text, at, 0.0)
    exponent = 0.0
    pointed = text[at] == _POINT or (text[at] == _COMMA and (quoted or separator != _COMMA))
    if pointed:
        whole, at, decimals = _digits(text, at + one, whole)
        exponent, digits = -decimals, digits + decimals
    if digits and text[at] | _LOWER_CASE == _E:
        small = text[at + one] == _MINUS
        at += one + np.uint64(small or text[at + one] == _PLUS)
        power, at, _ = _digits(text, at, 0.0)
        exponent += -power if small else power
    scale = _POWERS[int(min(max(exponent, -60), 60)) + 60]
    value = (-whole if negative else whole) * scale if digits else np.nan
    valid = digits > 0 or pointed
    if (
        at == start + np.uint64(quoted)
        and text[at] | _LOWER_CASE == _N
        and text[at + one] | _LOWER_CASE == _A
    ):
        at += np.uint64(2 + (text[at + one + one] | _LOWER_CASE == _N))
        valid = True
    at += np.uint64(quoted and text[at] == _QUOTE)
    while text[at] == _SPACE and separator != _SPACE:
        at += one
    return value, at, valid


@njit(cache=True, nogil=True, inline="always")
def _digits(text: Array, at: np.uint64, value: float) -> tuple[float, np.uint64, int]:
    """`value` with the next digits written after it, where they end, and how many they are."""
    count = 0
    while np.uint8(text[at] - _ZERO) < 10:
        value = value * 10 + (text[at] - _ZERO)
        at += np.uint64(1)
        count += 1
    return value, at, count
