"""FLARE's .anc.vcf.gz: calls in AN1 and AN2, and probabilities in ANP1 and ANP2 if they were asked for."""

import re

import numpy as np

from admixlab.core.people import person_ids
from admixlab.io.calls.layout import Layout, people_named
from admixlab.io.calls.lines import Lines
from admixlab.io.calls.rows import RowFile, Rows
from admixlab.io.genotypes.vcf import FIXED_COLUMNS, sample_ids
from admixlab.runtime.errors import InputError
from admixlab.runtime.wording import shown


class FlareFile(RowFile):
    header = re.compile(r"#CHROM(\s)POS\s", re.IGNORECASE)
    kind, has_cm, leading = "FLARE calls", False, FIXED_COLUMNS

    def read_header(self, top: list[str]) -> None:
        declared = [line.partition("=")[2] for line in top if line.upper().startswith("##ANCESTRY=")]
        if not declared:
            raise InputError(
                f"{self.path} is a VCF with no ##ANCESTRY line, so it is not FLARE's output. For genotypes,"
                " use admixlab infer."
            )
        self.declare(declared[-1].strip("<> "))  # FLARE copies its input's header, then adds its own
        self.people = people_named(person_ids(self.path, sample_ids(top[-1], self.path).str.strip()))

    def rows(self, lines: Lines, layout: Layout) -> Rows:
        from admixlab.io.calls.cells import parse_fields

        fields, k, people = self._fields(lines), len(self.codes), len(self.people)
        columns = {"AN1": (0, 1), "AN2": (1, 2), "ANP1": (2, 2 + k), "ANP2": (2 + k, 2 + 2 * k)}
        soft = "ANP1" in fields and "ANP2" in fields
        wanted = [columns.get(field, (0, 0)) if soft or "P" not in field else (0, 0) for field in fields]
        lines.require_cells(people)
        values = np.full((len(lines.leading), 2 + 2 * k * soft, people), np.nan, np.float32)
        lines.require_parsed(parse_fields(lines.rest, np.array(wanted), values), people)
        pairs = np.stack([values[:, 0], values[:, 1]], axis=-1)
        calls, probabilities = lines.calls(pairs.reshape(len(values), -1), self.codes), None
        if soft:
            first, second = values[:, 2 : 2 + k].swapaxes(0, 1), values[:, 2 + k :].swapaxes(0, 1)
            probabilities = np.stack([first, second], axis=-1).reshape(k, *calls.shape)
        return Rows(lines.positions(1), None, np.ones(len(calls), int), calls, probabilities)

    def _fields(self, lines: Lines) -> list[str]:
        formats = lines.leading[FIXED_COLUMNS - 1].drop_duplicates()
        fields = formats.iloc[0].upper().split(":")
        if len(formats) > 1 or not {"AN1", "AN2"} <= set(fields):
            raise InputError(
                f"{self.path}, line {formats.index[-1]}, has the fields {shown(formats.iloc[-1])}. Every line"
                " needs the same fields, with AN1 and AN2: give the file as FLARE wrote it."
            )
        return fields
