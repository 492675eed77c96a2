"""What the checks found."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from admixlab.core.study import Study
from admixlab.io.result_files import read_summary, typed
from admixlab.io.writing import unguarded, write_results
from admixlab.runtime.outputs import FilePath

FLAG_COLUMNS = ["kind", "id", "check", "reason"]
ENDINGS = (".exclude.tsv", ".people.tsv", ".markers.tsv", ".leave1out.tsv", ".relatives.tsv")
CHECK_ENDING = ".check.json"
PEAK_COLUMNS = ["chrom", "bp", "cm", "lod", "p", "left_out_marker", "lod_without_marker", "p_without_marker"]
TEXT = ["id", "chrom", "sex", "sex_from_x", "duplicate_of"]
SHOWN_FLAGS = 5
PAIR_COLUMNS = ["first", "second", "relatedness"]


def no_relatives() -> pd.DataFrame:
    return pd.DataFrame(columns=PAIR_COLUMNS)


@dataclass(frozen=True, eq=False, repr=False)
class Check:
    """What `check` found.

    flags: `kind` (marker or person), `id`, `check` and `reason`.
    counts: indexed by check, with how many were `tested` (0 if it could not be done) and `flagged`.
    people, markers: every statistic, indexed by id.
    peaks: each peak's scores with and without its best marker, and whether it `stands`.
    relatives: related pairs, as `Run.kinship` has them.
    """

    flags: pd.DataFrame
    counts: pd.DataFrame
    people: pd.DataFrame
    markers: pd.DataFrame
    peaks: pd.DataFrame
    notes: tuple[str, ...] = ()
    relatives: pd.DataFrame = field(default_factory=no_relatives)

    def flagged(self, kind: str) -> list[str]:
        """The ids of the flagged of one kind: `marker` or `person`."""
        return list(self.flags["id"][self.flags["kind"] == kind].unique())

    def cleaned(self, study: Study) -> Study:
        """`study` less the flagged markers and people."""
        return study.without(self.flagged("marker"), self.flagged("person"))

    def save(self, prefix: FilePath) -> list[Path]:
        """Write PREFIX.exclude.tsv, for the `exclude` of `read_study`; the tables; and PREFIX.check.json."""
        tables = [
            self.flags,
            self.people.reset_index(),
            self.markers.reset_index(),
            self.peaks,
            self.relatives,
        ]
        # The flags stand here too, since users delete rows from the table.
        summary = {"counts": self.counts.reset_index(), "flags": self.flags, "peaks": self.peaks}
        summary["relatives"] = self.relatives
        results = dict(zip(ENDINGS, tables, strict=True)) | {CHECK_ENDING: summary | {"notes": self.notes}}
        return write_results(prefix, results)

    def describe(self) -> str:
        """The counts, the first flags of each check, and the notes."""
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


def open_check(prefix: str) -> Check:
    summary = read_summary(prefix + CHECK_ENDING)
    peaks = pd.DataFrame(summary["peaks"], columns=[*PEAK_COLUMNS, "stands"])
    return Check(
        pd.DataFrame(summary["flags"], columns=FLAG_COLUMNS),
        pd.DataFrame(summary["counts"]).set_index("check"),
        _read_by_id(f"{prefix}.people.tsv"),
        _read_by_id(f"{prefix}.markers.tsv"),
        typed(peaks).astype({"stands": bool}),
        tuple(summary["notes"]),
        pd.DataFrame(summary["relatives"], columns=PAIR_COLUMNS),
    )


def _read_by_id(path: str) -> pd.DataFrame:
    """Ids such as 007 or NA stay text."""
    numeric = pd.read_table(path, nrows=0).columns.difference(TEXT)
    missing, converters = dict.fromkeys(numeric, "NA"), dict.fromkeys(TEXT, unguarded)
    return pd.read_table(path, converters=converters, keep_default_na=False, na_values=missing).set_index(
        "id"
    )
