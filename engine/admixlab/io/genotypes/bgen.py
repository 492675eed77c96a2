"""BGEN, through the bgen package. The first allele is taken as the reference, as UK Biobank writes it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from admixlab.io.companions import companion, companions, fresh_index
from admixlab.io.genotypes.choice import Choice
from admixlab.io.genotypes.codes import GP, HDS
from admixlab.io.genotypes.file import GenotypeFile, people_table
from admixlab.io.genotypes.records import (
    Record,
    RecordLayout,
    alleles_to_count,
    coded_blocks,
    gathered,
    of_allele,
)
from admixlab.io.tables import read_cells
from admixlab.runtime.arrays import Floats, Integers
from admixlab.runtime.errors import InputError


def read_bgen(path: Path, choice: Choice) -> GenotypeFile:
    people = read_bgen_people(path)
    with _opened(path) as variants:
        if (region := choice.region) and fresh_index(path):
            names = choice.spellings(region.chrom, variants.chroms())
            variants = chain(*(variants.fetch(name, region.start, region.end) for name in names))
        records = (record for variant in variants for record in _records(variant, choice.split))
        return gathered(path, people, coded_blocks(path, records, len(people)), choice)


def read_bgen_people(path: Path) -> pd.DataFrame:
    """From the .sample file beside it, which must agree with any ids inside it."""
    with _opened(path) as reader:
        own = pd.Series(reader.samples, dtype=object)
        named = reader.header.has_sample_ids and not own.str.contains("anonymous_sample").all()
    if named and not any(".sample" in file.name.lower() for file in companions(path)):
        return people_table(path, own)
    cells = read_cells(sample := companion(path, ".sample"))
    table = cells.iloc[2:].set_axis(cells.iloc[0].str.lower(), axis=1).reset_index(drop=True)
    first, ids = table.iloc[:, 0], table.get("id_2", table.iloc[:, 0])
    if len(ids) != len(own) or (named and not any(own.eq(x).all() for x in (ids, first, first + "_" + ids))):
        raise InputError(f"{sample} does not list the people of {path}, in order. Remove or replace it.")
    return people_table(sample, ids, first if "id_2" in table else None, table.get("sex"))


def _records(variant: Any, split: bool) -> Iterator[Record]:
    ref, *alts = variant.alleles
    name = variant.rsid if variant.rsid not in ("", ".") else variant.varid or "."
    columns = [variant.chrom or ".", str(variant.pos), name, ref, ",".join(alts), ".", ".", "."]
    if not alts or (len(alts) > 1 and not split) or variant.ploidy.max() > 2:
        yield columns, RecordLayout(has_calls=True), None, None
        return
    probabilities = variant.probabilities
    for allele in alleles_to_count(len(alts), split):
        if variant.is_phased:
            kind, values = HDS, np.ascontiguousarray(probabilities[:, max(allele, 1) :: len(alts) + 1])
        else:
            kind = GP
            values = (
                _of_copies(probabilities, variant.ploidy, len(alts) + 1, allele) if allele else probabilities
            )
        yield of_allele(columns, allele), RecordLayout(False, kind), None, values


def _of_copies(probabilities: Floats, ploidy: Integers, alleles: int, wanted: int) -> Floats:
    """[person, 3]: of 0, 1 and 2 copies of one allele, from those of genotypes, which are in VCF's order."""
    values = np.full((len(ploidy), 3), np.nan, probabilities.dtype)
    diploid = [
        (first == wanted) + (second == wanted) for second in range(alleles) for first in range(second + 1)
    ]
    for own, copies in enumerate([np.arange(alleles) == wanted, np.array(diploid)], 1):
        if (people := ploidy == own).any():
            values[people, : own + 1] = (
                probabilities[people, : len(copies)] @ np.eye(own + 1)[copies.astype(int)]
            )
    return values


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    from bgen import BgenReader

    # bgen logs through the root logger, which would then set itself up to repeat all our messages.
    logging.root.addHandler(silent := logging.NullHandler())
    try:
        with BgenReader(path.resolve(), delay_parsing=True) as reader:
            yield reader
    except InputError:
        raise
    except (ValueError, RuntimeError, IndexError) as error:
        raise InputError(f"{path} is truncated or damaged ({error}). Copy it again.") from None
    finally:
        logging.root.removeHandler(silent)
