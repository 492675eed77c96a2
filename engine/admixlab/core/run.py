"""A Run: inferred or imported ancestry. No trait enters its model, so a new trait never reruns it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd
import xarray as xr

from admixlab.core.evidence import Evidence
from admixlab.core.local_ancestry import LocalAncestry
from admixlab.runtime.arrays import Array
from admixlab.runtime.errors import InputError
from admixlab.runtime.outputs import FilePath

GRID_CM = 1.0


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """
    people: as in the Study, with `generations` and `generations_sd`. Inference adds `missing` (a share of
        the evidence) and `flag` (text, empty for most), and where they apply `x_NAME`, `x_generations`,
        `parent1_NAME`, `parent2_NAME`, `parent1_generations`, `parent2_generations` and `unadmixed_parent`.
    shares, shares_sd: [person, ancestry], on the autosomes (the paper's M).
    local: local ancestry at the finest spacing that was kept.
    reference_sample: reference allele counts [marker, ancestry, 2] at autosomal markers, before any was
        chosen for being informative. F_STC comes from these.
    held_out: how inference treats the unadmixed reference people, each left out of its own panel, on
        `grid`: `mean` and `variance` of the dosage [source, ancestry, locus], and `people` [source].
    posterior: draws [chain, draw, ...] of each person's `share` and `generations`, and of `trace`'s values.
    trace: `log_likelihood`, `mean_share`, `mean_generations`, `tau` and more [chain, iteration], from
        the start of burn-in.
    evidence: what the HMM saw.
    frequencies: `draws` of the ancestral frequencies, their `mean` and `sd` [marker, ancestry], and
        `outlier` [marker], the chance that the references are wrong there. For marker evidence only.
    tracts: imported calls exactly as they came: id, haplotype, chrom, start_bp, end_bp, ancestry.
    details: anything else worth keeping, as JSON values.
    """

    people: pd.DataFrame
    shares: pd.DataFrame
    shares_sd: pd.DataFrame
    local: LocalAncestry
    reference_sample: Array | None = None
    held_out: xr.Dataset | None = None
    posterior: xr.Dataset | None = None
    trace: xr.Dataset | None = None
    evidence: Evidence | None = None
    frequencies: xr.Dataset | None = None
    sampler_state: xr.Dataset | None = None
    tracts: pd.DataFrame | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    summary: dict[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def ancestries(self) -> tuple[str, ...]:
        return tuple(self.shares.columns)

    @cached_property
    def grid(self) -> LocalAncestry:
        """Local ancestry at every cM, where scans and heritability work."""
        return self.local.thinned(GRID_CM)

    def ancestry_index(self, name: str | None = None) -> int:
        """The position of an ancestry; by default, of the cohort's rarest."""
        if name is None:
            return int(self.shares.mean().argmin())
        matches = (
            [name] if name in self.ancestries else [a for a in self.ancestries if a.lower() == name.lower()]
        )
        if len(matches) != 1:
            choices = ", ".join(self.ancestries)
            raise InputError(f"The run has no ancestry {name!r}. Choose from: {choices}.", "ancestry")
        return self.ancestries.index(matches[0])

    def describe(self) -> str:
        """The cohort in a few lines."""
        shares = ", ".join(f"{name} {share:.1%}" for name, share in self.shares.mean().items())
        lines = [
            f"{len(self.people):,} people: {shares}; {self.people['generations'].mean():.1f} generations."
        ]
        for flag, ids in self.people[self.people["flag"] != ""].groupby("flag").groups.items():
            more = f" and {len(ids) - 5:,} more" if len(ids) > 5 else ""
            lines.append(f"Flagged ({flag}): {', '.join(ids[:5])}{more}.")
        return "\n".join(lines)

    def save(self, path: FilePath) -> None:
        from admixlab.io.runfile import save_run

        save_run(self, path)

    def __repr__(self) -> str:
        shares = ", ".join(f"{name} {share:.1%}" for name, share in self.shares.mean().items())
        return f"Run({len(self.people):,} people, {len(self.local.loci):,} loci, {shares})"
