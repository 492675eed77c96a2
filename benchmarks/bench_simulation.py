"""Simulating cohorts: at the paper's size, at biobank size, and with dense SNPs written to files."""

import sys
import tempfile

import admixlab as al
from tests.support.timing import ADMIXLAB, time_call, time_command


def measure(scale=1.0):
    def row(task, timing):
        memory = f"{timing.peak_gb:.2f}" if timing.peak_gb > 0 else ""
        return {"task": task, "wall s": f"{timing.wall:.3g}", "CPU s": f"{timing.cpu:.3g}", "peak GB": memory}

    yield row("2,000 people x 2,154 markers, in Python", time_call(lambda: al.simulate(people=2000), 3))
    people = round(100_000 * scale)
    script = f"import admixlab as al; al.simulate(people={people}, markers=3000)"
    yield row(f"{people:,} people x 3,000 markers, in Python", time_command(sys.executable, "-c", script))
    markers = round(500_000 * scale)
    options = f"--design dense --people 2000 --markers {markers} --references 500 --out dense"
    with tempfile.TemporaryDirectory() as folder:
        timing = time_command(ADMIXLAB, "simulate", *options.split(), cwd=folder)
    yield row(f"2,000 people and 1,000 references x {markers:,} SNPs in LD, to files", timing)
    study = al.simulate(design="unselected", people=2, markers=round(100_000 * scale)).study
    timing = time_call(lambda: al.choose_panel(study, round(3000 * scale)))
    yield row(f"choosing {3000 * scale:,.0f} of {len(study.markers):,} markers", timing)
