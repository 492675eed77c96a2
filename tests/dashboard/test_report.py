"""The report, and the truth of its methods."""

import html
import re
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

import admixlab as al
from admixlab.cli import build_parser
from admixlab.core.run import Merged
from admixlab_dashboard import Workbench, report
from admixlab_dashboard.cli import COMMANDS, main
from admixlab_dashboard.paper import methods
from admixlab_dashboard.paper.citations import PAPERS
from admixlab_dashboard.paper.on_page import OnPage
from admixlab_dashboard.saving import download

RUNS = Path(__file__).parents[1] / "runs"


@pytest.fixture
def written(tmp_path, monkeypatch):
    """The report's text, or None if the command failed. A figure is only the names of its rows."""

    def undrawn(figure, _):
        return SimpleNamespace(_repr_svg_=lambda: str(list(figure.table.get("name", []))))

    monkeypatch.setattr(report, "Sheet", undrawn)

    def write(*words):
        failed = main(["report", *map(str, words), "--out", str(tmp_path / "report.html")])
        assert bool(failed) != (tmp_path / "report.html").exists()
        return None if failed else html.unescape((tmp_path / "report.html").read_text(encoding="utf-8"))

    return write


def test_the_report_has_the_analyses_that_its_options_ask_for(written, run, simulation, cohort, tmp_path):
    run.save(tmp_path / "run.nc")
    ages = simulation.traits[[]].assign(age=range(300), batch=[1.5, 2.5, 7.5] * 100)
    simulation.traits.iloc[10:].rename(index={run.people.index[10]: "stranger"}).to_csv(
        tmp_path / "traits.csv"
    )
    ages.to_csv(tmp_path / "ages.csv")
    (tmp_path / "cohorts.csv").write_text("cohort,trait,h2,h2_se\nnorth,bmi,0.5,0.1\nsouth,mass,0.7,0.1\n")
    meta = al.meta(tmp_path / "cohorts.csv", same_trait=True)
    files = ["--pheno", tmp_path / "traits.csv", "--covar", tmp_path / "ages.csv", "--covar-names", "age"]
    options = ["--fstc", 0.2, "--risk", 1.7, "--polygenic", "none", "--prevalence", 0.05, "--min-share", 0.05]

    page = written(tmp_path / "run.nc", *files, *options, "--results", meta.save(tmp_path / "both")[0])

    traits = al.read_traits(tmp_path / "traits.csv", run.people.index)
    scan = al.scan(run, traits["status"], ages[["age"]], risk=1.7, polygenic="none", prevalence=0.05)
    h2 = al.heritability(run, traits["trait"], ages[["age"]], fstc=0.2, min_share=0.05)
    assert scan.people == 289 > h2.n and meta.notes and "stranger" not in page
    assert f">{scan.genome_lod:.2f}<" in page and h2.headline in page
    assert h2.too_small and f">{h2.h2:.3f}<" not in page
    assert "290 rows, of which 289 match" in page and all(note in page for note in meta.notes)
    for sentence in [
        f"allele frequencies of {run.summary['markers used']:,} single markers",
        "2 chains of 50 draws after 20 of burn-in",
        f"In 289 people ({scan.cases} cases), status was tested against {scan.ancestry} ancestry",
        "relative risks of 1.7 per copy",
        "adjusted for global ancestry and age.",
        f"in {h2.n} people",
        "F_STC of 0.200",
        "F_STC was given",
        f"admixlab {al.__version__}",
    ]:
        assert sentence in page
    assert "mixed model allowed" not in page and "liability scale took" not in page
    assert re.findall(r"<p>(\w+) [^<]* \(\d{4}\)\. ", page) == ["Grinde", "Patterson", "Zaitlen"]


def test_the_settings_are_true_of_each_trait_and_name_the_data_without_one(written, cohort, tmp_path):
    options = ["--trait", "trait", "status", "--prevalence", 0.1, "--simulations", 0]
    page = written(cohort / "cohort.truth.nc", "--pheno", cohort / "cohort.pheno.tsv", *options)
    assert "heritability: prevalence</th><td>default (trait); 0.1 (status)<" in page
    assert "heritability: method</th><td>robust<" in page

    al.simulate(people=20, markers=20, chromosomes=1, cases=0).true_run().save(tmp_path / "plain.nc")
    choices = OnPage(Workbench(tmp_path / "plain.nc")).choices()
    assert choices["data: run_file"] == "plain.nc" and "scan: trait" not in choices


def test_genotypes_add_association_and_fine_mapping(written, cohort, caused):
    files = ["--pheno", caused.traits, "--genotypes", cohort / "cohort.bed", "--genes", caused.genes]
    page = written(cohort / "cohort.truth.nc", *files, "--region", 2, "--coverage", 0.9, "--simulations", 0)
    fine_mapping, association = page.split("<h2>Fine-mapping")[1].split("<h2>Association")
    assert f"<td>{caused.id}</td>" in fine_mapping and ">CAUSE<" in fine_mapping
    assert f"<td>{caused.id}</td>" in association and "could not be done" not in page
    assert all(words in page for words in ("90% credible sets", "Wang G, Sarkar A", "Atkinson EG"))


