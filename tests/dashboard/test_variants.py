"""The Variants view, without a browser."""

import gzip
import threading
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import admixlab as al
from admixlab.runtime import progress
from admixlab.runtime.arrays import slices
from admixlab.runtime.long_table import LongTable
from admixlab_dashboard import VariantsView, Workbench, saving
from admixlab_dashboard.plots import locus, variants
from admixlab_dashboard.server import visitors
from admixlab_dashboard.state import recipe
from tests.dashboard.test_recipes import follow, with_genotypes  # noqa: F401
from tests.dashboard.test_views import settle


@pytest.fixture
def state(cohort, caused):
    state = Workbench(cohort / "cohort.truth.nc", pheno=str(caused.traits), scan_trait="caused")
    state.variants.choices.param.update(genotypes=[str(cohort / "cohort.bed")], genes=str(caused.genes))
    return state


def shown(state):
    view = VariantsView(state)
    view.__panel__()
    return view, settle(view)


def test_a_peak_leads_to_its_cause_and_its_gene(state, caused):
    view, cards = shown(state)

    peak, found = state.scan.peaks.iloc[0], state.variants.finemap
    assert found.regions.loc[0, ["start_bp", "end_bp"]].tolist() == [peak["start_bp"], peak["end_bp"]]
    assert cards["Credible sets"].result().table[["lead", "genes"]].iloc[0].tolist() == [caused.id, "CAUSE"]
    assert cards["Genes"].result().table["name"].iloc[0] == "CAUSE"
    lead = found.table.set_index("id").loc[caused.id]
    assert cards["Frequency by ancestry"].result().table["af"].tolist() == [lead["af_A"], lead["af_B"]]
    assert cards["Effect by ancestry"].result().table["beta"].tolist() == list(
        lead[["beta_A", "beta_B", "beta"]]
    )
    section = view._sections["Fine-mapping"]
    assert section._verdict.text == found.regions.loc[0, "verdict"]
    assert all(note in section._notes.text for note in found.notes)

    state.variants.cancel_finemap()
    assert not settle(view) and section._again.visible
    state.variants.retry_finemap()
    assert "Regional plot" in settle(view)

    state.variants.widen()
    layers = {layer.label: layer for layer in settle(view)["Regional plot"].result().plot}
    assert set(layers["Credible set 1"]["name"]) == {caused.id}
    assert set(layers["Lead variant"]["name"]) == {caused.id}
    x, y, name = (layers["r² 0 to 0.2"][column][0] for column in ("x", "y", "name"))
    section._choose_dot(x, y)
    assert set(settle(view)["Effect by ancestry"].result().table["variant"]) == {name}


def test_a_widened_region_goes_with_its_trait_and_a_typed_one_stays(state):
    variants = state.variants
    assert variants.finemap
    variants.widen()
    assert variants.finemap_settings.region
    state.scan_trait = "status (the data's own)"
    assert variants.finemap_settings.region is None
    variants.finemap_settings.region = "2"
    state.scan_trait = "caused"
    assert variants.finemap_settings.region == "2"


def test_variants_are_coloured_by_their_ld_with_the_lead(state, caused):
    state.variants.finemap_settings.region = "2"
    found = state.variants.finemap
    table = found.table.assign(lead_r2=np.linspace(0.01, 0.99, len(found.table)))
    layers = {layer.label: layer for layer in locus.regional_plot(replace(found, table=table)).plot}
    r2 = table.set_index("id")["lead_r2"].drop(caused.id)
    for low, high in pairwise([0, 0.2, 0.4, 0.6, 0.8, 1]):
        assert set(layers[f"r² {low} to {high}"]["name"]) == set(r2.index[r2.between(low, high)])


def test_a_region_with_no_cause_or_no_variant_says_so(state, cohort):
    state.scan_trait = None
    state.pheno = str(cohort / "cohort.pheno.tsv")
    state.variants.finemap_settings.region = "4:1Mb-60Mb"
    view, cards = shown(state)
    section = view._sections["Fine-mapping"]
    assert "Credible sets" not in cards and "Regional plot" in cards and "variant" in section._verdict.text

    state.variants.finemap_settings.region = "4:1-2"
    assert not settle(view) and "no variant in this region" in section._status.text
    state.variants.choices.genotypes = []
    assert not settle(view) and "without its genotypes" in view._lacking.text


def test_the_copied_command_and_python_give_the_same(follow, cohort, caused, tmp_path):  # noqa: F811
    state = with_genotypes(cohort)
    state.settings.param.update(chains=1, burn_in=4, draws=6)
    state.start()
    state.wait()
    state.param.update(pheno=str(caused.traits), covar=str(cohort / "covariates.tsv"))
    own = state.variants
    own.choices.param.update(genes=str(caused.genes), weights=str(caused.weights))
    own.finemap_settings.coverage, own.gwas_settings.region, own.score_settings.ambiguous = 0.9, "2", "keep"
    assert "finemap" not in recipe.as_command(state)
    found = {"finemap": own.finemap}
    for name in ("gwas", "score"):
        own.ask(name)
        found[name] = getattr(own, name)

    script = follow(recipe, state)

    for name, ending in {"finemap": "tsv", "gwas": "tsv.gz", "score": "tsv"}.items():
        for again in (script[name], al.open_result(f"results.{name}.{ending}")):
            numbers = found[name].table.select_dtypes("floating")
            pd.testing.assert_frame_equal(
                again.table[numbers.columns], numbers, check_dtype=False, check_index_type=False, rtol=1e-4
            )
            assert again.settings == found[name].settings


