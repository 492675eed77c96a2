"""Faults that the paper's score takes for a disease locus must not become peaks."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import admixlab as al
from admixlab.core.local_ancestry import CERTAIN
from admixlab.core.run import ReferenceSummary
from admixlab.core.study import GenotypeArray
from tests.support.runs import with_proportions

QUICK = {"simulations": 0, "polygenic": "none"}
FAULT = 100


@pytest.fixture(scope="module")
def null():
    return al.simulate(people=2000, markers=44, chromosomes=4).true_run()


def everyone(run):
    return pd.Series(1, run.people.index)


def miscalled(run, chance):
    """At each locus, this `chance` that a person without the rarer ancestry is given one copy."""
    codes = run.local.codes.to_numpy().copy()
    wrong = (np.random.default_rng(0).random((len(run.people), 1)) < chance) & (codes[0].sum(axis=0) == 0)
    codes[0, 0][wrong] = CERTAIN
    return replace(run, local=replace(run.local, codes=run.local.codes.copy(data=codes)))


def tent(run, height, width):
    return height * np.exp(-np.abs(np.arange(len(run.grid.loci)) - FAULT) / width)


def assert_disarmed(scan):
    assert scan.genome_lod_unadjusted > 4
    assert scan.genome_lod < 2
    assert "lod" not in list(scan.peaks.found_by) and "both" not in list(scan.peaks.found_by)


@pytest.mark.parametrize("prevalence", [None, 0.1])
def test_an_excess_that_controls_share_is_no_peak(null, prevalence):
    assert_disarmed(al.scan(miscalled(null, tent(null, 0.25, 17)), prevalence=prevalence, **QUICK))


def test_an_excess_without_shoulders_is_no_peak(null):
    assert_disarmed(al.scan(miscalled(null, tent(null, 0.2, 1.5)), everyone(null)))


def test_an_excess_that_held_out_references_show_is_no_peak(null):
    chance = tent(null, 0.2, 17)
    mean = np.array([[2 + 0 * chance, 0 * chance], [chance, 2 - chance]])
    dimensions = ["source", "ancestry", "locus"]
    held_out = xr.Dataset(
        {
            "mean": (dimensions, mean),
            "variance": (dimensions, mean % 1 * (1 - mean % 1)),
            "people": ("source", [100, 100]),
        }
    )
    assert_disarmed(
        al.scan(
            replace(miscalled(null, chance), references=ReferenceSummary(held_out=held_out)), everyone(null)
        )
    )


def test_a_fault_counts_for_the_loci_beside_it(null):
    sd = al.scan(miscalled(null, tent(null, 0.3, 0.1)), everyone(null)).table.bias_sd
    assert sd[FAULT - 2 : FAULT + 3].min() > 0.3 > 3 * sd[FAULT + 3]


def test_bias_all_along_the_genome_is_sized_from_its_spread(null):
    run = miscalled(null, 0.08 * (1 + np.sin(np.arange(len(null.grid.loci)) / 8)) ** 2 / 2)
    share = run.grid.dosage(0).mean(axis=1) / 2
    run = with_proportions(run, run.shares.assign(A=share, B=1 - share))
    assert_disarmed(al.scan(run, everyone(run)))


def test_the_allowance_costs_little_at_a_true_locus():
    scan = al.scan(al.simulate(people=1500, markers=44, risk_loci=["8:84:1.8"]).true_run(), **QUICK)
    assert scan.peaks.lod[0] > 0.8 * scan.peaks.lod_unadjusted[0] > 8


@pytest.fixture(scope="module")
def panel():
    return al.simulate(people=1500, cases=1500, markers=120, chromosomes=2).study


def most_informative(study):
    counts = study.reference_counts[20:50]
    return 20 + np.abs(np.diff(counts[..., 0] / counts.sum(axis=2))).argmax()


def fit(study):
    return al.infer(study, chains=2, burn_in=10, draws=15)


@pytest.mark.parametrize("fault", ["swapped alleles", "wrong frequency", "misplaced"])
def test_one_bad_marker_is_no_peak(panel, fault):
    marker = most_informative(panel)
    counts, genotypes = (
        panel.reference_counts.copy(),
        panel.genotypes.counts(np.arange(len(panel.markers))).copy(),
    )
    if fault == "swapped alleles":
        counts[marker] = counts[marker, :, ::-1]
    elif fault == "wrong frequency":
        counts[marker, 1] = 0.7 * counts[marker, 1] + 0.3 * counts[marker, 0]
    else:
        counts[marker], genotypes[marker] = counts[-5], genotypes[-5]
    scan = al.scan(
        fit(replace(panel, reference_counts=counts, genotypes=GenotypeArray(genotypes), references=None))
    )
    assert scan.peaks.empty and scan.genome_lod < 2


def test_a_peak_that_rests_on_one_marker_is_withheld():
    """The marker is sound, but for a fault of genotyping in the cases."""
    simulation = al.simulate(people=1500, cases=300, markers=30, chromosomes=2)
    study = simulation.study
    marker, cases = 10, (study.people.status == 1).to_numpy()
    counts, genotypes = study.reference_counts.copy(), study.genotypes.counts(np.arange(30)).copy()
    counts[marker] = [[199, 1], [1, 199]]
    copies = simulation.truth.copies(study.markers.iloc[[marker]], 0)[:, 0]
    genotypes[marker] = np.maximum(copies, cases & (np.random.default_rng(0).random(1500) < 0.4))
    run = fit(replace(study, reference_counts=counts, genotypes=GenotypeArray(genotypes), references=None))
    scan = al.scan(run, run.people.status[cases])
    assert_disarmed(scan)
    assert list(scan.withheld.left_out_marker) == [study.markers["id"][marker]]
    assert any("rests on the marker" in note for note in scan.notes)
