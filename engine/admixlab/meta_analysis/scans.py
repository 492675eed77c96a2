"""Meta-analysis of scans over cohorts."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from admixlab.core.genome import chromosome_order, chromosome_slices
from admixlab.core.numbers import to_numbers
from admixlab.core.run import GRID_CM
from admixlab.io.tables import read_table
from admixlab.io.text import read_text
from admixlab.mapping.locus_genome import log_mean
from admixlab.mapping.peaks import LN10, PeakFinder
from admixlab.mapping.result import COLUMNS, PEAK_COLUMNS, Scan
from admixlab.mapping.thresholds import analytic_threshold
from admixlab.runtime.errors import InputError
from admixlab.runtime.outputs import FilePath
from admixlab.runtime.wording import listed
from admixlab.stats.normal import p_from_z
from admixlab.stats.pooling import pool

_NEEDED = {"trait", "ancestry", "people", "cases", "controls", "generations", "risk_weights"}
Cohort = tuple[pd.DataFrame, dict[str, Any]]


def meta_scan(scans: Sequence[Scan | FilePath]) -> Scan:
    """Combine scans, or their files, of cohorts that share no people and use one genome build.

    Effects are averaged by inverse variance. Bayes factors multiply within each risk model, so cohorts
    must agree on the direction of risk. Loci are matched by bp, since cohorts may use different maps.
    """
    cohorts = [(scan.table, scan.summary()) if isinstance(scan, Scan) else _read(scan) for scan in scans]
    weights = _check_alike(cohorts)
    summaries = [summary for _, summary in cohorts]
    loci = _common_loci([table for table, _ in cohorts])
    aligned = [_aligned(table, loci).reindex(columns=["beta", "se", *weights]) for table, _ in cohorts]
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
    table = table.reindex(columns=[*COLUMNS, *(name for name in table if name not in COLUMNS)])
    people = [summary["people"] for summary in summaries]
    generations = float(np.average([summary["generations"] for summary in summaries], weights=people))
    threshold = analytic_threshold(loci, generations)
    peaks = PeakFinder(loci, generations).in_table(table, case_z, threshold)
    return Scan(
        table=table,
        peaks=peaks.reindex(columns=[*PEAK_COLUMNS, "p_heterogeneity"]),
        trait=summaries[0]["trait"],
        ancestry=summaries[0]["ancestry"],
        people=sum(people),
        cases=sum(summary["cases"] for summary in summaries) if weights else None,
        controls=sum(summary["controls"] for summary in summaries) if weights else None,
        generations=generations,
        p_threshold=threshold,
        risk_weights=weights,
        notes=(f"Meta-analysis of {len(cohorts)} cohorts.",),
    )


def _read(path: FilePath) -> Cohort:
    prefix = str(path).removesuffix(".scan.tsv").removesuffix(".scan.json")
    table_path, summary_path = f"{prefix}.scan.tsv", f"{prefix}.scan.json"
    cells = read_table(table_path)
    try:
        summary = json.loads(read_text(summary_path))
        columns = ["bp", "cm", "beta", "se", *summary["risk_weights"]]
        complete = set(summary) >= _NEEDED and {"chrom", *columns} <= set(cells)
    except (json.JSONDecodeError, KeyError, TypeError):
        complete = False
    if not complete:
        raise InputError(
            f"{table_path} and {summary_path} are not the two files of a scan. Run the scan again."
        )
    numbers = {name: to_numbers(cells[name], table_path, name, name not in ("bp", "cm")) for name in columns}
    return pd.DataFrame({"chrom": cells["chrom"].to_numpy(), **numbers}).astype({"bp": int}), summary


def _check_alike(cohorts: list[Cohort]) -> dict[str, float]:
    """The risk models that all the cohorts used."""
    if len(cohorts) < 2:
        raise InputError("A meta-analysis needs at least two scans. Give more.")
    ancestries = {summary["ancestry"].lower(): summary["ancestry"] for _, summary in cohorts}
    if len(ancestries) > 1:
        raise InputError(
            f"The scans count different ancestries: {listed(ancestries.values())}. "
            "Scan each with the same --ancestry."
        )
    weights = cohorts[0][1]["risk_weights"]
    if any(summary["risk_weights"] != weights for _, summary in cohorts):
        raise InputError(
            "The scans differ in their risk models, or mix a status with a quantitative trait. "
            "Scan each with the same kind of trait and the same --risk."
        )
    marks = [table[["beta", "se", *weights]].sum().to_numpy() for table, _ in cohorts]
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
