"""Files with a row for each marker or window. Only the switches, and probabilities on the grid, are held."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from admixlab.core.local_ancestry import CERTAIN, encode
from admixlab.io.calls.layout import CallFile, Layout, Part, Probabilities
from admixlab.io.calls.tracts import UNCALLED, Columns, cells_around, numbered_tracts, run_stops
from admixlab.runtime.arrays import Array, Floats, Integers
from admixlab.runtime.errors import InputError
from admixlab.runtime.memory import require_memory

SUM_TOLERANCE = 0.05  # FLARE rounds probabilities to two decimals


@dataclass(frozen=True)
class Rows:
    """Consecutive rows of one chromosome. Haplotypes come two to a person.

    bp, cm: [row, 1] for markers, or [row, 2] for the ends of windows. markers: how many each row stands for.
    calls: int8 [row, haplotype], places in the file's ancestries.
    probabilities: float32 [ancestry, row, haplotype], NaN where there are none.
    """

    chrom: str
    bp: Integers
    cm: Floats | None
    markers: Integers
    calls: Array
    probabilities: Floats | None = None


def parts_from_rows(file: CallFile, blocks: Iterable[Rows], layout: Layout) -> Iterator[Part]:
    for chrom, group in groupby(blocks, lambda block: block.chrom):
        switches, sampler = _Switches(file, layout), _Sampler(file, layout, chrom)
        for block in group:
            switches.add(block)
            sampler.add(block)
        yield replace(switches.part(chrom), probabilities=sampler.result())


class _Switches:
    """Gathers where each haplotype's call changes."""

    def __init__(self, file: CallFile, layout: Layout) -> None:
        self.file, self.layout = file, layout
        self.last_calls = np.full((1, 2 * len(file.sex)), UNCALLED - 1, np.int8)
        self.last_bp = self.rows = 0
        self.places: list[tuple[Integers, Floats | None, Integers]] = []
        self.switches: list[tuple[Integers, Integers, Array]] = []

    def add(self, block: Rows) -> None:
        backward = (np.diff(block.bp[:, 0], prepend=self.last_bp) < 0) | (block.bp[:, -1] < block.bp[:, 0])
        if backward.any():
            raise InputError(
                f"{self.file.path} goes backward on chromosome {block.chrom}, at position"
                f" {block.bp[backward.argmax(), 0]:,}. Sort it by chromosome and position."
            )
        changes = np.flatnonzero(block.calls != np.vstack([self.last_calls, block.calls[:-1]]))
        rows, haplotypes = np.divmod(changes, block.calls.shape[1])
        self.switches.append((haplotypes.astype(np.int32), rows + self.rows, block.calls[rows, haplotypes]))
        self.places.append((block.bp, block.cm, block.markers))
        self.last_calls, self.last_bp = block.calls[-1:], block.bp[-1, 0]
        self.rows += len(block.bp)

    def part(self, chrom: str) -> Part:
        haplotypes, firsts, calls = map(np.concatenate, zip(*self.switches, strict=True))
        order = np.argsort(haplotypes, kind="stable")
        haplotypes, firsts, calls = haplotypes[order], firsts[order], calls[order]
        stops = run_stops(haplotypes, firsts, self.rows)
        bps, cms, markers = zip(*self.places, strict=True)
        bp, before = np.concatenate(bps), np.append(0, np.concatenate(markers).cumsum())
        if bp.shape[1] == 1:
            starts, ends = cells_around(bp[:, 0])
        else:  # RFMix ends a window at the start of the next
            starts, ends = bp[:, 0], np.append(np.minimum(bp[:-1, 1], bp[1:, 0] - 1), bp[-1, 1])
        tracts = numbered_tracts(
            self.layout.rows(self.file.sex.index)[haplotypes],
            self.layout.labels(self.file.ancestries)[calls],
            start_bp=starts[firsts],
            end_bp=ends[stops - 1],
            markers_before=before[firsts],
            markers_through=before[stops],
        )
        if cms[0] is None:
            return Part(self.file.path, chrom, tracts)
        positions: Columns = {"bp": bp.ravel(), "cm": np.concatenate(cms).ravel()}
        return Part(self.file.path, chrom, tracts, positions)


class _Sampler:
    """Interpolates probabilities onto the grid as the rows go by."""

    def __init__(self, file: CallFile, layout: Layout, chrom: str) -> None:
        self.file, self.layout, self.map_name = file, layout, layout.map_name(chrom)
        self.labels = layout.labels(file.ancestries)[:-1]
        self.totals = np.zeros((len(layout.ancestries), 2 * len(file.sex)))
        self.samples: list[Array] = []
        self.last: tuple[Floats, Floats] | None = None
        self.first_point = self.next_point = 0

    def add(self, block: Rows) -> None:
        if block.probabilities is None or self.map_name is None:
            return
        probabilities = self._normalised(block, block.probabilities)
        self.totals[self.labels] += block.markers.astype(np.float32) @ probabilities
        if self.layout.genetic_map:
            steps = self.layout.genetic_map.cm(self.map_name, block.bp[:, 0]) / self.layout.spacing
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
        people = self.layout.people.get_indexer(self.file.sex.index)
        totals = (self.totals[:, ::2] + self.totals[:, 1::2]).T
        return Probabilities.of(people, self.first_point, np.concatenate(self.samples, axis=-1), totals)

    def _normalised(self, block: Rows, probabilities: Floats) -> Floats:
        """They sum to one, or are all zero where there are none."""
        sums = probabilities.sum(axis=0)
        wrong = (np.abs(sums - 1) > SUM_TOLERANCE) | (probabilities < 0).any(axis=0)
        if wrong.any():
            row, haplotype = np.argwhere(wrong)[0]
            raise InputError(
                f"{self.file.path}: at {block.chrom}:{block.bp[row, 0]}, the probabilities of"
                f" {self.file.sex.index[haplotype // 2]} are negative or do not sum to 1. Check that the"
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
        first, second = sampled[..., ::2].swapaxes(1, 2), sampled[..., 1::2].swapaxes(1, 2)
        known = (first + second).sum(axis=0) > 1.999
        self.samples.append(np.where(known, encode_haplotypes(first, second), np.uint8(CERTAIN)))
        self.next_point += len(places)


def encode_haplotypes(first: Floats, second: Floats) -> Array:
    """Codes for two independent haplotypes, from each one's probabilities [ancestry, ...]."""
    both = first * second
    return encode(np.stack([first + second - 2 * both, both], axis=1))
