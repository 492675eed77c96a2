"""Each feature through Python, the command line and the dashboard, on a small cohort and a large one."""

import shlex
import tempfile
from contextlib import chdir
from functools import partial
from pathlib import Path

import admixlab as al
from admixlab_dashboard import Workbench
from admixlab_dashboard.saving import download
from benchmarks.tables import data_folder
from benchmarks.three_ways import command, three_ways
from tests.support.timing import time_call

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
FIRST_RUNS = {"a marker panel": "", "dense genotypes": "--design dense --shares 0.2,0.5"}
ASW = "--cohort ASW --ancestry AFR=YRI,ESN --ancestry EUR=CEU,GBR --map GRCh37 --out asw.nc"


def measure():
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            cohort = "{:,} people, {:,} markers".format(*size)
            commands = {name: line.format(*size) for name, line in COMMANDS.items()}
            yield from three_ways(
                cohort, commands, partial(in_python, *size), in_the_dashboard, size == SIZES[0]
            )
    yield from others()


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


def in_the_dashboard(visit):
    visit.choose("Genotypes", "s.geno")
    visit.wait_for_study()
    visit.button("Choose tables of traits and covariates").click()
    visit.choose("Traits", "s.pheno.tsv")
    yield "check", visit.timed(visit.button("Check the data").click, visit.card("Check results"))
    yield "infer", visit.timed(visit.button("Run").click, visit.plot("Autocorrelation"))
    yield "scan, a status", visit.timed(lambda: visit.tab("Scan"), visit.plot("QQ plot"))
    yield (
        "scan, a quantitative trait",
        visit.timed(lambda: visit.choose("Trait", "trait"), visit.text("trait, copies of")),
    )
    yield "h2", visit.timed(lambda: visit.tab("Heritability"), visit.plot("Haseman-Elston plot"))
    visit.tab("Export")
    visit.page.get_by_label("Write calls without phase").check()
    for name, label in {
        "export, tsv": "Proportions and dosages",
        "export, msp": "RFMix",
        "report": "Report",
    }.items():
        yield name, time_call(lambda label=label: visit.download(visit.button(label))).wall
    yield "power", visit.timed(lambda: visit.tab("Design"), visit.plot("Precision of heritability"))
    visit.button("Markers").click()
    visit.fill("Markers", 500)
    yield "panel", visit.timed(visit.button("Rate the markers").click, visit.card("Chosen markers"))
    visit.tab("Data")
    visit.button("Other tools' calls").click()
    yield (
        "import",
        visit.timed(lambda: visit.choose("Calls", "a.msp.tsv"), visit.text("Files of RFMix calls")),
    )


def others():
    def row(task, seconds):
        return {"task": task, "seconds": f"{seconds:.2f}"}

    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield row("`admixlab --help`", command("--help"))
        Path("rows.csv").write_text("h2,h2_se\n0.4,0.1\n0.5,0.2\n")
        yield row("`admixlab meta`", command("meta rows.csv --out both"))
        for name, design in FIRST_RUNS.items():
            command(f"simulate --people 200 {design} --out s")
            line = "infer s.bed --ref s.ref.bed --labels s.labels.tsv --out run.nc"
            first, later = (command(line, NUMBA_CACHE_DIR=str(Path(folder, name))) for _ in range(2))
            yield row(f"compiling, in the first `admixlab infer` of {name}", first - later)
        if data := data_folder():
            files = shlex.join([str(data / "kg3/kg3.bed"), "--labels", str(data / "kg3/labels.tsv")])
            yield row("`admixlab infer`, 61 ASW people at 23,770 SNPs", command(f"infer {files} {ASW}"))
    yield row("`al.infer`, the real example", time_call(lambda: al.infer(al.real_example())).wall)
