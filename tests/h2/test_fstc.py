import numpy as np
import pytest

import admixlab as al
from admixlab.h2.fstc import UnknownFstc, fstc_by_class, weighted_fstc

SHARES = np.array([0.2, 0.8])


def drifted(rng, markers=40_000, ancestries=2, drift=0.15):
    ancestral = rng.uniform(0.1, 0.9, (markers, 1)) * np.ones(ancestries)
    return rng.beta(ancestral * (1 - drift) / drift, (1 - ancestral) * (1 - drift) / drift)


def sampled(rng, frequencies, alleles=200):
    counted = rng.binomial(alleles, frequencies)
    return np.stack([counted, alleles - counted], axis=2)


@pytest.mark.parametrize("alleles", [40, 200])
def test_sampling_noise_of_the_references_is_removed(alleles):
    rng = np.random.default_rng(1)
    frequencies = drifted(rng)
    pooled = frequencies @ SHARES
    truth = (np.diff(frequencies)[:, 0] ** 2 / (2 * pooled * (1 - pooled)))[abs(pooled - 0.5) < 0.45].mean()
    found = fstc_by_class(sampled(rng, frequencies, alleles), SHARES, 0).loc["common"]
    assert found["fstc"] == pytest.approx(truth, rel=0.025)
    assert 0 < found["fstc_se"] < 0.002


def test_rare_markers_do_not_move_it():
    rng = np.random.default_rng(2)
    common, rare = sampled(rng, drifted(rng)), sampled(rng, rng.uniform(0, 0.01, (100_000, 2)))
    before, after = (fstc_by_class(counts, SHARES, 0) for counts in (common, np.vstack([common, rare])))
    assert weighted_fstc(after, [1, 0, 0])[0] == pytest.approx(weighted_fstc(before, [1, 0, 0])[0], rel=1e-3)
    mixed = 0.9 * after.loc["common", "fstc"] + 0.1 * after.loc["rare", "fstc"]
    assert weighted_fstc(after, [0.9, 0, 0.1])[0] == pytest.approx(mixed)


@pytest.mark.parametrize("ancestries", [2, 3, 5])
@pytest.mark.parametrize("drift", [0.02, 0.15, 0.5])
def test_informative_panels_are_told_from_unselected_markers(ancestries, drift):
    rng, shares = np.random.default_rng(3), np.full(ancestries, 1 / ancestries)
    frequencies = drifted(rng, ancestries=ancestries, drift=drift)
    assert fstc_by_class(sampled(rng, frequencies), shares, 0).loc["common", "fstc"] > 0
    with pytest.raises(UnknownFstc, match="chosen to differ"):
        fstc_by_class(sampled(rng, frequencies[np.ptp(frequencies, axis=1).argsort()[-1500:]]), shares, 0)


def test_references_that_do_not_differ_give_none():
    rng = np.random.default_rng(4)
    classes = fstc_by_class(sampled(rng, np.full((5000, 2), 0.3)), SHARES, 0)
    with pytest.raises(UnknownFstc, match="do not differ"):
        weighted_fstc(classes, [1, 0, 0])


def test_real_markers(data):
    kg3 = al.read_study(
        data / "kg3/kg3.bed",
        labels=data / "kg3/labels.tsv",
        cohort="ASW",
        map="GRCh37",
        ancestry={"EUR": ["CEU", "GBR"], "AFR": ["YRI", "ESN"]},
    )
    counts = kg3.reference_counts[kg3.markers["chrom"] != "X"]
    assert fstc_by_class(counts, SHARES, 0).loc["common", "fstc"] == pytest.approx(0.164, abs=0.005)
    chr2 = al.read_study(
        data / "chr2/asw.vcf.gz",
        ref=data / "chr2/reference.vcf.gz",
        labels=data / "chr2/labels.tsv",
        map=data / "chr2/chr2.map",
        ancestry=["CEU", "YRI"],
    )
    assert fstc_by_class(chr2.reference_counts, SHARES, 0).loc["common", "fstc"] == pytest.approx(
        0.18, abs=0.02
    )
    with pytest.raises(UnknownFstc, match="chosen to differ"):
        fstc_by_class(al.read_study(data / "panel/study.geno").reference_counts, SHARES, 0)


@pytest.mark.parametrize("informative", [900, 2100])
def test_a_panel_among_ordinary_markers_is_recognised(informative):
    rng = np.random.default_rng(5)
    frequencies = drifted(rng, 60_000)
    panel = frequencies[np.ptp(frequencies, axis=1) > 0.5][:informative]
    with pytest.raises(UnknownFstc, match="chosen to differ"):
        fstc_by_class(sampled(rng, np.vstack([panel, drifted(rng, 3000 - informative)])), SHARES, 0)


@pytest.mark.parametrize("alleles", [10, 20, 200])
@pytest.mark.parametrize("drift", [0.15, 0.5])
def test_small_references_are_not_taken_for_a_panel(alleles, drift):
    rng = np.random.default_rng(6)
    assert fstc_by_class(sampled(rng, drifted(rng, drift=drift), alleles), SHARES, 0)["fstc"].iloc[0] > 0
