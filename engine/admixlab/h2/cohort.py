"""Who is analysed for a trait, and with which fixed effects."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from admixlab.core.ancestry_kinship import AncestryKinship, autosomal_loci
from admixlab.core.covariates import independent_columns
from admixlab.core.matching import Matched, match_people
from admixlab.core.run import Run
from admixlab.core.settings.h2 import HeritabilitySettings
from admixlab.h2.reuse import reused
from admixlab.h2.structure import without_local_ancestry
from admixlab.runtime.arrays import Floats, Mask
from admixlab.runtime.errors import InputError, Setting
from admixlab.stats.ld import prune
from admixlab.stats.linear import orthonormal
from admixlab.stats.pca import principal_components
from admixlab.stats.relatedness import unrelated
from admixlab.stats.snps import Snps

FEWEST_PEOPLE = 20  # more than there are fixed effects


@dataclass(frozen=True, eq=False)
class Cohort(Matched):
    """The first `own` covariates are the user's; ancestry proportions and principal components follow."""

    own: int

    def keeping(self, kept: Mask, reason: str) -> "Cohort":
        return super().keeping(kept, reason).checked()

    def checked(self) -> "Cohort":
        if len(self.positions) < FEWEST_PEOPLE + len(self.covariate_names):
            cause = f"{len(self.positions)} people are too few for heritability, which takes thousands."
            raise InputError(
                " ".join([*self.notes, cause, "Add people, or use fewer filters and covariates."])
            )
        if np.ptp(self.y) == 0:
            raise InputError("The trait is constant among the people who are left. Filter less.", "trait")
        return self

    def data(self) -> Floats:
        """As `linear.orthonormal` gives it. A fixed effect that earlier ones imply is left out."""
        return orthonormal(self.covariates[:, independent_columns(self.covariates)], self.y)


def matched_cohort(
    ids: pd.Index,
    trait: pd.Series,
    covariates: pd.DataFrame | None,
    conditions: pd.DataFrame,
    settings: HeritabilitySettings,
) -> Cohort:
    matched = match_people(ids, trait, covariates).conditional_on(conditions)
    if settings.prevalence and not matched.binary:
        cause = f"A prevalence is for cases and controls, but the trait {trait.name} has other values than"
        raise InputError(
            [cause, " 0 and 1 (or 1 and 2). Leave out ", Setting("prevalence"), "."], "prevalence"
        )
    return Cohort(**vars(matched), own=len(matched.covariate_names)).checked()


def with_proportions(cohort: Cohort, run: Run, ancestry: int, settings: HeritabilitySettings) -> Cohort:
    """Keep the range of proportions, and add every ancestry's proportion as a fixed effect."""
    proportions = run.shares.to_numpy(np.float64)[cohort.positions]
    # The counted ancestry goes first, and the last is implied by the others.
    order = np.argsort(np.arange(proportions.shape[1]) != ancestry, kind="stable")[:-1]
    return cohort.adding(proportions[:, order], [f"share of {run.ancestries[k]}" for k in order]).keeping(
        (settings.min_share <= proportions[:, ancestry]) & (proportions[:, ancestry] <= settings.max_share),
        f"whose ancestry proportion is outside {settings.min_share:g} to {settings.max_share:g}",
    )


def with_structure(cohort: Cohort, snps: Snps, run: Run | None, settings: HeritabilitySettings) -> Cohort:
    """Drop relatives, then add principal components. `snps` has a column for each position."""
    cohort = cohort.keeping(snps.columns[cohort.positions] >= 0, "who are not in the genotypes")
    kinship = None
    if run:
        kinship = AncestryKinship(
            run, run.ancestry_index(settings.ancestry), cohort.positions, autosomal_loci(run)
        )
    proportions = cohort.covariates[:, cohort.own :]
    find = partial(_structure, snps.among(cohort.positions), proportions, kinship, settings)
    key = (
        snps.identity,
        cohort.positions.tobytes(),
        settings.ancestry,
        settings.pcs,
        settings.max_relatedness,
    )
    kept, components, threshold, used = reused(run, "structure", key, find) if run else find()
    cohort = cohort.noting(f"{used:,} of {len(snps.markers):,} SNPs are common and unlinked, and were used.")
    if settings.max_relatedness:
        if kept.all():
            cohort = cohort.noting(f"Nobody has a relative above {threshold:.3g}.")
        cohort = cohort.keeping(kept, f"for relatedness above {threshold:.3g}")
    if threshold > (settings.max_relatedness or 1):
        cohort = cohort.noting(
            f"These SNPs cannot tell a relatedness of {settings.max_relatedness:g} from chance, so the limit "
            f"was {threshold:.3g}. Genotypes at more SNPs would find more distant relatives."
        )
    return cohort.adding(components, [f"PC{k + 1}" for k in range(components.shape[1])]).checked()


def _structure(
    snps: Snps, proportions: Floats, kinship: AncestryKinship | None, settings: HeritabilitySettings
) -> tuple[Mask, Floats, float, int]:
    """Who is kept, their components, the limit of relatedness, and the number of SNPs used."""
    pruned = prune(snps, proportions)
    kept, threshold = np.ones(len(proportions), bool), 0.0
    if settings.max_relatedness:
        # Without a run, two components stand in for the proportions of three ancestries.
        ancestry = proportions if kinship else principal_components(pruned, 2)
        kept, threshold = unrelated(pruned, ancestry, settings.max_relatedness)
    if not settings.pcs:
        return kept, np.empty((kept.sum(), 0)), threshold, len(pruned.counts)
    pruned = pruned.keeping(kept)
    adjusted = (
        without_local_ancestry(pruned, replace(kinship, people=kinship.people[kept])) if kinship else None
    )
    return kept, principal_components(pruned, settings.pcs, adjusted), threshold, len(pruned.counts)
