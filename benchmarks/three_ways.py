"""Timing tasks through Python, the command line and the dashboard, in the folder that holds their files."""

import shlex
from contextlib import contextmanager

from benchmarks.page_timing import QUIET, STOPWATCH
from tests.support.browser import Visit, admixlab_server, chromium
from tests.support.timing import ADMIXLAB, time_call, time_command


def three_ways(cohort, commands, in_python, in_the_dashboard, warming):
    """A row for each of `commands`. Python and the kernels stay warm between tasks, after a first pass."""
    for _ in range(1 + warming):
        shell = {name: command(line) for name, line in commands.items()}
        python = {name: time_call(task).wall for name, task in in_python()}
    with _page() as page:
        seconds = {"Python": python, "command": shell, "dashboard": dict(in_the_dashboard(page))}
    for name in commands:
        timed = {way: f"{each[name]:.2f}" if name in each else "" for way, each in seconds.items()}
        yield {f"{cohort}: seconds": name} | timed


def command(line, **environment):
    return time_command(ADMIXLAB, *shlex.split(line), env=environment).wall


class TimedVisit(Visit):
    def timed(self, action, result):
        """From the click until the last plot or table has come."""
        self.page.wait_for_function(QUIET, polling=200)
        action()
        result.wait_for()
        self.page.wait_for_function(QUIET, polling=200)
        return self.page.evaluate("stopwatch.end - stopwatch.start") / 1000

    def plot(self, title):
        return self.card(title).locator("canvas").filter(visible=True).first


@contextmanager
def _page():
    """The Data view of a server that has just started."""
    with admixlab_server() as server, chromium() as browser:
        visit = TimedVisit(browser, server.with_token)
        visit.button("Genotypes").click()
        visit.page.evaluate(STOPWATCH)
        visit.fill("Folder on the server", ".")
        yield visit
        visit.close()
