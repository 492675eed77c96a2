"""Genetic maps: the shipped human ones, users' files, or a constant rate."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from admixlab.core.chromosomes import BUILDS, HUMAN_AUTOSOMES, Build, numbered_chromosomes, plain_name
from admixlab.io.map_files import read_map_files
from admixlab.io.text import as_paths, file_names
from admixlab.runtime.arrays import Floats, Integers
from admixlab.runtime.errors import InputError, Setting, blaming
from admixlab.runtime.outputs import FilePath
from admixlab.runtime.wording import listed

CM_DECIMALS = 4  # what six decimals of a Morgan keep, so that no format changes a position
FAR_OFF_BP = 10_000_000
A_RATE = Setting("map", "1cM/Mb")
BUILD_NAMES = {"grch37": "GRCh37", "hg19": "GRCh37", "b37": "GRCh37"}
BUILD_NAMES |= {"grch38": "GRCh38", "hg38": "GRCh38", "b38": "GRCh38"}
_RATE = re.compile(r"(-?\d*\.?\d+(?:e-?\d+)?)\s*(?:cM/Mb)?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class GeneticMap:
    """`points` holds each chromosome's increasing bp and cM; beyond them its mean rate goes on.

    A map without points has the constant `rate`, in cM per bp, on any chromosome.
    """

    name: str
    points: dict[str, tuple[Floats, Floats]]
    rate: float | None = None
    build: Build | None = None
    files: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def inputs(self) -> tuple[str, ...]:
        """The names of its files, or else its own."""
        return self.files or (self.name,)

    def covers(self, chrom: str) -> bool:
        return self.rate is not None or self._name_for(chrom) in self.points

    def span(self, chrom: str) -> tuple[int, int]:
        """The first and last bp that the map lists."""
        bp = self._points(chrom)[0]
        return int(bp[0]), int(bp[-1])

    def cm(self, chrom: str, bp: ArrayLike) -> Floats:
        return _along(bp, *self._points(chrom)).round(CM_DECIMALS)

    def bp(self, chrom: str, cm: ArrayLike) -> Integers:
        return np.rint(_along(cm, *self._points(chrom)[::-1])).astype(np.int64)

    def place(self, loci: pd.DataFrame) -> Floats:
        """cM for a table with `chrom` and `bp`, in any order; NaN on chromosomes that the map lacks."""
        cm, bp = np.full(len(loci), np.nan), loci["bp"].to_numpy()
        rows_of = loci.groupby("chrom", sort=False, observed=True).indices
        covered = {chrom: rows for chrom, rows in rows_of.items() if self.covers(chrom)}
        if not covered:
            theirs, ours = listed(self.points, 5), listed(rows_of, 5)
            raise _wrong_map(f"The map {self.name} has chromosomes {theirs}, and the data {ours}.")
        if self.build:
            self._require_build(self.build, {chrom: bp[rows] for chrom, rows in rows_of.items()})
        for chrom, rows in covered.items():
            if self.points and not self.build:
                self._require_reach(chrom, bp[rows])
            cm[rows] = self.cm(chrom, bp[rows])
        return cm

    def _name_for(self, chrom: str) -> str:
        """A map alone may not show that its chromosome 23 is another species' autosome."""
        chrom = plain_name(chrom)
        return chrom if chrom in self.points else numbered_chromosomes(HUMAN_AUTOSOMES).get(chrom, chrom)

    def _points(self, chrom: str) -> tuple[Floats, Floats]:
        if self.rate is not None:
            return np.array([0, 1e6]), np.array([0, 1e6 * self.rate])
        if not self.covers(chrom):
            raise _wrong_map(f"The map {self.name} lacks chromosome {listed([chrom])}.")
        return self.points[self._name_for(chrom)]

    def _require_reach(self, chrom: str, bp: Integers) -> None:
        first, last = self.span(chrom)
        outside = ((bp < first - FAR_OFF_BP) | (bp > last + FAR_OFF_BP)).sum()
        if outside > 0.1 * len(bp) + 1:
            raise _wrong_map(
                f"The map {self.name} covers {first:,} to {last:,} bp of chromosome {listed([chrom])}, and"
                f" {outside:,} of {len(bp):,} positions lie far outside."
            )

    def _require_build(self, build: Build, positions: dict[str, Integers]) -> None:
        if foreign := [chrom for chrom in positions if chrom.isdecimal() and chrom not in build.lengths]:
            raise _wrong_map(f"{self.name} is a human map, and the data have chromosomes {listed(foreign)}.")
        allowed = 1 + sum(map(len, positions.values())) // 20_000
        beyond = {name: _beyond_ends(other, positions) for name, other in BUILDS.items()}
        if beyond[self.name] > allowed:
            cause = f"{beyond[self.name]:,} positions lie beyond the ends of {self.name}'s chromosomes."
            if fitting := [name for name, count in beyond.items() if count <= allowed]:
                raise InputError(
                    [cause, " They fit another build: try ", Setting("map", fitting[0]), "."], "map"
                )
            raise _wrong_map(cause)


