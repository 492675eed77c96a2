"""Who is analysed for a trait, and with which fixed effects."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from admixlab.core.ancestry_kinship import AncestryKinship, ancestry_kinship
from admixlab.core.run import Run
from admixlab.core.settings.h2 import HeritabilitySettings
from admixlab.core.traits import independent_columns, match_people
from admixlab.h2.reuse import reused
from admixlab.h2.structure import without_local_ancestry
from admixlab.runtime.arrays import Floats, Integers, Mask
from admixlab.runtime.errors import InputError
from admixlab.stats.ld import prune
from admixlab.stats.linear import orthonormal
from admixlab.stats.pca import principal_components
from admixlab.stats.relatedness import unrelated
from admixlab.stats.snps import Snps

log = logging.getLogger(__name__)

FEWEST_PEOPLE = 20  # more than there are fixed effects


@dataclass(frozen=True, eq=False)
class Cohort:
    """`people` are increasing positions. The first `covariates` columns of `fixed_effects` are the user's."""

    people: Integers
    y: Floats
    binary: bool
    fixed_effects: Floats
    names: tuple[str, ...]
    covariates: int
    notes: tuple[str, ...] = ()

    def adding(self, columns: Floats, names: Sequence[str]) -> "Cohort":
        return replace(
            self, fixed_effects=np.hstack([self.fixed_effects, columns]), names=(*self.names, *names)
        )

    def keeping(self, kept: Mask, reason: str) -> "Cohort":
        if kept.all():
            return self
        return replace(
            self,
            people=self.people[kept],
            y=self.y[kept],
            fixed_effects=self.fixed_effects[kept],
            notes=(*self.notes, f"Dropped {np.sum(~kept):,} of {len(kept):,} people {reason}."),
        ).checked()

    def checked(self) -> "Cohort":
        if len(self.people) < FEWEST_PEOPLE + len(self.names):
            cause = f"{len(self.people)} people are too few for heritability, which takes thousands."
            raise InputError(
                " ".join([*self.notes, cause, "Add people, or use fewer filters and covariates."])
            )
        if np.ptp(self.y) == 0:
            raise InputError("The trait is constant among the people who are left. Filter less.", "trait")
        return self

    def data(self) -> Floats:
        """As `linear.orthonormal` gives it. A fixed effect that earlier ones imply is left out."""
        return orthonormal(self.fixed_effects[:, independent_columns(self.fixed_effects)], self.y)


def matched_cohort(
    ids: pd.Index, trait: pd.Series, covariates: pd.DataFrame | None, settings: HeritabilitySettings
) -> Cohort:
    matched = match_people(ids, trait, covariates)
    if settings.prevalence and not matched.binary:
        raise InputError(
            f"A prevalence is for cases and controls, but the trait {trait.name} has other values than "
            "0 and 1 (or 1 and 2). Leave out --prevalence.",
            "prevalence",
        )
    names = matched.covariate_names
    return Cohort(
        matched.positions, matched.y, matched.binary, matched.covariates, names, len(names), matched.notes
    ).checked()


def with_conditions(cohort: Cohort, conditions: pd.DataFrame) -> Cohort:
    """`conditions` has a row for each position. They count as covariates."""
    values = conditions.to_numpy(np.float64)[cohort.people]
    cohort = replace(cohort.adding(values, list(conditions)), covariates=cohort.covariates + values.shape[1])
    return cohort.keeping(~np.isnan(values).any(axis=1), "who lack a genotype to condition on")


def with_shares(cohort: Cohort, run: Run, ancestry: int, settings: HeritabilitySettings) -> Cohort:
    """Keep the range of shares, and add every ancestry's share as a fixed effect."""
    shares = run.shares.to_numpy(np.float64)[cohort.people]
    # The counted ancestry goes first, and the last is implied by the others.
    order = np.argsort(np.arange(shares.shape[1]) != ancestry, kind="stable")[:-1]
    return cohort.adding(shares[:, order], [f"share of {run.ancestries[k]}" for k in order]).keeping(
        (settings.min_share <= shares[:, ancestry]) & (shares[:, ancestry] <= settings.max_share),
        f"whose share is outside {settings.min_share:g} to {settings.max_share:g}",
    )


def with_structure(cohort: Cohort, snps: Snps, run: Run | None, settings: HeritabilitySettings) -> Cohort:
    """Drop relatives, then add principal components. `snps` has a column for each position."""
    cohort = cohort.keeping(snps.columns[cohort.people] >= 0, "who are not in the genotypes")
    kinship = ancestry_kinship(run, settings.ancestry, cohort.people) if run else None
    shares = cohort.fixed_effects[:, cohort.covariates :]
    find = partial(_structure, snps.among(cohort.people), shares, kinship, settings)
    key = (snps.identity, cohort.people.tobytes(), settings.ancestry, settings.pcs, settings.max_relatedness)
    kept, components, threshold = reused(run, "structure", key, find) if run else find()
    if settings.max_relatedness:
        log.info(f"{np.sum(~kept):,} people have a relative above {threshold:.3g}.")
        cohort = cohort.keeping(kept, f"for relatedness above {threshold:.3g}")
    if threshold > (settings.max_relatedness or 1):
        note = (
            f"These SNPs cannot tell a relatedness of {settings.max_relatedness:g} from chance, so the limit "
            f"was {threshold:.3g}. More SNPs (--genotypes) would find more distant relatives."
        )
        cohort = replace(cohort, notes=(*cohort.notes, note))
    return cohort.adding(components, [f"PC{k + 1}" for k in range(components.shape[1])]).checked()


def _structure(
    snps: Snps, shares: Floats, kinship: AncestryKinship | None, settings: HeritabilitySettings
) -> tuple[Mask, Floats, float]:
    pruned = prune(snps, shares)
    log.info(f"{len(pruned.counts):,} of {len(snps.markers):,} SNPs are common and unlinked, and were used.")
    kept, threshold = np.ones(len(shares), bool), 0.0
    if settings.max_relatedness:
        # Without a run, two components stand in for the shares of three ancestries.
        ancestry = shares if kinship else principal_components(pruned, 2)
        kept, threshold = unrelated(pruned, ancestry, settings.max_relatedness)
    if not settings.pcs:
        return kept, np.empty((kept.sum(), 0)), threshold
    pruned = pruned.keeping(kept)
    adjusted = (
        without_local_ancestry(pruned, replace(kinship, people=kinship.people[kept])) if kinship else None
    )
    return kept, principal_components(pruned, settings.pcs, adjusted), threshold
