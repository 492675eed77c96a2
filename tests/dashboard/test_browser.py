"""The real server, driven through Chromium."""

import gzip
import io
import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from PIL import Image, ImageColor

import admixlab as al
from admixlab_dashboard.plots.style import ANCESTRY_PALETTE
from admixlab_dashboard.saving import EXPORTS
from admixlab_dashboard.state.files import UPLOAD_LIMIT
from tests.support.browser import expect, serving

HOSTILE = "<img src=x onerror=console.error(1)>"


@pytest.fixture(autouse=True)
def no_traceback(server):
    start = len(server.log.read_text())
    yield
    assert "Traceback" not in server.log.read_text()[start:]


def set_sampler(browser, draws):
    for label, value in {"Chains": 2, "Burn-in": 5, "Draws": draws}.items():
        browser.fill(label, value)


def upload_cohort(browser, cohort):
    browser.button("Genotypes").click()
    browser.upload(*(path for path in cohort.iterdir() if ".truth." not in path.name))
    browser.text("Uploaded:").wait_for()
    browser.choose("Genotypes", "cohort.bed")
    browser.choose("References", "cohort.ref.bed")
    browser.wait_for_study()


def test_a_model_is_chosen_in_place_of_references(server, visit, cohort, tmp_path):
    al.train(cohort / "cohort.ref.bed", cohort / "cohort.labels.tsv").save(tmp_path / "model.nc")
    browser = visit(server.with_token)
    browser.button("Genotypes").click()
    browser.upload(tmp_path / "model.nc", *(cohort / f"cohort.{kind}" for kind in ("bed", "bim", "fam")))
    browser.text("Uploaded:").wait_for()
    browser.choose("Model", "model.nc")
    browser.wait_for_study()
    expect(browser.card("What was read")).to_contain_text("arkers in the model")
    expect(browser.button("Add an ancestry")).to_be_hidden()


def sent_to_a_guest(browser):
    """All that the server sends when the Data view is loaded afresh."""
    frames = []
    browser.page.on(
        "websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(frame))
    )
    browser.page.reload()
    browser.text("open the address with the token").wait_for()
    return str(frames)


def table_of(browser, title):
    _, content = browser.download(browser.card(title).get_by_role("button", name="Table"))
    return pd.read_csv(io.BytesIO(content), sep="\t", dtype={"chrom": str})


def test_the_example_from_run_to_a_persons_track(server, visit):
    browser = visit(server.address)
    browser.text("simulated and exaggerated").wait_for()
    set_sampler(browser, draws=20)
    browser.button("Run").click()
    browser.text("Ready: 2 chains of 20 draws").wait_for()
    browser.wait_for_plots("Log-likelihood", "Mean proportion", "Mean generations", "Tau", "Genome-wide LOD")
    expect(browser.card("R-hat and ESS")).to_contain_text("Mean generations")

    browser.tab("Scan")
    browser.wait_for_plots("Locus-genome LOD", "Case-control statistic", "Region")
    expect(browser.card("Region")).to_contain_text("Chromosome 8,")
    before = browser.fact("Genome-wide LOD").inner_text()
    browser.fill("Risk", "1.1")
    expect(browser.fact("Genome-wide LOD")).not_to_have_text(before)

    browser.card("Locus-genome LOD").locator(".bk-events").click(position={"x": 100, "y": 100})
    expect(browser.card("Region")).to_contain_text("Chromosome 1,")
    browser.card("Peaks").get_by_role("row").nth(1).click()
    expect(browser.fact("Nearest gene")).to_have_text("SULF1")
    browser.tab("Scan")
    expect(browser.card("Region")).to_contain_text("Chromosome 8,")
    drivers = browser.card("People who drive it")
    expect(drivers).to_have_css("opacity", "1")
    driver = drivers.get_by_role("cell").first
    name = driver.inner_text()
    driver.click()
    browser.wait_for_plots("Ancestry tracks", "Karyogram")
    assert table_of(browser, "Ancestry tracks")[["id", "chrom"]].drop_duplicates().to_numpy().tolist() == [
        [name, "8"]
    ]

    browser.tab("Heritability")
    browser.wait_for_plots("Heritability by chromosome", "Haseman-Elston plot")
    before, fstc = (browser.fact(name).inner_text() for name in ("Total h²", "F_STC"))
    browser.page.get_by_role("slider").press("ArrowLeft")
    expect(browser.fact("F_STC")).not_to_have_text(fstc)
    rescaled = float(before) * float(fstc) / float(browser.fact("F_STC").inner_text())
    assert float(before) < float(browser.fact("Total h²").inner_text()) == pytest.approx(rescaled, abs=0.002)
    browser.page.get_by_role("slider").press("Home")
    expect(browser.fact("Verdict")).to_have_text("Cohort too small")
    expect(browser.fact("Total h²")).to_have_count(0)


