"""Meta-analysis of scans over cohorts."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special

from admixlab.core.genome import chromosome_order, chromosome_slices
from admixlab.core.run import GRID_CM
from admixlab.mapping.columns import correlation_column, in_order, of_each, peak_columns
from admixlab.mapping.locus_genome import log_mean
from admixlab.mapping.peaks import LN10, PeakFinder
from admixlab.mapping.result import Scan
from admixlab.mapping.thresholds import analytic_threshold
from admixlab.meta_analysis.likeness import Shared, check_alike, check_distinct
from admixlab.runtime.arrays import Floats
from admixlab.stats.normal import TINY, p_from_z
from admixlab.stats.pooling import pool, pool_jointly


def meta_scan(scans: Sequence[Scan], files: Sequence[str]) -> Scan:
    """Combine scans of cohorts that share no people and use one genome build.

    Effects are averaged by inverse variance. Bayes factors multiply within each risk model, so cohorts
    must agree on the direction of risk. Loci are matched by bp, since cohorts may use different maps.
    """
    shared, weights = check_alike(scans), scans[0].risk_weights
    loci = _common_loci([scan.table for scan in scans])
    aligned = [_aligned(shared.by_ancestry(scan), loci) for scan in scans]
    check_distinct(aligned, shared)
    lods, case_z = _lods(aligned, shared, weights)
    table = in_order(pd.concat([loci, _regression(aligned, shared), lods], axis=1))
    people = [scan.people for scan in scans]
    generations = float(np.average([scan.generations for scan in scans], weights=people))
    thresholds = [analytic_threshold(loci, generations, df) for df in (1, max(len(shared.names) - 1, 1))]
    finder, columns = PeakFinder(loci, generations, shared.leading), peak_columns(table, shared.names)
    peaks = finder.in_table(table, case_z, thresholds[shared.joint]).reindex(columns=columns)
    if shared.joint and "p_joint" in table:
        peaks["p_heterogeneity"] = _heterogeneity_of_drivers(peaks, table)
    names = [Path(file).name for file in files]
    names = [name if name and names.count(name) == 1 else f"cohort {n}" for n, name in enumerate(names, 1)]
    caveats = tuple(
        f"{name}: {text}" for name, scan in zip(names, scans, strict=True) for text in scan.caveats
    )
    pooled = Scan(
        table=table,
        peaks=peaks,
        trait=scans[0].trait,
        ancestry=shared.counted,
        people=sum(people),
        cases=sum(scan.cases or 0 for scan in scans) if weights else None,
        controls=sum(scan.controls or 0 for scan in scans) if weights else None,
        generations=generations,
        p_threshold=thresholds[0],
        risk_weights=weights if shared.scored else {},
        settings={"ancestry": None if shared.joint else shared.counted, "condition": shared.condition},
        notes=(f"Meta-analysis of {len(scans)} cohorts.", *shared.notes, *caveats),
        caveats=caveats,
        joint=shared.joint,
        ancestries=shared.names,
        build=next((scan.build for scan in scans if scan.build), None),
    )
    if "p_joint" not in table:
        return pooled
    joint_peaks = replace(finder, ancestries=shared.names).of_regression(table, thresholds[1])
    return replace(pooled, p_threshold_joint=thresholds[1], joint_peaks=joint_peaks.reindex(columns=columns))


def _stacked(aligned: list[pd.DataFrame], columns: list[str]) -> Floats:
    """[cohort, locus, column], with NaN for what a cohort lacks."""
    return np.array([part.reindex(columns=columns).to_numpy(float) for part in aligned])


def _regression(aligned: list[pd.DataFrame], shared: Shared) -> pd.DataFrame:
    names = shared.names if len(shared.names) > 2 else (shared.counted,)
    effects, errors = (_stacked(aligned, of_each(key, names)) for key in ("beta", "se"))
    pooled = pool(effects, errors)
    z = pooled["value"] / pooled["se"]
    each = {"beta": pooled["value"], "se": pooled["se"], "z": z, "p": p_from_z(z)}
    each |= {key: pooled[key] for key in ("cohorts", "p_heterogeneity")}
    columns = {key: values[:, names.index(shared.counted)] for key, values in each.items()}
    if len(names) == 1 or np.isnan(z).all():
        return pd.DataFrame(columns)
    del each["cohorts"]
    columns |= {f"{key}_{name}": each[key][:, k] for k, name in enumerate(names) for key in each}
    correlations = [_correlations(part, names) for part in aligned if "p_joint" in part]
    if any(matrix is None for matrix in correlations):
        # Without them the cohorts' chi-squares add, which is valid but makes no use of their agreement.
        chi_squares = special.chdtri(len(names) - 1, _stacked(aligned, ["p_joint"])[..., 0])
        df = np.isfinite(chi_squares).sum(axis=0) * (len(names) - 1.0)
        p = special.chdtrc(np.where(df, df, np.nan), np.nansum(chi_squares, axis=0))
        return pd.DataFrame(columns | {"p_joint": p.clip(TINY)})
    tested = ["p_joint" in part for part in aligned]
    p, correlation = pool_jointly(z, errors[tested], np.array(correlations))
    pairs = {
        correlation_column(names[j], names[k]): correlation[:, j, k]
        for j, k in combinations(range(len(names)), 2)
    }
    return pd.DataFrame(columns | {"p_joint": p} | pairs)


def _correlations(table: pd.DataFrame, names: tuple[str, ...]) -> Floats | None:
    """[locus, ancestry, ancestry], of a cohort's z. Files of version 0.1 lack them.

    Three ancestries' scores add up to zero, so their variances give their covariances.
    """
    matrix = np.ones((len(table), len(names), len(names)))
    variances = table[of_each("se", names)].to_numpy() ** -2.0
    for j, k in combinations(range(len(names)), 2):
        either = [correlation_column(names[j], names[k]), correlation_column(names[k], names[j])]
        if stored := [name for name in either if name in table]:
            values = table[stored[0]].to_numpy()
        elif len(names) == 3:
            covariance = (variances[:, 3 - j - k] - variances[:, j] - variances[:, k]) / 2
            values = covariance / np.sqrt(variances[:, j] * variances[:, k])
        else:
            return None
        matrix[:, j, k] = matrix[:, k, j] = values.clip(-1, 1)
    return matrix


def _lods(
    aligned: list[pd.DataFrame], shared: Shared, weights: dict[str, float]
) -> tuple[pd.DataFrame, Floats]:
    """The LOD's columns, and [locus, ancestry] the z that they amount to."""
    if not shared.scored:
        return pd.DataFrame(), np.zeros((len(aligned[0]), 1))
    stacked = np.array([_stacked(aligned, of_each(model, shared.scored)) for model in weights])
    known = np.isfinite(stacked).any(axis=1)
    factors = np.moveaxis(np.where(known, np.nansum(stacked, axis=1), np.nan), 0, -1) * LN10
    own = log_mean(factors, np.array(list(weights.values())))  # [locus, ancestry]
    columns = {"lod": log_mean(own)} | {model: log_mean(factors[..., m]) for m, model in enumerate(weights)}
    for k, name in enumerate(shared.scored if shared.joint else ()):
        columns[f"lod_{name}"] = own[:, k]
        columns |= {f"{model}_{name}": factors[:, k, m] for m, model in enumerate(weights)}
    return pd.DataFrame(columns) / LN10, np.sqrt(2 * own.clip(0))


def _heterogeneity_of_drivers(peaks: pd.DataFrame, table: pd.DataFrame) -> list[float]:
    at = table.set_index(["chrom", "cm"])
    return [at.loc[(peak.chrom, peak.cm), f"p_heterogeneity_{peak.ancestry}"] for peak in peaks.itertuples()]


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
