"""The inner loop of writing a VCF with calls of ancestry."""

import numpy as np

from admixlab.core.local_ancestry import CERTAIN
from admixlab.runtime.arrays import Array, Floats, Integers
from admixlab.runtime.compiling import njit

_TAB, _BAR, _COLON, _COMMA, _DOT, _ZERO = b"\t|:,.0"


@njit(cache=True, nogil=True)
def write_cells(alleles: Array, calls: Array, codes: Array, places: Floats, text: Array) -> Integers:
    """Fill `text` with each SNP's columns GT:AN1:AN2:ANP1:ANP2, and return where each SNP's end.

    alleles, calls: [SNP, person, haplotype]. codes: [locus, person, haplotype, ancestry], with the SNPs at
    `places` among the loci. Calls without haplotypes, and codes without ancestries, are left out.
    """
    ends, at = np.empty(len(alleles), np.int64), 0
    for snp in range(len(alleles)):
        left = int(places[snp])
        right, weight = min(left + 1, len(codes) - 1), places[snp] - left
        for person in range(alleles.shape[1]):
            for side in range(2):
                text[at] = _BAR if side else _TAB
                text[at + 1] = _ZERO + alleles[snp, person, side] if alleles[snp, person, side] < 2 else _DOT
                at += 2
            for side in range(calls.shape[2]):
                call = calls[snp, person, side]
                text[at] = _COLON
                at += 1
                for power in (100, 10):
                    if call >= power:
                        text[at] = _ZERO + call // power % 10
                        at += 1
                text[at] = _DOT if call < 0 else _ZERO + call % 10
                at += 1
            for side in range(2 if codes.shape[3] else 0):
                if calls[snp, person, side] < 0:
                    text[at], text[at + 1] = _COLON, _DOT
                    at += 2
                    continue
                total, written = 0.0, 0  # rounding the running total keeps the sum at one
                for label in range(codes.shape[3]):
                    total += (1 - weight) * codes[left, person, side, label] + weight * codes[
                        right, person, side, label
                    ]
                    percent = min(int(total * (100 / CERTAIN) + 0.5), 100) - written
                    written += percent
                    text[at], text[at + 1] = _COMMA if label else _COLON, _ZERO + percent // 100
                    at += 2
                    if percent % 100:
                        text[at], text[at + 1], text[at + 2] = (
                            _DOT,
                            _ZERO + percent // 10,
                            _ZERO + percent % 10,
                        )
                        at += 3
        ends[snp] = at
    return ends
