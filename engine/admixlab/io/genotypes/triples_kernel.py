"""The inner loop of the reader of ANCESTRYMAP's lines of marker, person and count."""

from collections.abc import Iterable

import numpy as np

from admixlab.core.study import MISSING
from admixlab.runtime.arrays import Array
from admixlab.runtime.compiling import njit

NEWLINE, SPACE, QUOTE, COMMENT = b'\n "#'
SOUND, UNKNOWN_MARKER, UNKNOWN_PERSON, UNKNOWN_COUNT, TOO_LONG, CONTRADICTED = range(6)
COUNTS = ("0", "1", "2", "9", "-1")
# FNV-1a at 64 bits: two of a million names share a hash once in thirty million files.
_EMPTY, _PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)
_ONE = np.uint64(1)  # places are unsigned, so that none is tested for being negative
# Counting references to the arrays would take longer than the parsing.
_kernel = njit(cache=True, nogil=True, _nrt=False)
_inline = njit(forceinline=True, _nrt=False)


def name_table(names: Iterable[str]) -> Array:
    """An open hash table [slot, 2]: a name's hash, and its place counted from 1."""
    lines = [f"{name}\n" for name in names]
    table = np.zeros((4 << len(lines).bit_length(), 2), np.uint64)
    _fill(np.frombuffer("".join(lines).encode(), np.uint8), table)
    return table


@_kernel
def parse_triples(
    text: Array, separator: int, markers: Array, people: Array, values: Array, counts: Array
) -> tuple[int, int]:
    """Fill counts[marker, person], given each column's `name_table`. SPACE separates as any blanks do.

    Returns the number of sound lines, and what is wrong with the next.
    """
    at, lines = np.uint64(0), 0
    while at < len(text):
        while text[at] <= SPACE and text[at] != NEWLINE:
            at += _ONE
        if text[at] == COMMENT:
            while text[at] != NEWLINE:
                at += _ONE
        first, at = _word(text, at, separator)
        second, at = _word(text, at, separator)
        third, at = _word(text, at, separator)
        if first != _EMPTY or second != _EMPTY or third != _EMPTY:
            marker, person, value = _place(markers, first), _place(people, second), _place(values, third)
            if marker < 0 or person < 0:
                return lines, UNKNOWN_MARKER if marker < 0 else UNKNOWN_PERSON
            if value < 0:
                return lines, UNKNOWN_COUNT
            value = min(value, MISSING)
            if counts[marker, person] != MISSING and counts[marker, person] != value:
                return lines, CONTRADICTED
            counts[marker, person] = value
        while text[at] != NEWLINE:
            extra, at = _word(text, at, separator)
            if extra != _EMPTY:
                return lines, TOO_LONG
        at, lines = at + _ONE, lines + 1
    return lines, SOUND


@_kernel
def _fill(text: Array, table: Array) -> None:
    at, place = np.uint64(0), 0
    while at < len(text):
        key, at = _word(text, at, 0)
        at, place = at + _ONE, place + 1
        slot = _slot(table, key)
        table[slot, 0], table[slot, 1] = key, place


@_inline
def _word(text: Array, at: np.uint64, separator: int) -> tuple[np.uint64, np.uint64]:
    """The hash of the next cell without its quotes and padding, and where the one after it starts."""
    while text[at] <= SPACE and text[at] != NEWLINE:
        at += _ONE
    key = kept = _EMPTY  # `kept` leaves out blanks at the end
    while text[at] != NEWLINE:
        byte, at = text[at], at + _ONE
        if byte == separator or (byte < SPACE and separator == SPACE):
            break
        if byte != QUOTE:
            key = (key ^ np.uint64(byte)) * _PRIME
            kept = key if byte > SPACE else kept
    return kept, at


@_inline
def _slot(table: Array, key: np.uint64) -> np.uint64:
    last = np.uint64(len(table) - 1)
    slot = key & last
    while table[slot, 1] and table[slot, 0] != key:
        slot = (slot + _ONE) & last
    return slot


@_inline
def _place(table: Array, key: np.uint64) -> int:
    return int(np.int64(table[_slot(table, key), 1]) - 1)
