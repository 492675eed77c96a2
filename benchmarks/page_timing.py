"""How long the dashboard takes to answer, timed inside Chromium."""

import statistics
from functools import partial

from tests.support.browser import Visit

REPEATS = 3
# `end` is the last frame, or long task, that a change to the page's models causes. `shown` is the frame after
# a text or style takes the `awaited` value. Playwright's own waits search the whole page, and would slow it.
STOPWATCH = """() => {
  const watch = window.stopwatch = {start: 0, end: performance.now(), shown: 0, awaited: null}
  const mark = () => { watch.end = performance.now() }
  const painted = (then) => requestAnimationFrame(() => setTimeout(then))
  const begin = () => Object.assign(watch, {start: performance.now(), shown: 0})
  for (const type of ["click", "keydown"]) addEventListener(type, begin, true)
  new PerformanceObserver(mark).observe({type: "longtask"})
  Bokeh.documents[0].on_change(({attr, value}) => {
    mark()
    painted(mark)
    if (["text", "styles"].includes(attr) && watch.awaited && JSON.stringify(value).includes(watch.awaited)) {
      watch.awaited = null
      painted(() => { watch.shown = performance.now() })
    }
  })
}"""
QUIET = "performance.now() - Math.max(stopwatch.start, stopwatch.end) > 1000"
VIEW_ON_SHOW = '"top":"0"'
LAST_PLOTS = {
    "Sampler": "Autocorrelation",
    "Scan": "QQ plot",
    "Heritability": "Haseman-Elston plot",
    "Design": "Precision of heritability",
}


def seconds_until(page, action, awaited):
    """From the click of `action` until the page shows a text or style."""
    page.evaluate("awaited => stopwatch.awaited = awaited", awaited)
    action()
    page.wait_for_function("stopwatch.shown", polling=200)
    return page.evaluate("stopwatch.shown - stopwatch.start") / 1000


def latencies(browser, server):
    """Each action with its seconds, on the run that the server has open."""
    warming = Visit(browser, server.with_token)
    warming.wait_for_plots("Karyogram")
    warming.close()
    visit = Visit(browser, server.with_token)
    page = visit.page
    visit.button("Stop").wait_for()
    yield "first paint: tabs and sidebar, empty cache", page.evaluate("performance.now()") / 1000
    visit.wait_for_plots("Ancestry tracks")
    yield "the same, to the first plot", page.evaluate("performance.now()") / 1000
    visit.wait_for_plots("Karyogram")
    page.evaluate(STOPWATCH)

    def settled(*plots):
        page.wait_for_function(QUIET, polling=200)
        visit.wait_for_plots(*plots)
        page.wait_for_function(QUIET, polling=200)
        return page.evaluate("stopwatch.end - stopwatch.start") / 1000

    def typical(action):
        return statistics.median((settled(), action(turn), settled())[2] for turn in range(REPEATS))

    def choose_chromosome(turn):
        page.get_by_role("combobox", name="Chromosome").click()
        page.get_by_role("listbox").get_by_text(str(turn + 2), exact=True).click()

    yield (
        "another person",
        typical(lambda turn: visit.card("People").get_by_role("row").nth(turn + 4).click()),
    )
    yield "another chromosome", typical(choose_chromosome)
    for tab, last_plot in LAST_PLOTS.items():
        yield (
            f"first visit to {tab}: its controls",
            seconds_until(page, partial(visit.tab, tab), VIEW_ON_SHOW),
        )
        yield "its last plot, computing included", settled(last_plot)
    yield "a tab already visited", typical(lambda turn: visit.tab(["Ancestry", "Scan", "Heritability"][turn]))
    slider = page.get_by_role("slider").filter(visible=True).first
    slider.press("ArrowRight")
    yield "another F_STC", typical(lambda _: slider.press("ArrowRight"))
    assert not visit.faults
    visit.close()
