"""The inner loops of the VCF, BCF and BGEN readers."""

import numpy as np

from admixlab.core.study import MISSING
from admixlab.io.genotypes.codes import DS, HAPLOID, HDS, NO_CALL, NO_DOSAGE, POLYPLOID, UNPHASED_HET
from admixlab.runtime.arrays import Array
from admixlab.runtime.compiling import njit

TAB, NEWLINE, COLON, DOT, SLASH, BAR, ZERO, NINE = b"\t\n:./|09"
COMMA, MINUS, PLUS, EXPONENT = b",-+e"
CALL_WITHIN = 0.1001  # of a whole number, as in PLINK 2; a dosage further off makes no hard call
ROUNDING = 0.02  # how far printed dosages and probabilities may pass their limits


@njit(cache=True, nogil=True)
def parse_calls(text: Array, starts: Array, layouts: Array, calls: Array, dosages: Array) -> int:
    """Fill calls[line, person], and dosages where a line has them, from the sample columns at `starts`.

    `layouts` has each line's has_calls, dosage, place and the allele to count (0 for any ALT). Returns the
    number of sound lines before the first bad one.
    """
    values = np.empty((calls.shape[1], 3), np.float32)
    for line in range(len(starts)):
        rest, (has_calls, kind, place, wanted) = text[starts[line] :], layouts[line]
        if not has_calls:
            calls[line] = NO_CALL
        elif not ((wanted < 2 and _parse_plain(rest, calls[line])) or _parse_any(rest, wanted, calls[line])):
            return line
        if kind != NO_DOSAGE and not (
            _parse_values(rest, place, max(wanted - 1, 0), values)
            and weigh_calls(values, kind, calls[line], dosages[line])
        ):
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
def _parse_any(text: Array, wanted: int, calls: Array) -> bool:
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
                allele, at = min(10 * allele + (text[at] - ZERO), 1_000_000), at + 1
            allele = int(allele == wanted if wanted else allele > 0)
            if at == begin:
                return False
            first, second, ploidy = first if ploidy else allele, allele, ploidy + 1
            if text[at] != BAR and text[at] != SLASH:
                break
            phased, at = phased and text[at] == BAR, at + 1
        if text[at] == COLON:
            while text[at] != TAB and text[at] != NEWLINE:
                at += 1
        if text[at] != (NEWLINE if person == len(calls) - 1 else TAB):
            return False
        calls[person] = _call(first, second, phased, missing) | HAPLOID * (ploidy == 1 and not missing)
        if ploidy > 2:
            calls[person] = NO_CALL | POLYPLOID
        at += 1
    return True


@njit(cache=True, nogil=True)
def _parse_values(text: Array, place: int, skipped: int, values: Array) -> bool:
    """Fill values[person] with the numbers after those `skipped` of the field at `place`, or with NaN."""
    values[:] = np.nan
    at = 0
    for person in range(len(values)):
        field, item = 0, -skipped
        while text[at] != TAB and text[at] != NEWLINE:
            if text[at] == COLON:
                field, at = field + 1, at + 1
            elif field != place or item >= values.shape[1]:
                at += 1
            elif text[at] == COMMA:
                item, at = item + 1, at + 1
            elif item < 0:
                at += 1
            else:
                values[person, item], at = _number(text, at)
                if not (text[at] == TAB or text[at] == NEWLINE or text[at] == COLON or text[at] == COMMA):
                    return False
        if (text[at] == NEWLINE) != (person == len(values) - 1):
            return False
        at += 1
    return True


@njit(cache=True, nogil=True, forceinline=True)
def _number(text: Array, at: int) -> tuple[float, int]:
    """Its value, or NaN for a lone dot, and where it ends."""
    value, scale, digits, fraction = 0.0, -1.0 if text[at] == MINUS else 1.0, 0, False
    at += text[at] == MINUS
    while ZERO <= text[at] <= NINE or (text[at] == DOT and not fraction):
        if text[at] == DOT:
            fraction = True
        else:
            value, scale, digits = 10 * value + (text[at] - ZERO), scale * (10 if fraction else 1), digits + 1
        at += 1
    if text[at] | 32 == EXPONENT:
        power, sign = 0.0, 1 if text[at + 1] == MINUS else -1
        at += 2 if text[at + 1] == MINUS or text[at + 1] == PLUS else 1
        while ZERO <= text[at] <= NINE:
            power, at = 10 * power + (text[at] - ZERO), at + 1
        scale *= 10.0 ** (sign * min(power, 99))
    return value / scale if digits else np.nan, at


@njit(cache=True, nogil=True)
def weigh_calls(values: Array, kind: int, calls: Array, dosages: Array) -> bool:
    """Fill dosages from a field's values [person, item]. A call stands, or is made, only if it is near sure.

    False if a dosage is impossible.
    """
    haploid_scale = 2.0
    for person in range(len(calls)):
        if calls[person] & HAPLOID and values[person, 0] > 1 + ROUNDING:
            haploid_scale = 1.0  # this record's haploid DS already runs to 2
    for person in range(len(calls)):
        call, first = calls[person], values[person, 0]
        second = values[person, 1] if values.shape[1] > 1 else np.nan
        third = values[person, 2] if values.shape[1] > 2 else np.nan
        haploid, sure = call & HAPLOID != 0, True
        if kind == DS:
            dosage = first * (haploid_scale if haploid else 1.0)
        elif kind == HDS:
            haploid = np.isnan(second)
            dosage = first + (first if haploid else second)
        else:
            haploid, total = np.isnan(third), first + second + (0.0 if np.isnan(third) else third)
            dosage = np.nan  # unless they are probabilities: some callers scale GP as Phred
            if abs(total - 1) <= ROUNDING:
                dosage = (2 * second if haploid else second + 2 * third) / total
            sure = haploid or max(first, second, third) >= 1 - CALL_WITHIN
        if np.isnan(dosage) or call & POLYPLOID:
            dosages[person] = np.nan if call & MISSING == MISSING else call & MISSING
            continue
        if not -ROUNDING <= dosage <= 2 + ROUNDING:
            return False
        dosages[person], count = min(max(dosage, 0.0), 2.0), int(dosage + 0.5)
        if call & MISSING == MISSING:
            phased = kind == HDS and abs(first - second) > 0.5
            one = int(first > second) if phased and count == 1 else count // 2
            call = _call(one, count - one, phased, False) | HAPLOID * haploid
        sure = sure and abs(dosage - count) <= CALL_WITHIN and not (haploid and count == 1)
        calls[person] = call if sure and call & MISSING == count else NO_CALL
    return True


@njit(cache=True, nogil=True)
def code_calls(values: Array, calls: Array) -> None:
    """The same bytes from BCF's GT values, of which each person has the same number."""
    width = len(values) // len(calls)
    if width == 2:
        for person in range(len(calls)):
            calls[person] = _bcf_call(values[2 * person], values[2 * person + 1])
        return
    for person in range(len(calls)):
        own = values[width * person :]
        calls[person] = _bcf_call(own[0], own[1] if width > 1 else -1)
        if width > 2 and own[2] >= 0:
            calls[person] = NO_CALL | POLYPLOID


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
    known = (first + second) | first << 2 if phased | (first == second) else UNPHASED_HET
    return np.uint8(NO_CALL if missing else known)
