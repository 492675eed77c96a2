"""True loci must neither hide each other nor raise peaks elsewhere."""

import numpy as np
import pandas as pd
import pytest

import admixlab as al
from admixlab.mapping.peaks import PeakFinder
from admixlab.stats.normal import p_from_z
from tests.support.runs import with_proportions

LOCI = pd.DataFrame({"chrom": pd.Categorical(np.repeat(["1", "2", "X"], 150)), "cm": np.arange(450.0) % 150})
LOCI["bp"] = (LOCI.cm * 1e6).astype(int)


def as_if_imported(**settings):
    """Shares are then means of the local ancestry, risk loci included."""
    run = al.simulate(markers=44, **settings).true_run()
    share = run.grid.dosage(0).mean(axis=1) / 2
    return with_proportions(run, run.shares.assign(A=share, B=1 - share))


def tent(top):
    return (
        np.exp(-0.06 * np.abs(LOCI.cm - LOCI.cm[top])).to_numpy() * (LOCI.chrom == LOCI.chrom[top]).to_numpy()
    )


def tops(z):
    return list(PeakFinder(LOCI, 6, ["A"]).of_regression(LOCI.assign(z=z, p=p_from_z(z)), 1e-4).locus)


@pytest.mark.parametrize("places", [["1:60", "2:60", "3:60"], ["1:40", "1:200", "2:60"]])
def test_several_loci_are_not_taken_for_bias(places):
    run = as_if_imported(people=1200, cases=1200, chromosomes=3, risk_loci=[f"{at}:1.8" for at in places])
    peaks = al.scan(run).peaks
    assert sorted(peaks.chrom) == [at[0] for at in places]
    assert (peaks.lod > 0.5 * peaks.lod_unadjusted).all()


def test_several_loci_are_not_taken_for_a_background():
    run = as_if_imported(people=900, cases=0, chromosomes=4)
    loci = np.flatnonzero(run.grid.loci.cm.round() == 80)
    y = 0.35 * run.grid.dosage(0)[:, loci] @ [1, -1, 1, -1] + np.random.default_rng(0).normal(size=900)
    scan = al.scan(run, pd.Series(y, run.people.index), simulations=0)
    assert sorted(scan.peaks.chrom) == ["1", "2", "3", "4"]
    assert scan.polygenic < 0.03


@pytest.mark.parametrize(("top", "other"), [(30, 220), (30, 75), (330, 375)])
def test_the_sag_beside_a_strong_locus_is_no_peak(top, other):
    own = ((LOCI.chrom == "X") == (LOCI.chrom[top] == "X")).to_numpy()
    strong = 30 * own * (tent(top) - tent(top)[own].mean())
    assert tops(strong - 3 * tent(other)) == [top]
    assert tops(strong - 12 * tent(other)) == [top, other]


def test_an_interval_covers_a_top_that_the_allowance_moved():
    unadjusted = 100 * tent(60) ** 2
    lod = unadjusted / (1 + 0.5 * (LOCI.cm < 63))
    table = LOCI.assign(lod=lod, lod_unadjusted=unadjusted, z=np.nan, p=np.nan)
    (peak,) = PeakFinder(LOCI, 6, ["A"]).in_table(table, 20 * tent(60)[:, None], 1e-4).itertuples()
    assert peak.start_cm < 60 < peak.cm < peak.end_cm
