"""Commands, and Python, that reproduce what is on screen."""

from typing import Any, NamedTuple

from admixlab.cli.options import value_text
from admixlab.cli.words import Words, option, reading_words, settings_words, study_words
from admixlab.core.settings.calls import ImportSettings
from admixlab.core.settings.columns import ColumnSettings
from admixlab.core.settings.h2 import HeritabilitySettings
from admixlab.core.settings.infer import InferSettings
from admixlab.core.settings.scan import ScanSettings
from admixlab.core.settings.simulate import SimulateSettings
from admixlab.core.study import Study
from admixlab.io.examples import real_example_files
from admixlab.simulation.files import reading_arguments
from admixlab_dashboard.state.analysis import is_path
from admixlab_dashboard.state.sources import Data
from admixlab_dashboard.state.stamps import named_files
from admixlab_dashboard.state.summaries import for_every_trait
from admixlab_dashboard.state.wording import (
    call,
    panel_expression,
    python_lines,
    shell_lines,
    study_expression,
    train_words,
)
from admixlab_dashboard.state.workbench import Workbench

IDS = "run.people.index"
EVERY = "all_traits"  # stands where `scan_trait` or `h2_trait` would name one trait
UNSETTLED = "# The fit was stopped during burn-in, which nothing repeats. Press Continue, then copy this."
REPLACED = "# The run's files have been changed or removed since it was made. This needs them as they were."


class Analysis(NamedTuple):
    """A command, the parameter that names its trait, and the keywords that differ from their defaults."""

    command: str
    choice: str
    settings: Words
    keywords: dict[str, Any]
    files: dict[str, Any]


class Outputs(NamedTuple):
    """The names that the commands write to."""

    run: str
    results: str
    every_trait: str
    simulated: str
    combined: dict[str, str]  # by the command whose results are combined

    @classmethod
    def beside(cls, bench: Workbench) -> "Outputs":
        """None of them starts the name of a file that is read, which it would replace."""
        read = (
            [choice.value for choice in bench.record().values() if choice.files],
            bench.other_scans,
            bench.other_cohorts,
            bench.variants.choices.genotypes,
        )
        taken = {path.name.partition(".")[0] for path in named_files(read)}

        def free(stem: str) -> str:
            return free(f"new_{stem}") if stem in taken else stem

        combined = {command: free(f"combined_{command}") for command in ("scan", "h2")}
        return cls(f"{free('run')}.nc", free("results"), free("every_trait"), free("simulated"), combined)


def as_command(bench: Workbench, with_ids: bool = True) -> str:
    """Without ids, it leaves out the list of people who were flagged."""
    data, out = bench.data, Outputs.beside(bench)
    assert data is not None and data.run is not None
    notes, commands = _caveats(data), _run_commands(data, out)
    run_file = out.run if commands else data.source.arguments.get("run_file", out.run)
    if data.source.kind == "given":
        notes.append(f'# First, in Python: dashboard.state.run.save("{out.run}")')
    for analysis in _analyses(bench):
        words = [analysis.command, run_file, *_table_words(bench, analysis.choice, out, notes)]
        words += [word for name, paths in analysis.files.items() for word in option(name, paths)]
        words += option("ancestry", name) if (name := bench.named_ancestry()) else []
        prefix = out.every_trait if analysis.choice == EVERY else out.results
        commands.append([*words, *analysis.settings, "--out", prefix])
    commands += [_variant_words(bench, name, run_file, out, notes) for name in bench.variants.on_show()]
    for others, own, command in _combined(bench):
        same = ["--same-trait"] if bench.same_trait else []
        commands.append(["meta", f"{out.results}.{own}", *others, *same, "--out", out.combined[command]])
    return "\n".join([*dict.fromkeys(notes), shell_lines(commands, bench.files, with_ids)]).strip()


