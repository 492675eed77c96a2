"""What every test of a trait allows for: covariates, global ancestry and relatives."""

import numpy as np
import pandas as pd

from admixlab.core.matching import Matched, match_people
from admixlab.core.run import Run
from admixlab.runtime.arrays import Floats, Mask
from admixlab.runtime.errors import InputError
from admixlab.runtime.wording import shown
from admixlab.stats.glm import NullModel, fit_null_model
from admixlab.stats.lmm.families import Families
from admixlab.stats.separation import checked_against_covariates

FEWEST_SPARE_PEOPLE = 8
WEIGHTED_NOTE = "The trait's variance depends on ancestry, so people are weighted by it."


def match_to_run(
    run: Run,
    trait: pd.Series,
    covariates: pd.DataFrame | None,
    conditions: pd.DataFrame | None = None,
    genotyped: Mask | None = None,
) -> Matched:
    """With `genotyped` [person of the run] it is for tests of variants, which need controls too."""
    matched = match_people(run.people.index, trait, covariates, cases_only_allowed=genotyped is None)
    needed, task = len(run.ancestries) + len(matched.covariate_names) + FEWEST_SPARE_PEOPLE, "a scan"
    if conditions is not None:
        matched = matched.conditional_on(conditions)
    if genotyped is not None:
        matched = matched.keeping(genotyped[matched.positions], "who are not among the genotypes")
        needed, task = needed + 2 * len(run.ancestries), "association"
    if len(matched.y) < needed:
        raise InputError(
            f"Only {len(matched.y)} people have the trait {shown(trait.name or '')}, and {task} needs "
            f"at least {needed}. Give more people, or fewer covariates.",
            "trait",
        )
    if genotyped is not None and not np.ptp(matched.y):
        raise InputError("The trait is constant among the people with genotypes. Choose another.", "trait")
    return checked_against_covariates(matched, run.shares.to_numpy(float), trait.name)


def families_of(run: Run, trait: Matched, pairs: pd.DataFrame | None) -> Families | None:
    return None if pairs is None else Families.among(run.people.index[trait.positions], pairs)


def null_model(
    run: Run, trait: Matched, families: Families | None, on_x: bool = False, further: Floats | None = None
) -> NullModel:
    """On X, sex and the ancestry proportions of X are covariates too."""
    people = trait.positions
    proportions = run.shares.to_numpy(float)[people]
    covariates = [proportions, trait.covariates]
    if on_x:
        ploidy = run.local.x_ploidy[people, None]
        covariates += [ploidy, ploidy * run.global_ancestry.on(on_x=True).proportions[people]]
    covariates += [] if further is None else [further]
    # Local ancestry varies most in the most admixed people. If the trait does too, tests are inflated.
    variance_terms = np.column_stack([proportions, (proportions**2).sum(axis=1)])
    return fit_null_model(people, trait.y, trait.binary, np.hstack(covariates), variance_terms, families)
