"""Command-line options made from declared settings, and back."""

import argparse
import csv
import io
from collections.abc import Callable, Collection
from typing import Any

import param

from admixlab.runtime.settings import Settings


def add_settings(
    parser: argparse.ArgumentParser, settings: type[Settings], without: Collection[str] = ()
) -> None:
    for name in (name for name in settings.names() if name not in without):
        declared = settings.param[name]
        default = declared.default
        shown = "" if default in (None, []) else f" Default: {value_text(default)}."
        parser.add_argument(
            option_name(name),
            dest=name,
            default=argparse.SUPPRESS,
            help=(declared.doc + shown).replace("%", "%%"),
            **_parsing(declared),
        )


def settings_from(args: argparse.Namespace, settings: type[Settings]) -> dict[str, Any]:
    """The settings that were given on the command line."""
    return {name: getattr(args, name) for name in settings.names() if hasattr(args, name)}


def _parsing(declared: param.Parameter) -> dict[str, Any]:
    if isinstance(declared, param.Boolean):
        # argparse reads any option that starts with --no- as the false half of a pair.
        return {"action": "store_true" if declared.name.startswith("no_") else argparse.BooleanOptionalAction}
    if isinstance(declared, param.Selector):
        return {"choices": list(declared.objects)}
    if isinstance(declared, param.Integer):
        return {"type": int, "metavar": "N"}
    if isinstance(declared, param.Number):
        return {"type": float, "metavar": "X"}
    if isinstance(declared, param.List):
        item = str if declared.item_type is str else float
        return {"type": _comma_separated(item), "action": "extend", "metavar": "A[,B]"}
    return {}


def _comma_separated(item: type) -> Callable[[str], list[Any]]:
    def values(text: str) -> list[Any]:
        return [item(word) for word in list_items(text)]

    return values


def option_name(name: str) -> str:
    return "--" + name.replace("_", "-")


def value_text(value: Any) -> str:
    """In a list, a name that holds a comma goes in double quotes."""
    if not isinstance(value, list | tuple):
        return str(value)
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(value)
    return line.getvalue()


def list_items(text: str) -> list[str]:
    """The reverse of `value_text`."""
    return [word.strip() for word in next(csv.reader([text], skipinitialspace=True)) or [""]]
