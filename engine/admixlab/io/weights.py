"""Weights of a polygenic score: a scoring file of the PGS Catalog, or one with a weight for each ancestry."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from admixlab.core.chromosomes import normalise_chromosomes
from admixlab.core.numbers import MISSING_WORDS, to_numbers, to_whole_numbers
from admixlab.io.maps import BUILD_NAMES
from admixlab.io.tables import find_column, read_cells, with_rows
from admixlab.io.text import text_blocks
from admixlab.io.workbooks import is_workbook
from admixlab.runtime.arrays import Floats
from admixlab.runtime.errors import InputError, blaming
from admixlab.runtime.outputs import FilePath
from admixlab.runtime.wording import listed

NOT_ADDITIVE = ("is_haplotype", "is_diplotype", "is_interaction", "is_dominant", "is_recessive")
_METADATA = re.compile(r"^#(\w+)=([^\t\n]*)", re.MULTILINE)
_COMMENTS = re.compile(r"^#(?:#|\w+=).*", re.MULTILINE)
_OLDER_BUILDS = ("ncbi35", "ncbi36", "hg17", "hg18", "grch36")


@dataclass(frozen=True, eq=False)
class Weights:
    """`variants` has id, chrom, bp (0 if unknown), effect, other ("" if unknown), and `additive`.

    `values` is [variant, ancestry], with NaN where a variant has no weight. `build` is that of `bp`.
    """

    variants: pd.DataFrame
    values: Floats
    name: str | None
    build: str | None


def read_weights(source: FilePath | pd.DataFrame, ancestries: Sequence[str]) -> Weights:
    with blaming("weights"):
        if isinstance(source, pd.DataFrame):
            cells = source.astype(str).mask(source.isna(), "").set_axis(range(2, len(source) + 2))
            return _weights(cells, {}, "The table of weights", ancestries)
        start = "" if is_workbook(source) else next(text_blocks(source), "")
        about = {key.lower(): value.strip() for key, value in _METADATA.findall(start)}
        return _weights(with_rows(read_cells(source, 3, _COMMENTS), source), about, source, ancestries)


def _weights(
    table: pd.DataFrame, about: dict[str, str], path: FilePath, ancestries: Sequence[str]
) -> Weights:
    def column(name: str) -> pd.Series:
        if (at := find_column(table, re.escape(name))) is None:
            return pd.Series("", table.index, object)
        cells = table.iloc[:, at].astype(object)
        return cells.mask(cells.isin([word for word in cells.unique() if word.lower() in MISSING_WORDS]), "")

    def either(first: str, second: str) -> pd.Series:
        return (cells := column(first)).mask(cells == "", column(second))

    stated = about.get("variants_number", "")
    if stated.isdecimal() and int(stated) > len(table):
        raise InputError(
            f"{path} has {len(table):,} variants, and its header says {int(stated):,}. Download it again; "
            "if you cut it yourself, remove the line variants_number."
        )
    # The author's positions may be on another build, so they never fill gaps in the harmonised ones.
    harmonised = find_column(table, "hm_pos") is not None
    chrom, bp = map(column, ("hm_chr", "hm_pos") if harmonised else ("chr_name", "chr_position"))
    variants = pd.DataFrame(
        {
            "id": either("hm_rsID", "rsID"),
            "chrom": normalise_chromosomes(chrom),
            "bp": to_whole_numbers(bp.mask((bp == "") | (chrom == ""), "0"), path, "position"),
            "effect": column("effect_allele").str.upper(),
            "other": column("other_allele").str.upper(),
            "additive": column("dosage_1_weight") == "",
        }
    )
    for flag in NOT_ADDITIVE:
        if find_column(table, flag) is not None:
            variants["additive"] &= ~column(flag).str.lower().isin(["true", "t", "1"])
    if (variants["effect"] == "").all() or not (variants["bp"].any() or (variants["id"] != "").any()):
        raise InputError(
            f"{path} needs the columns effect_allele, effect_weight, and either chr_name and chr_position or "
            f"rsID, as in the PGS Catalog. It has: {listed(table.columns)}."
        )
    names = _weight_columns(table, ancestries, path)
    numbers = {name: to_numbers(column(name), path, "weight", missing_allowed=True) for name in set(names)}
    values = np.column_stack([numbers[name] for name in names])
    if about.get("weight_type", "").upper() in ("OR", "HR") and not (values <= 0).any():
        raise InputError(
            f"The weights of {path} are ratios ({about['weight_type']}), which do not add. Take their "
            "logarithms, and change the line weight_type."
        )
    build = about.get("hmpos_build" if harmonised else "genome_build", "").lower()
    known = BUILD_NAMES.get(build, build if build in _OLDER_BUILDS else None)
    return Weights(variants.reset_index(drop=True), values, about.get("pgs_id"), known)


def _weight_columns(table: pd.DataFrame, ancestries: Sequence[str], path: FilePath) -> list[str]:
    """An ancestry's own, or else the shared one."""
    given = {str(name).lower() for name in table if str(name).lower().startswith("effect_weight")}
    own = [f"effect_weight_{name}" for name in ancestries]
    names = [name if name.lower() in given else "effect_weight" for name in own]
    if not {name.lower() for name in names} <= given <= {"effect_weight", *map(str.lower, own)}:
        raise InputError(
            f"{path} needs the column effect_weight, or one for each of the run's ancestries: {listed(own)}. "
            f"It has: {listed(table.columns, 20)}."
        )
    return names
