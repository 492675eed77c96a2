"""Reference people spliced from the cohort's surest tracts of an ancestry.

The cohort is cut into folds of consecutive people, and each spliced person takes tracts from one fold. That
fold is matched without them, since a tract that met itself would confirm its own call, right or wrong.
"""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from admixlab.ancestry.references.phasing import phase
from admixlab.ancestry.references.targets import DONOR_COLUMNS, FOLDS
from admixlab.core.evidence import x_ploidy
from admixlab.core.genome import X, nearest_loci
from admixlab.core.study import MISSING, GenotypeArray, References, Study
from admixlab.runtime import parallel
from admixlab.runtime.arrays import Array, Floats, Integers, slices, spread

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

    @property
    def proportions(self) -> Floats:
        """[person, ancestry], on the autosomes."""
        one, two = self.copies[..., (self.cells["chrom"] != X).to_numpy()].mean(axis=3).swapaxes(0, 1)
        return (one / 2 + two).T.astype(float)

    @property
    def available(self) -> Integers:
        return people_available(self.proportions.sum(axis=0))


def people_available(genomes: Floats) -> Integers:
    """How many reference people can be made of so many genomes' worth of tracts: as many from each fold."""
    return np.rint(np.minimum(SUREST * genomes, MOST_PEOPLE) / FOLDS).astype(int) * FOLDS


def spliced_references(study: Study, called: Called, ancestries: list[int]) -> References:
    """The people `available` of each of these ancestries, with the folds taking turns."""
    sources, sureness = _sides(called, x_ploidy(study.people)[called.people])
    edges = np.arange(FOLDS + 1) * len(called.people) // FOLDS
    starts = np.r_[0, called.people[edges[1:-1]], len(study.people)]
    donors, people = [], []
    for k in ancestries:
        own, each = (sureness * (sources == k)).reshape(len(sources), -1), called.available[k] // FOLDS
        folds = [_donors(own, np.arange(2 * start, 2 * stop), 2 * each) for start, stop in pairwise(edges)]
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


def _sides(called: Called, ploidy: Array) -> tuple[Array, Floats]:
    """[cell, person, 2]: the likeliest pair of ancestries, and how sure each of the two is."""
    one, two = called.copies.transpose(1, 3, 2, 0)
    dosage = one + 2 * two
    first = dosage.argmax(axis=2)
    second = (dosage - np.eye(dosage.shape[2], dtype=np.float32)[first]).argmax(axis=2)
    haploid = np.outer(called.cells["chrom"] == X, ploidy == 1)
    sources = np.stack([first, np.where(haploid, first, second)], axis=2).astype(np.int8)
    for before, here in pairwise(sources):  # a tract stays on its side
        turned = (here[:, ::-1] == before).sum(axis=1) > (here == before).sum(axis=1)
        here[turned] = here[turned, ::-1]
    sureness = np.take_along_axis(one + two, sources, axis=2)
    alike = sources[..., 0] == sources[..., 1]
    both = np.take_along_axis(two, sources, axis=2)
    # Which of two haplotypes is the doubtful one is not known. A male has only the first X.
    return sources, np.where((alike & ~haploid)[..., None], (sureness + both) / 2, sureness) * np.where(
        haploid[..., None], [1, 0], 1
    )


def _donors(sureness: Floats, candidates: Integers, haplotypes: int) -> Integers:
    """[cell, haplotype]: which of the `candidates` each copies, or -1."""
    donors, current = np.empty((len(sureness), haplotypes), int), np.arange(haplotypes)
    for cell, row in enumerate(sureness[:, candidates]):
        score = row.copy()
        score[current] += LOYALTY
        best = np.zeros(len(row), bool)
        best[np.argsort(-score, kind="stable")[:haplotypes]] = True
        ended = ~best[current]
        best[current] = False
        current[ended] = np.flatnonzero(best)
        donors[cell] = np.where(row[current] > LEAST_PROBABILITY, candidates[current], -1)
    return donors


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
