"""Who has one X, where a file does not say, and how the file codes it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from admixlab.core.people import read_sexes
from admixlab.core.study import MISSING, Genotypes
from admixlab.io.companions import file_kind
from admixlab.io.frequencies import marker_blocks
from admixlab.io.person_tables import read_person_rows
from admixlab.io.summary import Summary
from admixlab.io.tables import find_column
from admixlab.runtime.arrays import Array, Mask
from admixlab.runtime.errors import InputError
from admixlab.runtime.outputs import FilePath

SAMPLE_MARKERS = 2000
FEWEST_EXPECTED = 10  # heterozygous calls, were the person female
MALE_BELOW, FEMALE_ABOVE = 0.1, 0.4  # observed over expected


def with_sexes(people: pd.DataFrame, genotypes: Genotypes, on_x: Mask, summary: Summary) -> pd.DataFrame:
    """Unknown sexes filled in from heterozygosity on X, where it is clear. VCF records none."""
    unknown = (people["sex"] == "U").to_numpy()
    if not (unknown.any() and on_x.any()):
        return people
    observed, expected = np.zeros((2, len(people)))
    for counts in _sample(genotypes, on_x):
        called = counts != MISSING
        copies = 2 * called.sum(axis=1)
        counted = (counts * called).sum(axis=1)
        observed += (counts == 1).sum(axis=0)
        expected += (2 * counted * (copies - counted) / np.maximum(copies * (copies - 1), 1)) @ called
    male = (observed < MALE_BELOW * expected) & (expected >= FEWEST_EXPECTED)
    female = (observed > FEMALE_ABOVE * expected) & (observed >= FEWEST_EXPECTED / 2)
    sexes = np.where(unknown, np.select([male, female], ["M", "F"], "U"), people["sex"])
    summary.count("people whose sex was read from X", (unknown & (sexes != "U")).sum())
    summary.count("people of unknown sex, taken to have two X", (sexes == "U").sum())
    return people.assign(sex=sexes)


def read_given_sexes(path: FilePath, known: pd.Series) -> pd.Series:
    """The sexes `known` by id, with those of a .fam, a .psam or a table in their place."""
    table = read_person_rows(path, known.index).table_for(known.index)
    column = (
        2
        if file_kind(Path(path)) == "fam"
        else 0
        if table.shape[1] == 1
        else find_column(table, "sex|gender")
    )
    if column is None or column >= table.shape[1]:
        raise InputError(f"{path} has no column named sex. Name it so.", "sexes")
    cells = table.iloc[:, column]
    sexes = pd.Series(read_sexes(cells), table.index)
    if (sexes == "U").all() or ((cells == "0").any() and not (sexes == "F").any()):
        raise InputError(
            f"{path} does not say who is male. Write M and F, or 1 and 2 as PLINK does.", "sexes"
        )
    return sexes[sexes != "U"].reindex(known.index).fillna(known)


def males_coded_once(genotypes: Genotypes, on_x: Mask, males: Mask) -> bool:
    """Whether a male's X is written 0/1, as ANCESTRYMAP allows, and not 0/2."""
    ones = twos = 0
    for counts in _sample(genotypes, on_x):
        ones, twos = ones + (counts[:, males] == 1).sum(), twos + (counts[:, males] == 2).sum()
    return twos < 0.02 * ones


def _sample(genotypes: Genotypes, on_x: Mask) -> Iterator[Array]:
    rows = np.flatnonzero(on_x)[:: on_x.sum() // SAMPLE_MARKERS + 1]
    return (genotypes.counts(rows[block]) for block in marker_blocks(genotypes, len(rows)))
