"""Figures for a paper, with no browser."""

import inspect
import pkgutil
import re
from dataclasses import replace
from importlib import import_module
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from PIL import Image, ImageColor

import admixlab as al
from admixlab.core.local_ancestry import HAPLOTYPE_DIMENSIONS
from admixlab.core.settings.figures import PaperSettings
from admixlab_dashboard import plots
from admixlab_dashboard.cli import main
from admixlab_dashboard.paper.registry import FIGURES
from admixlab_dashboard.paper.sheet import Sheet
from admixlab_dashboard.paper.subject import Subject
from admixlab_dashboard.plots import forest, person, sampler
from admixlab_dashboard.plots import scan as scan_plots
from admixlab_dashboard.plots.figure import Figure
from admixlab_dashboard.plots.style import GREY, ancestry_colours

HOSTILE = r"$\frac{1$ <b>&_x"


def texts(svg):
    return [each.text for each in ElementTree.fromstring(svg).findall(".//{*}text")]


@pytest.fixture(scope="module")
def scan(run):
    return al.scan(run, simulations=0)


@pytest.fixture(scope="module")
def three():
    return al.simulate(people=150, markers=120, chromosomes=3, x=True, shares=[0.2, 0.3, 0.5], seed=3)


@pytest.fixture(scope="module")
def calls(run, simulation, scan, three, cohort, caused):
    """Each figure's function, with its arguments."""
    h2 = al.heritability(run, simulation.traits["trait"], fstc=0.2)
    usual = {"run": run, "results": [scan, h2, simulation.truth]}
    own, genotypes = al.open_run(cohort / "cohort.truth.nc"), cohort / "cohort.bed"
    mapped = {
        "run": own,
        "pheno": caused.traits,
        "genotypes": genotypes,
        "genes": caused.genes,
        "simulations": 0,
    }
    found = {"results": al.finemap(own, genotypes, al.read_traits(caused.traits), region="2")}
    tested = {"results": al.gwas(own, genotypes), "test": "p_joint"}
    special = {
        "region": mapped,
        "variant-frequencies": found,
        "variant-effects": found | {"variant": caused.id},
        "manhattan": tested,
        "qq": tested,
        "polygenic-scores": {"results": al.score(own, genotypes, caused.weights)},
        "sex-bias": {"run": three.true_run()},
        "joint": {"run": three.true_run(), "simulations": 0},
        "simulated-power": {"results": al.simulate_power(cases=30, replicates=1, burn_in=1, draws=4)},
    }
    return {name: entry.call(Subject(**special.get(name, usual))) for name, entry in FIGURES.items()}


@pytest.mark.parametrize("name", FIGURES)
def test_every_figure_is_drawn_inside_its_sheet(name, calls):
    sheet = Sheet(calls[name](), PaperSettings(column=FIGURES[name].column))
    axes = sheet.axes[0]
    assert axes.get_xlabel() and axes.has_data()
    box = sheet.get_tightbbox()
    assert min(box.x0, box.y0) >= 0 and box.x1 <= sheet.get_figwidth() and box.y1 <= sheet.get_figheight()
    assert f"`{name}`" in (Path(__file__).parents[2] / "docs" / "figures.md").read_text(encoding="utf-8")


def test_every_figure_of_the_page_has_a_name(calls):
    modules = [
        import_module(f"{plots.__name__}.{each.name}") for each in pkgutil.iter_modules(plots.__path__)
    ]
    described = {
        function
        for module in modules
        for name, function in inspect.getmembers(module, inspect.isfunction)
        if function.__annotations__.get("return") is Figure and not name.startswith("_")
    }
    named = {call.func for call in calls.values()}
    assert described - named == {scan_plots.combined}  # `scan` draws a combined scan too


def test_a_scan_is_drawn_with_the_engines_numbers(scan):
    curve, threshold, *_ = al.plot("scan", results=scan).axes[0].lines
    drawn = curve.get_ydata()
    np.testing.assert_allclose(drawn[~np.isnan(drawn)], scan.table["lod"], rtol=1e-6)
    np.testing.assert_allclose(threshold.get_ydata(), scan.lod_threshold)


def test_the_command_writes_each_format_at_a_journals_size(run, tmp_path):
    run.save(tmp_path / "run.nc")
    who = run.people.index[4]

    def drawn(name, *words):
        command = [
            "plot",
            "karyogram",
            tmp_path / "run.nc",
            "--person",
            who,
            *words,
            "--out",
            tmp_path / name,
        ]
        assert main(list(map(str, command))) == 0
        return (tmp_path / name).read_bytes()

    svg = drawn("a.svg")
    assert any(text.startswith(who) for text in texts(svg))
    assert float(ElementTree.fromstring(svg).get("width").removesuffix("pt")) == pytest.approx(89 / 25.4 * 72)
    assert set(re.findall(rb"font(?:-size)?: ([\d.]+)px", svg)) == {b"7", b"8"}
    pdf = drawn("a.pdf", "--width", "127")
    assert b"/MediaBox [ 0 0 360 " in pdf and b"/FontFile2" in pdf and b"/Type3" not in pdf
    drawn("a.PNG", "--column", "double", "--dpi", "300")
    with Image.open(tmp_path / "a.PNG") as picture:
        assert picture.width == int(183 / 25.4 * 300) and round(picture.info["dpi"][0]) == 300
        found = {colour for _, colour in picture.convert("RGB").getcolors(10**6)}
    assert set(map(ImageColor.getrgb, ancestry_colours(run.ancestries).values())) <= found


