"""Genotype files. Each format is a small reader into a `GenotypeFile`."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from admixlab.core.chromosomes import normalise_chromosomes
from admixlab.core.genome import X
from admixlab.core.study import GenotypeSubset
from admixlab.io.companions import EIGENSTRAT, companion, file_kind
from admixlab.io.genotypes.bgen import read_bgen, read_bgen_people
from admixlab.io.genotypes.choice import Choice
from admixlab.io.genotypes.eigenstrat import read_eigenstrat, read_ind
from admixlab.io.genotypes.file import GenotypeFile
from admixlab.io.genotypes.plink import read_plink
from admixlab.io.genotypes.plink_tables import read_plink_people
from admixlab.io.genotypes.vcf import read_vcf, read_vcf_people
from admixlab.io.genotypes.views import HaploidGenotypes, JoinedGenotypes
from admixlab.io.sexes import males_coded_once
from admixlab.io.summary import Summary
from admixlab.io.text import as_paths, open_bytes
from admixlab.runtime import parallel
from admixlab.runtime.arrays import Array, Integers
from admixlab.runtime.errors import InputError, Setting
from admixlab.runtime.outputs import FilePath
from admixlab.runtime.wording import listed

_READERS = {"bed": read_plink, "pgen": read_plink, "vcf": read_vcf, "bcf": read_vcf, "bgen": read_bgen}
DEFAULT = Choice()
_COMPANIONS = {"bim": "bed", "fam": "bed", "pvar": "pgen", "psam": "pgen", "snp": "geno", "ind": "geno"}
_COMPANIONS |= {"sample": "bgen"}


@dataclass(frozen=True)
class EigenstratFiles:
    """EIGENSTRAT or ANCESTRYMAP files of any names, as a parameter file gives them."""

    genotypes: Path
    markers: Path
    people: Path


GenotypePaths = FilePath | Iterable[FilePath] | EigenstratFiles


def open_genotypes(paths: GenotypePaths, choice: Choice = DEFAULT) -> GenotypeFile:
    """One file, or files with the same people and different markers, with normalised chromosome names.

    Only a region may come back without markers.
    """
    if isinstance(paths, EigenstratFiles):
        file = read_eigenstrat(paths.genotypes, paths.markers, paths.people).chosen(choice)
    else:
        paths = checked_paths(paths)
        read = partial(read_file, choice=choice)
        if len(paths) == 1:
            file = read(paths[0])
        else:
            file = joined_files(list(parallel.imap(read, paths, label="Reading genotypes", local=True)))
    require_markers(file, len(file.markers), choice)
    chromosomes = normalise_chromosomes(
        file.markers["chrom"], file.markers["bp"].to_numpy(), choice.autosomes
    )
    genotypes, on_x, males = file.genotypes, chromosomes == X, (file.people["sex"] == "M").to_numpy()
    if is_eigenstrat(paths) and males_coded_once(genotypes, on_x, males):
        genotypes = HaploidGenotypes(genotypes, on_x, males, one_means=2)
    markers = file.markers.assign(chrom=chromosomes, input_chrom=file.markers["chrom"])
    return replace(file, markers=markers, genotypes=genotypes)


def require_markers(file: GenotypeFile, count: int, choice: Choice) -> None:
    if not count and not choice.region:
        file.account(summary := Summary())
        cause = f"No record of {file.path} is left ({summary.losses()}). See "
        raise InputError([cause, Setting("keep_filtered"), " and ", Setting("min_imputation_r2"), "."])


def read_people(paths: GenotypePaths) -> pd.DataFrame:
    """`GenotypeFile.people`, without reading any genotype."""
    if isinstance(paths, EigenstratFiles):
        return read_ind(paths.people)
    path = checked_paths(paths)[0]
    if is_vcf(path):
        return read_vcf_people(path)
    if file_kind(path) == "bgen":
        return read_bgen_people(path)
    return read_plink_people(path) if file_kind(path) in _READERS else read_ind(companion(path, ".ind"))


def main_path(paths: GenotypePaths) -> Path:
    """The file to name in messages."""
    return paths.genotypes if isinstance(paths, EigenstratFiles) else checked_paths(paths)[0]


def is_vcf(paths: GenotypePaths) -> bool:
    return _READERS.get(file_kind(main_path(paths))) is read_vcf


def is_eigenstrat(paths: GenotypePaths) -> bool:
    return isinstance(paths, EigenstratFiles) or file_kind(checked_paths(paths)[0]) not in _READERS


def is_genotype_file(path: Path) -> bool:
    return file_kind(path) in (*_READERS, *EIGENSTRAT)


def read_file(path: Path, choice: Choice) -> GenotypeFile:
    reader = _READERS.get(file_kind(path))
    return reader(path, choice) if reader else read_eigenstrat(path).chosen(choice)


def checked_paths(given: FilePath | Iterable[FilePath]) -> list[Path]:
    paths = as_paths(given)
    if not paths:
        raise InputError(
            "No genotype file was given. Name a .bed, .pgen, .vcf.gz, .bcf, .bgen or .geno file."
        )
    for path in paths:
        if not (path.is_file() or path.is_fifo()):
            beside = [
                file for kind in (*_READERS, "vcf.gz", "geno") if (file := Path(f"{path}.{kind}")).exists()
            ]
            remedy = f"Give the genotype file itself: {beside[0]}." if beside else "Check the path."
            raise InputError(f"There is no file {path}. {remedy}")
        if kind := _COMPANIONS.get(file_kind(path)):
            raise InputError(
                f"{path} holds no genotypes. Give the .{kind} file; this one is found beside it."
            )
        with open_bytes(path):  # which knows a run file by its first bytes
            pass
        if not is_genotype_file(path):
            raise InputError(
                f"{path} is not named as a genotype file is. Give a .bed, .pgen, .vcf, .vcf.gz, .bcf, .bgen,"
                " .geno or .ancestrymapgeno file; plink2 --make-pgen converts most other formats."
            )
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError(f"A file is given twice among {listed(paths)}. Give each once.")
    return paths


def joined_files(files: list[GenotypeFile]) -> GenotypeFile:
    first = files[0]
    people, parts, readers = first.people.copy(), [], []
    for file in files:
        if len(odd := people.index.symmetric_difference(file.people.index)):
            cause = f"{first.path} and {file.path} hold different people (only one has {listed(odd, 3)})."
            rule = " Files given together must split the markers of the same people; references go in "
            raise InputError([cause, rule, Setting("ref"), "."])
        order = file.people.index.get_indexer(people.index)
        people["sex"] = people["sex"].where(people["sex"] != "U", file.people["sex"])
        readers.append(partial(_dosages_of, file, order))
        same = file.people.index.equals(people.index)
        parts.append(
            file.genotypes if same else GenotypeSubset(file.genotypes, np.arange(len(file.markers)), order)
        )
    counts = [file.reference_counts for file in files if file.reference_counts is not None]
    if counts and (len(counts) < len(files) or len({part.shape[1] for part in counts}) > 1):
        raise InputError(f"The marker files of {first.path} and the rest differ in columns. Make them alike.")
    starts = np.cumsum([0] + [len(file.markers) for file in files[:-1]])
    tables = [file.markers for file in files if len(file.markers)] or [first.markers]
    genotypes = JoinedGenotypes(parts, starts)
    return GenotypeFile(
        first.path,
        people,
        pd.concat(tables, ignore_index=True),
        genotypes,
        np.concatenate(counts) if counts else None,
        partial(genotypes.gather, list(readers)) if any(file.read_dosages for file in files) else None,
        sum((file.left_out for file in files), Counter()),
    )


def _dosages_of(file: GenotypeFile, people: Integers, markers: Integers) -> Array:
    return file.dosages(markers).take(people, axis=1)
