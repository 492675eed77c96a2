"""References given as allele counts, in place of people."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from admixlab.core.chromosomes import normalise_chromosomes
from admixlab.core.numbers import to_numbers
from admixlab.io.companions import uncompressed
from admixlab.io.genotypes.eigenstrat import allele_counts, read_snp
from admixlab.io.genotypes.file import marker_table
from admixlab.io.populations import Ancestries, column_ancestries, resolved
from admixlab.io.references import ReferenceCounts
from admixlab.io.tables import find_column, read_table, refuse_lines, require_filled
from admixlab.runtime.arrays import Array
from admixlab.runtime.errors import InputError
from admixlab.runtime.wording import listed

_COUNTED, _OTHER = "counted|alt1?|a1", "other|ref|a2"
_MARKER_COLUMNS = {"id": "id|snp|rsid|marker", "chrom": "chr|chrom|chromosome", "bp": "bp|pos|position"}
_MARKER_COLUMNS |= {"counted": _COUNTED, "other": _OTHER}
_UNKNOWN = {"id": ".", "chrom": "0", "bp": "0"}
_KEYS = list(_MARKER_COLUMNS)


def read_reference_counts(
    paths: list[Path], ancestries: Ancestries, autosomes: int | None
) -> ReferenceCounts:
    """Files may split the markers or the populations. The markers have no `bp` if the files have none."""
    path = paths[0]
    if len(paths) == 1 and ".snp" in path.suffixes[-2:]:
        markers, counts = read_snp(path)
        if counts is None:
            raise InputError(f"{path} has no allele counts. Give the .geno file beside it instead.")
        ancestries = column_ancestries(ancestries, counts.shape[1], path)
    else:
        long = pd.concat([part for each in paths for part in _read_populations(each)], ignore_index=True)
        long = long[(long["id"] != ".") | (long["bp"] != 0)]  # nothing could pair these
        if len(repeats := long[long.duplicated([*_KEYS, "population"])]):
            raise InputError(f"{path} counts {listed(repeats['id'], 3)} twice. Keep one row for each.")
        rows = long.groupby(_KEYS, sort=False).ngroup().to_numpy()
        columns, names = pd.factorize(long["population"])
        markers = long.drop_duplicates(_KEYS)[_KEYS].reset_index(drop=True)
        counts = np.zeros((len(markers), len(names), 2), np.int64)
        counts[rows, columns] = long[["counted_copies", "other_copies"]]
        ancestries = resolved(ancestries, list(names), path)
        counts = np.stack([counts[:, names.isin(pooled)].sum(axis=1) for pooled in ancestries.values()], 1)
    markers["chrom"] = normalise_chromosomes(markers["chrom"], markers["bp"].to_numpy(), autosomes)
    return ReferenceCounts(
        path, ancestries, markers if markers["bp"].any() else markers.drop(columns="bp"), counts
    )


def _read_populations(path: Path) -> list[pd.DataFrame]:
    """Markers with `population`, `counted_copies` and `other_copies`."""
    table = read_table(path)
    found = {name: find_column(table, pattern) for name, pattern in _MARKER_COLUMNS.items()}
    cells = pd.DataFrame({name: table.iloc[:, at] for name, at in found.items() if at is not None})
    pairs = _count_columns(table, path)
    identified = "id" in cells or {"chrom", "bp"} <= set(cells)
    if not (pairs and identified and {"counted", "other"} <= set(cells)):
        raise InputError(
            f"{path} is neither genotypes nor a table of allele counts. Give the columns id (or chrom and"
            " bp), ref and alt, then POP_ref and POP_alt for each population; or PLINK's .frq.strat or"
            " .acount."
        )
    require_filled(cells, path)
    if (alt := find_column(table, "alt_cts|alt1_ct")) is not None:
        # PLINK 2 lists a count for each ALT, of which only one can be used, and sums dosages.
        copies = table.iloc[:, alt].mask(cells["counted"].str.contains(","), "0")
        table.iloc[:, alt] = np.rint(to_numbers(copies, path, "allele count")).astype(int).astype(str)
    markers, parts = marker_table(path, pd.DataFrame(_UNKNOWN | dict(cells))), []
    for population, counted, second, second_is_total in pairs:
        counts = allele_counts(table.iloc[:, [counted, second]], path)[:, 0]
        other = counts[:, 1] - counts[:, 0] * second_is_total
        refuse_lines(other < 0, table, path, "has a count above its total. Correct it.")
        parts.append(markers.assign(population=population, counted_copies=counts[:, 0], other_copies=other))
    return parts


def _count_columns(table: pd.DataFrame, path: Path) -> list[tuple[str | Array, int, int, bool]]:
    """Each population, its counted allele's column, a second column, and whether that is a total."""
    counted, total = find_column(table, "mac|alt_cts|alt1_ct|ac"), find_column(table, "nchrobs|obs_ct|an")
    pairs: list[tuple[str | Array, int, int, bool]] = []
    layouts = [(rf"(.+)[_. ](?:{_COUNTED})", rf"{{}}[_. ](?:{_OTHER})", False), ("AC_(.+)", "AN_{}", True)]
    for column, name in enumerate(table.columns):
        for pattern, partner, is_total in layouts:
            if match := re.fullmatch(pattern, str(name), re.IGNORECASE):
                second = find_column(table, partner.format(re.escape(match[1])))
                pairs += [] if second is None else [(match[1], column, second, is_total)]
    if pairs or counted is None or total is None:
        return pairs
    cluster = find_column(table, "clst|pop|population")
    # plink2 --loop-cats writes PREFIX.POP.acount
    in_name = uncompressed(path).stem.rpartition(".")[2]
    return [(in_name if cluster is None else table.iloc[:, cluster].to_numpy(), counted, total, True)]
