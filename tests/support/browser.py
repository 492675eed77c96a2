"""Real servers and the system's Chromium, for the dashboard's benchmarks and tests."""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

PATIENCE = int(os.environ.get("ADMIXLAB_PATIENCE", 120))  # seconds; only a failure waits this long
expect.set_options(timeout=PATIENCE * 1000)


@dataclass
class Server:
    address: str
    token: str
    process: subprocess.Popen
    log: Path

    @property
    def with_token(self):
        return f"{self.address}?token={self.token}"


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@contextmanager
def serving(program, *words, path="/", ready=r"\?token=([\w-]+)", cwd=None, env=None):
    """Start one of this environment's programs on a free port, and wait until it prints its token."""
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "server.log")
        command = [Path(sys.executable).with_name(program), *map(str, words), f"--port={port}"]
        with log.open("w") as output:
            process = subprocess.Popen(
                command, stdout=output, stderr=output, cwd=cwd, env=os.environ | (env or {})
            )
        try:
            deadline = time.monotonic() + PATIENCE
            while not (found := re.search(ready + r"\s", log.read_text())):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            yield Server(f"http://localhost:{port}{path}", found[1], process, log)
        finally:
            process.terminate()
            try:
                process.wait(30)
            finally:
                process.kill()


def admixlab_server(*words, **options):
    return serving("admixlab", "serve", "--no-browser", *words, **options)


@contextmanager
def chromium():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    assert program, "The dashboard is driven by Chromium: install it, and put it on PATH."
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])
        yield browser
        browser.close()


class Visit:
    """One browser, with cookies of its own. `faults` are its console errors and requests to other hosts."""

    def __init__(self, browser, address, height=800):
        self.context = browser.new_context(viewport={"width": 1280, "height": height})
        self.context.set_default_timeout(PATIENCE * 1000)
        self.page = self.context.new_page()
        self.faults = []
        self.context.route(re.compile(r"^(?!http://localhost:)"), self._refuse)
        self.page.on("console", lambda message: message.type == "error" and self.faults.append(message.text))
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.goto(address)

    def _refuse(self, route):
        if route.request.url.startswith("file:"):
            route.continue_()
        else:
            self.faults.append(f"Asked for {route.request.url}")
            route.abort()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def text(self, text):
        return self.page.get_by_text(text).filter(visible=True).first

    def tab(self, name):
        self.page.get_by_role("tab", name=name).click()

    def card(self, title):
        heading = self.page.get_by_role("heading", name=title, exact=True)
        return self.page.locator(".card").filter(has=heading)

    def fact(self, label):
        return self.page.get_by_role("group", name=label, exact=True).locator(".value")

    def fill(self, label, value):
        field = self.page.get_by_role("textbox", name=label, exact=True)
        field.fill(str(value))
        field.press("Enter")

    def choose(self, label, *options):
        self.page.get_by_role("combobox", name=re.compile(f"^{label}")).click()
        several = self.page.get_by_role("listbox").get_attribute("aria-multiselectable") == "true"
        for option in options:
            self.page.get_by_role("listbox").get_by_text(re.compile(f"^{re.escape(option)}( \\(|$)")).click()
        if several:  # any other list closes itself, and a click while it fades would open it again
            self.page.mouse.click(1000, 30)
        expect(self.page.get_by_role("listbox")).to_have_count(0)

    def upload(self, *paths):
        self.page.get_by_label("Upload files").set_input_files(list(paths))

    def download(self, button):
        with self.page.expect_download() as started:
            button.click()
        return started.value.suggested_filename, started.value.path().read_bytes()

    def wait_for_plots(self, *titles):
        for title in titles:
            expect(self.card(title).locator("canvas").first).to_be_visible()

    def wait_for_study(self):
        expect(self.card("What was read")).not_to_contain_text("simulated")
        expect(self.card("What was read")).to_have_css("opacity", "1")
        expect(self.card("What was read")).to_be_visible()

    def wait_for_growing_traces(self):
        self.text("Stop keeps the draws").wait_for()
        trace = self.card("Log-likelihood").get_by_role("img", name="to iteration")
        expect(trace.locator("polyline").first).to_have_attribute("points", re.compile(r"\d \d"))
        expect(trace).not_to_have_attribute("aria-label", trace.get_attribute("aria-label"))

    def close(self):
        self.context.close()