def test_zoom_lasts_until_the_chromosome_changes_and_a_download_is_what_is_on_screen(server, visit):
    browser = visit(server.with_token)
    browser.button("Saved run").click()
    browser.fill("Folder on the server", ".")
    browser.choose("Run file", "cohort.truth.nc")
    browser.button("Open this run").click()
    browser.wait_for_plots("Ancestry tracks", "Karyogram")
    page, tracks = browser.page, browser.card("Ancestry tracks")
    plot = "Bokeh.documents.map(d => d.roots()[0]).find(p => p.left?.[0].axis_label.startsWith('Prob'))"
    zoomed = f"['x_range', 'y_range'].filter(axis => {plot}[axis].end < {plot}[axis].reset_end).join()"
    area = tracks.locator(".bk-events")
    area.hover(position={"x": 300, "y": 120})
    page.mouse.down()
    page.evaluate("new Promise(done => setTimeout(done, 400))")  # a slow hand, or a busy machine
    area.hover(position={"x": 500, "y": 220})
    page.mouse.up()
    page.wait_for_function(f"{zoomed} == 'x_range'")  # probabilities still go from 0 to 1

    browser.card("People").get_by_role("row").nth(5).click()
    page.wait_for_function(f"{plot}.y_range.end < 2")  # one track in place of three
    assert page.evaluate(zoomed) == "x_range"
    tracks.get_by_text("No copy").click()
    figure = browser.download(tracks.get_by_role("button", name="SVG"))[1].decode()
    assert "1 copy" in figure and "No copy" not in figure
    start, end = page.evaluate(f"[{plot}.x_range.start, {plot}.x_range.end]")
    ticks = [float(text) for text in re.findall(r"middle[^>]*>([\d.]+)</text>", figure)]
    assert len(ticks) > 2 and start <= min(ticks) and max(ticks) <= end

    browser.choose("Chromosome", "3")
    page.wait_for_function(f"{zoomed} == ''")


def test_stop_continue_reload_and_a_second_browser(server, visit, cohort):
    first, second = visit(server.address), visit(server.address)
    upload_cohort(first, cohort)
    set_sampler(first, draws=49_000)
    first.button("Run").click()
    first.wait_for_growing_traces()

    first.page.reload()
    first.wait_for_growing_traces()
    expect(second.button("Run")).to_be_enabled()
    expect(second.page.get_by_role("textbox", name="Draws")).not_to_have_value("49000")
    second.button("Genotypes").click()
    second.text("open the address with the token").wait_for()
    sent = sent_to_a_guest(second)
    assert "Remove uploads" in sent and "cohort.bed" not in sent and "Folder on the server" not in sent

    first.button("Stop").click()
    drawn = int(re.search(r"chains of ([\d,]+)", first.text("Ready:").inner_text())[1].replace(",", ""))
    assert 0 < drawn < 49_000
    first.fill("Draws", 7)
    first.button("Continue").click()
    first.text(f"Ready: 2 chains of {drawn + 7:,} draws").wait_for()
    second.tab("Ancestry")
    second.text("There is no run yet").wait_for()


