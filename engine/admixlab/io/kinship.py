"""Who is related to whom: as a file or table says, or as the run does."""

from collections.abc import Hashable
from pathlib import Path
from typing import TypeAlias
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from admixlab.core.numbers import to_numbers
from admixlab.core.people import match_ids
from admixlab.core.run import Run
from admixlab.io.headers import has_header
from admixlab.io.relatives import find_relatives, pair_table, search_bytes
from admixlab.io.snps import kept_snps
from admixlab.io.tables import find_column, read_cells, refuse_lines, with_header
from admixlab.runtime.arrays import Array, Floats
from admixlab.runtime.errors import InputError, blaming
from admixlab.runtime.memory import KERNEL_BYTES, require_memory
from admixlab.runtime.outputs import FilePath
from admixlab.stats.lmm.families import RELATED
from admixlab.stats.snps import Snps

Kinship: TypeAlias = pd.DataFrame | FilePath
# KING's .kin has the pedigree's Phi before the Kinship that it estimates.
_KINSHIP = ("kinship|kin", "phi")
_VALUES = (*_KINSHIP, "relatedness|pi_hat")
_found: WeakKeyDictionary[Run, dict[Hashable, pd.DataFrame]] = WeakKeyDictionary()


def pairs_to_use(run: Run, kinship: Kinship | None = None, snps: Snps | None = None) -> pd.DataFrame | None:
    """The related pairs to allow for, laid out as `Run.kinship`; None if there are none.

    They are those of `kinship` ("none" for no pairs), or else the run's own. `snps` serve a run that saw no
    genotypes. A run that was stored without its relatives has them found now.
    """
    if kinship is not None:
        return given_pairs(kinship, run.cohort.index)
    pairs = run.kinship
    if pairs is None or (snps and not run.inference):
        found, key = _found.setdefault(run, {}), snps.identity if snps else None
        if key not in found:
            snps = snps or kept_snps(run)
            size = search_bytes(
                len(run.cohort), len(run.grid.loci), len(run.ancestries), len(snps.markers) if snps else 0
            )
            require_memory(
                KERNEL_BYTES + size, "Finding relatives", "Use fewer threads, or a larger machine."
            )
            found[key] = pair_table(run.cohort.index, find_relatives(run, snps))
        pairs = found[key]
    return pairs if len(pairs) else None


def given_pairs(kinship: Kinship | None, ids: pd.Index) -> pd.DataFrame | None:
    """The pairs of different people in `kinship` who count as related; None if there are none."""
    if kinship is None or (isinstance(kinship, str) and kinship.lower() == "none"):
        return None
    pairs = related_pairs(kinship, ids)
    pairs = pairs[(pairs["first"] != pairs["second"]) & (pairs["relatedness"] >= RELATED)]
    return pairs if len(pairs) else None


def related_pairs(kinship: Kinship, ids: pd.Index) -> pd.DataFrame:
    """Pairs of `ids` and their relatedness (twice the kinship coefficient), from a file, matrix or table."""
    pairs, source = read_pairs(kinship, ids)
    codes, names = pd.factorize(pd.concat([pairs["first"], pairs["second"]]))
    with blaming("kinship"):
        first, second = match_ids(ids, names)[codes].reshape(2, -1)
    known = (first >= 0) & (second >= 0)
    if len(pairs) and not known.any():
        cause = f"{source} has no pair of the run's people. Check that it uses the same ids."
        raise InputError(cause, "kinship")
    return pairs[known].assign(first=ids[first[known]], second=ids[second[known]])


def read_pairs(kinship: Kinship, ids: pd.Index) -> tuple[pd.DataFrame, str]:
    """Every pair, also of people who are not among `ids`; and what to call their source."""
    with blaming("kinship"):
        if isinstance(kinship, pd.DataFrame):
            source = "The kinship table"
            if not kinship.index.equals(kinship.columns):
                return _from_pairs(kinship.astype(str), source, ids), source
            lower = kinship.to_numpy(float)[np.tri(len(kinship), dtype=bool)]
            return _from_triangle(lower, kinship.index, source), source
        source = str(kinship)
        if source.endswith(".grm.bin"):
            return _from_gcta(Path(source), ids), source
        if source.endswith(".grm.sp"):
            return _from_sparse_gcta(Path(source), ids), source
        return _from_pairs(_pair_table(source), source, ids), source


