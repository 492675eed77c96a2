"""Reference people spliced from the cohort's surest tracts of an ancestry.

The cohort is cut into folds of consecutive people, and each spliced person takes tracts from one fold. That
fold is matched without them, since a tract that met itself would confirm its own call, right or wrong.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise

import numpy as np
import pandas as pd

from admixlab.ancestry.references.phasing import phase
from admixlab.ancestry.references.targets import DONOR_COLUMNS, FOLDS
from admixlab.core.evidence import x_ploidy
from admixlab.core.genome import X, nearest_loci
from admixlab.core.study import MISSING, GenotypeArray, References, Study
from admixlab.runtime import parallel
from admixlab.runtime.arrays import Array, Floats, Integers, Mask, slices, spread
from admixlab.runtime.compiling import njit

SUREST = 0.6  # of an ancestry's haplotypes at a locus
LEAST_PROBABILITY = 0.7
LOYALTY = 0.03  # a haplotype that is being copied gives way only to one that is so much surer
MOST_PEOPLE = 100
_PHASED_REFERENCES, _BLOCK = 300, 4096


@dataclass(frozen=True, eq=False)
class Called:
    """`copies` [ancestry, 2, person, cell] are P(1 copy) and P(2 copies), in these `people` of the study."""

    people: Integers
    cells: pd.DataFrame
    copies: Floats

    @cached_property
    def proportions(self) -> Floats:
        """[person, ancestry], on the autosomes."""
        one, two = self.copies[..., : (self.cells["chrom"] != X).sum()].mean(axis=3).swapaxes(0, 1)
        return (one / 2 + two).T.astype(float)

    @property
    def available(self) -> Integers:
        return people_available(self.proportions.sum(axis=0))


def people_available(genomes: Floats) -> Integers:
    """How many reference people can be made of so many genomes' worth of tracts: as many from each fold."""
    return np.rint(np.minimum(SUREST * genomes, MOST_PEOPLE) / FOLDS).astype(int) * FOLDS


def spliced_references(study: Study, called: Called, ancestries: list[int]) -> References:
    """The people `available` of each of these ancestries, with the folds taking turns."""
    on_x, male = (called.cells["chrom"] == X).to_numpy(), x_ploidy(study.people)[called.people] == 1
    sources, sureness = _sides(called.copies, np.outer(on_x, male))
    edges = np.arange(FOLDS + 1) * len(called.people) // FOLDS
    starts = np.r_[0, called.people[edges[1:-1]], len(study.people)]
    donors, people = [], []
    for k in ancestries:
        own, each = (sureness * (sources == k)).reshape(len(sources), -1), called.available[k] // FOLDS
        folds = [_donors(own, 2 * start, 2 * stop, 2 * each) for start, stop in pairwise(edges)]
        donors.append(np.stack([fold.reshape(len(own), -1, 2) for fold in folds], 2).reshape(len(own), -1))
        people += [("F", study.ancestries[k], *ends) for ends in pairwise(starts)] * each
    ids = pd.Index([f"spliced from the cohort {number}" for number in range(len(people))], name="id")
    return References(
        pd.DataFrame(people, ids, ["sex", "ancestry", *DONOR_COLUMNS]),
        GenotypeArray(_haplotypes(study, called, sources, np.hstack(donors))),
    )


def _haplotypes(study: Study, called: Called, sources: Array, donors: Integers) -> Array:
    covered = np.flatnonzero(study.markers["chrom"].isin(called.cells["chrom"].unique()))
    at, blocks = nearest_loci(called.cells, study.markers.iloc[covered]), slices(len(covered), _BLOCK)
    parts = parallel.imap(
        partial(_copied, study, called.people, sources, donors),
        [covered[block] for block in blocks],
        [at[block] for block in blocks],
        label="Learning from the cohort",
        local=True,
    )
    out = np.full((len(study.markers), donors.shape[1]), MISSING, np.int8)
    for block, part in zip(blocks, parts, strict=True):
        out[covered[block]] = part
    return out.reshape(len(out), -1, 2)


