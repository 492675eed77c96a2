"""Null scans of skewed traits, and of batches that were typed on different arrays."""

from dataclasses import replace
from unittest import mock

import numpy as np
import pandas as pd

import admixlab as al
from admixlab.core.study import MISSING, GenotypeArray
from benchmarks.tables import data_folder
from tests.support.realistic import realistic
from tests.support.trait_shapes import SHAPES, null_traits
from validation.rows import SHORT_CHAIN, count_row, mean_row
from validation.validate_scan_mosaics import all_haplotypes, mosaics

TRAITS, JOINT_TRAITS = 100, 60
BATCHES = [(0.1, "windows"), (0.25, "windows"), (0.1, "windows"), (0.1, "markers")] * 5
FIRST_SEED = 100  # lower ones were used in developing the allowance


def measure():
    yield from two_ancestries()
    yield from three_ancestries()
    if data := data_folder():
        cohort = realistic(data)
        yield from families(cohort, al.infer(cohort.study, chains=2, burn_in=30, draws=50))
        study = all_haplotypes(data)
        yield from batches(
            [batched_run(study, seed, *design) for seed, design in enumerate(BATCHES, FIRST_SEED)]
        )


def true_run(**settings):
    return al.simulate(people=1000, cases=0, markers=44, **settings).true_run()


def has_peak(run, traits, covariates=None, **settings):
    return [
        len(scan.peaks) > 0 for scan in al.scan(run, traits, covariates, simulations=0, **settings).values()
    ]


def null_rows(name, run, count, households=None, **settings):
    for seed, shape in enumerate(SHAPES):
        traits = null_traits(run.people.index, shape, count, 100 + seed, households)
        yield count_row(f"{name}, {shape}", "at most 7%", has_peak(run, traits, **settings))


def two_ancestries():
    rare = true_run(shares=[0.02], share_sd=0.03)
    yield from null_rows("2%", rare, TRAITS)
    yield from null_rows("20%", true_run(), TRAITS)
    noise = null_traits(rare.people.index, "normal", TRAITS)
    planted = noise + 0.75 * rare.grid.dosage(0, loci=np.arange(TRAITS) * 30)
    yield count_row("2%, normal, one locus: found", "", has_peak(rare, planted))
    with mock.patch("admixlab.stats.glm.NOT_NORMAL_P", -1):
        yield count_row("... by the t test alone", "under 3 points more", has_peak(rare, planted))


def three_ancestries():
    run = true_run(shares=[0.02, 0.2, 0.78], share_sd=0.02, ancestries=["A", "B", "C"])
    yield from null_rows("Joint test of 2, 20 and 78%", run, JOINT_TRAITS)


def families(cohort, run):
    households = pd.factorize(cohort.people["household"][run.people.index])[0]
    settings = {"covariates": cohort.sites, "kinship": cohort.siblings}
    yield from null_rows("Realistic cohort", run, JOINT_TRAITS, households, **settings)


def batched_run(study, seed, kept, evidence):
    """The cases have only a part of the SNPs."""
    study = mosaics(study, seed, people=2000).study
    counts = study.genotypes.counts(np.arange(len(study.markers))).copy()
    untyped = np.random.default_rng(seed).random(len(counts)) > kept
    counts[np.ix_(untyped, study.people["status"] == 1)] = MISSING
    return al.infer(replace(study, genotypes=GenotypeArray(counts)), evidence=evidence, **SHORT_CHAIN)


def batches(runs):
    def few_dense_cases(status):
        return 1 - pd.concat([status[status == 0][:200], status[status == 1]])

    for name, trait_of in [
        ("1,000 sparse cases", lambda status: status),
        ("200 dense cases", few_dense_cases),
    ]:
        scans = [al.scan(run, trait_of(run.people["status"]), simulations=0) for run in runs]
        yield count_row(f"Batches, {name}", "at most 7%", [len(scan.peaks) > 0 for scan in scans])
        yield mean_row("... mean chi-square", 1, [(scan.table.z**2).mean() for scan in scans])
        with mock.patch("admixlab.mapping.certainty.UNEVEN_P", -1):
            plain = [al.scan(run, trait_of(run.people["status"]), simulations=0) for run in runs]
        yield count_row("... with a peak, without the allowance", "", [len(scan.peaks) > 0 for scan in plain])
