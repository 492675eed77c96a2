import ast
import re
import subprocess
import sys
from pathlib import Path

import admixlab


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


def test_importing_loads_nothing_heavy():
    assert not modules_after("import admixlab; dir(admixlab)") & {"numpy", "param"}


def test_only_the_command_line_speaks_of_flags():
    """The engine names a setting with `Setting`, so that each interface can put in its own word."""
    flag = re.compile(r"(?<![\w-])--(?!make-)[a-z]")  # PLINK's --make-bed and the like are not ours
    engine = Path(admixlab.__file__).parent
    found = [
        f"{path.relative_to(engine)}:{node.lineno}"
        for path in engine.rglob("*.py")
        if not path.is_relative_to(engine / "cli")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and flag.search(node.value)
    ]
    assert found == []
