"""The layouts and units of genetic map files."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from admixlab.core.chromosomes import normalise_chromosomes
from admixlab.core.genome import chromosome_order
from admixlab.core.numbers import is_number, parse_numbers, to_numbers, to_whole_numbers
from admixlab.io.tables import find_column, read_cells, with_rows
from admixlab.runtime.arrays import Floats
from admixlab.runtime.errors import InputError, Setting
from admixlab.runtime.wording import listed

LONGEST_IN_MORGANS = 10
_CHROM, _BP = r"chr.*|chm|lg", r".*\bbp\b.*|.*_bp|(phys.*)?pos(ition)?"
_CM, _MORGANS = r"(?!.*(/|rate|per)).*(\b|_)cm\b.*|.*centimorgan.*", r"(.*[^i])?morgans?\b.*|.*\(m\)|m"
_GENETIC = r"(?!.*(/|rate|per))(gen.*|map|dist.*)"
_CHROM_IN_NAME = re.compile(r"chr(?:om(?:osome)?)?[_-]?(\d+|[XYZW])(?![a-z\d])", re.IGNORECASE)
_NUMBER_IN_NAME = re.compile(r"(?<![^._-])(\d\d?|X)(?![^._-])")
_PAR_IN_NAME = re.compile(r"X[._-]par[12]", re.IGNORECASE)


def read_map_files(paths: list[Path], unit: str | None) -> dict[str, tuple[Floats, Floats]]:
    """Each chromosome's bp and cM. The maps of X's pseudo-autosomal regions are passed over."""
    paths = [path for path in paths if not _PAR_IN_NAME.search(path.name)] or paths
    table = pd.concat([_read_file(path, unit) for path in paths])
    table["chrom"] = normalise_chromosomes(table["chrom"], table["bp"].to_numpy())
    table = table[table["bp"] > 0]
    points = {chrom: _increasing(rows) for chrom, rows in table.groupby("chrom") if len(rows) > 1}
    points = {chrom: (bp, cm) for chrom, (bp, cm) in points.items() if cm[-1] > cm[0]}
    if not points:
        raise InputError(f"{paths[0]} has no genetic distances. Give a real map, or a rate such as 1cM/Mb.")
    return {chrom: points[chrom] for chrom in chromosome_order(points)}


def centimorgans_per_unit(loci: pd.DataFrame, source: object, unit: str | None) -> float:
    """1 or 100, for a table with `chrom`, `bp` and `genetic`. Without `unit`, the lengths must tell."""
    if unit in ("cM", "Morgans"):
        return 1 if unit == "cM" else 100
    groups = loci.groupby("chrom")[["bp", "genetic"]]
    spans = groups.max() - groups.min()
    longest = spans["genetic"].max()
    if longest > LONGEST_IN_MORGANS or longest == 0:
        return 1
    per_mb = spans["genetic"].sum() / max(spans["bp"].sum() / 1e6, 1e-6)
    if per_mb < 0.05 or spans["bp"].sum() == 0:
        return 100
    if per_mb > 0.3:
        return 1
    cause = f"The genetic positions in {source} grow by {per_mb:.2g} per Mb, which could be Morgans or cM."
    raise InputError([cause, " Say which, as in ", Setting("map_unit", "cM"), "."], "map_unit")


def _read_file(path: Path, unit: str | None) -> pd.DataFrame:
    """`chrom`, `bp`, `cm` and `file`, indexed by line."""
    cells = read_cells(path, fewest_columns=2)
    table = cells if any(map(is_number, cells.iloc[0])) else with_rows(cells, path)
    chrom, bp = find_column(table, _CHROM), find_column(table, _BP)
    genetic = find_column(table, _GENETIC)
    for pattern, stated in [(_MORGANS, "Morgans"), (_CM, "cM")]:
        if (column := find_column(table, pattern)) is not None:
            genetic, unit = column, stated
    if bp is None or genetic is None or bp == genetic:
        chrom, bp, genetic = _layout(table, path)
    loci = pd.DataFrame(
        {
            "chrom": _chromosome_in_name(path) if chrom is None else table.iloc[:, chrom],
            "bp": to_whole_numbers(table.iloc[:, bp], path, "position"),
            "genetic": to_numbers(table.iloc[:, genetic], path, "genetic position", missing_allowed=True),
        },
        table.index,
    ).dropna()
    return loci.assign(cm=loci["genetic"] * centimorgans_per_unit(loci, path, unit), file=path)


def _layout(table: pd.DataFrame, path: Path) -> tuple[int | None, int, int]:
    """The columns of the chromosome, bp and genetic position, where no header names them."""
    sample = table.iloc[:: len(table) // 500 + 1]
    numbers = [np.fmin(parse_numbers(cells), parse_numbers(cells, whole=True)) for _, cells in sample.items()]
    sizes = [np.nanmax(column) if np.isfinite(column).mean() > 0.5 else -1 for column in numbers]
    whole = [bool((column == np.rint(column)).mean() > 0.9) for column in numbers]
    # Ids may be numbers too, so PLINK's layout is tried first.
    if len(sizes) in (4, 6) and whole[3] and sizes[3] > max(sizes[2], 5000):
        return 0, 3, 2
    bp = max(range(len(sizes)), key=lambda column: (whole[column], sizes[column]))
    if (len(sizes), bp) in [(3, 1), (4, 1)]:  # RFMix; Eagle and HapMap
        return 0, 1, len(sizes) - 1
    if (len(sizes), bp) == (3, 0):  # SHAPEIT has the chromosome second, and IMPUTE a rate
        named = sizes[1] < 0 or (
            whole[1] and np.nanmin(numbers[1]) > 0 and sample.iloc[:, 1].str.isalnum().all()
        )
        return 1 if named else None, 0, 2
    if len(sizes) == 2:
        return None, bp, 1 - bp
    raise InputError(f"The layout of the map {path} is not a known one. Give it the header: chrom bp cM.")


def _chromosome_in_name(path: Path) -> str:
    if found := _CHROM_IN_NAME.findall(path.name):
        return found[-1]
    if len(found := _NUMBER_IN_NAME.findall(path.name)) == 1:
        return found[0]
    raise InputError(
        f"The map {path} names no chromosome. Add a column chrom, or put it in the file's name, as in"
        " chr7.map."
    )


def _increasing(rows: pd.DataFrame) -> tuple[Floats, Floats]:
    rows = rows.iloc[np.lexsort([rows["cm"], rows["bp"]])]
    bp, cm = rows["bp"].to_numpy(float), rows["cm"].to_numpy()
    if len(falls := np.flatnonzero(np.diff(cm) < -1e-6)):
        before, after = rows.iloc[falls[0]], rows.iloc[falls[0] + 1]
        raise InputError(
            f"{after['file']}, line {after.name}: the map decreases on chromosome {listed([after['chrom']])},"
            f" from {before['cm']:g} cM at {before['bp']:,} bp to {after['cm']:g} cM at {after['bp']:,} bp."
            " Give cumulative positions, not rates, and remove lines that are out of order."
        )
    distinct = np.diff(bp, prepend=-1) > 0
    return bp[distinct], np.maximum.accumulate(cm[distinct])
