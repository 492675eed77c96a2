"""How long the dashboard takes to answer, timed in Chromium, and what watching a run costs.

ADMIXLAB_PEOPLE sets the size of the run (default: 20,000).
"""

import os
import statistics
import tempfile
import time
from pathlib import Path

import admixlab as al
from admixlab.io.writing import write_table
from admixlab.settings.infer import InferSettings
from benchmarks.browser import Visit, admixlab_server, chromium
from benchmarks.timing import time_call

REPEATS = 3
# From the last click or key to the last frame, or long task, that a change to the page's models causes.
STOPWATCH = """() => {
  const watch = window.stopwatch = {start: 0, end: 0}
  const mark = () => { watch.end = performance.now() }
  const begin = () => { watch.start = performance.now() }
  for (const type of ["click", "keydown"]) addEventListener(type, begin, true)
  Bokeh.documents[0].on_change(() => { mark(); requestAnimationFrame(() => setTimeout(mark)) })
  new PerformanceObserver(mark).observe({type: "longtask"})
}"""
QUIET = "performance.now() - Math.max(stopwatch.start, stopwatch.end) > 1000"
VIEWS = {
    "Scan": ["Locus-genome LOD", "QQ plot"],
    "Heritability": ["Heritability by chromosome", "Haseman-Elston plot"],
    "Design": ["Precision of heritability"],
}


def measure():
    people = int(os.environ.get("ADMIXLAB_PEOPLE", 20_000))
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        simulation = al.simulate(people=people, markers=44, risk_loci=["8:84:1.3"])
        simulation.true_run().save(Path(folder, "run.nc"))
        write_table(simulation.traits.reset_index(), Path(folder, "traits.tsv"))
        with admixlab_server("run.nc", "--pheno", "traits.tsv", cwd=folder) as server:
            for action, seconds, target in _latencies(browser, server):
                yield {f"{people:,} people": action, "ms": f"{1000 * seconds:,.0f}", "target": target}
            yield from _watching(browser, server)


def _latencies(browser, server):
    warming = Visit(browser, server.with_token)
    warming.wait_for_plots("Karyogram")
    warming.close()
    visit = Visit(browser, server.with_token)
    page = visit.page
    visit.button("Stop").wait_for()
    yield "first paint: tabs and sidebar, empty cache", page.evaluate("performance.now()") / 1000, 2000
    visit.wait_for_plots("Ancestry tracks")
    yield "the same, to the first plot", page.evaluate("performance.now()") / 1000, ""
    visit.wait_for_plots("Karyogram")
    page.evaluate(STOPWATCH)

    def timed(action, *plots):
        page.wait_for_function(QUIET)
        action()
        visit.wait_for_plots(*plots)
        page.wait_for_function(QUIET)
        return page.evaluate("stopwatch.end - stopwatch.start") / 1000

    def typical(action):
        return statistics.median(timed(lambda turn=turn: action(turn)) for turn in range(REPEATS))

    def choose_chromosome(turn):
        page.get_by_role("combobox", name="Chromosome").click()
        page.get_by_role("listbox").get_by_text(str(turn + 2), exact=True).click()

    yield (
        "another person",
        typical(lambda turn: visit.card("People").get_by_role("row").nth(turn + 4).click()),
        300,
    )
    yield "another chromosome", typical(choose_chromosome), 300
    for tab, plots in VIEWS.items():
        yield f"first visit to {tab}, to its last plot", timed(lambda tab=tab: visit.tab(tab), *plots), ""
    yield "another tab", typical(lambda turn: visit.tab(["Ancestry", "Scan", "Heritability"][turn])), 300
    slider = page.get_by_role("slider").filter(visible=True).first
    timed(lambda: slider.press("ArrowRight"))
    yield "another F_STC", typical(lambda _: slider.press("ArrowRight")), 300
    visit.close()


def _watching(browser, server):
    """The built-in example: alone in Python, and from pressing Run to the end with the traces on screen."""
    study, visit = al.example().study, Visit(browser, server.address)
    al.infer(study, burn_in=0, draws=1)
    for draws in (1, InferSettings.draws):  # the first warms the server
        visit.fill("Draws", draws)
        started = time.perf_counter()
        visit.button("Run").click()
        visit.text(f"chains of {draws} draws").wait_for()
        watched = time.perf_counter() - started
    visit.close()
    alone = time_call(lambda: al.infer(study)).wall
    yield {
        "the example, alone (s)": f"{alone:.1f}",
        "watched in a browser on the same cores (s)": f"{watched:.1f}",
        "slower by": f"{watched / alone - 1:.0%}",
    }
