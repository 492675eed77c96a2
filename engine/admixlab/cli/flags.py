"""What a command calls the settings that the engine's errors name."""

import argparse

from admixlab.cli.options import option_name, value_text
from admixlab.runtime.errors import Setting

# Python keywords whose option has another name.
OPTION_OF = {"trait": "pheno", "trait_name": "trait", "covariates": "covar"}


def flag_of(setting: Setting, parser: argparse.ArgumentParser) -> str:
    """The option, with any value, or the word that the usage line shows for an argument without a flag."""
    name, value = OPTION_OF.get(setting.name, setting.name), setting.value
    if positional := [each for each in parser._actions if each.dest == name and not each.option_strings]:
        return str(positional[0].metavar)
    if value is None or isinstance(value, bool):
        return option_name(f"no_{name}" if value is False else name)
    words = (
        [f"{key}={value_text(each)}" for key, each in value.items()] if isinstance(value, dict) else [value]
    )
    return " ".join(f"{option_name(name)} {value_text(word)}" for word in words)
