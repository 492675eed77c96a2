"""What the sampler sees of haplotype evidence. It runs the HMM thousands of times, so it gets less.

Phase errors would hide which parent a haplotype is from, so phase is set aside, and cells are merged. The
HMM's cost goes with the square of the ancestries, so with many it runs only here, to count tracts.
"""

import numpy as np

from admixlab.ancestry.blocks import BLOCK
from admixlab.ancestry.references.targets import cells_of
from admixlab.ancestry.references.weighting import Weighting
from admixlab.ancestry.smoothing import smooth
from admixlab.core.evidence import (
    Evidence,
    HaplotypeEvidence,
    SampledEvidence,
    TractCounts,
    WindowEvidence,
    decode_likelihoods,
)
from admixlab.core.genome import X, chromosome_slices, even_grid
from admixlab.runtime import parallel
from admixlab.runtime.arrays import Array, Floats, slices

MOST_ANCESTRIES_FOR_HMM = 4
WIDEST_CELL_CM, CELLS_PER_TRACT = 0.5, 20
_COUNTED_PEOPLE, _COUNTING_ROUNDS = 32, 3


def for_sampler(evidence: Evidence) -> SampledEvidence:
    if not isinstance(evidence, HaplotypeEvidence):
        return evidence
    cell_cm = min(WIDEST_CELL_CM, 100 / evidence.generations / CELLS_PER_TRACT)
    return (_tract_counts if counts_tracts(evidence) else _without_phase)(evidence, cell_cm)


def counts_tracts(evidence: HaplotypeEvidence) -> bool:
    return evidence.codes.shape[2] > MOST_ANCESTRIES_FOR_HMM


def _without_phase(evidence: HaplotypeEvidence, cell_cm: float) -> WindowEvidence:
    cells, loci = cells_of(evidence.loci, cell_cm)
    starts, on_x = np.flatnonzero(np.diff(cells, prepend=-1)), (loci["chrom"] == X).to_numpy()
    a, b = np.triu_indices(evidence.codes.shape[2])
    weighting = Weighting(1, evidence.sampler_offsets, evidence.mixed_offsets)

    def pairs(people: slice) -> Array:
        first, second = np.add.reduceat(decode_likelihoods(evidence.codes[..., people]), starts).swapaxes(
            0, 1
        )
        logs = np.logaddexp(first[:, a] + second[:, b], first[:, b] + second[:, a])
        haploid = np.outer(on_x, evidence.x_ploidy[people] == 1)[:, None]
        logs = np.where(haploid, first[:, a], logs)
        if evidence.windows is not None:
            logs += np.add.reduceat(decode_likelihoods(evidence.windows[..., people]), starts)
        return weighting.codes(logs, np.full(len(loci), cell_cm), haploid)

    blocks = parallel.imap(pairs, slices(len(evidence.x_ploidy), BLOCK // 8), local=True)
    return WindowEvidence(loci, np.concatenate(list(blocks), axis=2), evidence.x_ploidy, evidence.visibility)


def _tract_counts(evidence: HaplotypeEvidence, cell_cm: float) -> TractCounts:
    """A tract starts wherever an ancestry's copies rise, which no phase error changes."""
    loci, k = even_grid(evidence.loci, cell_cm), evidence.codes.shape[2]
    chromosomes = chromosome_slices(loci)

    def count(people: slice) -> Floats:
        own, size = evidence.of(people), people.stop - people.start
        proportions = np.full((size, k), 1 / k)
        for _ in range(_COUNTING_ROUNDS):
            copies = smooth(own, proportions, np.full(size, evidence.generations), loci)
            dosage, sums = copies[:, 0] + 2 * copies[:, 1], np.zeros((3, 2, k, size))
            for chrom, rows in chromosomes.items():
                rises = np.diff(dosage[..., rows]).clip(0).sum(axis=2)
                sums[:, int(chrom == X)] += (
                    dosage[..., rows.start],
                    rises,
                    dosage[..., rows].sum(axis=2) * cell_cm / 100,
                )
            tracts = (sums[0, 0] + sums[1, 0]).T + 0.5
            proportions = tracts / tracts.sum(axis=1, keepdims=True)
        return sums

    blocks = parallel.imap(count, slices(len(evidence.x_ploidy), _COUNTED_PEOPLE), local=True)
    starts, changes, morgans = np.concatenate(list(blocks), axis=3).swapaxes(2, 3)
    return TractCounts(
        loci, starts + changes, changes.sum(axis=2), morgans, evidence.x_ploidy, evidence.visibility
    )