@njit(cache=True, nogil=True)
def _sides(copies: Floats, haploid: Mask) -> tuple[Array, Floats]:
    """[cell, person, 2]: the likeliest pair of ancestries, and how sure each of the two is."""
    cells, people = haploid.shape
    sources, sureness = np.empty((cells, people, 2), np.int8), np.empty((cells, people, 2), np.float32)
    dosage = np.empty(len(copies), np.float32)
    for person in range(people):
        one, two = copies[:, 0, person], copies[:, 1, person]
        left = right = -1
        for cell in range(cells):
            for k in range(len(dosage)):
                dosage[k] = one[k, cell] + np.float32(2) * two[k, cell]
            first = int(dosage.argmax())
            dosage[first] -= 1
            second = first if haploid[cell, person] else int(dosage.argmax())
            turned = (second == left) + (first == right) > (first == left) + (second == right)
            left, right = (second, first) if turned else (first, second)  # a tract stays on its side
            for side, k in enumerate((left, right)):
                sure = one[k, cell] + two[k, cell]
                if haploid[cell, person]:
                    sure *= 1 - side  # a male has only the first X
                elif left == right:
                    sure = (sure + two[k, cell]) / 2  # which of the two is the doubtful one is not known
                sources[cell, person, side], sureness[cell, person, side] = k, sure
    return sources, sureness


@njit(cache=True, nogil=True)
def _donors(sureness: Floats, start: int, stop: int, haplotypes: int) -> Integers:
    """[cell, haplotype]: which of the candidates from `start` to `stop` each copies, or -1."""
    donors, current = np.empty((len(sureness), haplotypes), np.int64), np.arange(haplotypes)
    chosen = np.arange(stop - start) < haplotypes
    for cell in range(len(sureness)):
        row = sureness[cell, start:stop]
        score, before = row + chosen * np.float32(LOYALTY), chosen.copy()
        while _exchanged(score, chosen):
            pass
        new = 0
        for place in range(haplotypes):
            if not chosen[current[place]]:
                while before[new] or not chosen[new]:
                    new += 1
                current[place], new = new, new + 1
            donors[cell, place] = start + current[place] if row[current[place]] > LEAST_PROBABILITY else -1
    return donors


@njit(no_cpython_wrapper=True)
def _exchanged(score: Floats, chosen: Mask) -> bool:
    """Put the best of the rest in place of the worst `chosen`, if it is better. Ties go to the first."""
    worst = best = -1
    for each in range(len(score)):
        if chosen[each]:
            worst = each if worst < 0 or score[each] <= score[worst] else worst
        elif best < 0 or score[each] > score[best]:
            best = each
    if min(worst, best) < 0 or (score[best], worst) < (score[worst], best):
        return False
    chosen[worst], chosen[best] = False, True
    return True


def _copied(
    study: Study, people: Integers, sources: Array, donors: Integers, rows: Integers, cells: Integers
) -> Array:
    """The references are phased along with the cohort, to show which haplotype is of their ancestry."""
    assert study.references
    references = study.references.people
    some = spread(len(references), _PHASED_REFERENCES)
    labels = pd.Index(study.ancestries).get_indexer(references["ancestry"].iloc[some]).astype(np.int8)
    counts = np.hstack(
        [study.genotypes.counts(rows)[:, people], study.references.genotypes.counts(rows)[:, some]]
    )
    known = np.broadcast_to(labels[:, None], (len(rows), len(some), 2))
    haplotypes = phase(np.ascontiguousarray(counts), np.hstack([sources[cells], known]))
    haplotypes[counts == MISSING] = MISSING
    copied = np.take_along_axis(haplotypes.reshape(len(rows), -1), donors[cells], axis=1)
    return np.where(donors[cells] < 0, MISSING, copied)
