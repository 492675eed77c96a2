"""The one shape that every genotype format is read into."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from admixlab.core.numbers import to_numbers, to_whole_numbers
from admixlab.core.people import person_ids, read_sexes, undoubled
from admixlab.core.study import Genotypes
from admixlab.runtime.arrays import Array
from admixlab.runtime.errors import InputError
from admixlab.runtime.wording import listed

UNKNOWN_ALLELE = "."


@dataclass(frozen=True, eq=False)
class GenotypeFile:
    """Everything in a file, in the file's order.

    people: indexed by id, with the columns of `Study.people`, and `population`.
    markers: `id`, `chrom`, `bp`, `genetic` (a position in an unknown unit, or 0), `counted`, `other`, and
        `counts_alt` (False in EIGENSTRAT, which counts the reference allele);
        `open_genotypes` adds `input_chrom`, the file's own name for the chromosome.
    reference_counts: [marker, ancestry, 2], when the marker file carries them.
    """

    path: Path
    people: pd.DataFrame
    markers: pd.DataFrame
    genotypes: Genotypes
    reference_counts: Array | None = None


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
    """`GenotypeFile.markers`, from columns of text with those names; the last three may be absent."""
    if cells.empty:
        raise InputError(f"{path} lists no markers. Check the step that made it.")
    markers = {
        "id": cells["id"].to_numpy(),
        "chrom": cells["chrom"].to_numpy(),
        "bp": to_whole_numbers(cells["bp"], path, "position"),
        "genetic": _genetic_positions(cells["genetic"], path) if "genetic" in cells else 0.0,
        "counted": _alleles(cells["counted"]) if "counted" in cells else UNKNOWN_ALLELE,
        "other": _alleles(cells["other"]) if "other" in cells else UNKNOWN_ALLELE,
        "counts_alt": True,
    }
    return pd.DataFrame(markers)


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
