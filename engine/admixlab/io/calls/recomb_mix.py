"""Recomb-Mix's calls: its ancestries, its positions, and then a line of segments for each haplotype."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from admixlab.io.calls.layout import CallFile, CallPart, Layout, people_named, require_several
from admixlab.io.calls.lines import numbered_lines
from admixlab.io.calls.tracts import UNCALLED, cells_around, tracts_from_switches
from admixlab.io.map_files import CHROM_IN_NAME
from admixlab.io.text import decoded
from admixlab.runtime.arrays import Integers
from admixlab.runtime.errors import InputError, Setting

SECTIONS = [b"#Ancestry", b"#Position", b"#Result"]
_HAPLOTYPE = re.compile(rb"(.+?)_([01])((?:\s+\d{1,12}\s+\d{1,12}\s+-?\d{1,3})+)")


class RecombMixFile(CallFile):
    kind, has_cm = "Recomb-Mix calls", False

    def __init__(self, path: Path, chrom: str | None) -> None:
        named = CHROM_IN_NAME.findall(path.name)
        if not chrom and len(set(named)) != 1:
            cause = f"Recomb-Mix does not say which chromosome {path} holds. Name it as in chr7.txt, or give "
            raise InputError([cause, Setting("chrom"), "."], "chrom")
        self.path, self.chrom, self.ancestries = path, chrom or f"chr{named[0]}", []
        self.switches: list[Integers] = []
        ids: list[str] = []
        positions: list[int] = []
        section = 0
        for number, line in (
            (number, text.strip()) for block in numbered_lines(path) for number, text in block
        ):
            if section < len(SECTIONS) and line.endswith(SECTIONS[section]):
                section, self.bp = section + 1, np.array(positions, np.int64)
            elif section == 1 and line.split()[-1] == b"%d" % len(self.ancestries):
                self.ancestries.append(decoded(line.rsplit(None, 1)[0]))
            elif section == 2 and line.isdigit():
                positions.append(int(line[:12]))
            elif section == 3 and (match := _HAPLOTYPE.fullmatch(line)) and int(match[2]) == len(ids) % 2:
                ids.append(decoded(match[1]))
                self.switches.append(self._switches(match[3], number))
            else:
                raise self._damaged(f"line {number}")
        if not ids or ids[::2] != ids[1::2] or (np.diff(self.bp) < 0).any():
            raise self._damaged("at its end or in its order")
        require_several(self.ancestries, path)
        self.people = people_named(ids[::2])

    def parts(self, layout: Layout) -> Iterator[CallPart]:
        rows = layout.rows(self.people.index).repeat([each.shape[1] for each in self.switches])
        firsts, calls = np.concatenate(self.switches, axis=1)
        labels, before = layout.labels(self.ancestries)[calls], np.arange(len(self.bp) + 1)
        yield CallPart(
            self.path, self.chrom, tracts_from_switches(rows, labels, firsts, cells_around(self.bp), before)
        )

    def _switches(self, text: bytes, number: int) -> Integers:
        """[2, tract]: first positions, and calls. The -1 of SNPs that the references lack is passed over."""
        starts, ends, calls = np.fromstring(text, np.int64, sep=" ").reshape(-1, 3).T
        if ends[-1] not in self.bp[-1:] or calls.max() >= len(self.ancestries):
            raise self._damaged(f"line {number}")
        starts, ends, calls = (each[calls >= 0] for each in (starts, ends, calls))
        if not len(calls):
            return np.array([[0], [UNCALLED]])
        changes = np.flatnonzero(np.diff(calls))
        before = np.concatenate([starts[:1] - 1, (ends[changes] + starts[changes + 1]) // 2, ends[-1:]])
        firsts = np.searchsorted(self.bp, before, "right")
        return np.stack([firsts, [*calls[changes], calls[-1], UNCALLED]])[:, firsts < len(self.bp)]

    def _damaged(self, where: str) -> InputError:
        return InputError(
            f"{self.path}, {where}, is not as Recomb-Mix writes it. Give each chromosome's file on its own;"
            " if it was cut short, copy it again."
        )
