"""The dashboard's answers on a run of 20,000 people, and what watching a run costs."""

import statistics
import tempfile
from pathlib import Path

import admixlab as al
from admixlab.io.writing import write_table
from admixlab_dashboard import Workbench
from benchmarks.page_timing import QUIET, STOPWATCH, latencies, seconds_until
from tests.support.browser import Visit, admixlab_server, chromium
from tests.support.timing import time_call

RUNS = 5


def measure():
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        simulation = al.simulate(people=20_000, risk_loci=["8:84:1.3"])
        al.infer(simulation.study).save(Path(folder, "run.nc"))
        write_table(simulation.traits.reset_index(), Path(folder, "traits.tsv"))
        with admixlab_server("run.nc", "--pheno", "traits.tsv", cwd=folder) as server:
            for action, seconds in latencies(browser, server):
                yield {"20,000 people": action, "ms": f"{1000 * seconds:,.0f}"}
            yield from watching(browser, server)


def watching(browser, server):
    """The built-in example, from pressing Run to the end with the traces on screen, against nobody watching.

    The dashboard's run also scores the genome-wide LOD as it goes, which plain `al.infer` does not.
    """
    bench, bare, alone, watched = Workbench(), [], [], []
    study = bench.results["loaded"].get().study
    for _ in range(RUNS + 1):  # the first warms both processes
        bare.append(time_call(lambda: al.infer(study)).wall)
        alone.append(time_call(lambda: (bench.start(), bench.wait())).wall)
        visit = Visit(browser, server.address)
        visit.text("simulated and exaggerated").wait_for()
        visit.page.evaluate(STOPWATCH)
        visit.page.wait_for_function(QUIET, polling=200)
        watched.append(seconds_until(visit.page, visit.button("Run").click, "Ready: 4 chains of"))
        visit.close()
    bare, alone, watched = (statistics.median(times[1:]) for times in (bare, alone, watched))
    yield {
        "the example, watched (s)": f"{watched:.2f}",
        "the same run, unwatched": f"{alone:.2f} ({watched / alone - 1:.1%} slower watched)",
        "plain `al.infer`": f"{bare:.2f} ({watched / bare - 1:.1%})",
    }
