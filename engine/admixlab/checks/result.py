"""What the checks found."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from admixlab.core.study import Study
from admixlab.io.writing import write_results
from admixlab.runtime.outputs import FilePath

FLAG_COLUMNS = ["kind", "id", "check", "reason"]
ENDINGS = (".exclude.tsv", ".people.tsv", ".markers.tsv", ".leave1out.tsv")
SHOWN_FLAGS = 5


@dataclass(frozen=True, eq=False, repr=False)
class Check:
    """What `check` found.

    flags: `kind` (marker or person), `id`, `check` and `reason`.
    counts: indexed by check, with how many were `tested` (0 if it could not be done) and `flagged`.
    people, markers: every statistic, indexed by id.
    peaks: each peak's scores with and without its best marker, and whether it `stands`.
    """

    flags: pd.DataFrame
    counts: pd.DataFrame
    people: pd.DataFrame
    markers: pd.DataFrame
    peaks: pd.DataFrame
    notes: tuple[str, ...] = ()

    def flagged(self, kind: str) -> list[str]:
        """The ids of the flagged of one kind: `marker` or `person`."""
        return list(self.flags["id"][self.flags["kind"] == kind].unique())

    def cleaned(self, study: Study) -> Study:
        """`study` less the flagged markers and people."""
        return study.without(self.flagged("marker"), self.flagged("person"))

    def save(self, prefix: FilePath) -> list[Path]:
        """Write the tables. The first, PREFIX.exclude.tsv, is for the `exclude` of `read_study`."""
        tables = [self.flags, self.people.reset_index(), self.markers.reset_index(), self.peaks]
        return write_results(prefix, dict(zip(ENDINGS, tables, strict=True)))

    def describe(self) -> str:
        lines = []
        for name, tested, flagged in self.counts[["tested", "flagged"]].itertuples():
            lines.append(f"{name}: {flagged:,} flagged of {tested:,}" if tested else f"{name}: not tested")
            shown = self.flags[self.flags["check"] == name].head(SHOWN_FLAGS)
            lines += [f"    {flag.id}: {flag.reason}" for flag in shown.itertuples()]
            lines += [f"    and {flagged - len(shown):,} more"] * (flagged > len(shown))
        return "\n".join([*lines, *self.notes])

    def __repr__(self) -> str:
        markers, people = len(self.flagged("marker")), len(self.flagged("person"))
        return f"Check({markers:,} markers and {people:,} people flagged)"
