"""The reference haplotypes, at the markers that one kind of evidence uses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from admixlab.ancestry.references.targets import Targets
from admixlab.core.evidence import x_ploidy
from admixlab.core.genome import chromosome_slices
from admixlab.core.study import MISSING, Genotypes, GenotypeSubset, References, Study
from admixlab.runtime import parallel
from admixlab.runtime.arrays import Array, Floats, Integers, Selection, slices
from admixlab.runtime.compiling import njit
from admixlab.stats.centring import standardised

_LOOK_BACK, _LOOK_BACK_CM, _LD_PEOPLE = 12, 0.1, 240
_BLOCK, _BLOCK_CELLS = 8192, 2**22


@dataclass(frozen=True)
class Thinning:
    """A panel keeps at most so many people of an ancestry, and passes over rare and redundant markers."""

    most_people: int | None = None
    rarest: float = 1e-9
    most_per_cm: float = np.inf
    redundant_r2: float = np.inf


# A marker that is rare in every ancestry only dilutes a short window, but marks a long match.
FOR_WINDOWS, FOR_HAPLOTYPES = Thinning(500, 0.02, 600, 0.9), Thinning()


@dataclass(frozen=True, eq=False)
class Panel:
    """
    markers: loci, with each one's `row` in the study and its `redundancy`: its highest r2 with the
        markers just before it, where that was measured.
    packed: [marker, haplotype] as bits. Person i has haplotypes 2i and 2i + 1.
    people: positions among the study's reference people, by ancestry. ancestry, x_ploidy: [person].
    """

    markers: pd.DataFrame
    packed: Array
    people: Integers
    ancestry: Integers
    x_ploidy: Array

    @property
    def ancestries(self) -> int:
        return int(self.ancestry.max()) + 1

    @cached_property
    def spacing_cm(self) -> float:
        """The mean gap between markers, where they are close enough for LD."""
        gaps = np.abs(np.diff(self.markers["cm"].to_numpy()))
        return float(np.mean(np.append(np.minimum(gaps, 0.3), 0.001)))

    def before(self, row: int) -> "Panel":
        """At the markers before this row of the study's."""
        stop = np.searchsorted(self.markers["row"].to_numpy(), row)
        return replace(self, markers=self.markers.iloc[:stop], packed=self.packed[:stop])

    def haplotypes(self, markers: Selection) -> Array:
        return np.unpackbits(self.packed[markers], axis=1, count=2 * len(self.ancestry)).view(np.int8)

    def sources(self, left_out: Integers, on_x: bool) -> Integers:
        """Each haplotype's ancestry, or -1 for one that is not to be used."""
        sources = np.column_stack([self.ancestry, self.ancestry])
        sources[np.isin(self.people, left_out)] = -1
        if on_x:
            sources[self.x_ploidy == 1, 1] = -1
        return sources.ravel()

    def tasks(
        self, prior: Callable[[Integers], Floats], targets: Targets, on_x: bool, size: int
    ) -> tuple[list[Floats], list[slice]]:
        """Blocks of at most `size` of the targets, after the `prior` that each makes of its sources."""
        priors, blocks = [], []
        for group in targets.groups:
            starts = range(group.people.start, group.people.stop, size)
            priors += [prior(self.sources(group.left_out, on_x))] * len(starts)
            blocks += [slice(start, min(start + size, group.people.stop)) for start in starts]
        return priors, blocks


