"""The one shape that every genotype format is read into."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from admixlab.core.numbers import to_numbers, to_whole_numbers
from admixlab.core.people import person_ids, read_sexes, undoubled
from admixlab.core.study import Genotypes, GenotypeSubset, as_dosages
from admixlab.io.genotypes.choice import Choice, passed, stated_r2
from admixlab.io.summary import Summary
from admixlab.runtime.arrays import Array, Integers
from admixlab.runtime.errors import InputError
from admixlab.runtime.wording import listed

UNKNOWN_ALLELE = "."


@dataclass(frozen=True, eq=False)
class GenotypeFile:
    """The chosen records of a file, indels and repeated positions too, in the file's order.

    people: indexed by id, with the columns of `Study.people`, and `population`.
    markers: `id`, `chrom`, `bp`, `genetic` (a position in an unknown unit, or 0), `counted`, `other`,
        `counts_alt` (False in EIGENSTRAT, which counts the reference allele), `passed` (FILTER) and `r2`
        (of imputation, or NaN);
        `open_genotypes` adds `input_chrom`, the file's own name for the chromosome.
    reference_counts: [marker, ancestry, 2], when the marker file carries them.
    left_out: the number of records that were not chosen, by reason.
    """

    path: Path
    people: pd.DataFrame
    markers: pd.DataFrame
    genotypes: Genotypes
    reference_counts: Array | None = None
    read_dosages: Callable[[Integers], Array] | None = None
    left_out: Counter[str] = field(default_factory=Counter)

    def dosages(self, markers: Integers) -> Array:
        """float32 [marker, person]: expected copies of the counted allele, 0 to 2 even if haploid, or NaN.

        They are the hard calls where the file has no dosages, or `Choice.dosages` did not ask for them.
        """
        return self.read_dosages(markers) if self.read_dosages else as_dosages(self.genotypes.counts(markers))

    def chosen(self, choice: Choice) -> "GenotypeFile":
        """For formats with random access, which are opened whole."""
        rows = np.flatnonzero(choice.kept(self.markers, left_out := Counter[str](), {}))
        if len(rows) == len(self.markers):
            return self
        return replace(
            self,
            markers=self.markers.iloc[rows].reset_index(drop=True),
            genotypes=GenotypeSubset(self.genotypes, rows, np.arange(len(self.people))),
            reference_counts=None if self.reference_counts is None else self.reference_counts[rows],
            read_dosages=self.read_dosages and (lambda markers: self.dosages(rows[markers])),
            left_out=left_out,
        )

    def account(self, summary: Summary, kind: str = "markers") -> None:
        """Count the records left out."""
        summary.count(f"{kind} read", self.left_out.total())
        for reason, number in self.left_out.items():
            summary.count(f"{kind} dropped: {reason}", number)


def people_table(
    path: Path,
    ids: pd.Series,
    family: pd.Series | None = None,
    sex: pd.Series | None = None,
    status: Array | None = None,
    population: pd.Series | None = None,
) -> pd.DataFrame:
    """`GenotypeFile.people`, from columns of text."""
    columns = {
        "family": "" if family is None else family.to_numpy(),
        "input_id": ids.to_numpy(),
        "input_order": np.arange(len(ids)),
        "sex": "U" if sex is None else read_sexes(sex),
        "status": np.nan if status is None else status,
        "population": "" if population is None else population.to_numpy(),
    }
    return pd.DataFrame(columns, index=person_ids(path, undoubled(ids) if family is None else ids, family))


def marker_table(path: Path, cells: pd.DataFrame) -> pd.DataFrame:
    """`GenotypeFile.markers`, from columns of text: id, chrom, bp, and any others of a .pvar."""
    if cells.empty:
        raise no_markers(path)
    markers = {
        "id": cells["id"].to_numpy(),
        "chrom": cells["chrom"].to_numpy(),
        "bp": to_whole_numbers(cells["bp"], path, "position"),
        "genetic": _genetic_positions(cells["genetic"], path) if "genetic" in cells else 0.0,
        "counted": _alleles(cells["counted"]) if "counted" in cells else UNKNOWN_ALLELE,
        "other": _alleles(cells["other"]) if "other" in cells else UNKNOWN_ALLELE,
        "counts_alt": True,
        "passed": passed(cells["filter"]) if "filter" in cells else True,
        "r2": stated_r2(cells["info"]) if "info" in cells else np.nan,
    }
    return pd.DataFrame(markers)


def unlisted(rows: int) -> pd.DataFrame:
    """`GenotypeFile.markers`, once `Choice.shelve` has had them."""
    return pd.DataFrame(index=pd.RangeIndex(rows))


def no_markers(path: Path) -> InputError:
    return InputError(f"{path} lists no markers. Check the step that made it.")


def mismatch(path: Path, found: str, expected: str, companions: list[Path]) -> InputError:
    return InputError(
        f"{path} has {found}, not the {expected} implied by {listed(file.name for file in companions)}. A"
        " file is truncated, or they belong to different data sets: copy them again, together."
    )


def _genetic_positions(cells: pd.Series, path: Path) -> Array:
    return np.nan_to_num(to_numbers(cells, path, "genetic position", missing_allowed=True))


def _alleles(cells: pd.Series) -> Array:
    codes, distinct = pd.factorize(cells)
    spelt = [allele.upper() for allele in distinct]
    unknown = ("0", "X", "N", "?", "")
    return np.array([UNKNOWN_ALLELE if allele in unknown else allele for allele in spelt], object)[codes]
