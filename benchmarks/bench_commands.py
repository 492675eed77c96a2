"""Each feature through Python, the command line and the dashboard, on a small cohort and a large one."""

import shlex
import tempfile
from contextlib import chdir
from pathlib import Path

import admixlab as al
from admixlab_dashboard import Workbench
from admixlab_dashboard.saving import download
from benchmarks.page_timing import QUIET, STOPWATCH
from benchmarks.tables import data_folder
from tests.support.browser import Visit, admixlab_server, chromium
from tests.support.timing import ADMIXLAB, time_call, time_command

SIZES = [(600, 900), (12_000, 2500)]
TRAIT = "--pheno s.pheno.tsv --trait trait"
COMMANDS = {
    "simulate": "simulate --people {} --markers {} --risk-loci 8:84:2 --format eigenstrat --out s",
    "check": "check s.geno",
    "infer": "infer s.geno --out run.nc",
    "scan, a status": "scan run.nc --out a",
    "scan, a quantitative trait": f"scan run.nc {TRAIT} --out b",
    "h2": f"h2 run.nc {TRAIT} --fstc 0.18 --out a",
    "export, tsv": "export run.nc --format tsv --out a",
    "export, msp": "export run.nc --format msp --without-phase --out a",
    "report": "report run.nc --pheno s.pheno.tsv --out report.html",
    "power": "power --risk 1.5",
    "panel": "panel s.geno --markers 500 --out chosen",
    "import": "import a.msp.tsv --out imported.nc",
}
ASW = "--cohort ASW --ancestry AFR=YRI,ESN --ancestry EUR=CEU,GBR --map GRCh37 --out asw.nc"


def measure():
    for people, markers in SIZES:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            shell = {name: command(line.format(people, markers)) for name, line in COMMANDS.items()}
            # Python and the server stay up between tasks, so the small cohort's first pass warms them.
            for _ in range(2 if people == SIZES[0][0] else 1):
                python = {name: time_call(task).wall for name, task in in_python(people, markers)}
            page = dict(in_the_dashboard())
        for name in COMMANDS:
            seconds = {"Python": python, "command": shell, "dashboard": page}
            timed = {way: f"{each[name]:.2f}" if name in each else "" for way, each in seconds.items()}
            yield {f"{people:,} people, {markers:,} markers: seconds": name} | timed
    yield from others()


def command(line):
    return time_command(ADMIXLAB, *shlex.split(line)).wall


def in_python(people, markers):
    study, run = al.read_study("s.geno"), al.open_run("run.nc")
    trait = al.read_traits("s.pheno.tsv")["trait"]
    yield "simulate", lambda: al.simulate(people=people, markers=markers, risk_loci=["8:84:2"])
    yield "check", lambda: al.check(study)
    yield "infer", lambda: al.infer(study)
    yield "scan, a status", lambda: al.scan(run)
    yield "scan, a quantitative trait", lambda: al.scan(run, trait)
    yield "h2", lambda: al.heritability(run, trait, fstc=0.18)
    yield "export, tsv", lambda: al.export(run, "p", format="tsv")
    yield "export, msp", lambda: al.export(run, "p", format="msp", without_phase=True)
    yield "report", lambda: download(Workbench(run, pheno="s.pheno.tsv"), "Report")
    yield "power", lambda: al.power(risk=1.5)
    yield "panel", lambda: al.information(al.choose_panel(study, 500))
    yield "import", lambda: al.import_calls("a.msp.tsv")


def in_the_dashboard():
    """From the click until the last plot, table or file has come, in a server that has just started."""
    with admixlab_server() as server, chromium() as browser:
        visit = Visit(browser, server.with_token)
        page = visit.page

        def timed(action, result):
            page.wait_for_function(QUIET, polling=200)
            action()
            result.wait_for()
            page.wait_for_function(QUIET, polling=200)
            return page.evaluate("stopwatch.end - stopwatch.start") / 1000

        def plot(title):
            return visit.card(title).locator("canvas").filter(visible=True).first

        visit.button("Genotypes").click()
        page.evaluate(STOPWATCH)
        visit.fill("Folder on the server", ".")
        visit.choose("Genotypes", "s.geno")
        visit.wait_for_study()
        visit.button("Choose tables of traits and covariates").click()
        visit.choose("Traits", "s.pheno.tsv")
        yield "check", timed(visit.button("Check the data").click, visit.card("Check results"))
        yield "infer", timed(visit.button("Run").click, plot("Autocorrelation"))
        yield "scan, a status", timed(lambda: visit.tab("Scan"), plot("QQ plot"))
        yield (
            "scan, a quantitative trait",
            timed(lambda: visit.choose("Trait", "trait"), visit.text("trait, copies of")),
        )
        yield "h2", timed(lambda: visit.tab("Heritability"), plot("Haseman-Elston plot"))
        visit.tab("Export")
        visit.page.get_by_label("Write calls without phase").check()
        for name, label in {
            "export, tsv": "Proportions and dosages",
            "export, msp": "RFMix",
            "report": "Report",
        }.items():
            yield name, time_call(lambda label=label: visit.download(visit.button(label))).wall
        yield "power", timed(lambda: visit.tab("Design"), plot("Precision of heritability"))
        visit.button("Markers").click()
        visit.fill("Markers", 500)
        yield "panel", timed(visit.button("Rate the markers").click, visit.card("Chosen markers"))
        visit.tab("Data")
        visit.button("Other tools' calls").click()
        yield "import", timed(lambda: visit.choose("Calls", "a.msp.tsv"), visit.text("Files of RFMix calls"))
        visit.close()


def others():
    def row(task, seconds):
        return {"task": task, "seconds": f"{seconds:.2f}"}

    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield row("`admixlab --help`", command("--help"))
        Path("rows.csv").write_text("h2,h2_se\n0.4,0.1\n0.5,0.2\n")
        yield row("`admixlab meta`", command("meta rows.csv --out both"))
        if data := data_folder():
            files = shlex.join([str(data / "kg3/kg3.bed"), "--labels", str(data / "kg3/labels.tsv")])
            yield row("`admixlab infer`, 61 ASW people at 23,770 SNPs", command(f"infer {files} {ASW}"))
    yield row("`al.infer`, the real example", time_call(lambda: al.infer(al.real_example())).wall)