MapSpec = GeneticMap | float | FilePath | Iterable[FilePath]


def read_map(spec: MapSpec, unit: str | None = None) -> GeneticMap:
    """GRCh37, GRCh38, a rate in cM/Mb (1.2 or "1.2cM/Mb"), or files, whose `unit` may be cM or Morgans."""
    if isinstance(spec, GeneticMap):
        return spec
    words = [spec] if isinstance(spec, int | float | str | os.PathLike) else list(spec)
    word = str(words[0]) if len(words) == 1 else ""
    if word.lower() in BUILD_NAMES:
        return _shipped(BUILD_NAMES[word.lower()])
    if rate := _RATE.fullmatch(word):
        if not 0.001 <= float(rate[1]) <= 1000:
            raise InputError(f"The rate {word} is not plausible. Humans have about 1.2 cM per Mb.", "map")
        return GeneticMap(f"{float(rate[1]):g} cM/Mb", {}, rate=float(rate[1]) / 1e6)
    paths = as_paths(map(str, words or [""]))
    if absent := [path for path in paths if not path.exists() or path.is_dir()]:
        raise map_needed(f"There is no map {absent[0]}.")
    name = str(paths[0]) + " and the rest" * (len(paths) > 1)
    with blaming("map"):
        points, notes = read_map_files(paths, unit)
    return GeneticMap(name, points, files=file_names(paths), notes=notes)


def map_needed(cause: str) -> InputError:
    remedy = " Give GRCh37, GRCh38, map files or a rate, as in "
    return InputError([cause, remedy, Setting("map", "GRCh38"), " or ", A_RATE, "."], "map")


def no_map(path: FilePath) -> InputError:
    return map_needed(f"{path} has no genetic positions.")


def _wrong_map(cause: str) -> InputError:
    remedy = " Give a whole map of the data's species and build, or a rate such as "
    return InputError([cause, remedy, A_RATE, "."], "map")


@cache
def _shipped(build: str) -> GeneticMap:
    with (files("admixlab_data") / "maps" / f"{build}.npz").open("rb") as handle, np.load(handle) as steps:
        sums = {chrom: steps[chrom].cumsum(axis=1, dtype=float) for chrom in steps}
    return GeneticMap(build, {chrom: (bp, cm / 1e4) for chrom, (bp, cm) in sums.items()}, build=BUILDS[build])


def _beyond_ends(build: Build, positions: dict[str, Integers]) -> int:
    return sum(
        int((positions[chrom] > end).sum()) for chrom, end in build.lengths.items() if chrom in positions
    )


def _along(at: ArrayLike, known: Floats, values: Floats) -> Floats:
    at = np.asarray(at, float)
    slope = (values[-1] - values[0]) / (known[-1] - known[0]) if known[-1] > known[0] else 0
    return np.maximum(np.interp(at, known, values) + slope * (at - at.clip(known[0], known[-1])), 0)
