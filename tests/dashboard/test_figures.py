"""Figures for a paper, with no browser."""

import inspect
import pkgutil
import re
from importlib import import_module
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image, ImageColor

import admixlab as al
from admixlab_dashboard import plots
from admixlab_dashboard.cli import main
from admixlab_dashboard.paper.registry import FIGURES
from admixlab_dashboard.paper.subject import Subject
from admixlab_dashboard.plots import scan as scan_plots
from admixlab_dashboard.plots.figure import Figure
from admixlab_dashboard.plots.style import ancestry_colours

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
def arguments(run, simulation, scan, three):
    """What `plot` needs for the figure of that name."""
    h2 = al.heritability(run, simulation.traits["trait"], fstc=0.2)
    usual = {"run": run, "results": [scan, h2, simulation.truth]}
    special = {
        "joint": {"run": three.true_run(), "simulations": 0},
        "simulated-power": {"results": al.simulate_power(cases=30, replicates=1, burn_in=1, draws=4)},
    }
    return lambda name: special.get(name, usual)


@pytest.mark.parametrize("name", FIGURES)
def test_every_figure_is_drawn_inside_its_sheet(name, arguments):
    sheet = al.plot(name, **arguments(name))
    axes = sheet.axes[0]
    assert axes.get_xlabel() and axes.has_data()
    box = sheet.get_tightbbox()
    assert min(box.x0, box.y0) >= 0 and box.x1 <= sheet.get_figwidth() and box.y1 <= sheet.get_figheight()
    assert f"`{name}`" in (Path(__file__).parents[2] / "docs" / "figures.md").read_text(encoding="utf-8")


def test_every_figure_of_the_page_has_a_name(arguments):
    modules = [
        import_module(f"{plots.__name__}.{each.name}") for each in pkgutil.iter_modules(plots.__path__)
    ]
    described = {
        function
        for module in modules
        for name, function in inspect.getmembers(module, inspect.isfunction)
        if function.__annotations__.get("return") is Figure and not name.startswith("_")
    }
    named = {entry.call(Subject(**arguments(name))).func for name, entry in FIGURES.items()}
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
    assert drawn("again.svg") == svg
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
    assert HOSTILE in texts((tmp_path / "scan.svg").read_bytes())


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
