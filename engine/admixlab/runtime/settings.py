"""Each setting is declared once; keywords, widgets, command-line options and validation derive from it."""

from typing import Any

import param

from admixlab.runtime.errors import InputError

ADVANCED = 2  # the `precedence` of a setting that forms fold away


class Settings(param.Parameterized):
    def __init__(self, **values: Any) -> None:
        super().__init__()
        for name, value in values.items():
            if name not in self.names():
                raise InputError(f"There is no setting {name!r}. Choose from: {', '.join(self.names())}.")
            declared = self.param[name]
            if isinstance(declared, param.List) and not isinstance(value, list | None):
                value = list(value) if isinstance(value, tuple) or getattr(value, "ndim", False) else [value]
            elif getattr(value, "ndim", None) == 0:
                value = value.item()
            if isinstance(declared, param.Number) and value != value:
                raise InputError(f"The setting {name} must be a number, not {value}.", name)
            try:
                setattr(self, name, value)
            except (TypeError, ValueError) as error:
                cause = str(error).replace(f"{type(self).__name__}.", "")
                raise InputError(f"Bad value for {name}: {cause}", name) from None

    @classmethod
    def names(cls) -> list[str]:
        return [name for name in cls.param if name != "name"]

    def as_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.names()}

    def changed(self) -> dict[str, Any]:
        """The settings that differ from their defaults."""
        return {name: value for name, value in self.as_dict().items() if value != self.param[name].default}


class WorkerSettings(Settings):
    """Where work runs. This never changes a result."""

    threads = param.Integer(None, bounds=(1, 1024), doc="Threads to use (default: one for each core).")
    scheduler = param.String(None, doc="Address of a Dask scheduler, to run on a cluster.")
