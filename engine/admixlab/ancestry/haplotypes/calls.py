"""Calls by haplotype: one forward-backward pass, in which the two haplotypes may trade ancestries."""

import numpy as np
import pandas as pd

from admixlab.ancestry.blocks import make_blocks
from admixlab.ancestry.smoothing import Parameters, reported
from admixlab.core.evidence import HaplotypeEvidence
from admixlab.core.genome import X, chromosome_slices
from admixlab.core.global_ancestry import GlobalAncestry
from admixlab.core.local_ancestry import (
    CERTAIN,
    encode,
)
from admixlab.io.calls.tracts import (
    UNCALLED,
    cells_around,
    tracts_from_switches,
)
from admixlab.io.export.hard_calls import likeliest_pair
from admixlab.runtime import simd
from admixlab.runtime.arrays import Array, Floats, Mask, slices
from admixlab.runtime.pieces import Columns, joined
from admixlab.runtime.simd import LANES


def call_haplotypes(
    evidence: HaplotypeEvidence, ancestry: GlobalAncestry, loci: pd.DataFrame, ends: pd.DataFrame
) -> tuple[Array, Array, dict[str, Columns]]:
    """The codes of `LocalAncestry` and `HaplotypeAncestry`, and each chromosome's numbered tracts.

    They are at `loci`, given everyone's mean proportions and generations. Tracts reach the `ends`.
    """
    blocks = slices(len(evidence.x_ploidy), LANES)
    parts = ancestry.on(on_x=False), ancestry.on(on_x=True)
    parents = [Parameters.fixed(part.proportions, part.generations).autosomes for part in parts]
    results = [
        _call(loci, ends, people, evidence.of(people), [each[:, people] for each in parents])
        for people in blocks
    ]
    copies, haplotypes, tracts = zip(*results, strict=True)
    by_chromosome = {chrom: joined([each[chrom] for each in tracts]) for chrom in tracts[0]}
    return np.concatenate(copies, axis=2), np.concatenate(haplotypes, axis=2), by_chromosome


def _call(
    loci: pd.DataFrame, ends: pd.DataFrame, people: slice, evidence: HaplotypeEvidence, parents: list[Floats]
) -> tuple[Array, Array, dict[str, Columns]]:
    one, both, first = _probabilities(evidence, parents, loci)
    second, tracts = one + 2 * both - first, {}
    for chrom, rows in chromosome_slices(loci).items():
        bp, kept = np.unique(loci["bp"].to_numpy()[rows], return_index=True)
        haploid = (evidence.x_ploidy == 1) & (chrom == X)
        calls = _hard_calls(haploid, *(each[..., rows.start + kept] for each in (first, second, one, both)))
        haplotypes, firsts = np.nonzero(np.diff(calls, prepend=np.int8(UNCALLED - 1)))
        cells = cells_around(bp)
        cells[0][0], cells[1][-1] = ends.loc[chrom]
        tracts[chrom] = tracts_from_switches(
            2 * people.start + haplotypes, calls[haplotypes, firsts], firsts, cells, None
        )
    by_haplotype = (np.stack([first, second]) * CERTAIN + 0.5).astype(np.uint8)
    return encode(np.stack([one, both], axis=1)), by_haplotype, tracts


def _probabilities(evidence: HaplotypeEvidence, parents: list[Floats], loci: pd.DataFrame) -> Floats:
    """[3, ancestry, person, locus]: of each ancestry on one haplotype alone, on both, and on the first."""
    k = evidence.codes.shape[2]
    out = np.empty((3, k, len(evidence.x_ploidy), len(loci)), np.float32)
    for block in make_blocks(evidence, k, at=loci):
        rows = reported(block)
        total = simd.empty(1, rows.stop - rows.start, k, 3)
        posteriors = block.posteriors([block.table(None)], parents[block.on_x][:, block.people], range(k))
        posteriors.total(range(1), total)
        out[:, :, block.people, rows] = total[0, ..., : len(block.people)].transpose(2, 1, 3, 0)
    return out


def _hard_calls(haploid: Mask, first: Floats, second: Floats, one: Floats, both: Floats) -> Array:
    """int8 [haplotype, locus]. The pair is settled before its order, which may be in doubt when it is not."""
    pair = likeliest_pair(one, both)
    leaning = np.take_along_axis(first - second, pair, axis=0)
    pair = np.where(leaning[0] < leaning[1], pair[::-1], pair)
    pair[0, haploid], pair[1, haploid] = first[:, haploid].argmax(axis=0), UNCALLED
    return pair.swapaxes(0, 1).reshape(-1, pair.shape[2])
