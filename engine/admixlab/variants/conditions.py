"""Variants to condition on, as covariates."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from admixlab.core.chromosomes import normalise_chromosomes
from admixlab.io.conditions import conditioning
from admixlab.runtime.arrays import Floats
from admixlab.runtime.errors import InputError
from admixlab.runtime.wording import listed, shown
from admixlab.variants.alleles import AlleleBlock, Variants

_LOCUS = re.compile(r"[^:]+:[\d.]+ ?(cM|Mb|kb)", re.IGNORECASE)  # whose local ancestry is meant, as in a scan
FEWEST_FOR_OWN_EFFECT = 20  # minor alleles in an ancestry


def conditions_of(
    names: Sequence[str], variants: Variants, everywhere: Callable[[], Variants] | None = None
) -> pd.DataFrame | None:
    """By person of the run, with NaN for a missing genotype. `variants` may be a part of `everywhere`."""
    if not names:
        return None
    loci = conditioning(variants.run, [name for name in names if _LOCUS.fullmatch(name)], None)[0]
    names = [name for name in names if not _LOCUS.fullmatch(name)]
    found = _named(variants, names) if names else variants
    if everywhere and not all(_fits(found.table, name).any() for name in names):
        found = _named(everywhere(), names)
    columns: dict[str, Floats] = {}
    for name in dict.fromkeys(names):
        columns |= _columns(name, next(_only(found, name).blocks()), found.run.ancestries)
    return loci.join(pd.DataFrame(columns, found.ids))


def _named(variants: Variants, names: Sequence[str]) -> Variants:
    return variants.where(lambda table: np.any([_fits(table, name) for name in names], axis=0))


def _fits(table: pd.DataFrame, name: str) -> pd.Series:
    """An id, CHR:POS or CHR:POS:REF:ALT."""
    fits, (chrom, *rest) = table["id"] == name, name.replace(",", "").split(":")
    if len(rest) in (1, 3) and rest[0].isdecimal():
        names = [chrom, normalise_chromosomes([chrom])[0]]
        there = table["chrom"].isin(names) & (table["bp"] == int(rest[0]))
        for column, allele in zip(("ref", "alt"), rest[1:], strict=False):
            there &= table[column] == allele.upper()
        fits |= there
    return fits


def _only(variants: Variants, name: str) -> Variants:
    own = _named(variants, [name])
    if not len(own):
        raise InputError(
            f"Cannot condition on {shown(name)}: it is no id, or place in bp, of a variant of the genotypes"
            " that passes the filters and has local ancestry. Check it.",
            "condition",
        )
    if len(own) > 1:
        places = [f"{row.chrom}:{row.bp}:{row.ref}:{row.alt}" for row in own.table[:5].itertuples()]
        raise InputError(f"{shown(name)} fits several variants. Choose from: {listed(places)}.", "condition")
    return own


def _columns(name: str, block: AlleleBlock, ancestries: Sequence[str]) -> dict[str, Floats]:
    """The variant's terms in the model, so that no ancestry's effect is left for its neighbours."""
    coding = np.where(block.has_genotype[0], 2 / block.ploidy, np.nan)
    alt, local = block.alt[0] * coding, block.local[0] * coding
    carried, copies = block.totals[0]
    common = np.flatnonzero(np.minimum(carried, copies - carried) >= FEWEST_FOR_OWN_EFFECT)
    columns = {name: alt.sum(axis=0)}
    # The sum stands for the last ancestry, and the intercept for its copies.
    columns |= {f"{name} on {ancestries[k]}": alt[k] for k in common[: len(ancestries) - 1]}
    return columns | {f"{ancestries[k]} at {name}": local[k] for k in range(len(ancestries) - 1)}
