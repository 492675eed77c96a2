"""Commands, and Python, that reproduce what is on screen."""

from typing import Any

from admixlab.cli.words import Words, option, reading_words, settings_words, study_words
from admixlab.core.settings.calls import ImportSettings
from admixlab.core.settings.columns import ColumnSettings
from admixlab.core.settings.infer import InferSettings
from admixlab.core.settings.simulate import SimulateSettings
from admixlab.io.examples import real_example_files
from admixlab.simulation.example import SETTINGS as EXAMPLE
from admixlab.simulation.files import reading_arguments
from admixlab_dashboard.formatting import bare_names
from admixlab_dashboard.state.sources import Data, DataSource
from admixlab_dashboard.state.wording import (
    call,
    panel_expression,
    shell_lines,
    study_expression,
)
from admixlab_dashboard.state.workbench import Workbench

RUN_FILE, PREFIX, SIMULATED = "run.nc", "results", "simulated"
IDS = "run.people.index"


def as_command(bench: Workbench) -> str:
    data = bench.data
    assert data is not None and data.run is not None
    source = _by_files(data.source)
    notes, commands = [], _run_commands(source, data)
    run_file = source.arguments.get("run_file", RUN_FILE)
    if source.kind == "given":
        notes.append(f'# First, in Python: dashboard.state.run.save("{RUN_FILE}")')
    for command, choice, settings, named, files in _analyses(bench):
        words = [command, run_file]
        pheno = bench.pheno
        if pheno is None and data.truth is not None:
            pheno = f"{SIMULATED}.pheno.tsv" if source.kind == "simulation" else data.traits
        if pheno is not None:
            words += [
                "--pheno",
                _path(pheno, "traits.tsv", notes),
                *option("trait", bench.trait_name(choice)),
            ]
        if names := bench.covariate_names():
            words += ["--covar", _path(bench.covar, "covariates.tsv", notes)]
            words += [] if bench.covariates is None else option("covar-names", ",".join(names))
        tables = ["traits", "covariates"] if names else ["traits"]
        words += settings_words(ColumnSettings(**bench.column_choices(*tables)))
        words += [word for name, paths in files.items() for word in option(name, paths)]
        commands.append(
            [
                *words,
                *(option("ancestry", name) if (name := bench.named_ancestry()) else []),
                *settings_words(settings, *named),
                "--out",
                PREFIX,
            ]
        )
    for others, own, prefix in _combined(bench):
        same = ["--same-trait"] if bench.same_trait else []
        commands.append(["meta", f"{PREFIX}.{own}", *others, *same, "--out", f"combined_{prefix}"])
    return "\n".join([*dict.fromkeys(notes), shell_lines(commands)]).strip()


def as_python(bench: Workbench) -> str:
    data = bench.data
    assert data is not None
    lines = ["import admixlab as al", *_run_lines(data)]
    analyses, names = _analyses(bench), bench.covariate_names()
    if analyses:
        lines.append(f"traits = {_traits_expression(bench, data)}")
    if analyses and names:
        given = repr(bench.covar) if isinstance(bench.covar, str) else "dashboard.state.covar"
        read = call("al.read_covariates", given, IDS, **bench.column_choices("covariates"))
        lines.append(f"covariates = {read}[{names!r}]")
    for command, choice, _, named, files in analyses:
        values = ["run", f"traits[{bench.trait_name(choice)!r}]", *(["covariates"] if names else [])]
        ancestry = bench.named_ancestry()
        keywords = ({"ancestry": ancestry} if ancestry else {}) | files | named
        lines.append(
            f"{command} = {call('al.heritability' if command == 'h2' else 'al.scan', *values, **keywords)}"
        )
    for others, _, name in _combined(bench):
        same = ", same_trait=True" if bench.same_trait else ""
        lines.append(f"combined_{name} = al.meta([{name}, {repr(others)[1:]}{same})")
    return bare_names("\n".join(lines))


