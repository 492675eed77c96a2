import argparse
import pkgutil
from importlib import import_module

import param
import pytest

from admixlab import InputError
from admixlab.cli.options import add_settings, options_for, settings_from
from admixlab.core import settings
from admixlab.core.settings.infer import InferSettings

for module in pkgutil.iter_modules(settings.__path__):
    import_module(f"admixlab.core.settings.{module.name}")
DECLARED = param.concrete_descendents(settings.Settings)


@pytest.mark.parametrize("name", sorted(DECLARED))
def test_every_switch_and_choice_survives_the_command_line(name):
    kind, parser = DECLARED[name], argparse.ArgumentParser()
    add_settings(parser, kind)
    declared = {name: kind.param[name] for name in kind.names()}
    changed = {name: not each.default for name, each in declared.items() if isinstance(each, param.Boolean)}
    changed |= {name: each.objects[-1] for name, each in declared.items() if isinstance(each, param.Selector)}
    parsed = settings_from(parser.parse_args(options_for(kind(**changed))), kind)
    assert kind(**parsed).as_dict() == kind(**changed).as_dict()


@pytest.mark.parametrize(
    "values", [{"chains": 0}, {"draws": 1.5}, {"max_ld": float("nan")}, {"parents": "both"}]
)
def test_a_bad_value_names_its_setting(values):
    with pytest.raises(InputError, match=next(iter(values))) as refusal:
        InferSettings(**values)
    assert refusal.value.field in values