def _pair_table(path: FilePath) -> pd.DataFrame:
    """A cohort with no relatives gives a header alone, which only its names tell from a row."""
    cells = read_cells(path)
    headed = has_header(cells) or find_column(with_header(cells), *_VALUES) is not None
    return with_header(cells) if headed else cells


def _names(ids: pd.Index, family: pd.Series, person: pd.Series) -> Array:
    """People as the run names them. The others keep both ids, so that none is taken for one of the run's."""
    positions = match_ids(ids, person, family)
    return np.where(positions >= 0, ids[positions], family + " " + person)


def _gcta_names(path: Path, ids: pd.Index) -> Array:
    people = read_cells(path.with_suffix(".id"), fewest_columns=2)
    return _names(ids, people[0], people[1])


def _from_sparse_gcta(path: Path, ids: pd.Index) -> pd.DataFrame:
    """Its lines hold two rows of the .id file, counted from 0, and their relatedness."""
    names, cells = _gcta_names(path, ids), read_cells(path, fewest_columns=3)
    rows = np.array([to_numbers(cells[side], path, "row") for side in (0, 1)])
    wrong = ~np.isin(rows, np.arange(len(names))).all(axis=0)
    refuse_lines(wrong, cells, path, f"is not of the {len(names):,} people of its .id file. Copy both again.")
    first, second = names[rows.astype(int)]
    values = np.asarray(to_numbers(cells[2], path, "relatedness"))
    return pd.DataFrame({"first": first, "second": second, "relatedness": values})


def _from_gcta(path: Path, ids: pd.Index) -> pd.DataFrame:
    names = _gcta_names(path, ids)
    if path.stat().st_size != 2 * len(names) * (len(names) + 1):
        raise InputError(f"{path} does not match the {len(names):,} people of its .id file. Copy both again.")
    return _from_triangle(np.memmap(path, "<f4", "r"), pd.Index(names), str(path))


def _from_triangle(lower: Floats, names: pd.Index, source: str) -> pd.DataFrame:
    """The diagonal sets the scale, so kinship coefficients serve as well. It is among the pairs."""
    diagonal = np.cumsum(np.arange(1, len(names) + 1)) - 1
    scale = np.median(lower[diagonal])
    if not scale > 0:
        raise InputError(f"{source} lacks a positive diagonal. Give a kinship or relationship matrix.")
    cells = np.flatnonzero(lower >= RELATED * scale)
    rows = np.searchsorted(diagonal, cells)
    columns = rows - (diagonal[rows] - cells)
    names = names.astype(str)
    return pd.DataFrame({"first": names[rows], "second": names[columns], "relatedness": lower[cells] / scale})


def _from_pairs(table: pd.DataFrame, source: str, ids: pd.Index) -> pd.DataFrame:
    first, second = find_column(table, "i?id_?1", "first"), find_column(table, "i?id_?2", "second")
    kinship, value = find_column(table, *_KINSHIP), find_column(table, *_VALUES)
    if first is None or second is None or value is None:
        if table.shape[1] != 3:
            raise InputError(
                f"{source} is not a kinship. Give GCTA's .grm.bin or .grm.sp, a KING table, or three "
                "columns: two ids and their relatedness."
            )
        first, second, value = 0, 1, 2
    values = np.asarray(to_numbers(table.iloc[:, value], source, "relatedness", missing_allowed=True))
    people = pd.concat([table.iloc[:, first], table.iloc[:, second]])
    # KING's table of pairs within families has one column for both.
    one, other = (find_column(table, f"#?fid(_?{side})?") for side in (1, 2))
    if one is not None and other is not None:
        codes, both = pd.MultiIndex.from_arrays(
            [pd.concat([table.iloc[:, one], table.iloc[:, other]]), people]
        ).factorize()
        people = pd.Series(_names(ids, *(pd.Series(both.get_level_values(level)) for level in (0, 1)))[codes])
    firsts, seconds = people.to_numpy().reshape(2, -1)
    return pd.DataFrame(
        {"first": firsts, "second": seconds, "relatedness": values if kinship is None else 2 * values}
    )
