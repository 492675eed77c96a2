"""Files with a row for each marker or window. Only the switches, and probabilities on the grid, are held."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd

from admixlab.core.local_ancestry import CERTAIN, encode
from admixlab.io.calls.layout import CallFile, CallPart, Layout, Probabilities, require_several
from admixlab.io.calls.lines import Lines, body_lines, sections
from admixlab.io.calls.tracts import CLOSING_BP, UNCALLED, cells_around, tracts_from_switches
from admixlab.io.text import decoded
from admixlab.runtime.arrays import Array, Floats, Integers
from admixlab.runtime.errors import InputError
from admixlab.runtime.memory import require_memory

SUM_TOLERANCE = 0.05  # FLARE rounds probabilities to two decimals
_DECLARATION = re.compile(r"""[\s"']*([^\t,;|"]{1,200}?)\s*=\s*(\d{1,6})(?=[\s,;|"]|$)""", re.ASCII)


@dataclass(frozen=True)
class Rows:
    """Consecutive rows of one chromosome. Haplotypes come two to a person.

    bp, cm: [row, 1] for markers, or [row, 2] for the ends of windows. markers: how many each row stands for.
    calls: int8 [row, haplotype], places in the file's ancestries.
    probabilities: float32 [ancestry, row, haplotype], NaN where there are none.
    """

    bp: Integers
    cm: Floats | None
    markers: Integers
    calls: Array
    probabilities: Floats | None = None


class RowFile(CallFile, ABC):
    """`top` has the lines down to the header, by number. `leading` columns come before the people's."""

    header: re.Pattern[str]  # its first group is the separator
    kind: str
    leading: int
    has_cm = True
    people: pd.DataFrame
    ancestries: list[str]

    def __init__(self, path: Path, top: dict[int, str]) -> None:
        self.path, self.top = path, top
        match = next(filter(None, map(self.header.match, reversed(top.values()))))
        self.separator = match[1]
        self.read_header([*top.values(), match.string])

    @abstractmethod
    def read_header(self, top: list[str]) -> None:
        """Set `people` and `ancestries`."""

    @abstractmethod
    def rows(self, lines: Lines, layout: Layout) -> Rows: ...

    def parts(self, layout: Layout) -> Iterator[CallPart]:
        section, self.joined = self, []
        for is_header, blocks in sections(self.path, self.top, self.header):
            if is_header:  # what it does not say stands as before
                top = {number: decoded(line) for block in blocks for number, line in block}
                section = type(self)(self.path, section.top | top)
                self.joined = [*self.joined, section]
            elif layout.holds(section):
                yield from section._own_parts(
                    body_lines(self.path, blocks, section.separator, self.leading), layout
                )

    def _own_parts(self, blocks: Iterator[Lines], layout: Layout) -> Iterator[CallPart]:
        for chrom, group in groupby(blocks, lambda lines: lines.chrom):
            switches, sampler = _Switches(self, layout, chrom), _Sampler(self, layout, chrom)
            for block in (self.rows(lines, layout) for lines in group):
                switches.add(block)
                sampler.add(block)
            yield switches.part(sampler.result())

    def declare(self, text: str) -> None:
        """Set `ancestries` and their `codes`, in order of code, from a header such as `AFR=0,EUR=1`."""
        pairs = sorted((int(code), name.strip()) for name, code in _DECLARATION.findall(text[:100_000]))
        self.codes, self.ancestries = [code for code, _ in pairs], [name for _, name in pairs]
        if not pairs or min(len(set(self.codes)), len(set(self.ancestries))) < len(pairs):
            raise InputError(
                f"{self.path} does not say which code is which ancestry, once each. Its top needs a line such"
                " as '#Subpopulation order/codes: AFR=0 EUR=1', or FLARE's '##ANCESTRY=<AFR=0,EUR=1>'."
            )
        require_several(self.ancestries, self.path)


class _Switches:
    """Gathers where each haplotype's call changes."""

    def __init__(self, file: CallFile, layout: Layout, chrom: str) -> None:
        self.file, self.layout, self.chrom = file, layout, chrom
        self.last_calls = np.full((1, 2 * len(file.people)), UNCALLED - 1, np.int8)
        self.last_bp = self.rows = 0
        self.places: list[tuple[Integers, Floats | None, Integers]] = []
        self.switches: list[tuple[Integers, Integers, Array]] = []

    def add(self, block: Rows) -> None:
        backward = (np.diff(block.bp[:, 0], prepend=self.last_bp) < 0) | (block.bp[:, -1] < block.bp[:, 0])
        if backward.any():
            raise InputError(
                f"{self.file.path} goes backward on chromosome {self.chrom}, at position"
                f" {block.bp[backward.argmax(), 0]:,}. Sort it by chromosome and position."
            )
        changes = np.flatnonzero(block.calls != np.vstack([self.last_calls, block.calls[:-1]]))
        rows, haplotypes = np.divmod(changes, block.calls.shape[1])
        self.switches.append((haplotypes.astype(np.int32), rows + self.rows, block.calls[rows, haplotypes]))
        self.places.append((block.bp, block.cm, block.markers))
        self.last_calls, self.last_bp = block.calls[-1:], block.bp[-1, 0]
        self.rows += len(block.bp)

    def part(self, probabilities: Probabilities | None) -> CallPart:
        haplotypes, firsts, calls = map(np.concatenate, zip(*self.switches, strict=True))
        order = np.argsort(haplotypes, kind="stable")
        haplotypes, firsts, calls = haplotypes[order], firsts[order], calls[order]
        bps, cms, markers = zip(*self.places, strict=True)
        bp, before = np.concatenate(bps), np.append(0, np.concatenate(markers).cumsum())
        cm = None if cms[0] is None else np.concatenate(cms)
        if len(bp) > 1 and bp[-1, 0] == CLOSING_BP:
            bp, cm = bp[:-1], None if cm is None else cm[:-1]
            bp[-1, -1] -= 1
        if bp.shape[1] == 1:
            cells = cells_around(bp[:, 0])
        else:  # RFMix ends a window at the start of the next
            cells = bp[:, 0], np.append(np.minimum(bp[:-1, 1], bp[1:, 0] - 1), bp[-1, 1])
        rows, labels = self.layout.rows(self.file.people.index), self.layout.labels(self.file.ancestries)
        tracts = tracts_from_switches(rows[haplotypes], labels[calls], firsts, cells, before)
        positions = None if cm is None else {"bp": bp.ravel(), "cm": cm.ravel()}
        return CallPart(self.file.path, self.chrom, tracts, positions, probabilities)


class _Sampler:
    """Interpolates probabilities onto the grid as the rows go by."""

    def __init__(self, file: CallFile, layout: Layout, chrom: str) -> None:
        self.file, self.layout, self.chrom = file, layout, chrom
        self.labels = layout.labels(file.ancestries)[:-1]
        self.totals = np.zeros((len(layout.ancestries), 2 * len(file.people)))
        self.samples: list[Array] = []
        self.last: tuple[Floats, Floats] | None = None
        self.first_point = self.next_point = 0

    def add(self, block: Rows) -> None:
        if block.probabilities is None or not self.layout.covers(self.chrom):
            return
        probabilities = self._normalised(block, block.probabilities)
        self.totals[self.labels] += block.markers.astype(np.float32) @ probabilities
        if self.layout.genetic_map:
            steps = self.layout.genetic_map.cm(self.chrom, block.bp[:, 0]) / self.layout.spacing
        else:
            steps = np.asarray(block.cm)[:, 0] / self.layout.spacing
        if self.last is None:
            self.first_point = self.next_point = round(steps[0])
        else:
            steps = np.append(self.last[0], steps)
            probabilities = np.concatenate([self.last[1], probabilities], axis=1)
        self._sample(steps, probabilities, int(np.floor(steps[-1])))
        self.last = steps[-1:], probabilities[:, -1:].copy()

    def result(self) -> Probabilities | None:
        if self.last is None:
            return None
        self._sample(*self.last, round(self.last[0][0]))
        people = self.layout.people.get_indexer(self.file.people.index)
        totals = self.totals.T.reshape(len(people), 2, -1)
        return Probabilities.of(people, self.first_point, np.concatenate(self.samples, axis=-1), totals)

    def _normalised(self, block: Rows, probabilities: Floats) -> Floats:
        """They sum to one, or are all zero where there are none."""
        sums = probabilities.sum(axis=0)
        wrong = (np.abs(sums - 1) > SUM_TOLERANCE) | (probabilities < 0).any(axis=0)
        if wrong.any():
            row, haplotype = np.argwhere(wrong)[0]
            raise InputError(
                f"{self.file.path}: at {self.chrom}:{block.bp[row, 0]}, the probabilities of"
                f" {self.file.people.index[haplotype // 2]} are negative or do not sum to 1. Check that the"
                " file is as the program wrote it."
            )
        return np.fmax(probabilities / sums, 0)

    def _sample(self, steps: Floats, probabilities: Floats, last_point: int) -> None:
        require_memory(
            (last_point - self.next_point + 1) * (self.totals.size + 1) * 16,
            f"The grid for {self.file.path}",
            "Check that its genetic positions are in cM.",
        )
        places = np.interp(np.arange(self.next_point, last_point + 1), steps, np.arange(len(steps)))
        left, right = np.floor(places).astype(int), np.ceil(places).astype(int)
        weight = (places - left)[:, None].astype(np.float32)
        sampled = np.zeros((len(self.totals), len(places), self.totals.shape[1]), np.float32)
        sampled[self.labels] = (1 - weight) * probabilities[:, left] + weight * probabilities[:, right]
        by_haplotype = np.stack([sampled[..., ::2], sampled[..., 1::2]]).swapaxes(2, 3)
        self.samples.append(haplotype_codes(by_haplotype) * (by_haplotype.sum(axis=1, keepdims=True) > 0.999))
        self.next_point += len(places)


def haplotype_codes(probabilities: Floats) -> Array:
    """Bytes for [haplotype, ancestry, ...]. Rounding the running total keeps their sum whole."""
    totals = np.rint(probabilities.cumsum(axis=1) * CERTAIN).astype(np.uint8)
    return np.diff(totals, axis=1, prepend=np.uint8(0))


def encode_haplotypes(first: Floats, second: Floats) -> Array:
    """Codes for two independent haplotypes, from each one's probabilities [ancestry, ...]."""
    both = first * second
    return encode(np.stack([first + second - 2 * both, both], axis=1))
