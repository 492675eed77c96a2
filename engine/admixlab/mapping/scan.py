"""Scanning the genome for loci where ancestry goes with a trait."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from admixlab.core.run import Run
from admixlab.core.settings.scan import ScanSettings
from admixlab.core.traits import Matched, independent_columns, match_people, named_traits
from admixlab.io.conditions import conditioning
from admixlab.io.kinship import Kinship, related_pairs
from admixlab.io.snps import GenotypeSource, open_snps
from admixlab.mapping.analysis import Analysis
from admixlab.mapping.excess import Excess
from admixlab.mapping.regression import regress
from admixlab.mapping.result import Scan
from admixlab.mapping.risks import RiskModels
from admixlab.mapping.thresholds import simulated_threshold
from admixlab.runtime import parallel
from admixlab.runtime.arrays import Floats
from admixlab.runtime.errors import InputError
from admixlab.runtime.wording import listed, shown

FEWEST_SPARE_PEOPLE = 8


def scan(
    run: Run,
    trait: pd.Series | pd.DataFrame | None = None,
    covariates: pd.DataFrame | None = None,
    *,
    kinship: Kinship | None = None,
    snps: GenotypeSource | None = None,
    threads: int | None = None,
    scheduler: Any = None,
    **settings: Any,
) -> Scan | dict[str, Scan]:
    """Scan a `trait` indexed by id, or each column of a table. The default is the status in the run.

    A status gets the locus-genome LOD, and a trait that varies gets regression on local ancestry.
    `kinship` allows for relatives. `snps` holds genotypes to condition on. `settings` are `ScanSettings`.
    """
    if run.provenance.risks:  # from the parameter file that the run was made with
        settings = {"risk": run.provenance.risks} | settings
    chosen = ScanSettings(**settings)
    RiskModels.from_settings(chosen)
    ancestry, excess = run.ancestry_index(chosen.ancestry), Excess(run)
    conditions, conditioned = conditioning(run, chosen.condition, open_snps(snps) if snps else None)
    columns = named_traits(_status(run) if trait is None else trait)
    traits = {name: _match(run, column, covariates, conditions) for name, column in columns.items()}
    pairs = None if kinship is None else related_pairs(kinship, run.people.index)
    varying = {name: matched for name, matched in traits.items() if np.ptp(matched.y)}
    with parallel.workers(threads, scheduler):
        fits = regress(excess, list(varying.values()), ancestry, pairs, chosen.polygenic)
        regressions = dict(zip(varying, fits, strict=True))
        simulated = None
        if varying and chosen.simulations:
            people = np.unique(np.concatenate([matched.positions for matched in varying.values()]))
            simulated = simulated_threshold(excess, ancestry, people, chosen.simulations, chosen.seed)
        scans = {
            name: Analysis(
                excess, name, matched, ancestry, regressions.get(name), simulated, conditioned
            ).scan(chosen)
            for name, matched in traits.items()
        }
    return scans if isinstance(trait, pd.DataFrame) else next(iter(scans.values()))


def _status(run: Run) -> pd.Series:
    status = run.people.get("status")
    if status is None or not (status == 1).any():
        raise InputError("No status with cases came with the genotypes. Give a trait with --pheno.", "trait")
    return status


def _match(run: Run, trait: pd.Series, covariates: pd.DataFrame | None, conditions: pd.DataFrame) -> Matched:
    matched = match_people(run.people.index, trait, covariates, cases_only_allowed=True)
    if conditions.shape[1]:
        matched = _conditioned(matched, conditions)
    needed = len(run.ancestries) + len(matched.covariate_names) + FEWEST_SPARE_PEOPLE
    if len(matched.y) < needed:
        raise InputError(
            f"Only {len(matched.y)} people have the trait {shown(trait.name or '')}, and a scan needs "
            f"at least {needed}. Give more people, or fewer covariates.",
            "trait",
        )
    return matched


def _conditioned(matched: Matched, conditions: pd.DataFrame) -> Matched:
    values: Floats = conditions.to_numpy(float)[matched.positions]
    known = ~np.isnan(values).any(axis=1)
    if not known.any() or np.ptp(matched.y[known]) < np.ptp(matched.y) * matched.binary:
        raise InputError(
            "Too few people have a genotype at every SNP conditioned on. Use fewer.", "condition"
        )
    covariates = np.hstack([matched.covariates, values])[known]
    kept = independent_columns(covariates)
    names = np.array([*matched.covariate_names, *conditions])
    note = f"Conditional on {listed(conditions)}"
    note += (
        "."
        if known.all()
        else f"; {np.count_nonzero(~known):,} people without a genotype there are left out."
    )
    return replace(
        matched,
        positions=matched.positions[known],
        y=matched.y[known],
        covariates=(covariates - covariates.mean(axis=0))[:, kept],
        covariate_names=tuple(names[kept]),
        notes=(*matched.notes, note),
    )
