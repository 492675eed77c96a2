"""Loci and SNPs to condition on, as covariates."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from admixlab.core.chromosomes import normalise_chromosomes
from admixlab.core.genome import chromosome_slices, nearest_loci
from admixlab.core.run import Run
from admixlab.io.snps import snps_of_run
from admixlab.runtime.arrays import Floats
from admixlab.runtime.errors import InputError, Setting
from admixlab.runtime.wording import listed, shown
from admixlab.stats.snps import Snps

_POSITION = re.compile(r"(?P<chrom>[^:]+):(?P<number>\d+(?:\.\d*)?) ?(?P<unit>cM|Mb|kb|bp)?", re.IGNORECASE)
UNITS = {"cm": ("cm", 1), "mb": ("bp", 10**6), "kb": ("bp", 1000), "bp": ("bp", 1)}
SMALLEST_BARE_BP = 1000  # no chromosome is this long in cM or Mb
OFF_THE_END = {"cm": 5, "bp": 5_000_000}


def conditioning(run: Run, conditions: Sequence[str], snps: Snps | None) -> tuple[pd.DataFrame, set[str]]:
    """Covariates by id, and the chromosomes that they lie on. A SNP's id wins over a position."""
    columns: dict[str, Floats] = {}
    chromosomes = set()
    named = _snps_named(snps_of_run(run), conditions) if run.markers and conditions else {}
    if snps and conditions:
        named |= _snps_named(snps.of(run.people.index), conditions)
    for condition in conditions:
        if snp := named.get(condition):
            chrom, columns[condition] = snp
        elif position := _POSITION.fullmatch(condition):
            locus = locate(run.grid.loci, position["chrom"], *_place(position), "condition")
            chrom = run.grid.loci["chrom"].iloc[locus]
            for k, name in enumerate(run.ancestries[:-1]):
                columns[f"{name} at {condition}"] = run.grid.dosage(k, loci=slice(locus, locus + 1))[:, 0]
        else:
            cause = f"Cannot condition on {shown(condition)}: it is no position (8:83.6cM or 8:84000000), "
            if snps:
                raise InputError(f"{cause}and no SNP of the genotypes given. Check its id.", "condition")
            remedy = "and no SNP of the run. Give its genotypes with "
            raise InputError([cause, remedy, Setting("snps"), "."], "condition")
        chromosomes.add(chrom)
    return pd.DataFrame(columns, run.people.index), chromosomes


def _place(position: re.Match[str]) -> tuple[float, str]:
    """In cM or bp. A bare number is in bp, unless it could as well be in cM or Mb."""
    text, number = position[0], float(position["number"])
    if not position["unit"] and (number < SMALLEST_BARE_BP or number % 1):
        raise InputError(
            f"The position {shown(text)} could be in cM, Mb or bp. Write {text}cM or {text}Mb, "
            "or give the whole number of bp, without commas.",
            "condition",
        )
    unit, size = UNITS[(position["unit"] or "bp").lower()]
    return number * size, unit


def locate(loci: pd.DataFrame, chrom: object, position: float, unit: str, field: str) -> int:
    """The row of `loci` nearest to a position that a user gave."""
    rows_of = chromosome_slices(loci)
    name = str(chrom) if str(chrom) in rows_of else normalise_chromosomes([str(chrom)])[0]
    if name not in rows_of:
        raise InputError(
            f"The run has no chromosome {shown(chrom)}. Choose from: {listed(rows_of, 30)}.", field
        )
    first, last = loci[unit].to_numpy()[rows_of[name]][[0, -1]]
    if not first - OFF_THE_END[unit] <= position <= last + OFF_THE_END[unit]:
        raise InputError(
            f"Chromosome {name} runs from {first:,.0f} to {last:,.0f} {unit.replace('cm', 'cM')}. "
            f"Give a position within it, not {position:,.0f}.",
            field,
        )
    return int(nearest_loci(loci, pd.DataFrame({"chrom": [name], unit: [position]}), unit)[0])


def _snps_named(snps: Snps, names: Sequence[str]) -> dict[str, tuple[str, Floats]]:
    """People without a genotype drop out: a filled-in one would leave part of the SNP's effect behind."""
    markers = snps.markers[snps.markers["id"].isin(names)].drop_duplicates("id")
    if markers.empty:
        return {}
    values = np.where(snps.columns < 0, np.nan, snps.dosages(markers.index.to_numpy()).astype(float))
    return dict(zip(markers["id"], zip(markers["chrom"], values, strict=True), strict=True))