def test_association_waits_to_be_asked_and_outlives_a_cancelled_job(state, caused, monkeypatch):
    own = state.variants
    own.choices.section = "Association"
    view, cards = shown(state)
    assert not cards
    own.ask("gwas")
    cards, first = settle(view), own.gwas
    assert cards["Hits"].result().table["id"].tolist() == [caused.id]
    own.choices.test = "p_joint"
    observed = settle(view)["QQ plot of variants"].result().table["observed"]
    assert observed.iloc[0] == pytest.approx(-np.log10(first.table["p_joint"].min()))

    own.gwas_settings.region = "1"
    assert settle(view)["Manhattan plot"].layout.styles["opacity"] == "0.4"
    assert "gwas" not in recipe.as_command(state)
    begun, cancelled = threading.Event(), threading.Event()

    def slow(*_, **__):
        begun.set()
        cancelled.wait()
        progress.report("Testing", 1, 2)
        raise AssertionError("It was not cancelled.")

    monkeypatch.setattr(al, "gwas", slow)
    own.ask("gwas")
    view.update()
    begun.wait()
    own.withdraw("gwas")
    view.update()
    cancelled.set()
    assert own.gwas is first

    own.choices.test = "p"
    settle(view)
    hit = state.results["thinned"].value.points.set_index("id").loc[caused.id]
    view._sections["Association"]._choose_dot(hit["x"] + 1, hit["y"])
    assert settle(view)["Credible sets"].result().table["lead"].tolist() == [caused.id]


def test_scores_are_drawn_and_a_guests_variants_are_limited(state, caused, monkeypatch):
    state.variants.choices.param.update(section="Polygenic scores", weights=str(caused.weights))
    state.variants.ask("score")
    assert len(shown(state)[1]["Polygenic scores"].result().table) == len(state.run.people)

    monkeypatch.setitem(visitors.GUEST_LIMITS, "variants", 100)
    guest = visitors.Visitors().receive("", "").bench
    guest.open(state.data)
    guest.variants.choices.param.update(genotypes=state.variants.genotypes(), weights=str(caused.weights))
    for name in ("gwas", "score"):
        guest.variants.ask(name)
        with pytest.raises(al.InputError, match="300 variants, and the limit"):
            getattr(guest.variants, name)
    before = guest.held_bytes
    assert guest.variants.finemap and guest.held_bytes > before


def test_frequencies_are_exported_for_the_chosen_genotypes(state):
    name, content = saving.download(state, "Frequencies by ancestry")
    assert name == "results.frequencies.tsv.gz" and gzip.decompress(content).count(b"\n") == 301


def test_thinning_keeps_every_strong_signal_and_the_outline():
    rng, count = np.random.default_rng(1), 200_000
    p = rng.random(count)
    p[50_000:50_300], p[:100] = 10 ** -rng.uniform(5, 12, 300), np.nan
    chrom = np.repeat(["1", "2", "10", "X"], count // 4)
    table = pd.DataFrame(
        {
            "chrom": chrom,
            "bp": np.arange(count) % (count // 4) * 2000,
            "id": np.arange(count).astype(str).astype(object),
            "ref": "A",
            "alt": "G",
        }
    )
    table = table.assign(**dict.fromkeys(["p", "p_joint", "p_heterogeneity"], p))

    drawn = variants.thinned(
        al.Gwas(LongTable(table[rows] for rows in slices(count, 7000)), "trait", (), 1000, None)
    )

    assert len(drawn.points) < count / 10 and drawn.tested == count - 100
    assert drawn.points["id"].dropna().astype(int).to_dict() == {row: row for row in np.flatnonzero(p < 1e-5)}
    tops = [each["p"].groupby(each.index // 5000).min() for each in (table, drawn.points)]
    assert np.abs(np.log10(tops[0] / tops[1])).max() < 0.15
    assert list(drawn.chromosomes.index) == ["1", "2", "10", "X"]
    ranks = drawn.quantiles["rank"].to_numpy()
    np.testing.assert_allclose(10 ** -drawn.quantiles["observed"], np.sort(p)[ranks - 1])
    assert ranks[-1] == drawn.tested


def test_crowded_genes_never_overlap_and_the_implicated_one_is_named():
    starts = np.arange(200) * 10_000
    genes = pd.DataFrame({"start_bp": starts, "end_bp": starts + 5000, "name": [f"G{n}" for n in range(200)]})

    layers, _ = locus._gene_layers(genes, {"G7"}, 1.0, (0, 2))

    names = pd.concat([layer.dframe() for layer in layers if "text" in layer.vdims])
    assert {"G7", "G100"} <= set(names["text"]) and len(names) < 200
    assert names.sort_values("x").groupby("y")["x"].diff().min() > 4 * locus.LETTER * 2
