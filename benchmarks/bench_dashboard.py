"""The dashboard's answers on a run of 20,000 people, and what watching a run costs."""

import statistics
import tempfile
from pathlib import Path

import admixlab as al
from admixlab.io.writing import write_table
from admixlab.settings.infer import InferSettings
from benchmarks.browser import Visit, admixlab_server, chromium
from benchmarks.page_timing import QUIET, REPEATS, STOPWATCH, latencies, seconds_until
from benchmarks.timing import time_call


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
    """The built-in example: alone in Python, and from pressing Run to the end with the traces on screen."""
    example, alone, watched = al.example(), [], []
    for _ in range(REPEATS + 1):  # the first warms both processes
        alone.append(time_call(lambda: al.infer(example.study)).wall)
        visit = Visit(browser, server.address)
        visit.text("simulated and exaggerated").wait_for()
        visit.page.evaluate(STOPWATCH)
        visit.page.wait_for_function(QUIET, polling=200)
        watched.append(
            seconds_until(visit.page, visit.button("Run").click, f"of {InferSettings.draws} draws")
        )
        visit.close()
    alone, watched = statistics.median(alone[1:]), statistics.median(watched[1:])
    yield {
        "the example, `al.infer` (s)": f"{alone:.2f}",
        "watched in a browser on the same cores (s)": f"{watched:.2f}",
        "slower by": f"{watched / alone - 1:.0%}",
    }