def test_a_users_text_stays_text(three, tmp_path):
    trait = three.traits["trait"].rename(HOSTILE)
    al.plot("scan", three.true_run(), trait, simulations=0, out=tmp_path / "scan.svg")
    assert f"{HOSTILE}, all ancestries" in texts((tmp_path / "scan.svg").read_bytes())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("karyotype RUN", "Choose from: karyogram, tracks"),
        ("karyogram", "needs a run"),
        ("karyogram RUN --person nobody", "no person nobody"),
        ("tracks RUN --chromosome 30", "no chromosome '30'"),
        ("trace RUN", "no chains"),
        ("scan RUN --trait height", "Give it with --pheno"),
        ("scan RUN --pheno TRAITS", "Choose one with --trait"),
        ("lod RUN --pheno TRAITS --trait trait", "does not apply"),
        ("tracks RUN --width 5", "--width must be"),
        ("tracks RUN --out figure.jpg", ".svg, .png or .pdf"),
    ],
)
def test_what_cannot_be_drawn_is_explained(words, message, cohort, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"RUN": str(cohort / "cohort.truth.nc"), "TRAITS": str(cohort / "cohort.pheno.tsv")}
    assert main(["plot", "--out", "figure.svg", *(files.get(word, word) for word in words.split())]) == 1
    assert message in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_a_conditioned_region_shows_the_conditional_regression(run, scan):
    chrom, cm = scan_plots.best_locus(scan)
    given = al.scan(run, condition=[f"{chrom}:{cm}cM"], simulations=0)
    axes = al.plot("region", results=given, chromosome=chrom).axes[0]
    p = given.table.loc[given.table["chrom"] == chrom, "p"]
    assert p.notna().sum() > 100
    np.testing.assert_allclose(axes.lines[0].get_ydata(), -np.log10(p))
    assert scan_plots.driver_table(given.drivers(chrom, cm)).shown.empty
    assert not scan_plots.driver_table(given.drivers(chrom, cm + 30)).shown.empty


@pytest.mark.parametrize(
    ("options", "label"),
    [
        ({"fstc": 0.2, "prevalence": 0.4}, "Total, liability scale"),
        ({"fstc": 0.2}, "Total, observed scale"),
        ({}, "Explained by local ancestry, observed scale"),
    ],
)
def test_a_forest_of_cohorts_has_their_names_scale_numbers_and_heterogeneity(options, label, three, tmp_path):
    run, status = three.true_run(), three.traits["status"]
    run = replace(run, references=al.ReferenceSummary())  # so F_STC is unknown
    for name, half in {"north": status[::2], "south": status[1::2]}.items():
        al.heritability(run, half, **options).save(tmp_path / name)
    meta = al.meta([tmp_path / "north.h2.json", tmp_path / "south.h2.json"])

    axes = al.plot("forest", results=meta.save(tmp_path / "both")[0]).axes[0]

    north, south, combined, heterogeneity = (tick.get_text() for tick in axes.get_yticklabels())
    pooled = meta.combined.iloc[1 if "prevalence" in options else 0]
    assert north.startswith(f"status, north: {label} ") and south.startswith("status, south: ")
    assert combined.endswith(f"{pooled.value:.3f} ({pooled.low:.3f} to {pooled.high:.3f})")
    assert heterogeneity.endswith(f"{pooled.i2:.0%}, p {pooled.p_heterogeneity:.2f}")


def colours_at(axes, x, y):
    """The labels of the paints that cover a point of a figure, in which each paint is one layer."""
    labels = [text.get_text() for text in axes.figure.legends[0].get_texts()]
    layers = zip(labels, axes.collections, strict=False)
    return [
        label for label, layer in layers if any(path.contains_point((x, y)) for path in layer.get_paths())
    ]


@pytest.mark.parametrize("probabilities", [False, True])
def test_haplotypes_are_painted_with_their_true_ancestries(probabilities):
    made = al.simulate(people=4, markers=900, chromosomes=2, shares=[0.3, 0.3, 0.4], phased=True, cases=0)
    run = made.true_run()
    if probabilities:  # as infer gives, in place of hard calls
        called = made.truth.haplotype_ancestry(run.local.loci).transpose(1, 0, 2)
        codes = np.uint8(255) * (called[:, None] == np.arange(3)[:, None, None])
        haplotypes = al.HaplotypeAncestry(run.local.loci, xr.Variable(HAPLOTYPE_DIMENSIONS, codes))
        run = replace(run, calls=None, haplotypes=haplotypes)
    loci = run.local.loci[run.local.loci["chrom"] == "2"].iloc[5:-5:3]
    truth = np.array(run.ancestries)[made.truth.haplotype_ancestry(loci)[2]]
    options = {"person": run.people.index[2], "chromosome": "chr2", "unit": "Mb"}

    for figure, heights in [("tracks", (0.75, 0.25)), ("karyogram", (-0.8, -1.2))]:
        axes = al.plot(figure, run, **options).axes[0]
        painted = [["".join(colours_at(axes, bp / 1e6, y)) for bp in loci["bp"]] for y in heights]
        assert np.mean(painted == truth) > 0.95 and np.mean(painted == truth[::-1]) < 0.8


