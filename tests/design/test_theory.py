import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import admixlab as al
from admixlab.design import power
from admixlab.design.prediction import usual_information
from tests.support.table_3 import TABLE_3, table_3_row

STUDIES = 20_000


def test_table_3():
    """The paper's admixture column is a constant 4.4% above ours, as if its threshold were LOD 3.8."""
    for name, (*allele, admixture, _, linkage) in TABLE_3.items():
        if name != "HBB":
            ours = table_3_row(*allele)
            assert ours["admixture"] == pytest.approx(admixture / 1.044, rel=0.003), name
            assert ours["linkage"] == pytest.approx(linkage, rel=0.003, abs=1), name


def test_admixture_power_is_that_of_drawn_studies():
    rng = np.random.default_rng(1)
    cases = round(al.power(risk=1.6, share_sd=0.12, theory="paper").loc["admixture", "samples"])
    shares = rng.beta(2.022, 8.089, (3000, cases))
    copies = rng.binomial(2, 1.6 * shares / (1 + 0.6 * shares))
    z = (copies - 2 * shares).sum(axis=1) / np.sqrt((2 * shares * (1 - shares)).sum(axis=1))
    assert (z**2 / (2 * np.log(10)) > 3.6).mean() == pytest.approx(0.8, abs=0.025)


def test_haplotype_power_is_that_of_drawn_studies():
    rng = np.random.default_rng(1)
    alleles = 2 * round(al.power(risk=1.5, frequencies=[0.3, 0.3]).loc["haplotype", "samples"])
    cases, controls = (rng.binomial(alleles, p, STUDIES) / alleles for p in (0.45 / 1.15, 0.3))
    pooled = (cases + controls) / 2
    z = (cases - controls) / np.sqrt(2 * pooled * (1 - pooled) / alleles)
    assert (z > 5.233).mean() == pytest.approx(0.8, abs=0.015)


@given(risk=st.floats(1.05, 3), share=st.floats(0.1, 0.9), wanted=st.floats(0.5, 0.99))
def test_the_samples_needed_give_the_power_and_ancestries_can_be_swapped(risk, share, wanted):
    table = al.power(risk=risk, share=share, power=wanted, theory="paper")
    for method, samples in table["samples"].items():
        reached = al.power(risk=risk, share=share, cases=int(samples), theory="paper").loc[method, "power"]
        assert wanted - 1e-9 <= reached < wanted + 0.02
    swapped = al.power(risk=1 / risk, share=1 - share, power=wanted, theory="paper")
    assert swapped["samples"].tolist() == pytest.approx(table["samples"].tolist(), abs=1)


def test_curves_agree_with_the_table():
    settings = {"frequencies": [0.6, 0.1], "information": 0.5}
    by_risk = power.samples_by_risk(**settings).iloc[10]
    assert np.ceil(by_risk[1:]).tolist() == al.power(**settings, risk=by_risk["risk"])["samples"].tolist()
    by_cases = power.power_by_cases(**settings).set_index("cases").loc[1000]
    assert by_cases.tolist() == al.power(**settings)["power"].tolist()
    by_share = power.samples_by_share(**settings).iloc[9]
    assert by_share.tolist() == pytest.approx([0.2, al.power(**settings)["samples"].iloc[0]], abs=1)
    half, whole = (al.power(information=known, theory="paper")["samples"].iloc[0] for known in (0.5, 1))
    assert half == pytest.approx(2 * whole, abs=2)


def test_an_allele_that_does_not_differ_cannot_be_mapped_by_admixture():
    assert al.power(frequencies=[0.3, 0.3]).loc["admixture", "samples"] == np.inf
    assert "no effect to find" in power.describe(frequencies=[0.3, 0.3])


@pytest.mark.parametrize("settings", [{"frequencies": [0.5]}, {"frequencies": [30, 60]}, {"share_sd": 0.45}])
def test_bad_settings_are_named(settings):
    with pytest.raises(al.InputError) as caught:
        al.power(**settings)
    assert caught.value.field in settings


def test_the_default_predicts_simulated_scans():
    """Known ancestry keeps this quick; the validation infers it."""
    design = {"cases": 170, "markers": 44, "risk_loci": ["3:100:2"], "causal": 1}
    runs = (al.simulate(people=170, seed=seed, **design).true_run() for seed in range(16))
    found = np.mean([al.scan(run).genome_lod > 2 for run in runs])
    predicted = al.power(risk=2, cases=170, controls=0, information=1).loc["admixture", "power"]
    assert found == pytest.approx(predicted, abs=0.25)
    assert al.power(risk=1.5, cases=380).loc["admixture", "power"] < 0.25


def test_information_by_default_is_that_of_the_simulated_panel():
    rated = al.information(al.simulate(people=2).study, share=0.1, generations=9)["information"].median()
    assert usual_information(0.1, 9) == pytest.approx(rated, abs=0.03)
