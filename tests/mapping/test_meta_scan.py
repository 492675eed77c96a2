import numpy as np
import pytest

import admixlab as al


def cohort_scan(seed, planted=1.6, chromosomes=3, **settings):
    simulation = al.simulate(
        people=500, markers=44, chromosomes=chromosomes, seed=seed, risk_loci=[f"2:100:{planted}"]
    )
    return al.scan(simulation.true_run(), simulations=0, **settings)


@pytest.fixture(scope="module")
def scans():
    return [cohort_scan(1), cohort_scan(2), cohort_scan(3, chromosomes=2)]


def row(scan, chrom="2", cm=100):
    return scan.table.set_index(["chrom", "cm"]).loc[chrom, cm]


def test_effects_combine_by_inverse_variance_and_lods_add_within_a_model(scans):
    meta, rows = al.meta(scans), [row(scan) for scan in scans]
    weights = np.array([each.se**-2 for each in rows])
    assert row(meta).beta == pytest.approx(np.average([each.beta for each in rows], weights=weights))
    assert row(meta).se == pytest.approx(weights.sum() ** -0.5)
    assert row(meta)["lod_risk_1.5"] == pytest.approx(sum(each["lod_risk_1.5"] for each in rows))
    assert (row(meta).cohorts, row(meta, "3").cohorts) == (3, 2)
    assert meta.peaks.start_cm[0] <= 100 <= meta.peaks.end_cm[0]
    assert meta.genome_lod > max(scan.genome_lod for scan in scans)


def test_opposite_effects_do_not_add_up():
    raising, lowering = cohort_scan(1, planted=2), cohort_scan(2, planted=0.3)
    meta = al.meta([raising, lowering])
    assert row(meta).lod < min(row(raising).lod, row(lowering).lod)
    assert row(meta).p_heterogeneity < 1e-4


def test_files_give_the_same(scans, tmp_path):
    for number, scan in enumerate(scans):
        scan.save(tmp_path / str(number))
    from_files = al.meta([tmp_path / "0.scan.tsv", tmp_path / "1.scan.json", tmp_path / "2.scan.tsv"])
    np.testing.assert_allclose(from_files.table[["lod", "z"]], al.meta(scans).table[["lod", "z"]], atol=1e-4)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"ancestry": "B"}, "different ancestries"), ({"risk": 2}, "risk models"), ({}, "twice")],
)
def test_unlike_scans_are_refused(scans, settings, message):
    with pytest.raises(al.InputError, match=message):
        al.meta([scans[0], cohort_scan(1, **settings)])
