"""The .msp.tsv (calls in windows) and .fb.tsv (probabilities) of RFMix 2 and Gnomix."""

import csv
import re
from pathlib import Path

import numpy as np
import pandas as pd

from admixlab.core.numbers import to_whole_numbers
from admixlab.io.calls.layout import Layout, people_named, require_several
from admixlab.io.calls.lines import Lines
from admixlab.io.calls.rows import RowFile, Rows
from admixlab.io.calls.tracts import UNCALLED, largest
from admixlab.io.writing import unguarded
from admixlab.runtime.arrays import Floats, Integers
from admixlab.runtime.errors import InputError
from admixlab.runtime.wording import shown

_MSP_COLUMN = re.compile(r"(?P<id>.+)\.(?P<haplotype>[01])")
_FB_COLUMN = re.compile(r"(?P<id>.+):::hap(?P<haplotype>[12]):::(?P<ancestry>.+)", re.IGNORECASE)


class MspFile(RowFile):
    header = re.compile(r'[\s"#]*chm[ "]*([\t,;| ])[\s"]*spos', re.IGNORECASE)
    kind, leading = "RFMix calls", 6

    def read_header(self, top: list[str]) -> None:
        self.declare(next((line.partition(":")[2] for line in top[::-1] if "codes:" in line.lower()), ""))
        names = _names(re.sub("(?i)n snps", "n_snps", top[-1], count=1), self.separator)[self.leading :]
        (ids, _), self.order = _columns(self.path, names, _MSP_COLUMN, "ID.0 and ID.1")
        self.people = people_named(ids)

    def rows(self, lines: Lines, layout: Layout) -> Rows:
        calls = lines.calls(_values(lines, self.separator, self.order.size), self.codes)
        cm = None if layout.genetic_map else lines.genetic_positions(3, 4)
        markers = to_whole_numbers(lines.leading[5], self.path, "number of SNPs").clip(min=0)
        return Rows(lines.positions(1, 2), cm, markers, calls.take(self.order, axis=1))


class FbFile(RowFile):
    header = re.compile(r'[\s"#]*chromosome[ "]*([\t,;| ])[\s"]*physical[_ ]position', re.IGNORECASE)
    kind, leading = "RFMix probabilities", 4

    def read_header(self, top: list[str]) -> None:
        names = _names(top[-1], self.separator)[self.leading :]
        (ids, _, self.ancestries), order = _columns(self.path, names, _FB_COLUMN, "ID:::hap1:::ANCESTRY")
        self.order, self.people = order.reshape(2 * len(ids), -1).T, people_named(ids)
        require_several(self.ancestries, self.path)

    def rows(self, lines: Lines, layout: Layout) -> Rows:
        values = _values(lines, self.separator, self.order.size)
        probabilities = np.stack([values.take(columns, axis=1) for columns in self.order])
        calls, highest = largest(probabilities)
        calls[np.isnan(highest)] = UNCALLED
        cm = None if layout.genetic_map else lines.genetic_positions(2)
        return Rows(lines.positions(1), cm, np.ones(len(calls), int), calls, probabilities)


def _names(header: str, separator: str) -> list[str]:
    header = header.replace("\t", " ") if separator == " " else header
    cells = next(csv.reader([header.strip().rstrip(separator)], delimiter=separator, skipinitialspace=True))
    return [unguarded(cell.strip()) for cell in cells]


def _columns(
    path: Path, names: list[str], pattern: re.Pattern[str], example: str
) -> tuple[list[list[str]], Integers]:
    """The values of each part of the names, and the column of every combination of them."""
    matches = [
        [part.strip() for part in match.groups()] for name in names if (match := pattern.fullmatch(name))
    ]
    if len(matches) < len(names) or not names:
        odd = next((shown(name) for name in names if not pattern.fullmatch(name)), "no person's")
        raise InputError(f"{path} has {odd} among its columns. Name people's columns as in {example}.")
    parts = [
        pd.factorize(np.array(values, object), sort=part == 1)
        for part, values in enumerate(zip(*matches, strict=True))
    ]
    shape = [len(parts[0][1]), 2, *(len(values) for _, values in parts[2:])]
    places = np.ravel_multi_index([codes for codes, _ in parts], shape)
    if len(np.unique(places)) != len(places) or len(places) != np.prod(shape):
        repeated = pd.Index(places).duplicated()
        person = parts[0][0][repeated.argmax()] if repeated.any() else np.bincount(parts[0][0]).argmin()
        raise InputError(
            f"{path} has {'repeated' if repeated.any() else 'too few'} columns for"
            f" {shown(parts[0][1][person])}. Give each person's two haplotypes once, as in {example}."
        )
    return [list(values) for _, values in parts], places.argsort()


def _values(lines: Lines, separator: str, cells: int) -> Floats:
    from admixlab.io.calls.cells import parse_cells

    lines.require_cells(cells)
    values = np.empty((len(lines.leading), cells), np.float32)
    lines.require_parsed(parse_cells(lines.rest, ord(separator), values), cells)
    return values
