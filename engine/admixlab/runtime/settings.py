"""Each setting is declared once; keywords, widgets, command-line options and validation derive from it."""

import reprlib
from typing import Any

import param

from admixlab.runtime.errors import InputError, Setting

ADVANCED = 2  # the `precedence` of a setting that forms fold away


class Checked(param.Parameterized):
    """A wrong value for a parameter raises InputError, in plain words. One item may stand for a list."""

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_") or name not in type(self).param:
            super().__setattr__(name, value)
            return
        declared = type(self).param[name]
        if isinstance(declared, param.List) and not isinstance(value, list | None):
            value = list(value) if isinstance(value, tuple) or getattr(value, "ndim", False) else [value]
        elif getattr(value, "ndim", None) == 0:
            value = value.item()
        try:
            if isinstance(declared, param.Number) and value != value:
                raise ValueError("param lets NaN through its bounds")
            super().__setattr__(name, value)
        except (TypeError, ValueError):
            if getattr(self, name) is value:  # it was taken, and a watcher failed
                raise
            cause = f" must be {_allowed(declared)}, not {reprlib.repr(value)}."
            raise InputError([Setting(name), cause], name) from None


class Settings(Checked):
    def __init__(self, **values: Any) -> None:
        super().__init__()
        for name, value in values.items():
            if name not in self.names():
                choices = ", ".join(self.names())
                raise InputError(["There is no setting ", Setting(name), f". Choose from: {choices}."])
            setattr(self, name, value)

    @classmethod
    def names(cls) -> list[str]:
        return [name for name in cls.param if name != "name"]

    def as_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.names()}

    def changed(self) -> dict[str, Any]:
        """The settings that differ from their defaults."""
        return {name: value for name, value in self.as_dict().items() if value != self.param[name].default}


def _allowed(declared: param.Parameter) -> str:
    """The values that a setting takes, in words."""
    if isinstance(declared, param.Selector):
        return f"one of {', '.join(map(str, declared.objects))}"
    if isinstance(declared, param.List):
        items = "a list of " + ("texts" if declared.item_type in (str, None) else "numbers")
        limits = _limits(declared.bounds, (True, True))
        return f"{items}, {limits} long" if limits else items
    if isinstance(declared, param.Number):
        number = "a whole number" if isinstance(declared, param.Integer) else "a number"
        limits = _limits(declared.bounds, declared.inclusive_bounds)
        return f"{number} that is {limits}" if limits else number
    if isinstance(declared, param.Tuple | param.Dict):
        return "a dict" if isinstance(declared, param.Dict) else f"a tuple of {declared.length} values"
    return "True or False" if isinstance(declared, param.Boolean) else "text"


def _limits(bounds: tuple[Any, Any] | None, inclusive: tuple[bool, bool]) -> str:
    words = ("at least" if inclusive[0] else "above", "at most" if inclusive[1] else "below")
    limits = zip(words, bounds or (None, None), strict=True)
    return " and ".join(f"{word} {bound:,}" for word, bound in limits if bound is not None)


class WorkerSettings(Settings):
    """Where work runs. This never changes a result."""

    threads = param.Integer(None, bounds=(1, 1024), doc="Threads to use (default: one for each core).")
    scheduler = param.String(None, doc="Address of a Dask scheduler, to run on a cluster.")
