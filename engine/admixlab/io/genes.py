"""The shipped genes of the human builds, and users' GTF, GFF3 and BED files."""

import re
from collections.abc import Collection
from functools import cache
from importlib.resources import files
from pathlib import Path
from urllib.parse import unquote

import pandas as pd

from admixlab.core.chromosomes import BUILDS, normalise_chromosomes
from admixlab.core.genes import Genes
from admixlab.core.numbers import to_whole_numbers
from admixlab.io.regions import read_regions
from admixlab.io.text import text_blocks
from admixlab.runtime.errors import InputError, Setting, blaming
from admixlab.runtime.outputs import FilePath
from admixlab.runtime.wording import listed

UNKNOWN_BUILD = "No genes are listed, since the genome build is unknown. State it, or give a file of genes."
NAMES = ("gene_name", "Name", "gene", "gene_id", "ID")
_FEATURE_FILE = re.compile(r"\.(gtf|gff3?)(\.(b?gz|zst))?$", re.IGNORECASE)
_ATTRIBUTE = re.compile(r'(\w+)[ =]"?([^";]*)')


def stated_build(known: str | None, stated: str) -> str | None:
    """`stated` is the setting `build`, which may not contradict what is `known`."""
    if known and stated not in ("auto", known):
        message: list[str | Setting] = [
            f"The positions are on {known}. Leave out ",
            Setting("build", stated),
            ".",
        ]
        raise InputError(message, "build")
    return known if stated == "auto" else stated


def genes_for(build: str | None, path: FilePath | None, chromosomes: Collection[str]) -> Genes | None:
    """A user's file, or else the shipped genes. An unknown build has none."""
    if path is None:
        return _shipped(build) if build else None
    with blaming("genes"):
        table = (
            _read_features(path, build)
            if _FEATURE_FILE.search(Path(path).name)
            else read_regions(path, "genes")
        )
    plain = table["chrom"].where(table["chrom"].isin(chromosomes), normalise_chromosomes(table["chrom"]))
    if not plain.isin(chromosomes).any():
        raise InputError(
            f"{path} has genes on {listed(plain.unique(), 5)}, and the data have chromosomes "
            f"{listed(chromosomes, 5)}. Give a file that names them alike.",
            "genes",
        )
    return Genes(table.assign(chrom=plain))


@cache
def _shipped(build: str) -> Genes:
    with (files("admixlab_data") / "genes" / f"{build}.tsv.gz").open("rb") as handle:
        return Genes(pd.read_csv(handle, sep="\t", compression="gzip", dtype={"chrom": str}, na_filter=False))


def _read_features(path: FilePath, build: str | None) -> pd.DataFrame:
    """The genes, or without any the span of each one's transcripts or exons. Protein-coding, if it says."""
    rows: dict[int, tuple[str, ...]] = {}
    parts: dict[int, tuple[str, ...]] = {}
    lines = (line for block in text_blocks(path) for line in block.removesuffix("\n").split("\n"))
    for number, line in enumerate(lines, 1):
        if line.startswith("##FASTA"):
            break
        if line.startswith(("#!genome-build", "##genome-build", "##description", "#description")):
            _require_build(line, build, path)
        if line.startswith(("#", "track ", "browser ")) or not line.strip():
            continue
        if len(cells := line.split("\t")) < 9:
            raise InputError(f"{path}, line {number}, lacks a GTF's or GFF's nine columns. Check the file.")
        if cells[2] in ("gene", "protein_coding_gene"):
            rows[number] = _feature(cells)
        elif not rows and cells[2] in ("transcript", "mRNA", "exon"):
            parts[number] = _feature(cells)
    found = rows or parts
    table = pd.DataFrame(found.values(), list(found), ["chrom", "start_bp", "end_bp", "name", "kind"])
    if (table := table[table["name"] != ""]).empty:
        raise InputError(f"{path} has no named genes. Give a GTF, GFF3 or BED file of genes.")
    if (coding := table["kind"] == "protein_coding").any():
        table = table[coding]
    table = table.assign(
        **{end: to_whole_numbers(table[end], path, "position") for end in ("start_bp", "end_bp")}
    )
    if not rows:
        table = table.groupby(["chrom", "name"], as_index=False).agg({"start_bp": "min", "end_bp": "max"})
    return table[["chrom", "start_bp", "end_bp", "name"]]


def _feature(cells: list[str]) -> tuple[str, ...]:
    attributes = dict(_ATTRIBUTE.findall(cells[8]))
    name = next((attributes[key] for key in NAMES if attributes.get(key)), "")
    kind = next(
        (attributes[key] for key in ("gene_biotype", "gene_type", "biotype") if key in attributes), ""
    )
    return cells[0], cells[3], cells[4], unquote(name).replace(",", " "), kind


def _require_build(header: str, build: str | None, path: FilePath) -> None:
    named = [name for name in BUILDS if name in header]
    if build and named and build not in named:
        raise InputError(f"{path} is on {named[0]}, and the data on {build}. Give genes of that build.")