def _run_lines(data: Data) -> list[str]:
    kind, arguments = data.source
    if kind == "given":
        return ["run = dashboard.state.run"]
    if kind == "run":
        return [f"run = {call('al.open_run', repr(arguments['run_file']))}"]
    if kind == "calls":
        return [f"run = {call('al.import_calls', **arguments)}"]
    settings = _infer_settings(data).changed()
    if data.truth:
        panel, values = _panel_and_settings(arguments)
        made = (
            "al.example()" if kind == "example" else call("al.simulate", *panel_expression(panel), **values)
        )
        return [
            "from admixlab_dashboard.state.simulated import as_from_files",
            f"simulation = as_from_files({made})",
            f"run = {call('al.infer', 'simulation.study', **settings)}",
        ]
    read = "al.real_example()" if kind == "example" else study_expression(arguments)
    return [f"study = {read}", f"run = {call('al.infer', 'study', **settings)}"]


def _traits_expression(bench: Workbench, data: Data) -> str:
    if isinstance(pheno := bench.pheno, str):
        return call("al.read_traits", repr(pheno), IDS, **bench.column_choices("traits"))
    if pheno is not None or data.source.kind == "given":
        return "dashboard.state.traits()"
    return "simulation.traits" if data.truth else "run.people"


def _analyses(bench: Workbench) -> list[tuple[str, str, Any, dict[str, Any], dict[str, Any]]]:
    """Each command, with the parameter that names its trait, its settings, those to name, and its files."""
    name, traits = bench.trait_name("h2_trait"), bench.traits()
    if name is None or traits is None:
        return []
    scan = ("scan", "scan_trait", bench.scan_settings, bench.scan_options(), bench.scan_files())
    h2 = ("h2", "h2_trait", bench.h2_settings, bench.h2_settings.changed(), bench.h2_files())
    return [scan, h2] if traits[name].nunique() > 1 else [scan]


def _combined(bench: Workbench) -> list[tuple[list[str], str, str]]:
    """Other cohorts' files, with the ending of this cohort's file and the command that writes it."""
    others = {"scan": (bench.other_scans, "scan.tsv"), "h2": (bench.other_cohorts, "h2.json")}
    return [(*others[command], command) for command, *_ in _analyses(bench) if others[command][0]]


def _by_files(source: DataSource) -> DataSource:
    """The built-in examples, as the command line reaches them."""
    if source.kind != "example":
        return source
    simulated = source.arguments["example"] == "simulated"
    return DataSource("simulation", EXAMPLE) if simulated else DataSource("genotypes", real_example_files())


def _infer_settings(data: Data) -> InferSettings:
    """The run's own, which count the draws of a stopped or continued fit."""
    used = data.run.settings if data.run and data.study else {}
    return InferSettings(**{name: used[name] for name in InferSettings.names() if name in used})


def _run_commands(source: DataSource, data: Data) -> list[Words]:
    kind, arguments = source
    from_par = ("burn_in", "draws", "seed") if "par" in arguments else ()
    ending = [*settings_words(_infer_settings(data), *from_par), "--out", RUN_FILE]
    if kind == "simulation":
        assert data.study is not None
        panel, values = _panel_and_settings(arguments)
        options = [*study_words(panel), *settings_words(SimulateSettings(**values)), "--no-tracts"]
        infer = ["infer", *study_words(reading_arguments(data.study, SIMULATED)), *ending]
        return [["simulate", *options, "--out", SIMULATED], infer]
    if kind == "calls":
        return [["import", *reading_words(arguments, "calls", ImportSettings), *ending]]
    return [["infer", *study_words(arguments), *ending]] if kind == "genotypes" else []


def _panel_and_settings(arguments: dict[str, Any]) -> tuple[dict[str, Any] | None, dict[str, Any]]:
    values = dict(arguments)
    return values.pop("panel", None), values


def _path(table: Any, name: str, notes: list[str]) -> str:
    if isinstance(table, str):
        return table
    notes.append(f"# First save the table that was given in Python as {name}, with the ids first.")
    return name
