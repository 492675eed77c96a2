"""Pairing the weights of a polygenic score with the variants of genotype files."""

import numpy as np
import pandas as pd

from admixlab.io.harmonise import COMPLEMENT, strands_agree
from admixlab.io.summary import Summary
from admixlab.io.weights import Weights


def match_weights(weights: Weights, variants: pd.DataFrame, ambiguous: str, summary: Summary) -> pd.DataFrame:
    """A `weight` and a `variant` (their positions in the two tables), and whether the effect is `of_alt`.

    `variants` has chrom, bp, id, ref and alt. Every other weight is counted in `summary`, with its reason.
    """
    table = weights.variants.assign(weight=np.arange(len(weights.variants)))
    summary.count("weights read", len(table))
    table = summary.drop(table, ~table["additive"], "weights dropped: not the additive effect of one variant")
    lacking = np.isnan(weights.values[table["weight"]]).all(axis=1)
    table = summary.drop(table, lacking, "weights dropped: no value")
    pairs = _candidates(table, variants)
    table = summary.drop(
        table, ~table["weight"].isin(pairs["weight"]), "weights dropped: not in the genotypes"
    )

    pairs = _oriented(pairs)
    summary.count("weights dropped: the alleles differ", len(table) - pairs["weight"].nunique())
    several = pairs["weight"].duplicated(keep=False)
    summary.count("weights dropped: several variants fit", pairs["weight"][several].nunique())
    pairs = pairs[~several]
    pairs = summary.drop(
        pairs, pairs["variant"].duplicated(keep=False), "weights dropped: a variant has several"
    )

    palindromic = pairs["ref"].map(COMPLEMENT) == pairs["alt"]
    telling = pairs["is_snp"] & ~palindromic & (pairs["other"] != "")
    same_strand = strands_agree(telling.sum(), pairs["flipped"].sum())
    if ambiguous == "drop" or (ambiguous == "auto" and not same_strand):
        pairs = summary.drop(pairs, palindromic, "weights dropped: A/T or C/G, on an unknown strand")
    summary.count("weights mended: strand flipped", pairs["flipped"].sum())
    summary.count("weights used", len(pairs))
    return pairs[["weight", "variant", "of_alt"]].sort_values("variant")


def _candidates(table: pd.DataFrame, variants: pd.DataFrame) -> pd.DataFrame:
    """By position, or by id for a weight that has none."""
    variants = variants[["chrom", "bp", "id", "ref", "alt"]].astype({"chrom": str, "id": str})
    variants = variants.assign(variant=np.arange(len(variants)))
    placed, named = table[table["bp"] > 0], table[(table["bp"] == 0) & (table["id"] != "")]
    parts = [
        own.merge(variants, on=key) for own, key in [(placed, ["chrom", "bp"]), (named, ["id"])] if len(own)
    ]
    columns = ["weight", "variant", "effect", "other", "ref", "alt"]
    return pd.concat([part[columns] for part in parts] or [pd.DataFrame(columns=columns)], ignore_index=True)


def _oriented(pairs: pd.DataFrame) -> pd.DataFrame:
    """Those whose alleles fit. Only a SNP with both alleles named, which fits no other way, is `flipped`."""
    ref, alt = (pairs[name].astype(str).str.upper() for name in ("ref", "alt"))
    effect, other = pairs["effect"], pairs["other"]
    of_alt, of_ref = (
        (effect == first) & ((other == second) | (other == "")) for first, second in [(alt, ref), (ref, alt)]
    )
    effect, other, direct = effect.map(COMPLEMENT), other.map(COMPLEMENT), of_alt | of_ref
    flipped_alt, flipped_ref = (effect == alt) & (other == ref), (effect == ref) & (other == alt)
    flipped = (flipped_alt | flipped_ref) & ~pairs["weight"].isin(pairs["weight"][direct])
    is_snp = ref.isin(COMPLEMENT) & alt.isin(COMPLEMENT)
    found = pairs.assign(
        ref=ref, alt=alt, of_alt=of_alt | (flipped & flipped_alt), flipped=flipped, is_snp=is_snp
    )
    return found[direct | flipped]
