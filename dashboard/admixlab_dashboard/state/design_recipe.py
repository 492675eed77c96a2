"""Commands, and Python, that reproduce the Design view."""

from admixlab.cli.words import settings_words, study_words
from admixlab.core.settings.design import PanelSettings, TrialSettings
from admixlab_dashboard.state.wording import call, panel_expression, python_lines, shell_lines
from admixlab_dashboard.state.workbench import Workbench


def as_command(bench: Workbench) -> str:
    plan = bench.planning
    commands = [
        ["power", *settings_words(plan.power), "--out", "theory"],
        ["power", *settings_words(plan.precision, "people"), "--out", "precision"],
    ]
    if question := plan.answered("trials"):
        options = settings_words(TrialSettings(**question[1]), "replicates")
        commands.append(["power", *study_words(question[0]), *options, "--out", "simulated"])
    if question := plan.answered("panel"):
        options = settings_words(PanelSettings(**question[1]))
        commands.append(["panel", *study_words(question[0]), *options, "--out", "markers"])
    return shell_lines(commands, bench.files)


def as_python(bench: Workbench) -> str:
    plan = bench.planning
    lines = [
        "from admixlab.design.power import h2_precision",
        f"theory = {call('al.power', **plan.power.changed())}",
        f"h2_se = {call('h2_precision', **plan.precision.changed())}",
    ]
    if question := plan.answered("trials"):
        lines.append(f"trials = {call('al.simulate_power', *panel_expression(question[0]), **question[1])}")
    if question := plan.answered("panel"):
        [panel], values = panel_expression(question[0]), dict(question[1])
        lines.append(f"panel = {call('al.choose_panel', panel, **values) if 'markers' in values else panel}")
        values.pop("markers", None)
        lines.append(f"information = {call('al.information', 'panel', **values)}")
    return python_lines(lines, bench.files)