def test_the_pages_report_has_what_the_page_shows(written, cohort, caused, tmp_path):
    (tmp_path / "other.json").write_text('{"trait": "elsewhere", "h2": 0.5, "h2_se": 0.1}')
    bench = Workbench(cohort / "cohort.truth.nc", pheno=str(caused.traits), same_trait=True)
    bench.other_cohorts, bench.h2_settings.fstc = [str(tmp_path / "other.json")], 0.2
    bench.variants.choices.genotypes = [str(cohort / "cohort.bed")]
    bench.variants.finemap_settings.region = "2"
    bench.scan_settings.simulations = 0
    lead = bench.variants.finemap.credible_sets["lead"].iloc[0]

    page = html.unescape(download(bench, "Report")[1].decode())

    assert f"<td>{lead}</td>" in page and "<h2>Association" not in page
    assert "<th>finemap: region</th><td>2</td>" in page and "gwas: region" not in page
    assert "The traits caused, elsewhere were taken to be one." in page


def test_the_pages_report_of_several_cohorts(written, cohort, tmp_path):
    al.scan(al.simulate(people=60, markers=40, chromosomes=4).true_run(), ancestry="A").save(tmp_path / "b")
    (tmp_path / "b.json").write_text('{"trait": "status", "h2": 0.5, "h2_se": 0.1}')
    references = {"ref": cohort / "cohort.ref.bed", "labels": cohort / "cohort.labels.tsv"}
    run = al.infer(al.read_study(cohort / "cohort.bed", **references), chains=1, burn_in=1, draws=2)
    tables = {"pheno": str(cohort / "cohort.pheno.tsv"), "covar": str(cohort / "covariates.tsv")}
    bench = Workbench(run, ancestry="A", h2_trait="status", **tables)
    bench.other_scans, bench.other_cohorts = [str(tmp_path / "b.scan.tsv")], [str(tmp_path / "b.json")]
    bench.h2_settings.fstc, bench.scan_settings.simulations = 0.2, 0

    page = html.unescape(download(bench, "Report")[1].decode())

    assert page.count("This cohort: ") == 2 and "status, this cohort" in page and "cohort 1" not in page
    assert "adjusted for global ancestry and [each cohort's covariates]." in page


@pytest.mark.parametrize("command", ["scan", "h2", "gwas", "finemap"])
def test_it_takes_every_option_of_what_it_shows(command):
    commands = next(action for action in build_parser(COMMANDS)._actions if action.dest == "command").choices
    theirs, ours = (set(commands[name]._option_string_actions) for name in (command, "report"))
    assert theirs <= ours


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--trait height", "no trait 'height'"),
        ("--condition rs0", "Cannot condition on 'rs0'"),
        ("--kinship absent.kin0", "absent.kin0"),
        ("--chromosome 9", "no chromosome '9'"),
        ("--fstc -1", "--fstc must be"),
    ],
)
def test_a_wrong_option_stops_it(words, message, written, cohort, capsys):
    assert not written(cohort / "cohort.truth.nc", "--pheno", cohort / "cohort.pheno.tsv", *words.split())
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "said", "unsaid"),
    [
        ("format-1-markers", "90 single markers", "windows"),
        ("format-1-windows", "255 SNPs in short windows", "Li and Stephens"),
        ("format-1-calls", "called by another program", "Patterson"),
    ],
)
def test_the_methods_name_the_source_of_local_ancestry(name, said, unsaid):
    text = " ".join(methods.of_ancestry(al.open_run(RUNS / f"{name}.nc")))
    assert said in text and unsaid not in text and ("MCMC" in text) == ("calls" not in name)


def test_the_methods_of_a_merged_run_claim_no_chains():
    whole = al.open_run(RUNS / "format-2-windows.nc")
    merged = al.Run(
        **{name: getattr(whole, name) for name in ("cohort", "global_ancestry", "local", "as_given")}
    )
    about = Merged({"evidence": "windows and haplotypes"}, (), None, None, ())
    merged = replace(merged, merged=about, provenance=al.Provenance(summary={"runs merged": 3}))
    text = " ".join(methods.of_ancestry(merged))
    assert (
        "3 runs, which were merged." in text
        and "short windows and by matching" in text
        and "MCMC" not in text
    )


def test_the_methods_say_where_fstc_came_from():
    cohort = al.simulate(design="dense", people=100, markers=600, chromosomes=2, references=60, cases=0)
    run = replace(
        cohort.true_run(), references=al.infer(cohort.study, chains=1, burn_in=0, draws=1).references
    )
    own = al.heritability(run, cohort.traits["trait"])
    estimated, given = (" ".join(methods.of_heritability(each)) for each in (own, own.at(0.3, 0.02)))
    assert f"allele frequencies at {own.fstc_classes['markers']['common']} common markers" in estimated
    assert "was given" in given and "error of 0.02" in given and "references" not in given


def test_every_citation_has_its_paper_and_every_paper_is_cited():
    source = Path(methods.__file__).read_text(encoding="utf-8")
    assert set(re.findall(r'[("]([A-Z][A-Za-z. ]+ \d{4})[)"]', source)) == set(PAPERS)