def _table_words(bench: Workbench, choice: str, out: Outputs, notes: list[str]) -> Words:
    """The options that give the trait of `scan_trait` or `h2_trait`, and the covariates."""
    data, pheno, words, tables = bench.data, bench.pheno, [], []
    if pheno is None and data.truth is not None:
        pheno = f"{out.simulated}.pheno.tsv" if data.made_up else data.traits
    if pheno is not None and not bench.takes_own_status(choice):
        words += ["--pheno", _path(pheno, "traits.tsv", notes), *option("trait", _traits(bench, choice))]
        tables.append("traits")
    if names := bench.covariate_names():
        words += ["--covar", _path(bench.covar, "covariates.tsv", notes)]
        tables.append("covariates")
        if names != bench.column_names("covariates"):
            words += option("covar-names", value_text(names))
    return [*words, *settings_words(ColumnSettings(**bench.column_choices(*tables)))]


def _traits(bench: Workbench, choice: str) -> str | list[str] | None:
    return bench.every_trait() if choice == EVERY else bench.trait_name(choice)


def as_python(bench: Workbench) -> str:
    data = bench.data
    assert data is not None
    lines = _run_lines(data)
    analyses, names = _analyses(bench), bench.covariate_names()
    if not all(bench.takes_own_status(analysis.choice) for analysis in analyses):
        lines.append(f"traits = {_traits_expression(bench, data)}")
    if analyses and names:
        given = repr(str(bench.covar)) if is_path(bench.covar) else "dashboard.state.covar"
        read = call("al.read_covariates", given, IDS, **_column_keywords(bench, "covariates", "status"))
        lines.append(f"covariates = {read}[{names!r}]")
    for command, choice, _, named, files in analyses:
        values = ["run", *_table_expressions(bench, choice)]
        ancestry = bench.named_ancestry()
        keywords = ({"ancestry": ancestry} if ancestry else {}) | files | named
        made = call("al.heritability" if command == "h2" else "al.scan", *values, **keywords)
        lines.append(f"{'every_trait' if choice == EVERY else command} = {made}")
    lines += [_variant_line(bench, name) for name in bench.variants.on_show()]
    for others, _, name in _combined(bench):
        same = ", same_trait=True" if bench.same_trait else ""
        lines.append(f"combined_{name} = al.meta([{name}, {repr(others)[1:]}{same})")
    return "\n".join([*_caveats(data), python_lines(lines, bench.files)])


def training_command(bench: Workbench) -> str:
    """For the model on show."""
    question = bench.training.answered("model")
    return shell_lines([train_words(question[0], "model.nc")], bench.files) if question else ""


def _table_expressions(bench: Workbench, choice: str) -> list[str]:
    table = "run.people" if bench.takes_own_status(choice) else "traits"
    return [f"{table}[{_traits(bench, choice)!r}]", *(["covariates"] if bench.covariate_names() else [])]


def _variant_words(bench: Workbench, name: str, run_file: str, out: Outputs, notes: list[str]) -> Words:
    """The command finemap, gwas or score."""
    variants, genotypes = bench.variants, bench.variants.genotypes()
    if isinstance(genotypes, Study) and bench.data.made_up:
        genotypes = reading_arguments(genotypes, out.simulated)["genotypes"]
    elif isinstance(genotypes, Study):
        notes.append("# In place of GENOTYPES, name the files of the study that was given in Python.")
        genotypes = "GENOTYPES"
    words = [name, run_file, *option("genotypes", genotypes)]
    words += [] if name == "score" else _table_words(bench, "scan_trait", out, notes)
    words += [word for keyword, path in variants.files(name).items() for word in option(keyword, path)]
    settings = type(variants.settings(name))(**variants.options(name))
    return [*words, *settings_words(settings), "--out", out.results]


def _variant_line(bench: Workbench, name: str) -> str:
    variants, genotypes = bench.variants, bench.variants.genotypes()
    own = "simulation.study" if bench.data.made_up else "dashboard.state.data.study"
    values = ["run", own if isinstance(genotypes, Study) else repr(genotypes)]
    values += [] if name == "score" else _table_expressions(bench, "scan_trait")
    return f"{name} = {call(f'al.{name}', *values, **variants.files(name), **variants.options(name))}"


def _caveats(data: Data) -> list[str]:
    made_here = data.source.kind != "given" and (data.study is not None or data.saved_draws is not None)
    unsettled = [UNSETTLED] if made_here and not data.kept_draws else []
    return unsettled + ([] if data.is_from(data.source) else [REPLACED])


