"""Choosing the people that the chains run on, and cutting the genotypes into theirs and blocks of the rest.

A file keeps everyone together, marker by marker. It is read once, so that no block has to read all of it.
"""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from admixlab.core.settings.infer import InferSettings
from admixlab.core.study import MISSING, Genotypes, Study, pairs_of
from admixlab.runtime import parallel
from admixlab.runtime.arrays import Array, Integers, slices
from admixlab.runtime.scratch import InMemory, Scratch, Stored
from admixlab.runtime.two_bits import pack_codes, unpack_codes

SAMPLED, GENOME_CM, MOST_SAMPLED = 1000, 3300, 20_000
BLOCK_PEOPLE = 256  # random streams are keyed by block, so this is part of a seed's meaning
READ_CELLS, WRITTEN_MARKERS = 2**21, 128


@dataclass(frozen=True, eq=False)
class Part:
    """The `Genotypes` of some `people` (positions in the cohort). `codes` has each value in two bits."""

    people: Integers
    phased: bool
    codes: Stored

    def counts(self, markers: Integers) -> Array:
        values = self._values(markers)
        return np.minimum(values[:, ::2] + values[:, 1::2], MISSING) if self.phased else values

    def haplotypes(self, markers: Integers) -> Array:
        return self._values(markers).reshape(len(markers), len(self.people), 2)

    def loaded(self) -> "Part":
        """For a worker that cannot open the file."""
        return replace(self, codes=InMemory(self.codes.sizes, self.codes.variable().to_numpy()))

    def _values(self, markers: Integers) -> Array:
        packed = self.codes.variable()[markers].to_numpy()
        return np.ascontiguousarray(unpack_codes(packed, len(self.people) * (1 + self.phased)))


@dataclass(frozen=True, eq=False)
class Split:
    """A cohort's `sample` as a study, its people's `places` in the cohort, and the `blocks` of the rest."""

    sample: Study
    places: Integers
    blocks: list[Part]
    scratch: Scratch | None = None


def sample_size(study: Study, settings: InferSettings, kind: str) -> int:
    """A short genome says little of each person, so its sample is larger.

    Single markers take everyone. Their frequencies are shared too, and a sample's error in those would bend
    everyone's ancestry the same way at a locus, which a case-only scan takes for a peak.
    """
    if kind == "markers":
        return len(study.people)
    length = study.markers.groupby("chrom", observed=True)["cm"].agg(np.ptp).sum()
    usual = int(np.clip(SAMPLED * GENOME_CM / max(length, 1), SAMPLED, MOST_SAMPLED))
    return min(settings.max_sampled or usual, len(study.people))


def whole(study: Study) -> Split:
    return Split(study, np.arange(len(study.people)), [])


def split(study: Study, size: int, seed: int, folder: Path | None) -> Split:
    """Genotypes that are too many for memory wait in `folder`."""
    if size == len(study.people):
        return whole(study)
    order = np.random.default_rng(seed).permutation(len(study.people))
    sampled, others = np.sort(order[:size]), np.sort(order[size:])
    scratch, phased = Scratch(folder, named=parallel.on_cluster()), study.genotypes.phased
    sample, *blocks = parts = [
        Part(people, phased, scratch.array({"marker": len(study.markers), "byte": _bytes(people, phased)}))
        for people in [sampled, *(others[block] for block in slices(len(others), BLOCK_PEOPLE))]
    ]
    columns = np.concatenate([np.resize(part.people, -(-len(part.people) // 4) * 4) for part in parts])
    stretches = slices(len(study.markers), max(READ_CELLS // len(columns), WRITTEN_MARKERS))
    task = partial(_deal, study.genotypes, parts, columns)
    list(parallel.imap(task, stretches, label="Reading genotypes", local=True))
    return Split(
        replace(study, people=study.people.iloc[sampled], genotypes=sample), sampled, blocks, scratch
    )


def _bytes(people: Integers, phased: bool) -> int:
    return -(-len(people) // 4) * (1 + phased)


def _deal(genotypes: Genotypes, parts: list[Part], columns: Integers, stretch: slice) -> None:
    """`columns` are the parts' people, each part padded to whole bytes."""

    def packed(rows: Integers) -> Array:
        if not genotypes.phased:
            return pack_codes(genotypes.counts(rows).take(columns, axis=1))
        return pack_codes(pairs_of(genotypes.haplotypes(rows), columns).reshape(len(rows), -1))

    rows, start = np.arange(stretch.start, stretch.stop), 0
    codes = np.concatenate([packed(rows[some]) for some in slices(len(rows), READ_CELLS // len(columns) + 1)])
    for part in parts:
        part.codes.put(rows, codes[:, start : (start := start + part.codes.sizes["byte"])])
