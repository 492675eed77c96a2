"""Eight browsers start and stop runs, and reload, on a server of our own on loopback.

ADMIXLAB_SOAK_SECONDS sets how long (default: 600). Memory should level off, and the server keep answering.
"""

import os
import random
import re
import time

import psutil

from tests.support.browser import Visit, admixlab_server, chromium

BROWSERS, ROWS = 8, 10


def measure():
    seconds = float(os.environ.get("ADMIXLAB_SOAK_SECONDS", 600))
    choices = random.Random(1)
    with admixlab_server() as server, chromium() as browser:
        visits = [Visit(browser, server.address) for _ in range(BROWSERS)]
        started, actions = time.monotonic(), 0
        for row in range(1, ROWS + 1):
            slowest = longest_queue = 0
            while not slowest or time.monotonic() < started + seconds * row / ROWS:
                visit = visits[actions % BROWSERS]
                _act(visit, choices)
                actions += 1
                waiting = " ".join(visit.page.get_by_text("in the queue").all_inner_texts())
                longest_queue = max([longest_queue, *map(int, re.findall(r"number (\d+)", waiting))])
                slowest = max(slowest, _answer_time(visit, server))
            yield {
                "seconds": f"{time.monotonic() - started:.0f}",
                "actions": actions,
                "server memory (GB)": f"{psutil.Process(server.process.pid).memory_info().rss / 1e9:.2f}",
                "slowest answer (s)": f"{slowest:.2f}",
                "longest queue": longest_queue,
                "server errors": server.log.read_text().count("Traceback"),
                "browser errors": sum(len(visit.faults) for visit in visits),
            }


def _act(visit, choices):
    if choices.random() < 0.15:
        visit.page.reload()
    run = visit.button("Run")
    # A run may end between the look and the click, and a disabled button then just ignores it.
    (run if run.is_enabled() else visit.button("Stop")).click(force=True)


def _answer_time(visit, server):
    asked = time.monotonic()
    assert visit.context.request.get(f"{server.address}static/extensions/panel/css/loading.css").ok
    return time.monotonic() - asked
