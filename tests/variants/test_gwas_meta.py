"""Two halves of a cohort, combined, give what the whole does, however each spells its alleles."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import admixlab as al
from admixlab.meta_analysis.alignment import COMPLEMENTS
from admixlab.runtime.long_table import LongTable


@pytest.fixture(scope="module", params=["quantitative", "binary"])
def results(request):
    """The whole, and its halves, without phase."""
    cohort = al.simulate(people=3000, cases=0, markers=80, chromosomes=1, shares=[0.5, 0.5])
    run, study = cohort.true_run(), cohort.study
    study = replace(study, markers=study.markers.assign(counted=["A", "C"] * 40, other="G"))
    noise = np.random.default_rng(1).standard_normal(3000)
    y = pd.Series(noise + 0.3 * study.genotypes.counts(np.array([10]))[0], run.people.index, name="y")
    y = (y > 0.5).astype(float) if request.param == "binary" else y
    return [al.gwas(run, study, own, kinship="none") for own in (y, y.iloc[::2], y.iloc[1::2])]


def respelt(result, strand=False):
    table = result.table.assign(ref=result.table["alt"], alt=result.table["ref"])
    table[table.filter(regex="^beta").columns] *= -1
    table[["af_A", "af_B"]] = 1 - table[["af_A", "af_B"]]
    if strand:
        table[["ref", "alt"]] = table[["ref", "alt"]].map(COMPLEMENTS.get)
    return replace(result, stored=LongTable([table]))


def test_halves_give_the_whole(results, tmp_path):
    whole, first, second = results
    paths = [first.save(tmp_path / "first")[0], respelt(second).save(tmp_path / "second")[1]]
    combined = al.open_result(al.meta(paths).save(tmp_path / "both")[0])
    assert (combined.people, combined.cases) == (whole.people, whole.cases)
    found, expected = combined.table, whole.table
    np.testing.assert_allclose(found[["n", "af_A", "af_B"]], expected[["n", "af_A", "af_B"]], atol=1e-5)
    assert ((found["beta"] - expected["beta"]).abs() / expected["se"]).median() < 0.1
    for column in ("p", "p_A", "p_joint", "p_heterogeneity"):
        assert np.log(found[column] / expected[column]).abs().median() < 0.1
    assert combined.hits.index.tolist() == [10]


def test_the_other_strand_is_aligned_but_never_guessed(results):
    _, first, second = results
    plain, stranded = al.meta([first, second]), al.meta([first, respelt(second, strand=True)])
    np.testing.assert_allclose(stranded.table["beta"][::2], plain.table["beta"][::2])
    np.testing.assert_allclose(stranded.table["beta"][1::2], first.table["beta"][1::2])
    assert stranded.left_out == {"strand in doubt": 40}


def test_a_cohort_given_twice_is_refused(results):
    with pytest.raises(al.InputError, match="given twice"):
        al.meta([results[1], respelt(results[1])])
