"""FLARE's .anc.vcf.gz: calls in AN1 and AN2, and probabilities in ANP1 and ANP2 if they were asked for."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from admixlab.io.calls.layout import Layout, Part, declared_codes, require_distinct, unknown_sex
from admixlab.io.calls.lines import Lines, body_lines
from admixlab.io.calls.rows import Rows, parts_from_rows
from admixlab.io.genotypes.vcf import FIXED_COLUMNS
from admixlab.runtime.errors import InputError
from admixlab.runtime.wording import shown

FLARE_HEADER = re.compile(r"#CHROM(\s)POS\s", re.IGNORECASE)


class FlareFile:
    kind, has_cm = "FLARE calls", False

    def __init__(self, path: Path, top: dict[int, str], separator: str) -> None:
        self.path, self.header = path, max(top)
        declared = [line.partition("=")[2] for line in top.values() if line.upper().startswith("##ANCESTRY=")]
        if not declared:
            raise InputError(
                f"{path} is a VCF with no ##ANCESTRY line, so it is not FLARE's output. For genotypes, use"
                " admixlab infer."
            )
        self.ancestries, self.codes = declared_codes(declared[0].strip("<> "), path)
        ids = top[self.header].rstrip().split(separator)[FIXED_COLUMNS:]
        if separator != "\t" or not ids:
            raise InputError(
                f"{path}, line {self.header}, names no people after tabs. Give FLARE's own file."
            )
        require_distinct(ids, path, "person")
        self.sex = unknown_sex(ids)

    def parts(self, layout: Layout) -> Iterator[Part]:
        lines = body_lines(self.path, self.header, "\t", FIXED_COLUMNS)
        return parts_from_rows(self, map(self._rows, lines), layout)

    def _rows(self, lines: Lines) -> Rows:
        from admixlab.io.calls.cells import parse_fields

        fields, k, people = self._fields(lines), len(self.codes), len(self.sex)
        columns = {"AN1": (0, 1), "AN2": (1, 2), "ANP1": (2, 2 + k), "ANP2": (2 + k, 2 + 2 * k)}
        soft = "ANP1" in fields and "ANP2" in fields
        wanted = [columns.get(field, (0, 0)) if soft or "P" not in field else (0, 0) for field in fields]
        lines.require_cells(people)
        values = np.full((len(lines.leading), 2 + 2 * k * soft, people), np.nan, np.float32)
        lines.require_parsed(parse_fields(lines.rest, np.array(wanted), values), people)
        calls = lines.calls(
            np.stack([values[:, 0], values[:, 1]], axis=-1).reshape(len(values), -1), self.codes
        )
        probabilities = None
        if soft:
            pairs = np.stack(
                [values[:, 2 : 2 + k].swapaxes(0, 1), values[:, 2 + k :].swapaxes(0, 1)], axis=-1
            )
            probabilities = pairs.reshape(k, *calls.shape)
        return Rows(lines.chrom, lines.positions(1), None, np.ones(len(calls), int), calls, probabilities)

    def _fields(self, lines: Lines) -> list[str]:
        formats = lines.leading[FIXED_COLUMNS - 1].drop_duplicates()
        fields = formats.iloc[0].upper().split(":")
        if len(formats) > 1 or not {"AN1", "AN2"} <= set(fields):
            raise InputError(
                f"{self.path}, line {formats.index[-1]}, has the fields {shown(formats.iloc[-1])}. Every line"
                " needs the same fields, with AN1 and AN2: give the file as FLARE wrote it."
            )
        return fields
