"""A cohort's haplotypes, phased against the references."""

from functools import partial

import numpy as np
import xarray as xr

from admixlab.ancestry.haplotypes.phasing import WIDTH, sweep
from admixlab.ancestry.haplotypes.words import Words
from admixlab.ancestry.references.panel import Panel
from admixlab.ancestry.references.targets import Targets
from admixlab.core.genome import X, chromosome_slices
from admixlab.core.snps import PHASE_DIMENSIONS, PhasedHere
from admixlab.core.study import MISSING
from admixlab.runtime import parallel, progress, simd
from admixlab.runtime.arrays import Array, Floats, slices
from admixlab.runtime.two_bits import pack_codes

JUMPS_TIMES_HAPLOTYPES = 5e5  # per Morgan; the more references, the longer each match
STRETCH_CM, STRETCH_WORDS = 1.0, 16  # a sweep looks at least half this far ahead
TASK_PEOPLE = 8
_BLOCK_WORDS = 256


def phased(panel: Panel, targets: Targets) -> PhasedHere:
    rows, people = panel.markers["row"].to_numpy(), len(targets.x_ploidy)
    sides = np.empty((2, len(rows), -(-people // 4)), np.uint8)
    stretch = max(STRETCH_WORDS, int(STRETCH_CM / WIDTH / panel.spacing_cm))

    def any_phase(markers: slice) -> Array:
        counts = targets.genotypes.counts(rows[markers])
        return np.stack(
            [np.where(counts == 2, 1, counts), np.where(counts == MISSING, MISSING, counts >> 1)], axis=2
        )

    chromosomes = chromosome_slices(panel.markers)
    for done, (chrom, markers) in enumerate(chromosomes.items(), 1):
        words = Words.of(panel, markers, WIDTH)
        alleles, called = words.targets(any_phase, people)
        priors, blocks = panel.tasks(words.prior, targets, chrom == X, TASK_PEOPLE)
        own = priors, [alleles[block] for block in blocks], [called[block] for block in blocks]
        alleles = np.concatenate(list(parallel.imap(partial(_phase, stretch, words), *own, local=True)))
        for part in slices(len(words.references), _BLOCK_WORDS):
            edges = words.edges[part.start : part.stop + 1]
            missing = _unpacked(~called[:, 0, part], edges) * np.uint8(MISSING)
            for side, packed in enumerate(sides):
                packed[edges[0] : edges[-1]] = pack_codes(_unpacked(alleles[:, side, part], edges) | missing)
        progress.report("Phasing", done, len(chromosomes))
    return PhasedHere(rows, xr.Variable(PHASE_DIMENSIONS, sides), people)


def _phase(stretch: int, words: Words, prior: Floats, alleles: Array, called: Array) -> Array:
    """Two sweeps do nearly as well as any number."""
    jumps = words.jumps(np.clip(JUMPS_TIMES_HAPLOTYPES / np.count_nonzero(prior), 300, 2000))
    phase, known = alleles.astype(np.uint32), called[:, 0].astype(np.uint32)
    room, ahead = simd.empty(3, len(prior)), simd.empty(stretch, 2, len(prior))
    room[:] = 0
    for backward in (False, True):
        sweep(words.references, prior / prior.sum(), jumps, phase, known, backward, room, ahead)
    return phase.astype(alleles.dtype)


def _unpacked(words: Array, edges: Array) -> Array:
    """uint8 [marker, person] from [person, word]."""
    widths = np.diff(edges)
    places = (np.arange(edges[0], edges[-1]) - np.repeat(edges[:-1], widths)).astype(words.dtype)
    return (np.repeat(words.T, widths, axis=0) >> places[:, None] & 1).astype(np.uint8)
