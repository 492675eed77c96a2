"""Meta-analysis of scans over cohorts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from admixlab.core.genome import chromosome_order, chromosome_slices
from admixlab.core.run import GRID_CM
from admixlab.mapping.locus_genome import log_mean
from admixlab.mapping.peaks import LN10, PeakFinder
from admixlab.mapping.result import PEAK_COLUMNS, Scan, in_order
from admixlab.mapping.thresholds import analytic_threshold
from admixlab.runtime.errors import InputError, Setting
from admixlab.runtime.wording import listed
from admixlab.stats.normal import p_from_z
from admixlab.stats.pooling import pool


def meta_scan(scans: Sequence[Scan]) -> Scan:
    """Combine scans of cohorts that share no people and use one genome build.

    Effects are averaged by inverse variance. Bayes factors multiply within each risk model, so cohorts
    must agree on the direction of risk. Loci are matched by bp, since cohorts may use different maps.
    """
    weights = _check_alike(scans)
    loci = _common_loci([scan.table for scan in scans])
    aligned = [_aligned(scan.table, loci).reindex(columns=["beta", "se", *weights]) for scan in scans]
    pooled = pool(*(np.array([part[name] for part in aligned]) for name in ("beta", "se")))
    z = pooled["value"] / pooled["se"]
    kept = {name: pooled[name] for name in ("se", "cohorts", "p_heterogeneity")}
    table = loci.assign(beta=pooled["value"], z=z, p=p_from_z(z), **kept)
    case_z = np.zeros(len(loci))
    if weights:
        by_model = pd.concat(aligned)[list(weights)].groupby(level=0).sum(min_count=1)
        lod = log_mean(by_model.to_numpy() * LN10, np.array(list(weights.values()))) / LN10
        table = table.join(by_model).assign(lod=lod)
        case_z = np.sqrt(2 * LN10 * lod.clip(0))
    table = in_order(table)
    people = [scan.people for scan in scans]
    generations = float(np.average([scan.generations for scan in scans], weights=people))
    threshold = analytic_threshold(loci, generations)
    peaks = PeakFinder(loci, generations).in_table(table, case_z, threshold)
    caveats = tuple(f"cohort {n}: {text}" for n, scan in enumerate(scans, 1) for text in scan.caveats)
    return Scan(
        table=table,
        peaks=peaks.reindex(columns=[*PEAK_COLUMNS, "p_heterogeneity"]),
        trait=scans[0].trait,
        ancestry=scans[0].ancestry,
        people=sum(people),
        cases=sum(scan.cases or 0 for scan in scans) if weights else None,
        controls=sum(scan.controls or 0 for scan in scans) if weights else None,
        generations=generations,
        p_threshold=threshold,
        risk_weights=weights,
        notes=(f"Meta-analysis of {len(scans)} cohorts.", *caveats),
        caveats=caveats,
    )


def _check_alike(scans: Sequence[Scan]) -> dict[str, float]:
    """The risk models that all the cohorts used."""
    if len(scans) < 2:
        raise InputError("A meta-analysis needs at least two scans. Give more.")
    ancestries = {scan.ancestry.lower(): scan.ancestry for scan in scans}
    if len(ancestries) > 1:
        raise InputError(
            [
                f"The scans count different ancestries: {listed(ancestries.values())}. ",
                "Scan each with the same ",
                Setting("ancestry"),
                ".",
            ]
        )
    weights = scans[0].risk_weights
    if any(scan.risk_weights != weights for scan in scans):
        raise InputError(
            [
                "The scans differ in their risk models, or mix a status with a quantitative trait. "
                "Scan each with the same kind of trait and the same ",
                Setting("risk"),
                ".",
            ]
        )
    marks = [scan.table[["beta", "se", *weights]].sum().to_numpy() for scan in scans]
    if any(
        np.allclose(mark, other, rtol=1e-6) for index, mark in enumerate(marks) for other in marks[:index]
    ):
        raise InputError("The same scan is given twice. Give each cohort once.")
    return weights


def _common_loci(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Each chromosome's grid comes from the cohort that covers most of it."""
    parts = []
    for chrom in chromosome_order(name for table in tables for name in table["chrom"].unique()):
        parts.append(
            max((table.loc[table["chrom"] == chrom, ["chrom", "bp", "cm"]] for table in tables), key=len)
        )
    return pd.concat(parts, ignore_index=True)


def _aligned(table: pd.DataFrame, loci: pd.DataFrame) -> pd.DataFrame:
    """The nearest rows of `table` at `loci`, and NaN where it does not reach."""
    rows = np.full(len(loci), -1)
    targets = chromosome_slices(loci)
    for chrom, own in chromosome_slices(table).items():
        bp, cm = loci["bp"].to_numpy()[targets[chrom]], loci["cm"].to_numpy()[targets[chrom]]
        placed = np.interp(table["bp"].to_numpy()[own], bp, cm)
        distances = np.abs(cm[:, None] - placed)
        rows[targets[chrom]] = np.where(
            distances.min(axis=1) <= 2 * GRID_CM, own.start + distances.argmin(axis=1), -1
        )
    return table.reset_index(drop=True).reindex(rows).reset_index(drop=True)
