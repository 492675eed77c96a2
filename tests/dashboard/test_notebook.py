"""The tutorial, in a real JupyterLab."""

import json
import shutil
from pathlib import Path

from tests.support.browser import expect, serving

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.ipynb"
KERNEL = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"


def test_the_tutorial_is_small_shows_live_traces_and_outlives_a_reload(visit, tmp_path):
    cells = [cell for cell in json.loads(TUTORIAL.read_text())["cells"] if cell["cell_type"] == "code"]
    assert not any(cell["outputs"] for cell in cells)
    shutil.copy(TUTORIAL, tmp_path)
    settings = tmp_path / "config" / "lab" / "user-settings" / "@jupyterlab" / "notebook-extension"
    settings.mkdir(parents=True)
    (settings / "tracker.jupyterlab-settings").write_text('{"windowingMode": "none"}')
    folders = {f"JUPYTER_{name}_DIR": str(tmp_path / name.lower()) for name in ("CONFIG", "DATA", "RUNTIME")}
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--expose-app-in-browser",
        "--LabApp.news_url=None",
    ]
    options.append("--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate")
    with serving(
        "jupyter-lab", *options, path="/doc/tree/tutorial.ipynb", cwd=tmp_path, env=folders
    ) as server:
        browser = visit(server.with_token)
        page = browser.page
        page.wait_for_function(f"{KERNEL}?.status == 'idle'")
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        expect(page.locator(".jp-InputPrompt").get_by_text(f"[{len(cells)}]:")).to_be_attached()
        expect(page.locator("[data-mime-type='application/vnd.jupyter.stderr']")).to_have_count(0)
        browser.wait_for_plots("Ancestry tracks", "Karyogram")

        browser.text("Ready: 2 chains of 60 draws").wait_for()  # the dashboard has caught up with the cells
        expect(page.get_by_role("textbox", name="Draws")).to_have_value("60")
        browser.fill("Draws", 100_000)
        browser.text("Continue adds 100,000 more").wait_for()
        page.evaluate("jupyterapp.commands.execute('docmanager:save')")
        assert (tmp_path / TUTORIAL.name).stat().st_size < 15e6

        page.reload()
        expect(page.get_by_role("textbox", name="Draws")).to_have_value("100000")
        browser.tab("Data")
        browser.button("Run on these data").wait_for()
        name, table = browser.download(browser.card("What was read").get_by_role("button", name="Table"))
        assert name == "what-was-read.tsv" and b"600" in table
        page.evaluate(f"void {KERNEL}.requestExecute({{code: 'state.start(); state.wait()'}})")
        browser.text("A cell is waiting").wait_for()
        page.evaluate(f"{KERNEL}.interrupt()")
        browser.wait_for_growing_traces()
        browser.button("Stop").click()
        browser.text("Ready:").wait_for()
        browser.close()
