"""Matching cohorts' variants, and turning their alleles to agree."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from admixlab.core.genome import chromosome_order
from admixlab.runtime.arrays import Integers, Mask

COMPLEMENTS = {"A": "T", "C": "G", "G": "C", "T": "A"}
MOST_ON_OTHER_STRAND = 0.01  # of a cohort's SNPs, for the strand of its A/T and C/G ones to be trusted
CLEARLY_OPPOSITE = 0.3  # by which frequencies agree better when turned
_PLACE = ["chrom", "bp", "id", "ref", "alt"]


@dataclass(frozen=True)
class Aligned:
    """`variants` as the first cohort to have each spells it. `rows` and `turned` are [cohort, variant]."""

    variants: pd.DataFrame
    rows: Integers
    turned: Mask
    left_out: Counter[str]


def align(tables: Sequence[pd.DataFrame]) -> Aligned:
    """Each table has an `af` too. Indels must be spelt alike, since A/AT and AT/A are different variants."""
    each = [table.assign(cohort=number, row=np.arange(len(table))) for number, table in enumerate(tables)]
    rows, left_out = pd.concat(each, ignore_index=True), Counter[str]()
    ref, alt = rows["ref"].astype(str), rows["alt"].astype(str)
    other_ref, other_alt = (own.map(COMPLEMENTS).fillna("") for own in (ref, alt))
    snp = (other_ref != "") & (other_alt != "")
    pair = (ref + "/" + alt).mask(snp & (alt < ref), alt + "/" + ref)
    pair = pair.mask(snp, pair.map({"G/T": "A/C", "C/T": "A/G"}).fillna(pair))
    variant = rows.assign(pair=pair).groupby(["chrom", "bp", "pair"], sort=False).ngroup().to_numpy()
    firsts = np.unique(variant, return_index=True)[1]
    first = rows.iloc[firsts[variant]].reset_index(drop=True)
    same, swapped = alt == first["alt"], (alt == first["ref"]) & (ref == first["alt"])
    other_strand = ~(same & (ref == first["ref"])) & ~swapped
    turned = swapped & ~same | other_strand & (other_alt == first["ref"])
    compared, palindromic = snp & (rows["cohort"] != first["cohort"]), snp & (other_ref == alt)
    rates = (
        other_strand.where(compared & ~palindromic).astype(float).groupby(rows["cohort"]).transform("mean")
    )
    frequency = rows["af"].mask(turned, 1 - rows["af"])
    opposite = (frequency - first["af"]).abs() - (1 - frequency - first["af"]).abs() > CLEARLY_OPPOSITE
    repeated = pd.DataFrame({"cohort": rows["cohort"], "variant": variant}).duplicated()
    doubtful = compared & palindromic & ((rates > MOST_ON_OTHER_STRAND) | opposite) & ~repeated
    left_out.update({"repeated in a cohort": int(repeated.sum()), "strand in doubt": int(doubtful.sum())})

    kept = ~(repeated | doubtful).to_numpy()
    places, flips = np.full((len(tables), len(firsts)), -1), np.zeros((len(tables), len(firsts)), bool)
    at = rows["cohort"].to_numpy()[kept], variant[kept]
    places[at], flips[at] = rows["row"].to_numpy()[kept], turned.to_numpy()[kept]
    variants = rows[_PLACE].iloc[firsts]
    chromosome = pd.Index(chromosome_order(variants["chrom"].unique())).get_indexer(variants["chrom"])
    order = np.lexsort([variants["bp"], chromosome])
    return Aligned(variants.iloc[order].reset_index(drop=True), places[:, order], flips[:, order], +left_out)
