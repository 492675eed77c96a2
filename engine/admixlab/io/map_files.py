"""The layouts and units of genetic map files."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from admixlab.core.chromosomes import normalise_chromosomes
from admixlab.core.genome import chromosome_order
from admixlab.core.numbers import is_number, parse_numbers, to_numbers, to_whole_numbers
from admixlab.io.tables import find_column, find_columns, read_cells, with_rows
from admixlab.runtime.arrays import Floats
from admixlab.runtime.errors import InputError, Setting
from admixlab.runtime.wording import listed

LONGEST_IN_MORGANS = 10
DIP_CM, DIP_SHARE = 0.01, 0.005  # what rounding to two decimals, or to three digits, can do
_COMMENT = re.compile(r"^#(?!.*(?i:pos|bp)).*|[ \t]#(?![A-Z/]{3}).*", re.MULTILINE)  # not #chr pos, or #N/A
_CHROM, _BP = r"chr.*|chm|lg", r".*\bbp\b.*|.*_bp|(phys.*)?pos(ition)?"
_CM, _MORGANS = r"(?!.*(/|rate|per)).*(\b|_)cm\b.*|.*centimorgan.*", r"(.*[^i])?morgans?\b.*|.*\(m\)|m"
_GENETIC = r"(?!.*(/|rate|per))(gen.*|map|dist.*)"
_AVERAGED = r"cm|.*(avg|average).*"  # beside the maps of each sex
CHROM_IN_NAME = re.compile(r"chr(?:om(?:osome)?)?[_-]?(\d+|[XYZW])(?![a-z\d])", re.IGNORECASE)
_NUMBER_IN_NAME = re.compile(r"(?<![^._-])(\d\d?|X)(?![^._-])")
_PAR_IN_NAME = re.compile(r"X[._-]par[12]", re.IGNORECASE)


def read_map_files(
    paths: list[Path], unit: str | None
) -> tuple[dict[str, tuple[Floats, Floats]], tuple[str, ...]]:
    """Each chromosome's bp and cM, and notes. The maps of X's pseudo-autosomal regions are passed over."""
    paths = [path for path in paths if not _PAR_IN_NAME.search(path.name)] or paths
    table = pd.concat([_read_file(path, unit) for path in paths])
    table["chrom"] = normalise_chromosomes(table["chrom"], table["bp"].to_numpy())
    table = table[table["bp"] > 0]
    points = {chrom: _increasing(rows) for chrom, rows in table.groupby("chrom") if len(rows) > 1}
    dips = sum(int((np.diff(cm) < -1e-6).sum()) for _, cm in points.values())
    points = {chrom: (bp, np.maximum.accumulate(cm)) for chrom, (bp, cm) in points.items() if cm[-1] > cm[0]}
    if not points:
        raise InputError(f"{paths[0]} has no genetic distances. Give a real map, or a rate such as 1cM/Mb.")
    notes = [f"Dips in the map that rounding explains were levelled: {dips:,}."] if dips else []
    if lone := list(table["chrom"].drop_duplicates(keep=False)):
        notes.append(f"Chromosomes with a single row in the map were passed over: {listed(lone)}.")
    return {chrom: points[chrom] for chrom in chromosome_order(points)}, tuple(notes)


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
    cells = read_cells(path, fewest_columns=2, comments=_COMMENT)
    table = cells if any(map(is_number, cells.iloc[0])) else with_rows(cells, path)
    chrom, bp = find_column(table, _CHROM), find_column(table, _BP)
    stated = [(_CM, "cM"), (_MORGANS, "Morgans"), (_GENETIC, unit)]
    named = ((found, its) for pattern, its in stated if (found := find_columns(table, pattern)))
    columns, unit = next(named, ([], unit))
    if bp is None or not columns or bp in columns:
        chrom, bp, columns = _layout(table)
    elif averaged := [at for at in find_columns(table, _AVERAGED) if at in columns]:
        columns = averaged
    if len(columns) != 1:
        doubt = f"columns {listed(at + 1 for at in columns)} could each be" if columns else "no column can be"
        raise InputError(
            f"In the map {path}, {doubt} the genetic position. Give it a header in which one is"
            " cM, as in: chrom bp cM other."
        )
    loci = pd.DataFrame(
        {
            "chrom": _chromosome_in_name(path) if chrom is None else table.iloc[:, chrom],
            "bp": to_whole_numbers(table.iloc[:, bp], path, "position"),
            "genetic": to_numbers(table.iloc[:, columns[0]], path, "genetic position", missing_allowed=True),
        },
        table.index,
    ).dropna()
    return loci.assign(cm=loci["genetic"] * centimorgans_per_unit(loci, path, unit), file=path)


def _layout(table: pd.DataFrame) -> tuple[int | None, int, list[int]]:
    """The columns of the chromosome and bp, and those that may be the genetic position, without a header."""
    sample = table.iloc[:: len(table) // 2000 + 1]
    numbers = [np.fmin(parse_numbers(cells), parse_numbers(cells, whole=True)) for _, cells in sample.items()]
    sizes = [np.nanmax(column) if np.isfinite(column).mean() > 0.5 else -1 for column in numbers]
    whole = [bool((column == np.rint(column)).mean() > 0.9) for column in numbers]
    bp = max(range(len(sizes)), key=lambda column: (whole[column], sizes[column]))
    if len(sizes) > 3 and whole[3] and sizes[3] > max(sizes[2], 5000):
        # PLINK's ids may be numbers too, but then they are not like positions, as RFMix's second column is.
        placed = whole[1] and sizes[1] > sizes[3] / 10 and _follows(numbers[1], numbers[2])
        if not (placed and sizes[2] < sizes[1] / 2):
            return 0, 3, [2]
        bp = 1
    chrom = 0 if bp and len(sizes) > 2 else None
    if bp == 0 and len(sizes) > 2:  # SHAPEIT has the chromosome second, and IMPUTE a rate
        coded = whole[1] and np.nanmin(numbers[1]) > 0 and sample.iloc[:, 1].str.isalnum().all()
        chrom = 1 if sizes[1] < 0 or (coded and not _follows(numbers[1], numbers[0])) else None
    rest = [at for at in range(len(sizes)) if at not in (chrom, bp) and 0 <= sizes[at] < sizes[bp] / 2]
    if len(rest) > 1 and _is_rate_of(numbers[rest[0]], numbers[rest[1]], numbers[bp]):  # as in Eagle's
        return chrom, bp, rest[1:2]
    # Beside numbers with decimals, later bare ones are counts or ids.
    bare = [at for at in rest if sample.iloc[:, at].str.isdecimal().all()]
    rest = rest if rest[:1] == bare[:1] else [at for at in rest if at not in bare]
    return chrom, bp, [at for at in rest if _follows(numbers[at], numbers[bp])] if rest[1:] else rest


def _follows(values: Floats, bp: Floats) -> bool:
    """Whether the values move from line to line, and nearly always as the positions do."""
    steps = np.diff(values) * np.diff(bp)
    return bool((steps > 0).mean() > 0.2 and (steps < 0).sum() <= 0.05 * (steps > 0).sum())


def _is_rate_of(rate: Floats, cm: Floats, bp: Floats) -> bool:
    """Whether cM per Mb, on either side of each line, give the steps of `cm`."""
    steps, mb = np.diff(cm), np.diff(bp) / 1e6
    return any(np.isclose(steps, side * mb, rtol=0.02).mean() > 0.8 for side in (rate[:-1], rate[1:]))


def _chromosome_in_name(path: Path) -> str:
    if found := CHROM_IN_NAME.findall(path.name):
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
    if len(falls := np.flatnonzero(np.maximum.accumulate(cm) - cm > DIP_CM + DIP_SHARE * np.abs(cm))):
        before, after = rows.iloc[cm[: falls[0]].argmax()], rows.iloc[falls[0]]
        raise InputError(
            f"{after['file']}, line {after.name}: the map decreases on chromosome {listed([after['chrom']])},"
            f" from {before['cm']:g} cM at {before['bp']:,} bp to {after['cm']:g} cM at {after['bp']:,} bp."
            " Give cumulative positions, not rates, and remove lines that are out of order."
        )
    distinct = np.diff(bp, prepend=-1) > 0
    return bp[distinct], cm[distinct]