def test_every_download_and_the_copied_command_and_python(server, visit, cohort, tmp_path):
    browser = visit(server.address)
    upload_cohort(browser, cohort)
    browser.button("Check the data").click()
    expect(browser.card("Check results")).to_contain_text("Duplicate")
    browser.button("Choose tables of traits and covariates").click()
    browser.choose("Traits", "cohort.pheno.tsv")
    browser.choose("Covariates", "covariates.tsv")
    set_sampler(browser, draws=12)
    browser.button("Run").click()
    browser.text("Ready:").wait_for()

    browser.tab("Heritability")
    browser.button("batch").locator("svg").click()  # removes this covariate
    browser.button("Use 0.182").click()
    expect(browser.fact("F_STC")).to_have_text("0.182")
    browser.wait_for_plots("Forest plot")
    expect(browser.card("Forest plot")).to_have_css("opacity", "1")
    h2 = f"{table_of(browser, 'Forest plot').set_index('key')['value']['h2']:.3f}"
    browser.tab("Scan")
    browser.wait_for_plots("Locus-genome LOD", "QQ plot")
    on_screen = table_of(browser, "Locus-genome LOD")

    card = browser.card("Locus-genome LOD")
    name, svg = browser.download(card.get_by_role("button", name="SVG"))
    drawing = ElementTree.fromstring(svg)
    assert name == "locus-genome-lod.svg"
    assert "Genome-wide threshold" in "".join(drawing.itertext())
    assert len(drawing.findall(".//{*}path")) > 10 and not drawing.findall(".//{*}image")
    picture = Image.open(io.BytesIO(browser.download(card.get_by_role("button", name="PNG"))[1]))
    middle = picture.convert("RGB").crop((600, picture.height // 3, 2400, 2 * picture.height // 3))
    assert picture.width == 4322  # 183 mm at 600 dpi
    assert ImageColor.getrgb(ANCESTRY_PALETTE[0]) in [colour for _, colour in middle.getcolors(10**6)]

    browser.tab("Export")
    browser.context.grant_permissions(["clipboard-read", "clipboard-write"])
    copied = {}
    for language in ("command", "Python"):
        browser.button(f"Copy as {language}").click()
        expect(browser.card(f"As {language}")).to_contain_text("Copied")
        copied[language] = browser.page.evaluate("navigator.clipboard.readText()")
    assert "--covar-names age " in copied["command"]
    for path in cohort.iterdir():
        (tmp_path / path.name).symlink_to(path)
    programs = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(["sh", "-ec", copied["command"]], cwd=tmp_path, env=os.environ | programs, check=True)
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "results.scan.tsv", sep="\t", dtype={"chrom": str}), on_screen
    )
    assert f"{json.loads((tmp_path / 'results.h2.json').read_text())['h2']:.3f}" == h2
    script = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        exec(copied["Python"], script)
    pd.testing.assert_series_equal(script["scan"].table["lod"], on_screen["lod"], check_dtype=False)
    assert f"{script['h2'].h2:.3f}" == h2

    browser.button("RFMix").click()
    browser.text("calls have no phase").wait_for()
    browser.page.get_by_label("Write calls without phase").check()
    exports = [label for label, name in EXPORTS.items() if name not in ("flare", "lanc", "tractor")]
    files = {
        label: browser.download(browser.button(label))
        for label in ["Report", "Run file", "Scan tables", "Heritability tables", *exports]
    }
    assert all(content for _, content in files.values())
    assert (
        zipfile.ZipFile(io.BytesIO(files["Scan tables"][1])).read("results.scan.tsv")
        == (tmp_path / "results.scan.tsv").read_bytes()
    )
    for label in ("Report", "Run file"):
        (tmp_path / f"downloaded-{files[label][0]}").write_bytes(files[label][1])
    pd.testing.assert_frame_equal(al.open_run(tmp_path / "downloaded-run.nc").shares, script["run"].shares)
    report = visit((tmp_path / "downloaded-report.html").as_uri())
    expect(report.page.locator("svg").get_by_text("LOD").first).to_be_visible()
    expect(report.page.locator("body")).to_contain_text("Cohort too small")


def test_flare_calls_with_an_id_that_looks_like_html(server, visit, tmp_path):
    columns = "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT".replace(" ", "\t")
    header = f"##fileformat=VCFv4.2\n##ANCESTRY=<AFR=0,EUR=1>\n{columns}"
    rows = [
        f"2\t{megabase * 10**6}\t.\tA\tC\t.\tPASS\t.\tGT:AN1:AN2\t0|0:0:{int(megabase > 50)}\t0|1:1:1\n"
        for megabase in range(1, 101)
    ]
    calls = tmp_path / "flare.anc.vcf.gz"
    calls.write_bytes(gzip.compress(f"{header}\t{HOSTILE}\tplain\n{''.join(rows)}".encode()))
    browser = visit(server.address)
    browser.button("Other tools' calls").click()
    browser.upload(calls)
    browser.text("Uploaded:").wait_for()
    browser.choose("Genetic map", "GRCh37")
    browser.wait_for_study()
    browser.button("Import these calls").click()

    browser.wait_for_plots("Ancestry tracks", "Karyogram")
    expect(browser.card("People").get_by_role("row").nth(1)).to_contain_text(HOSTILE)
    expect(browser.card("Karyogram")).to_contain_text(f"{HOSTILE}: AFR 7")
    browser.fill("Search by id", "PLA")
    expect(browser.card("Karyogram")).to_contain_text("plain: AFR 0.0%, EUR 100.0%")
    browser.fill("Search by id", "img")
    expect(browser.card("Karyogram")).to_contain_text(HOSTILE)
    browser.tab("Sampler")
    browser.text("no chains to show").wait_for()
    browser.tab("Export")
    (tmp_path / "report.html").write_bytes(browser.download(browser.button("Report"))[1])
    report = visit((tmp_path / "report.html").as_uri())
    report.text(f"{HOSTILE}: AFR").wait_for()
    for page in (browser.page, report.page):
        expect(page.locator("img[src=x]")).to_have_count(0)