def test_all_ancestries_are_shown_at_once_and_haplotypes_only_with_phase(three):
    run = three.true_run()
    table = person.tracks(run, run.people.index[:1], "3").table
    for name in run.ancestries:
        np.testing.assert_allclose(table[f"copies_{name}"], three.truth.copies(table, name, [0])[0])
    with pytest.raises(al.InputError, match="no calls by haplotype"):
        al.plot("tracks", run, painting="haplotypes")


def test_pinned_results_are_grey_and_leave_a_trace_its_scale(run):
    layers = person.tracks(run, run.people.index[:1], "1", pinned=run).plot
    assert {layer.opts.get("style").kwargs["color"] for layer in layers if "pinned" in layer.label} == {GREY}
    values = sampler.series(run.trace)["Log-likelihood"]
    far = sampler.trace(values, "", pinned=2 * float(values.mean())).plot
    assert far.opts.get("plot").kwargs["ylim"] == sampler.trace_outline(values, "").y_limits
    assert any("off the scale" in layer.label for layer in far)


def test_no_two_names_of_chromosomes_overlap():
    made = al.simulate(people=200, markers=220, cases=0)
    given = {"run": made.true_run(spacing=5), "pheno": made.traits["trait"], "simulations": 0}
    scan, h2 = al.plot("scan", column="single", **given), al.plot("h2", **given)
    for names, fewest in [(scan.axes[0].get_xticklabels(), 10), (h2.axes[0].texts, 22)]:
        boxes = [name.get_window_extent() for name in names if name.get_visible()]
        assert len(boxes) >= fewest and not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_the_joint_test_leads_a_scan_of_cases_and_controls(three):
    scan = al.scan(three.true_run(), simulations=0)
    assert scan_plots.along_genome(scan) == [scan_plots.joint_test, scan_plots.lod_scores]
    curve = al.plot("region", results=scan, chromosome="1").axes[0].lines[0].get_ydata()
    np.testing.assert_allclose(curve, -np.log10(scan.table.loc[scan.table["chrom"] == "1", "p_joint"]))
    pooled = {layer.label: layer for layer in scan_plots.combined(scan, scan).plot}["status, all ancestries"]
    assert np.nanmax(pooled["y"]) == pytest.approx(-np.log10(scan.table["p_joint"].min()))


def test_a_peaks_drivers_are_of_the_ancestry_that_drives_it():
    made = al.simulate(people=300, markers=60, chromosomes=2, shares=[0.2, 0.4, 0.4], cases=0, seed=1)
    run = made.true_run()
    copies = run.local_ancestry["dosage"].sel(ancestry="C")[:, 40].to_series()
    # No risk model is near the truth, so the LODs are noise, and the joint test alone finds the peak.
    scan = al.scan(run, (copies > 0.5).astype(int).rename("ill"), risk=[0.9], simulations=0)
    peak = scan.peaks.iloc[0]
    assert "C copies" in scan_plots.driver_table(scan.drivers(peak["chrom"], peak["cm"])).shown


def test_a_peak_is_not_shown_as_significant_by_a_statistic_that_misses_it(scan):
    def labels(threshold):
        return {layer.label for layer in scan_plots.associations(replace(scan, p_threshold=threshold)).plot}

    assert labels(0.5) - labels(1e-299) == {"Peak"}
    assert labels(1e-299) - labels(0.5) == {"Peak, under this threshold"}


def test_no_kept_draw_is_off_the_scale():
    draws = xr.DataArray([[9.0, *np.linspace(0, 1, 40)]], dims=["chain", "draw"])
    assert sampler.trace_outline(draws, "").y_limits[1] > 9
    assert sampler.trace_outline(draws.rename(draw="iteration"), "").y_limits[1] < 2


def test_a_forest_combines_no_lone_cohort_and_doubts_a_small_one(three):
    own = al.heritability(three.true_run(), three.traits["trait"].rename("ldl"), fstc=0.1)
    others = pd.DataFrame({"cohort": ["a", "b"], "trait": "bmi", "h2": [0.5, 0.7], "h2_se": 0.1})
    figure = forest.forest(forest.forest_rows(own, meta=al.meta([own, others])))
    assert figure.table.query("kind == 'combined'")["name"].tolist() == ["bmi, combined: Total"]
    assert own.too_small and "too small" in figure.caption
