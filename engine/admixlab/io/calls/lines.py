"""Wide text files: a few columns that place each row, and then the numbers of every person."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, groupby, islice
from pathlib import Path

import numpy as np
import pandas as pd

from admixlab.core.chromosomes import plain_name
from admixlab.core.numbers import to_numbers, to_whole_numbers
from admixlab.io.calls.tracts import UNCALLED
from admixlab.io.text import HEADER_BLOCKS, decoded, line_blocks
from admixlab.runtime.arrays import Array, Floats, Integers
from admixlab.runtime.errors import InputError
from admixlab.runtime.wording import plain_text, shown

MOST_TOP_LINES = 20_000  # a VCF may list thousands of contigs
Numbered = list[tuple[int, bytes]]
_BLANK = b' \t,;"'


@dataclass(frozen=True)
class Lines:
    """Consecutive lines of one chromosome. `leading` is text by line number; `rest` is their other bytes."""

    path: Path
    chrom: str
    leading: pd.DataFrame
    rest: Array

    def positions(self, *columns: int) -> Integers:
        return np.column_stack([to_whole_numbers(self.leading[at], self.path, "position") for at in columns])

    def genetic_positions(self, *columns: int) -> Floats:
        return np.column_stack([to_numbers(self.leading[at], self.path, "cM") for at in columns])

    def require_cells(self, expected: int) -> None:
        """Before memory is taken for them."""
        if len(self.rest) < len(self.leading) * expected:
            lengths = np.diff(np.flatnonzero(self.rest == ord("\n")), prepend=-1)
            self.require_parsed(int(lengths.argmin()) * expected, expected)

    def require_parsed(self, parsed: int, expected: int) -> None:
        if parsed < len(self.leading) * expected:
            raise InputError(
                f"{self.path}, line {self.leading.index[parsed // expected]}, does not hold the {expected:,}"
                f" values that its header names (see value {parsed % expected + 1:,}). If the file was cut"
                " short, copy it again."
            )

    def calls(self, values: Floats, codes: list[int]) -> Array:
        """int8: the place in `codes` of each of `values` [line, haplotype]. -1 and NaN are no call."""
        calls = np.full(values.shape, UNCALLED, np.int8)
        for place, code in enumerate(codes):
            calls += (values == code) * np.int8(place - UNCALLED)
        unknown = (calls == UNCALLED) & (values != UNCALLED) & ~np.isnan(values)
        if unknown.any():
            line, haplotype = np.argwhere(unknown)[0]
            raise InputError(
                f"{self.path}, line {self.leading.index[line]}, has the ancestry code"
                f" {values[line, haplotype]:g}, which its header does not list. Add it there."
            )
        return calls


def top_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The first lines that hold anything, with their numbers."""
    lines = chain.from_iterable(islice(numbered_lines(path), HEADER_BLOCKS))
    return ((number, decoded(line)) for number, line in islice(lines, MOST_TOP_LINES))


def sections(
    path: Path, top: dict[int, str], header: re.Pattern[str]
) -> Iterator[tuple[bool, Iterator[Numbered]]]:
    """Below `top`: whether they are a header, and blocks of lines. Joined files have several headers."""
    last, titles = max(top), {line[:200] for line in top.values()}

    def is_header(numbered: tuple[int, bytes]) -> bool:
        if numbered[1][:1].isdigit():
            return False
        start = numbered[1][:200].removeprefix(codecs.BOM_UTF8).decode("latin1")
        return start.startswith(("#", '"#')) or start in titles or bool(header.match(start))

    runs = (
        (headed, list(lines))
        for block in numbered_lines(path)
        for headed, lines in groupby((line for line in block if line[0] > last), is_header)
    )
    return ((headed, (lines for _, lines in group)) for headed, group in groupby(runs, lambda run: run[0]))


def body_lines(path: Path, blocks: Iterator[Numbered], separator: str, leading: int) -> Iterator[Lines]:
    """The lines, split after `leading` columns."""
    cut = None if separator == " " else separator.encode()
    spellings: dict[str, str] = {}  # a chromosome's first stands for the rest
    for block in blocks:
        numbers, texts, rests = [], [], []
        for number, line in block:
            *fields, rest = line.split(cut, leading)
            if len(fields) < leading:
                raise InputError(
                    f"{path}, line {number} ({shown(line[:60].decode('latin1'))}), is not a row like the"
                    " others. Remove it; if the file was cut short, copy it again."
                )
            numbers.append(number)
            texts.append(b"\r".join(fields))
            rests.append(rest)
        rows = plain_text(decoded(b"\n".join(texts))).split("\n")[: len(texts)]
        cells = [[cell.strip(' "') for cell in row.split("\r")] for row in rows]
        names = {
            name: spellings.setdefault(plain_name(name), name)
            for name in dict.fromkeys(row[0] for row in cells)
        }
        table, start = pd.DataFrame(cells, numbers, dtype=object), 0
        for chrom, group in groupby(names[row[0]] for row in cells):
            stop = start + len(list(group))
            joined = np.frombuffer(b"\n".join([*rests[start:stop], b""]), np.uint8)
            yield Lines(path, chrom, table.iloc[start:stop], joined)
            start = stop


def numbered_lines(path: Path) -> Iterator[Numbered]:
    done = 0
    for block in line_blocks(path):
        lines = block.split(b"\n")[:-1]
        yield [(number, line) for number, line in enumerate(lines, done + 1) if line.strip(_BLANK)]
        done += len(lines)
