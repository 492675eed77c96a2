"""Every command as a whole process, start-up included, and the main ones through Python too."""

import tempfile

import admixlab as al
from benchmarks.tables import data_folder
from benchmarks.timing import ADMIXLAB, time_call, time_command

SIMULATED = [
    "--help",
    "simulate --people 3000 --markers 2500 --risk-loci 3:90:1.5 --seed 7 --format eigenstrat --out s",
    "check s.geno",
    "infer s.geno --out run.nc",
    "scan run.nc --out a",
    "scan run.nc --pheno s.pheno.tsv --trait trait --out b",
    "h2 run.nc --pheno s.pheno.tsv --trait trait --fstc 0.18 --out a",
    "h2 run.nc --pheno s.pheno.tsv --trait trait --fstc 0.2 --method reml --joint --out b",
    "meta a.h2.json b.h2.json --out both",
    "export run.nc --format tsv --out a",
    "export run.nc --format msp --out a",
    "export run.nc --format grm --out a",
    "import a.msp.tsv --out imported.nc",
    "power --risk 1.5",
    "panel s.geno --markers 500 --out chosen",
    "report run.nc --pheno s.pheno.tsv --out report.html",
]
ASW = "--cohort ASW --ancestry AFR=YRI,ESN --ancestry EUR=CEU,GBR --map GRCh37 --out asw.nc"


def measure():
    with tempfile.TemporaryDirectory() as folder:
        for command in SIMULATED:
            yield row(f"admixlab {command}", time_command(ADMIXLAB, *command.split(), cwd=folder))
        if data := data_folder():
            files = data / "kg3/kg3.bed", "--labels", data / "kg3/labels.tsv"
            timing = time_command(ADMIXLAB, "infer", *files, *ASW.split(), cwd=folder)
            yield row("admixlab infer, 61 ASW people at 23,770 SNPs", timing)
    example = al.example()
    fitted = time_call(lambda: al.infer(example.study))
    yield row("al.infer, the built-in example", fitted)
    yield row("al.scan of it", time_call(lambda: al.scan(fitted.result)))
    yield row(
        "al.heritability of it", time_call(lambda: al.heritability(fitted.result, example.traits["trait"]))
    )
    yield row("al.infer, the real example", time_call(lambda: al.infer(al.real_example())))


def row(task, timing):
    return {"task": f"`{task}`", "wall s": f"{timing.wall:.2f}", "CPU s": f"{timing.cpu:.2f}"}