def _column_keywords(bench: Workbench, table: str, foreign: str) -> dict[str, Any]:
    return {name: value for name, value in bench.column_choices(table).items() if name != foreign}


def _run_lines(data: Data) -> list[str]:
    kind, arguments = data.source
    if kind == "given":
        return ["run = dashboard.state.run"]
    if kind == "run":
        opened, added = call("al.open_run", repr(arguments["run_file"])), _added_draws(data)
        return [f"run = {call('al.infer', opened, draws=added) if added else opened}"]
    if kind in ("calls", "merge"):
        return [f"run = {call('al.merge' if kind == 'merge' else 'al.import_calls', **arguments)}"]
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
    if is_path(pheno := bench.pheno):
        return call(
            "al.read_traits", repr(str(pheno)), IDS, **_column_keywords(bench, "traits", "categorical")
        )
    if pheno is not None or data.source.kind == "given":
        return "dashboard.state.traits()"
    return "simulation.traits" if data.truth else "run.people"


def _analyses(bench: Workbench) -> list[Analysis]:
    name, traits = bench.trait_name("h2_trait"), bench.trait_table("h2_trait")
    if name is None or traits is None:
        return []
    risks, options = bench.scan_options(), bench.h2_options()
    scan_words = settings_words(ScanSettings(**risks), *risks)
    scan = Analysis("scan", "scan_trait", scan_words, risks, bench.scan_files())
    fits = {"h2_trait": options} | ({EVERY: for_every_trait(options)} if bench.every_trait() else {})
    h2 = [
        Analysis("h2", choice, settings_words(HeritabilitySettings(**own)), own, bench.h2_files())
        for choice, own in fits.items()
    ]
    return [scan, *h2] if traits[name].nunique() > 1 else [scan]


def _combined(bench: Workbench) -> list[tuple[list[str], str, str]]:
    """Other cohorts' files, with the ending of this cohort's file and the command that writes it."""
    others = {"scan": (bench.other_scans, "scan.tsv"), "h2": (bench.other_cohorts, "h2.json")}
    commands = dict.fromkeys(analysis.command for analysis in _analyses(bench))
    return [(*others[command], command) for command in commands if others[command][0]]


def _added_draws(data: Data) -> int:
    """Those that Continue has added to a saved run."""
    return 0 if data.saved_draws is None else data.kept_draws - data.saved_draws


def _infer_settings(data: Data) -> InferSettings:
    """The run's own, which count the draws of a stopped or continued fit."""
    used = data.run.settings if data.run and data.study else {}
    return InferSettings(**{name: used[name] for name in InferSettings.names() if name in used})


def _run_commands(data: Data, out: Outputs) -> list[Words]:
    kind, arguments = data.source
    if added := _added_draws(data):
        return [["infer", arguments["run_file"], "--draws", str(added), "--out", out.run]]
    from_par = ("burn_in", "draws", "seed") if "par" in arguments else ()
    ending = [*settings_words(_infer_settings(data), *from_par), "--out", out.run]
    if data.made_up:
        assert data.study is not None
        panel, values = _panel_and_settings(arguments)
        options = (
            ["--example"]
            if kind == "example"
            else [*study_words(panel), *settings_words(SimulateSettings(**values))]
        )
        infer = ["infer", *study_words(reading_arguments(data.study, out.simulated)), *ending]
        return [["simulate", *options, "--no-tracts", "--out", out.simulated], infer]
    if kind == "example":
        return [["infer", *study_words(real_example_files()), *ending]]
    if kind == "merge":
        return [["merge", *arguments["runs"], *ending]]
    if kind == "calls":
        return [["import", *reading_words(arguments, "calls", ImportSettings), *ending]]
    return [["infer", *study_words(arguments), *ending]] if kind == "genotypes" else []


def _panel_and_settings(arguments: dict[str, Any]) -> tuple[dict[str, Any] | None, dict[str, Any]]:
    values = dict(arguments)
    return values.pop("panel", None), values


def _path(table: Any, name: str, notes: list[str]) -> str:
    if is_path(table):
        return str(table)
    notes.append(f"# First save the table that was given in Python as {name}, with the ids first.")
    return name
