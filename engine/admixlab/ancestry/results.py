"""Turning the chains' draws into a Run."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from admixlab import __version__
from admixlab.ancestry import held_out
from admixlab.ancestry.mcmc.history import REPLAYED, History, replayed
from admixlab.ancestry.smoothing import mean_local_ancestry
from admixlab.core.evidence import Evidence, MarkerEvidence, PreparedEvidence
from admixlab.core.genome import even_grid
from admixlab.core.local_ancestry import DIMENSIONS, LocalAncestry
from admixlab.core.run import GRID_CM, Run
from admixlab.core.study import MISSING
from admixlab.runtime.arrays import Array, slices

FINE_CM = 0.25
UNADMIXED = 0.1  # an unadmixed parent has under this fraction of the cohort's share of other ancestries


@dataclass(frozen=True)
class Subject:
    """What is being fitted: all that a Run takes from its Study."""

    people: pd.DataFrame
    ancestries: tuple[str, ...]
    prepared: PreparedEvidence
    starting_values: tuple[Array, Array | None] | None
    reference_sample: Array | None
    held_out: xr.Dataset | None
    details: dict[str, Any]


def local_grid(evidence: Evidence) -> pd.DataFrame:
    """Windows place a change of ancestry to a fraction of a cM; single markers do not."""
    return even_grid(evidence.loci, GRID_CM if isinstance(evidence, MarkerEvidence) else FINE_CM)


def make_run(subject: Subject, history: History, settings: dict[str, Any], notes: tuple[str, ...]) -> Run:
    prepared, evidence = subject.prepared, subject.prepared.cohort
    posterior = history.posterior(subject.ancestries, subject.people.index)
    frequencies = history.frequency_data()
    if frequencies is not None:
        moments = zip(("mean", "sd"), _moments(frequencies["draws"]), strict=True)
        frequencies = frequencies.assign({name: (["marker", "ancestry"], values) for name, values in moments})
    loci = local_grid(evidence)
    # With fixed evidence only each person's own parameters vary, and they barely move local ancestry.
    parameters = replayed(posterior, frequencies, REPLAYED if frequencies is not None else REPLAYED // 4)
    codes = xr.Variable(DIMENSIONS, mean_local_ancestry(evidence, parameters, loci))
    local = LocalAncestry(loci, codes, evidence.x_ploidy)
    mean, sd = (
        pd.DataFrame(values, subject.people.index, subject.ancestries)
        for values in _moments(posterior["share"])
    )
    state = history.state_data()
    if history.burn_in < settings["burn_in"]:
        state = state.merge(held_out.unfinished(prepared))
    return Run(
        people=_people(subject, posterior),
        shares=mean,
        shares_sd=sd,
        local=local,
        reference_sample=subject.reference_sample,
        held_out=subject.held_out or held_out.summary(prepared, posterior, local.thinned(GRID_CM).loci),
        posterior=posterior,
        trace=history.trace_data(subject.ancestries),
        evidence=evidence,
        frequencies=frequencies,
        sampler_state=state,
        settings=settings,
        summary=prepared.summary,
        notes=prepared.notes + notes,
        details=prepared.details | subject.details | {"version": __version__},
    )


def _moments(draws: xr.DataArray) -> tuple[Array, Array]:
    values = draws.to_numpy()
    values = values.reshape(-1, *values.shape[2:])
    return values.mean(axis=0, dtype=np.float64), values.std(axis=0).astype(np.float64)


def _people(subject: Subject, posterior: xr.Dataset) -> pd.DataFrame:
    columns: dict[str, Any] = {}
    columns["generations"], columns["generations_sd"] = _moments(posterior["generations"])
    columns["missing"] = _missing(subject.prepared.cohort)
    columns["flag"] = np.where(columns["missing"] == 1, "no genotypes", subject.people["flag"])
    if "x_share" in posterior:
        columns |= _share_columns("x_", posterior["x_share"], posterior["x_generations"])
    if "parent_share" in posterior:
        for index in range(2):
            parent = posterior.isel(parent=index)
            columns |= _share_columns(
                f"parent{index + 1}_", parent["parent_share"], parent["parent_generations"]
            )
        others = 1 - posterior["mean_share"].mean(["chain", "draw"])
        unadmixed = 1 - posterior["parent_share"] < UNADMIXED * others
        chance = unadmixed.any("parent").mean(["chain", "draw"]).to_numpy()
        likeliest = np.array(subject.ancestries)[chance.argmax(axis=1)]
        columns["unadmixed_parent"] = np.where(chance.max(axis=1) > 0.5, likeliest, "")
    return subject.people.assign(**columns)


def _share_columns(prefix: str, shares: xr.DataArray, generations: xr.DataArray) -> dict[str, Array]:
    names = [f"{prefix}{name}" for name in shares["ancestry"].to_numpy()]
    return dict(zip(names, _moments(shares)[0].T, strict=True)) | {
        f"{prefix}generations": _moments(generations)[0]
    }


def _missing(evidence: Evidence) -> Array:
    def blank(rows: slice) -> Array:
        if isinstance(evidence, MarkerEvidence):
            return evidence.genotypes[rows] == MISSING
        return evidence.codes[rows].min(axis=1) == 255

    return sum(blank(rows).sum(axis=0) for rows in slices(len(evidence.loci), 256)) / np.array(
        len(evidence.loci)
    )
