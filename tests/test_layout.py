import subprocess
import sys


def modules_after(code):
    shown = subprocess.run(
        [sys.executable, "-c", f"{code}\nimport sys; print(*sys.modules, file=sys.stderr)"],
        capture_output=True,
    )
    assert shown.returncode == 0, shown.stderr
    return set(shown.stderr.decode().split())


def test_the_engine_needs_no_dashboard():
    everything = """
import importlib, pkgutil, admixlab
for module in pkgutil.walk_packages(admixlab.__path__, "admixlab."):
    importlib.import_module(module.name)
"""
    loaded = modules_after(everything)
    assert "admixlab.ancestry.forward_backward" in loaded
    assert not loaded & {"panel", "holoviews", "bokeh", "admixlab_dashboard"}


def test_help_loads_nothing_heavy():
    code = """
import contextlib, admixlab_dashboard.cli
with contextlib.suppress(SystemExit):
    admixlab_dashboard.cli.main(["--help"])
"""
    assert not modules_after(code) & {"numpy", "pandas", "panel", "numba"}
