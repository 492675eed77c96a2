"""The inner loops of the VCF and BCF readers."""

import numpy as np

from admixlab.core.study import MISSING
from admixlab.runtime.arrays import Array
from admixlab.runtime.compiling import njit

TAB, NEWLINE, COLON, DOT, SLASH, BAR, ZERO, NINE = b"\t\n:./|09"
# A call is one byte: the count, the first haplotype's allele shifted by two bits, and these flags.
HAPLOID, UNPHASED = 16, 32
NO_CALL = MISSING | MISSING << 2


@njit(cache=True, nogil=True)
def parse_calls(text: Array, starts: Array, calls: Array) -> int:
    """Fill calls[line, person] from the sample columns, which begin at `starts` with GT as the first field.

    Any allele but the reference counts. Returns the number of sound lines before the first bad one.
    """
    for line in range(len(starts)):
        rest = text[starts[line] :]
        if not (_parse_plain(rest, calls[line]) or _parse_any(rest, calls[line])):
            return line
    return len(starts)


@njit(cache=True, nogil=True)
def _parse_plain(text: Array, calls: Array) -> bool:
    """The usual line, four bytes a person (0|1, ./.), in a loop without branches that vectorises."""
    people = len(calls)
    if len(text) < 4 * people or text[4 * people - 1] != NEWLINE:
        return False
    faults = tabs = 0
    for person in range(people):
        first, bar, second = text[4 * person], text[4 * person + 1], text[4 * person + 2]
        tabs += text[4 * person + 3] == TAB
        faults += ((first | 1) != ZERO + 1) & (first != DOT)
        faults += ((second | 1) != ZERO + 1) & (second != DOT)
        faults += (bar != BAR) & (bar != SLASH)
        calls[person] = _call(first & 1, second & 1, bar == BAR, (first == DOT) | (second == DOT))
    return faults == 0 and tabs == people - 1


@njit(cache=True, nogil=True)
def _parse_any(text: Array, calls: Array) -> bool:
    at = 0
    for person in range(len(calls)):
        first = second = ploidy = 0
        phased, missing = True, False
        at += text[at] == BAR or text[at] == SLASH  # VCF 4.4 may mark the first allele's phase too
        while True:
            begin, allele = at, 0
            if text[at] == DOT:
                missing, at = True, at + 1
            while ZERO <= text[at] <= NINE:
                allele, at = allele | (text[at] != ZERO), at + 1
            if at == begin:
                return False
            first, second, ploidy = first if ploidy else allele, allele, ploidy + 1
            if text[at] != BAR and text[at] != SLASH:
                break
            phased, at = phased and text[at] == BAR, at + 1
        if text[at] == COLON:
            while text[at] != TAB and text[at] != NEWLINE:
                at += 1
        if ploidy > 2 or text[at] != (NEWLINE if person == len(calls) - 1 else TAB):
            return False
        calls[person] = _call(first, second, phased, missing) | HAPLOID * (ploidy == 1 and not missing)
        at += 1
    return True


@njit(cache=True, nogil=True)
def code_calls(values: Array, calls: Array) -> None:
    """The same bytes from BCF's GT values, of which each person has one or each has two."""
    if len(values) == len(calls):
        for person in range(len(calls)):
            calls[person] = _bcf_call(values[person], -1)
    else:
        for person in range(len(calls)):
            calls[person] = _bcf_call(values[2 * person], values[2 * person + 1])


@njit(cache=True, nogil=True, forceinline=True)
def _bcf_call(first: int, second: int) -> np.uint8:
    """A value is 2 x (allele + 1), plus 1 if phased. A negative one pads a haploid call."""
    haploid = second < 0
    second = first if haploid else second
    missing = (first < 2) | (second < 2)
    call = _call(int(first > 3), int(second > 3), second & 1 != 0, missing)
    return np.uint8(call | HAPLOID * (haploid & (not missing)))


@njit(cache=True, nogil=True, forceinline=True)
def _call(first: int, second: int, phased: bool, missing: bool) -> np.uint8:
    known = (first + second) | first << 2 if phased | (first == second) else 1 | MISSING << 2 | UNPHASED
    return np.uint8(NO_CALL if missing else known)
