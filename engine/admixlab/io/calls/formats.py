"""Telling the formats of calls apart, by their content."""

import codecs
from pathlib import Path

from admixlab.io.calls.flare import FlareFile
from admixlab.io.calls.lanc import LancFile
from admixlab.io.calls.layout import CallFile
from admixlab.io.calls.lines import top_lines
from admixlab.io.calls.recomb_mix import SECTIONS, RecombMixFile
from admixlab.io.calls.rfmix import FbFile, MspFile
from admixlab.io.calls.tables import TractFile
from admixlab.io.companions import file_kind
from admixlab.io.genotypes.bcf import BCF_MAGIC
from admixlab.io.genotypes.plink import BED_MAGIC
from admixlab.io.text import open_bytes
from admixlab.io.workbooks import is_workbook
from admixlab.runtime.errors import InputError
from admixlab.runtime.pieces import Store

MOST_TITLES = 20


def open_calls(store: Store, path: Path, chrom: str | None = None) -> CallFile:
    with open_bytes(path) as handle:
        start = handle.read(len(BED_MAGIC))
    if start == BCF_MAGIC:
        raise InputError(f"{path} is BCF. Convert FLARE's calls back with bcftools view -Oz.")
    if start[:2] == BED_MAGIC[:2]:
        raise InputError(f"{path} holds PLINK genotypes, not calls of ancestry. Use admixlab infer.")
    if file_kind(path) == "lanc":
        return LancFile(store, path)
    if is_workbook(path) or start[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return TractFile(store, path, whole=True)
    top: dict[int, str] = {}
    titles = 0
    for number, line in top_lines(path):
        top[number] = line
        if line.strip() == SECTIONS[0].decode():
            return RecombMixFile(path, chrom)
        for reader in (MspFile, FbFile, FlareFile):
            if reader.header.match(line):
                return reader(path, top)
        titles += not line.startswith("##")
        if titles > MOST_TITLES:
            break
    return TractFile(store, path)