def test_planning_by_simulation_and_choosing_markers(server, visit, cohort):
    browser = visit(server.address)
    browser.tab("Design")
    expect(browser.card("Power")).to_contain_text("needs 898 cases")
    browser.page.get_by_role("slider").first.press("End")
    expect(browser.card("Power")).not_to_contain_text("needs 898 cases")
    browser.button("Markers").click()
    browser.button("Rate the markers").click()
    browser.text("First choose genotypes").wait_for()
    browser.tab("Data")
    upload_cohort(browser, cohort)
    browser.tab("Design")
    browser.fill("Markers", 20)
    browser.button("Rate the markers").click()
    assert len(table_of(browser, "Chosen markers")) == 20

    browser.button("Simulated power").click()
    for label, value in {"Cases": 100, "Risk": 5, "Replicates": 2}.items():
        browser.fill(label, value)
    browser.button("Simulate studies").click()
    expect(browser.card("Simulated studies")).to_contain_text("Power 100%")
    browser.fill("Cases", 50)
    expect(browser.card("Simulated studies")).to_have_css("opacity", "0.4")


def test_bad_input_is_explained_beside_its_field(server, visit, tmp_path):
    (tmp_path / "broken.vcf").write_text("not genotypes\n")
    with (tmp_path / "huge.vcf").open("wb") as sparse:
        sparse.truncate(UPLOAD_LIMIT + 1)
    browser = visit(server.address)
    browser.button("Genotypes").click()

    browser.upload(tmp_path / "huge.vcf")
    expect(browser.page.get_by_role("alert")).to_contain_text("the limit is 500 MB")
    browser.upload(tmp_path / "broken.vcf")
    expect(
        browser.card("Genotypes")
        .locator(".Mui-error")
        .get_by_text(re.compile("^broken.vcf"), exact=False)
        .last
    ).to_contain_text("VCF")
    expect(browser.button("Run on these data")).to_be_disabled()
    browser.fill("Chains", "four")
    browser.text("'four' is not a whole number").wait_for()


def test_uploading_real_genotypes_and_assigning_populations(server, visit, data):
    browser = visit(server.address)
    browser.button("Genotypes").click()
    browser.upload(*(data / "kg3" / name for name in ("kg3.bed", "kg3.bim", "kg3.fam", "labels.tsv")))
    browser.text("Uploaded:").wait_for()
    browser.choose("Genetic map", "GRCh37")
    for number, (name, populations) in enumerate({"AFR": ["YRI", "ESN"], "EUR": ["CEU", "GBR"]}.items(), 1):
        browser.fill(f"Ancestry {number}", name)
        browser.choose(f"Populations of ancestry {number}", *populations)
    browser.choose("Cohort", "ASW")
    set_sampler(browser, draws=20)
    browser.button("Run").click()
    browser.text("Ready:").wait_for()
    browser.tab("Ancestry")
    browser.button("Cohort").click()

    shares = table_of(browser, "Ancestry proportions").set_index("id")["AFR"]
    key = pd.read_csv(data / "kg3" / "key.global.tsv", sep="\t", index_col="id")["african"]
    assert len(shares) == 61 and shares.corr(key) > 0.98


def test_panel_serve_shows_server_files_only_with_the_token(visit, cohort):
    app = Path(__file__).parents[2] / "dashboard"
    with serving("panel", "serve", app, "--address=127.0.0.1", path="/dashboard", cwd=cohort) as started:
        owner = visit(started.with_token)
        owner.button("Saved run").click()
        owner.fill("Folder on the server", cohort)
        owner.choose("Run file", "cohort.truth.nc")
        owner.button("Open this run").click()
        owner.wait_for_plots("Ancestry tracks")
        assert "token" not in owner.page.url
        owner.page.reload()
        owner.wait_for_plots("Ancestry tracks")

        colleague = visit(started.with_token)
        expect(colleague.card("Earlier runs")).to_contain_text("cohort.truth.nc")
        stranger = visit(f"{started.address}?token=wrong")
        stranger.button("Saved run").click()
        stranger.text("open the address with the token").wait_for()
        assert "cohort.truth" not in sent_to_a_guest(stranger)
        for browser in (owner, colleague, stranger):
            browser.close()  # before the server goes, or they would try to reconnect


def test_a_column_with_two_readings_is_settled_on_the_page(server, visit, cohort, tmp_path):
    ids = al.open_run(cohort / "cohort.truth.nc").people.index
    pd.Series([number % 3 for number in range(len(ids))], ids, name="children").to_csv(
        tmp_path / "counts.csv"
    )
    browser = visit(server.with_token)
    browser.button("Saved run").click()
    browser.fill("Folder on the server", ".")
    browser.choose("Run file", "cohort.truth.nc")
    browser.upload(tmp_path / "counts.csv")
    browser.button("Choose tables of traits and covariates").click()
    browser.choose("Traits", "counts.csv")
    browser.button("Open this run").click()
    browser.wait_for_plots("Ancestry tracks")
    browser.tab("Scan")
    browser.text("could be a count").wait_for()
    browser.button("How the columns are read").click()
    browser.choose("Quantitative", "children")
    browser.text("children is analysed as a quantity").wait_for()
