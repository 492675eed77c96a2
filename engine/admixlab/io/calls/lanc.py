"""admix-kit's .lanc: for each person, runs `stop:ab` over the markers of the .pvar beside it."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from admixlab.core.genome import chromosome_slices
from admixlab.io.calls.layout import CallFile, CallPart, Layout
from admixlab.io.calls.tracts import cells_around, tracts_from_switches
from admixlab.io.genotypes.plink_tables import read_plink_markers, read_plink_people
from admixlab.io.text import text_blocks
from admixlab.runtime.arrays import Integers
from admixlab.runtime.errors import InputError
from admixlab.runtime.pieces import Columns, Piece, Store

BLOCK_PEOPLE = 4096
_SIZES = re.compile(r"(\d{1,12}) +(\d{1,12})", re.ASCII)
_RUNS = re.compile(r"(?:\d{1,9}:\d\d(?: +|$))+", re.ASCII)


class LancFile(CallFile):
    """Its ancestries have no names but their codes."""

    kind = "admix-kit calls"

    def __init__(self, store: Store, path: Path) -> None:
        self.path = path
        self.people = read_plink_people(path)
        self.markers = markers = read_plink_markers(path)
        steps = np.diff(pd.factorize(markers["chrom"])[0])
        if ((steps < 0) | ((steps == 0) & (np.diff(markers["bp"]) < 0))).any():
            raise InputError(
                f"The markers beside {path} are out of order. Give the .pvar that it was made with."
            )
        self.has_cm = bool((markers["genetic"] > 0).any())
        self.runs = self._runs(store)
        highest = max(np.max(np.divmod(runs["pair"], 10)) for runs in self.runs)
        self.ancestries = [str(code) for code in range(max(highest, 1) + 1)]

    def parts(self, layout: Layout) -> Iterator[CallPart]:
        for number, runs in enumerate(self.runs):
            yield from self._parts(dict(runs), layout, self.has_cm and not number)

    def _parts(self, runs: Columns, layout: Layout, with_positions: bool) -> Iterator[CallPart]:
        owners, stops, pairs = runs["person"], runs["stop"], np.stack(np.divmod(runs["pair"], 10))
        firsts = np.where(np.diff(owners, prepend=-1) == 0, np.roll(stops, 1), 0)
        haplotypes, labels = layout.rows(self.people.index), layout.labels(self.ancestries)
        for chrom, span in chromosome_slices(self.markers).items():
            inside = (firsts < span.stop) & (stops > span.start)
            rows = np.add.outer([0, 1], 2 * owners[inside]).ravel()
            calls = pairs[:, inside].ravel()
            begins = np.tile((firsts[inside] - span.start).clip(min=0), 2)
            switches = (np.diff(calls, prepend=-1) != 0) | (begins == 0)
            markers = self.markers.iloc[span]
            cells, before = cells_around(markers["bp"].to_numpy()), np.arange(len(markers) + 1)
            rows, calls = haplotypes[rows[switches]], labels[calls[switches]]
            tracts = tracts_from_switches(rows, calls, begins[switches], cells, before)
            positions = {"bp": markers["bp"].to_numpy(), "cm": markers["genetic"].to_numpy()}
            yield CallPart(self.path, chrom, tracts, positions if with_positions else None)

    def _runs(self, store: Store) -> list[Piece]:
        """By block of people: each run's `person`, `stop` and `pair` of digits."""
        lines = _filled_lines(self.path)
        sizes = next(filter(None, (_SIZES.fullmatch(line) for _, line in lines)), None)
        if not sizes:
            raise InputError(
                f"{self.path} does not start with its numbers of markers and people. Put them back."
            )
        markers, people = map(int, sizes.groups())
        each, pieces, found = (self._person(number, line, markers) for number, line in lines), [], 0
        while runs := list(islice(each, BLOCK_PEOPLE)):
            stops, pairs = np.concatenate(runs).T
            owners = np.arange(found, found := found + len(runs), dtype=np.int32).repeat(list(map(len, runs)))
            pieces.append(store.kept({"person": owners, "stop": stops.copy(), "pair": pairs.astype(np.int8)}))
        if (markers, people, people) != (len(self.markers), len(self.people), found):
            raise InputError(
                f"{self.path} announces {markers:,} markers and {people:,} people and has lines for"
                f" {found:,}; the files beside it have {len(self.markers):,} and {len(self.people):,}."
                " Copy all three again."
            )
        return pieces

    def _person(self, number: int, line: str, markers: int) -> Integers:
        """[run, 2]: stops and pairs of digits."""
        if _RUNS.fullmatch(line):
            runs = np.fromstring(line.replace(":", " "), np.int32, sep=" ").reshape(-1, 2)
            stops = runs[:, 0]
            if stops[0] > 0 and stops[-1] == markers and (stops[1:] > stops[:-1]).all():
                return runs
        raise InputError(
            f"{self.path}, line {number}, is not runs such as 475:01 whose stops rise to {markers}."
            " If the file was cut short, copy it again."
        )


def _filled_lines(path: Path) -> Iterator[tuple[int, str]]:
    spaced = (block.translate(str.maketrans('\t,;"', "    ")) for block in text_blocks(path))
    lines = chain.from_iterable(block.removesuffix("\n").split("\n") for block in spaced)
    return ((number, kept) for number, line in enumerate(lines, 1) if (kept := line.strip()))