def make_panel(
    study: Study,
    references: References,
    members: list[Integers],
    thinning: Thinning,
    folds: Sequence[Integers] = (),
) -> Panel:
    """`members` are each ancestry's reference people, of whom the first are kept.

    Missing alleles are copied within an ancestry, and if possible within one of the `folds`: a copy in
    another would give a held-out person away.
    """
    members = [np.sort(people[: thinning.most_people]) for people in members]
    people = np.concatenate(members)
    everyone = np.array_equal(people, np.arange(len(references.people)))
    genotypes = references.genotypes
    if not everyone:
        genotypes = GenotypeSubset(genotypes, np.arange(len(study.markers)), people)
    ancestry, fold = np.repeat(np.arange(len(members)), list(map(len, members))), np.zeros(len(people), int)
    for number, each in enumerate(folds, 1):
        fold[np.isin(people, each)] = number
    groups = [
        np.flatnonzero(key == each)
        for key in (ancestry + len(members) * fold, ancestry)
        for each in np.unique(key)
    ]
    size = min(_BLOCK, _BLOCK_CELLS // len(people) + 1) if genotypes.phased else _BLOCK
    blocks = [rows[block] for rows in usable_markers(study, thinning) for block in slices(len(rows), size)]
    read = partial(_read_block, genotypes, study.markers["cm"].to_numpy(), thinning.redundant_r2)
    parts = parallel.imap(
        partial(_phase_block, groups), blocks, label="Reference haplotypes", local=genotypes.phased, read=read
    )
    rows, redundancy, packed = map(np.concatenate, zip(*parts, strict=True))
    markers = study.markers[["chrom", "bp", "cm"]].iloc[rows].reset_index(drop=True)
    ploidy = x_ploidy(references.people)[people]
    return Panel(markers.assign(row=rows, redundancy=redundancy), packed, people, ancestry, ploidy)


def usable_markers(study: Study, thinning: Thinning) -> list[Integers]:
    """For each chromosome, the markers that vary in the references and are well typed in each ancestry."""
    typed = study.reference_counts.sum(axis=2)
    frequencies = study.reference_counts[..., 0] / np.maximum(typed, 1)
    varies = (frequencies.max(axis=1) >= thinning.rarest) & (frequencies.min(axis=1) <= 1 - thinning.rarest)
    rarity = abs(frequencies.mean(axis=1) - 0.5)
    cm, chosen = study.markers["cm"].to_numpy(), []
    # A male has one X, so a fully typed marker there may have only half the alleles.
    well_typed = (typed > typed.max(axis=0) / 3).all(axis=1)
    for span in chromosome_slices(study.markers).values():
        rows = span.start + np.flatnonzero((varies & well_typed)[span])
        most = int(min(thinning.most_per_cm * max(np.ptp(cm[span]), 30), len(rows)))
        chosen.append(np.sort(rows[np.argsort(rarity[rows], kind="stable")[:most]]))
    return chosen


def _read_block(
    genotypes: Genotypes, cm: Floats, redundant_r2: float, rows: Integers
) -> tuple[Integers, Floats, Array]:
    """The rows that are not redundant, with their redundancy, and their haplotypes or else their counts."""
    read = genotypes.haplotypes if genotypes.phased else genotypes.counts
    if redundant_r2 > 1:
        return rows, np.zeros(len(rows), np.float32), read(rows)
    counts = genotypes.counts(rows)
    redundancy = _redundancy(counts[:, :: -(-counts.shape[1] // _LD_PEOPLE)], cm[rows])
    kept = redundancy < redundant_r2
    return rows[kept], redundancy[kept], read(rows[kept]) if genotypes.phased else counts[kept]


def _phase_block(
    groups: Sequence[Integers], rows: Integers, redundancy: Floats, values: Array
) -> tuple[Integers, Floats, Array]:
    if values.ndim == 2:
        from admixlab.ancestry.references.phasing import phase

        # Phasing fills in a missing call from everyone, which in a masked tract would mix the ancestries.
        missing = np.pad(values == MISSING, [(1, 1), (0, 0)], constant_values=True)
        values = phase(values) | (missing[1:-1] & missing[:-2] & missing[2:])[..., None] * np.int8(MISSING)
    for people in groups if values.max(initial=0) == MISSING else []:
        _fill(values, people)
    return rows, redundancy, np.packbits(values.reshape(len(rows), -1) == 1, axis=1)


def _redundancy(counts: Array, cm: Floats) -> Floats:
    values, highest = standardised(counts), np.zeros(len(counts), np.float32)
    for lag in range(1, _LOOK_BACK + 1):
        r2 = np.vecdot(values[lag:], values[:-lag]) ** 2
        highest[lag:] = np.maximum(highest[lag:], r2 * (cm[lag:] - cm[:-lag] <= _LOOK_BACK_CM))
    return highest


@njit(cache=True, nogil=True)
def _fill(pairs: Array, people: Integers) -> None:
    """[marker, person, 2]. Whoever lacks an allele takes both from the last of the `people` with them."""
    for row in pairs:
        donor = people[0]
        for person in people:
            if row[person, 0] | row[person, 1] != MISSING:
                donor = person
                break
        for person in people:
            donor = donor if row[person, 0] | row[person, 1] == MISSING else person
            row[person, 0], row[person, 1] = row[donor, 0], row[donor, 1]
