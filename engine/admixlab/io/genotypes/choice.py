"""Which of a file's records to read: those of a region that pass FILTER and are well imputed."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from admixlab.core.chromosomes import HUMAN_AUTOSOMES, numbered_chromosomes, plain_name
from admixlab.core.settings.study import LEAST_IMPUTATION_R2
from admixlab.runtime.arrays import Array, Floats, Mask

LISTED_AT_ONCE = 16_384
_PASSING = {"PASS", ".", "", "GENOTYPED", "GENOTYPED_ONLY"}  # Minimac3 marks typed sites in FILTER
R2_KEYS = ("R2", "DR2", "INFO", "INFO_SCORE")  # of Minimac, Beagle, IMPUTE and GLIMPSE
_R2 = re.compile(rf"(?:^|;)(?:{'|'.join(R2_KEYS)})=(-?\d*\.?\d+(?:[eE][+-]?\d+)?)")
_R2_LIST = re.compile(rf"((?:^|;)(?:{'|'.join(R2_KEYS)})=)([^;,]*,[^;]*)")


@dataclass(frozen=True)
class Region:
    """`chrom` is a normalised name. Positions count from 1, and include both ends."""

    chrom: str
    start: int = 1
    end: int = 2**31 - 1


@dataclass(frozen=True)
class Choice:
    """`dosages` says that they will be asked for, so that a file that is read in one pass keeps them.

    `split` gives each ALT allele of a record its own row, as `bcftools norm -m-` does.
    `shelve` takes the chosen markers, a block at a time and indexed by row. The file's table then keeps none
    of their columns.
    """

    autosomes: int | None = None
    min_imputation_r2: float = LEAST_IMPUTATION_R2
    keep_filtered: bool = False
    region: Region | None = None
    dosages: bool = False
    split: bool = False
    shelve: Callable[[pd.DataFrame], None] | None = None

    def spellings(self, chrom: str, names: Iterable[str]) -> list[str]:
        """Those of a file's chromosome names that mean `chrom`."""
        special = numbered_chromosomes(self.autosomes or HUMAN_AUTOSOMES)
        return [name for name in set(names) if chrom in (plain := plain_name(name), special.get(plain))]

    def inside(self, markers: pd.DataFrame) -> Mask:
        if not self.region:
            return np.ones(len(markers), bool)
        on_it = markers["chrom"].isin(self.spellings(self.region.chrom, markers["chrom"].unique()))
        return (on_it & markers["bp"].between(self.region.start, self.region.end)).to_numpy()

    def kept(self, markers: pd.DataFrame, left_out: Counter[str], faults: dict[str, Mask]) -> Mask:
        """Each of the region's other markers is counted under its first fault; `faults` adds to ours."""
        ours = {
            "failed FILTER": ~markers["passed"].to_numpy() & (not self.keep_filtered),
            f"imputation r2 under {self.min_imputation_r2:g}": markers["r2"].to_numpy().clip(0)
            < self.min_imputation_r2,
        }
        kept = self.inside(markers)
        for reason, faulty in (ours | faults).items():
            left_out[reason] += int((kept & faulty).sum())
            kept = kept & ~faulty
        return kept


def passed(filters: pd.Series) -> Mask:
    codes, distinct = pd.factorize(filters)
    return np.array([set(text.split(";")) <= _PASSING for text in distinct], bool)[codes]


def stated_r2(infos: pd.Series) -> Floats:
    matches = (("R2=" in text or "INFO" in text) and _R2.search(text) for text in infos.tolist())
    return np.array([float(match[1]) if match else np.nan for match in matches])


def r2_of_allele(info: str, allele: int) -> str:
    """INFO, with only this ALT allele's imputation r2 where each has its own. They count from 1."""
    return _R2_LIST.sub(lambda found: found[1] + [*found[2].split(","), *"." * allele][allele - 1], info)


def estimated_r2(dosages: Array) -> Floats:
    """Var(d) / (Var(d) + E[f(1 - f)]), where f(1 - f) is the least variance that a fraction f leaves.

    Unlike Var(d) / 2pq it is 1 for certain calls, however few the people or far from Hardy-Weinberg.
    """
    known = ~np.isnan(dosages)
    values, people = np.where(known, dosages, 0), known.sum(axis=1).clip(1)
    deviations = (values - (values.sum(axis=1) / people).astype(np.float32)[:, None]) * known
    fractions = values - np.floor(values)
    explained, doubt = np.vecdot(deviations, deviations), np.vecdot(fractions, 1 - fractions)
    return np.divide(explained, explained + doubt, out=np.ones(len(values)), where=doubt > 0)
