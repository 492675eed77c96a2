"""What decided some results, as it stood then; and how two such records differ."""

from pathlib import Path
from typing import Any, NamedTuple

from admixlab.cli.inputs import FILE_OPTIONS
from admixlab_dashboard.formatting import setting_text
from admixlab_dashboard.state.stamps import Stamps, stamps

FILE_FIELDS = (*FILE_OPTIONS, "run_file", "panel")


class Choice(NamedTuple):
    """A value, with the identity of any files that it names."""

    value: Any
    files: Stamps = ()

    @property
    def text(self) -> str:
        values = self.value if isinstance(self.value, list) else [self.value]
        return setting_text(
            [Path(each).name for each in values]
            if self.files and isinstance(values[0], str | Path)
            else self.value
        )


Record = dict[str, Choice]


def record_of(values: dict[str, Any]) -> Record:
    """Only fields for files are looked up, or a guest could type a path and learn that it is there."""
    return {
        name: Choice(value, stamps({name: value}) if name.rpartition(": ")[2] in FILE_FIELDS else ())
        for name, value in values.items()
    }


def differences(before: Record, after: Record) -> list[tuple[str, str, str]]:
    """The name of each choice that differs, with its two values in words."""
    rows = []
    for name in before | after:
        old, new = before.get(name, Choice(None)), after.get(name, Choice(None))
        analysis, _, setting = name.rpartition(": ")
        if (
            analysis in ("scan", "heritability")
            and setting not in FILE_FIELDS
            and (name in before) != (name in after)
        ):
            continue  # it applies to only one of them, for a reason that is listed
        if old != new:
            rows.append((name, old.text, new.text + " (another file)" * (old.text == new.text)))
    return rows
