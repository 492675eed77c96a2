import argparse
import pkgutil
from importlib import import_module

import param
import pytest

from admixlab import InputError
from admixlab.cli import build_parser, main
from admixlab.cli.options import add_settings, settings_from
from admixlab.cli.words import settings_words
from admixlab.core import settings
from admixlab.core.settings.infer import InferSettings
from admixlab.runtime.errors import Setting
from admixlab.runtime.settings import Settings

for module in pkgutil.iter_modules(settings.__path__):
    import_module(f"admixlab.core.settings.{module.name}")
DECLARED = param.concrete_descendents(Settings)


@pytest.mark.parametrize("name", sorted(DECLARED))
def test_every_switch_and_choice_survives_the_command_line(name):
    kind, parser = DECLARED[name], argparse.ArgumentParser()
    add_settings(parser, kind)
    declared = {name: kind.param[name] for name in kind.names()}
    changed = {name: not each.default for name, each in declared.items() if isinstance(each, param.Boolean)}
    changed |= {name: each.objects[-1] for name, each in declared.items() if isinstance(each, param.Selector)}
    parsed = settings_from(parser.parse_args(settings_words(kind(**changed))), kind)
    assert kind(**parsed).as_dict() == kind(**changed).as_dict()


@pytest.mark.parametrize(
    "values", [{"chains": 0}, {"draws": 1.5}, {"max_ld": float("nan")}, {"parents": "both"}]
)
def test_a_bad_value_names_its_setting(values):
    with pytest.raises(InputError, match=next(iter(values))) as refusal:
        InferSettings(**values)
    assert refusal.value.field in values


@pytest.mark.parametrize(
    ("command", "setting", "flag"),
    [
        ("scan", Setting("trait"), "--pheno"),
        ("scan", Setting("trait_name"), "--trait"),
        ("scan", Setting("covariates"), "--covar"),
        ("scan", Setting("risk", [1.5, 2]), "--risk 1.5,2"),
        ("h2", Setting("genotypes"), "--genotypes"),
        ("infer", Setting("genotypes"), "GENOTYPES"),
        ("infer", Setting("no_references", True), "--no-references"),
        ("infer", Setting("ancestry", {"NAME": ["POP", "POP"]}), "--ancestry NAME=POP,POP"),
    ],
)
def test_a_command_calls_a_setting_by_its_own_flag(command, setting, flag):
    args = build_parser().parse_args([command, "input", "--out", "output"])
    assert InputError(["Give ", setting, "."]).worded(args.flag_of) == f"Give {flag}."


def test_a_bad_value_on_the_command_line_names_its_flag_and_what_is_allowed(tmp_path, capsys):
    assert main(["simulate", "--share-sd", "2", "--out", str(tmp_path / "x")]) == 1
    assert (
        "--share-sd must be a number that is at least 0 and at most 0.5, not 2.0." in capsys.readouterr().err
    )
