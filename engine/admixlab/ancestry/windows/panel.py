"""The reference haplotypes at the markers that windows use."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from admixlab.core.evidence import x_ploidy
from admixlab.core.genome import chromosome_slices
from admixlab.core.study import MISSING, Genotypes, GenotypeSubset, References, Study
from admixlab.runtime import parallel
from admixlab.runtime.arrays import Array, Floats, Integers, Selection, slices
from admixlab.stats.centring import standardised

MOST_PEOPLE = 500  # of one ancestry
RAREST = 0.02  # a marker rarer than this in every ancestry only dilutes its windows
MOST_MARKERS_PER_CM = 600
REDUNDANT_R2 = 0.9
_LOOK_BACK, _LOOK_BACK_CM, _LD_PEOPLE = 12, 0.1, 240
_BLOCK = 8192


@dataclass(frozen=True)
class Panel:
    """
    markers: loci, with each one's `row` in the study and its `redundancy`: its highest r2 with the
        markers just before it.
    packed: [marker, haplotype] as bits. Person i has haplotypes 2i and 2i + 1.
    genotypes: the same people's calls as they were read, at the study's markers.
    ancestry, x_ploidy: [person].
    """

    markers: pd.DataFrame
    packed: Array
    genotypes: Genotypes
    ancestry: Integers
    x_ploidy: Array

    @property
    def ancestries(self) -> int:
        return int(self.ancestry.max()) + 1

    def haplotypes(self, markers: Selection) -> Array:
        return np.unpackbits(self.packed[markers], axis=1, count=2 * len(self.ancestry)).view(np.int8)

    def sources(self, left_out: Integers, on_x: bool) -> Integers:
        """Each haplotype's ancestry, or -1 for one that is not to be used."""
        sources = np.column_stack([self.ancestry, self.ancestry])
        sources[left_out] = -1
        if on_x:
            sources[self.x_ploidy == 1, 1] = -1
        return sources.ravel()


def make_panel(study: Study, references: References, rng: np.random.Generator) -> Panel:
    """People come in random order within each ancestry, so any run of them is a fair sample."""
    labels = references.people["ancestry"].to_numpy()
    members = [rng.permutation(np.flatnonzero(labels == name))[:MOST_PEOPLE] for name in study.ancestries]
    people = np.concatenate(members)
    genotypes = GenotypeSubset(references.genotypes, np.arange(len(study.markers)), people)
    blocks = [rows[block] for rows in usable_markers(study) for block in slices(len(rows), _BLOCK)]
    read = partial(_read_block, genotypes, study.markers["cm"].to_numpy())
    parts = parallel.imap(
        _phase_block, blocks, label="Reference haplotypes", local=genotypes.phased, read=read
    )
    rows, redundancy, packed = map(np.concatenate, zip(*parts, strict=True))
    markers = study.markers[["chrom", "bp", "cm"]].iloc[rows].reset_index(drop=True)
    return Panel(
        markers.assign(row=rows, redundancy=redundancy),
        packed,
        genotypes,
        np.repeat(np.arange(len(members)), [len(group) for group in members]),
        x_ploidy(references.people)[people],
    )


def usable_markers(study: Study) -> list[Integers]:
    """For each chromosome, the markers that vary in the references and are well typed in each ancestry."""
    typed = study.reference_counts.sum(axis=2)
    frequencies = study.reference_counts[..., 0] / np.maximum(typed, 1)
    varies = (frequencies.max(axis=1) >= RAREST) & (frequencies.min(axis=1) <= 1 - RAREST)
    rarity = abs(frequencies.mean(axis=1) - 0.5)
    cm, chosen = study.markers["cm"].to_numpy(), []
    # A male has one X, so a fully typed marker there may have only half the alleles.
    well_typed = (typed > typed.max(axis=0) / 3).all(axis=1)
    for span in chromosome_slices(study.markers).values():
        rows = span.start + np.flatnonzero((varies & well_typed)[span])
        most = int(MOST_MARKERS_PER_CM * max(np.ptp(cm[span]), 30))
        chosen.append(np.sort(rows[np.argsort(rarity[rows], kind="stable")[:most]]))
    return chosen


def _read_block(
    genotypes: Genotypes, cm: Floats, rows: Integers
) -> tuple[Integers, Floats, Array, Array | None]:
    """The rows that are not redundant, with their redundancy, their counts, and any phase they came with."""
    counts = genotypes.counts(rows)
    redundancy = _redundancy(counts[:, :: -(-counts.shape[1] // _LD_PEOPLE)], cm[rows])
    kept = redundancy < REDUNDANT_R2
    haplotypes = genotypes.haplotypes(rows[kept]) if genotypes.phased else None
    return rows[kept], redundancy[kept], counts[kept], haplotypes


def _phase_block(
    rows: Integers, redundancy: Floats, counts: Array, haplotypes: Array | None
) -> tuple[Integers, Floats, Array]:
    if haplotypes is None:
        from admixlab.ancestry.windows.phasing import phase

        haplotypes = phase(counts)
    return rows, redundancy, np.packbits(_filled(haplotypes.reshape(len(rows), -1)), axis=1)


def _redundancy(counts: Array, cm: Floats) -> Floats:
    values, highest = standardised(counts), np.zeros(len(counts), np.float32)
    for lag in range(1, _LOOK_BACK + 1):
        r2 = np.vecdot(values[lag:], values[:-lag]) ** 2
        highest[lag:] = np.maximum(highest[lag:], r2 * (cm[lag:] - cm[:-lag] <= _LOOK_BACK_CM))
    return highest


def _filled(alleles: Array) -> Array:
    """A missing allele is taken from the haplotype before it, which is nearly always of the same ancestry."""
    rows = np.flatnonzero((alleles == MISSING).any(axis=1))
    called = alleles[rows] != MISSING
    donors = np.where(called, np.arange(alleles.shape[1]), called.argmax(axis=1)[:, None])
    alleles[rows] = np.take_along_axis(alleles[rows], np.maximum.accumulate(donors, axis=1), axis=1)
    return alleles
