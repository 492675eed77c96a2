"""Commands, and Python, that reproduce what is on screen."""

import shlex
from typing import Any

from admixlab.cli.options import options_for
from admixlab.examples import real_example_files
from admixlab.settings.calls import ImportSettings
from admixlab.settings.infer import InferSettings
from admixlab.settings.simulate import SimulateSettings
from admixlab.settings.study import StudySettings
from admixlab.simulation.example import SETTINGS as EXAMPLE
from admixlab.simulation.files import infer_arguments
from admixlab_dashboard.state.sources import Data, Source
from admixlab_dashboard.state.workbench import Workbench

RUN_FILE, PREFIX, SIMULATED = "run.nc", "results", "simulated"
IDS = "run.people.index"
Words = list[str]


def as_command(bench: Workbench) -> str:
    """Lines for a POSIX shell. Uploaded files go by their names, so run it in the folder that holds them."""
    data = bench.data
    assert data is not None and data.run is not None
    source = _by_files(data.source)
    notes, commands = [], _run_commands(source, data)
    run_file = source.arguments.get("run_file", RUN_FILE)
    if source.kind == "given":
        notes.append(f'# First, in Python: dashboard.state.run.save("{RUN_FILE}")')
    for command, choice, settings, files in _analyses(bench):
        words = [command, run_file]
        pheno = bench.pheno
        if pheno is None and data.truth is not None:
            pheno = f"{SIMULATED}.pheno.tsv" if source.kind == "simulation" else data.traits
        if pheno is not None:
            words += [
                "--pheno",
                _path(pheno, "traits.tsv", notes),
                *_option("trait", bench.trait_name(choice)),
            ]
        if names := bench.covariate_names():
            words += ["--covar", _path(bench.covar, "covariates.tsv", notes)]
            words += [] if bench.covariates is None else _option("covar-names", ",".join(names))
        words += [word for name, paths in files.items() for word in _option(name, paths)]
        commands.append(
            [*words, *_option("ancestry", bench.ancestry_name), *options_for(settings), "--out", PREFIX]
        )
    lines = [shlex.join(["admixlab", *map(bench.files.shown, words)]) for words in commands]
    return "\n".join([*dict.fromkeys(notes), *lines])


def as_python(bench: Workbench) -> str:
    data = bench.data
    assert data is not None
    lines = ["import admixlab as al", *_run_lines(data)]
    analyses, names = _analyses(bench), bench.covariate_names()
    if analyses:
        lines.append(f"traits = {_traits_expression(bench.pheno, data)}")
    if analyses and names:
        read = _call("read_covariates", repr(bench.covar), IDS) if isinstance(bench.covar, str) else None
        lines.append(f"covariates = {read or 'dashboard.state.covar'}[{names!r}]")
    for command, choice, settings, files in analyses:
        values = ["run", f"traits[{bench.trait_name(choice)!r}]", *(["covariates"] if names else [])]
        keywords = {"ancestry": bench.ancestry_name} | files | settings.changed()
        lines.append(
            f"{command} = {_call('heritability' if command == 'h2' else command, *values, **keywords)}"
        )
    return bench.files.shown("\n".join(lines))


def _call(function: str, *expressions: str, **keywords: Any) -> str:
    given = [*expressions, *(f"{name}={value!r}" for name, value in keywords.items())]
    return f"al.{function}({', '.join(given)})"


def _run_lines(data: Data) -> list[str]:
    kind, arguments = data.source
    if kind == "given":
        return ["run = dashboard.state.run"]
    if kind == "run":
        return [f"run = {_call('open_run', repr(arguments['run_file']))}"]
    if kind == "calls":
        return [f"run = {_call('import_calls', **arguments)}"]
    settings = _infer_settings(data).changed()
    if data.truth:
        made = _call("example") if kind == "example" else _call("simulate", **arguments)
        return [
            "from admixlab_dashboard.state.simulated import as_from_files",
            f"simulation = as_from_files({made})",
            f"run = {_call('infer', 'simulation.study', **settings)}",
        ]
    read = _call("real_example") if kind == "example" else _call("read_study", **arguments)
    return [f"study = {read}", f"run = {_call('infer', 'study', **settings)}"]


def _traits_expression(pheno: Any, data: Data) -> str:
    if isinstance(pheno, str):
        return _call("read_traits", repr(pheno), IDS)
    if pheno is not None or data.source.kind == "given":
        return "dashboard.state.traits()"
    return "simulation.traits" if data.truth else "run.people"


def _analyses(bench: Workbench) -> list[tuple[str, str, Any, dict[str, Any]]]:
    """Each command, with the parameter that names its trait, its settings and its further files."""
    name, traits = bench.trait_name("h2_trait"), bench.traits()
    if name is None or traits is None:
        return []
    scan = ("scan", "scan_trait", bench.scan_settings, bench.scan_files())
    h2 = ("h2", "h2_trait", bench.h2_settings, bench.h2_files())
    return [scan, h2] if traits[name].nunique() > 1 else [scan]


def _by_files(source: Source) -> Source:
    """The built-in examples, as the command line reaches them."""
    if source.kind != "example":
        return source
    simulated = source.arguments["example"] == "simulated"
    return Source("simulation", EXAMPLE) if simulated else Source("genotypes", real_example_files())


def _infer_settings(data: Data) -> InferSettings:
    """The run's own, which count the draws of a stopped or continued fit."""
    used = data.run.settings if data.run and data.study else {}
    return InferSettings(**{name: used[name] for name in InferSettings.names() if name in used})


def _run_commands(source: Source, data: Data) -> list[Words]:
    kind, arguments = source
    ending = [*options_for(_infer_settings(data)), "--out", RUN_FILE]
    if kind == "simulation":
        assert data.study is not None
        simulate = [
            "simulate",
            *options_for(SimulateSettings(**arguments)),
            "--no-tracts",
            "--out",
            SIMULATED,
        ]
        return [simulate, ["infer", *infer_arguments(data.study, SIMULATED), *ending]]
    if kind not in ("genotypes", "calls"):
        return []
    declared = StudySettings if kind == "genotypes" else ImportSettings
    words = ["infer" if kind == "genotypes" else "import", *_listed(arguments[kind])]
    for name, value in arguments.items():
        if name == "ancestry" and kind == "genotypes":
            specs = (
                [f"{key}={','.join(group)}".rstrip("=") for key, group in value.items()]
                if isinstance(value, dict)
                else value
            )
            words += [word for spec in specs for word in _option(name, spec)]
        elif name != kind and name not in declared.names():
            words += _option(name, ",".join(_listed(value)) if name == "cohort" else value)
    settings = declared(**{name: value for name, value in arguments.items() if name in declared.names()})
    return [[*words, *options_for(settings), *ending]]


def _option(name: str, value: Any) -> Words:
    values = _listed(value)
    return [f"--{name}={values[0]}"] if values[0].startswith("-") else [f"--{name}", *values]


def _listed(value: Any) -> Words:
    return [str(item) for item in value] if isinstance(value, list) else [str(value)]


def _path(table: Any, name: str, notes: list[str]) -> str:
    if isinstance(table, str):
        return table
    notes.append(f"# First save the table that was given in Python as {name}, with the ids first.")
    return name
