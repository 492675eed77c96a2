"""Making references unadmixed: mislabelled people and relatives are set aside, and foreign tracts masked."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from admixlab.ancestry.references.own_ancestry import OwnAncestry, Sample
from admixlab.core.genome import X, nearest_loci
from admixlab.core.study import MISSING, Genotypes, GenotypeSubset, References, Study
from admixlab.io.frequencies import hudson_fst, reference_counts
from admixlab.io.relatives import SECOND_DEGREE, relatives_by_proportions
from admixlab.runtime.arrays import Array, Integers, Mask, spread
from admixlab.runtime.errors import InputError
from admixlab.runtime.wording import listed
from admixlab.stats.relatedness import without_pairs
from admixlab.stats.snps import Snps

FEWEST_PEOPLE = 5  # of an ancestry; fewer cannot be judged by one another
ROUNDS, SETTLED = 5, 0.03  # rounds end when under this part of any panel changes
# The log-likelihood ratio that shows admixture; and that which does, where many of a panel are admixed.
DECISIVE, ENOUGH_AMONG_MANY, MANY = 15.0, 3.0, 0.25
LEAST_FOREIGN = 0.02
LEAST_FST, FST_MARKERS = 0.02, 20_000
SURELY_PURE = 0.8
# Over less genome, strangers share as much as distant relatives do over all of it.
GENOME_CM, CHROMOSOME_CM, FIRST_DEGREE = 1500, 200, 0.35
MISLABELLED, RELATED, MASKED = (
    "set aside: mostly of another ancestry",
    "set aside: a close relative",
    "foreign tracts masked",
)


@dataclass(frozen=True, eq=False)
class MaskedGenotypes:
    """Missing wherever `mask` [cell, person] holds. `cells` gives each marker's."""

    source: Genotypes
    cells: Integers
    mask: Mask

    @property
    def phased(self) -> bool:
        return self.source.phased

    def counts(self, markers: Integers) -> Array:
        return self.source.counts(markers) | self.mask[self.cells[markers]] * np.int8(MISSING)

    def haplotypes(self, markers: Integers) -> Array:
        return self.source.haplotypes(markers) | self.mask[self.cells[markers], :, None] * np.int8(MISSING)


def cleaned(study: Study) -> Study:
    """The study with references whose `report` says, person by person, what was done."""
    references = study.references
    if (
        references is None
        or references.people["ancestry"].value_counts().min() < FEWEST_PEOPLE
        or (study.markers["chrom"] == X).all()
    ):
        return study
    groups = _distinct_groups(study, references)
    if not groups.any():
        return study
    names = ["+".join(np.array(study.ancestries)[groups == group]) for group in np.unique(groups)]
    labels = pd.Index(study.ancestries).get_indexer(references.people["ancestry"])
    pooled = np.einsum("mka,kg->mga", study.reference_counts, np.eye(len(names), dtype=int)[groups])
    sample = Sample.of(replace(study, reference_counts=pooled), references, groups[labels])
    found, admixed, mask = _foreign_tracts(sample)
    own = found.proportions[np.arange(len(admixed)), sample.labels]
    mislabelled = admixed & (own < 0.5)
    genotypes = references.genotypes
    if admixed.any():
        genotypes = MaskedGenotypes(genotypes, nearest_loci(sample.cells, study.markers), mask & ~mislabelled)
    relative = _relatives(study, References(references.people, genotypes), labels, ~mislabelled)
    action = np.select([mislabelled, relative != "", admixed], [MISLABELLED, RELATED, MASKED], "")
    if not action.astype(bool).any():
        return study
    report = references.people[["ancestry"]].assign(
        action=action, masked=mask.mean(axis=0) * (action == MASKED), relative=relative
    )
    report = report.join(
        pd.DataFrame(found.proportions.round(3), report.index, names).add_prefix("proportion_")
    )
    kept = np.flatnonzero(~mislabelled & (relative == ""))
    subset = GenotypeSubset(genotypes, np.arange(len(study.markers)), kept)
    clean = References(references.people.iloc[kept], subset, report[action != ""])
    _require_enough(clean, study.ancestries)
    counts = {
        f"reference people with {what}" if what == MASKED else f"reference people {what}": int(count)
        for what, count in report["action"].value_counts().drop("", errors="ignore").items()
    }
    return replace(
        study,
        references=clean,
        reference_counts=reference_counts(clean, study.markers, study.ancestries),
        summary=study.summary | counts,
        notes=study.notes + _notes(report.assign(own=own)[action != ""]),
    )


def _distinct_groups(study: Study, references: References) -> Integers:
    """A group for each ancestry. Like people in two noisy panels fit both, as if they were admixed."""
    sizes = references.people["ancestry"].value_counts()[list(study.ancestries)].to_numpy()
    counts, groups = study.reference_counts[spread(len(study.markers), FST_MARKERS)], np.arange(len(sizes))
    for pair in map(list, combinations(range(len(sizes)), 2)):
        if hudson_fst(counts[:, pair]) < max(LEAST_FST, 1 / sizes[pair].min()):
            groups[groups == groups[pair[1]]] = groups[pair[0]]
    return np.unique(groups, return_inverse=True)[1]


def _foreign_tracts(sample: Sample) -> tuple[OwnAncestry, Mask, Mask]:
    """Who is admixed, and where [cell, person]. Each round's masks sharpen the next one's frequencies."""
    people, cells = np.arange(len(sample.labels)), nearest_loci(sample.cells, sample.evidence.loci)
    mask, admixed = np.zeros((len(sample.cells), len(people)), bool), np.zeros(len(people), bool)
    for _ in range(ROUNDS):
        found = sample.own_ancestry(~mask[cells])
        own = found.proportions[people, sample.labels]
        clear = (found.gain > DECISIVE) & (own < 1 - LEAST_FOREIGN)
        partly = np.bincount(sample.labels, clear & (own >= 0.5)) / np.bincount(sample.labels)
        admixed = clear | (partly[sample.labels] > MANY) & (found.gain > ENOUGH_AMONG_MANY)
        last, mask = mask, admixed & ((found.pure < SURELY_PURE) | (own < 0.5))
        if (
            np.max(np.bincount(sample.labels, (mask != last).mean(axis=0)) / np.bincount(sample.labels))
            < SETTLED
        ):
            break
    return found, admixed, mask


def _relatives(study: Study, references: References, labels: Integers, candidates: Mask) -> Array:
    """For each person to set aside, the id of a relative; '' for the rest."""
    ids, relative = references.people.index, np.full(len(labels), "", object)
    length = study.markers.groupby("chrom", observed=True)["cm"].agg(np.ptp).drop(X, errors="ignore").sum()
    if length < CHROMOSOME_CM:
        return relative
    people = np.flatnonzero(candidates)
    snps = Snps(references.genotypes, study.markers[["chrom", "bp", "id"]], ids[people], people, None)
    pairs = relatives_by_proportions(snps, np.eye(len(study.ancestries))[labels[people]])
    close = pairs.correlation > (SECOND_DEGREE if length > GENOME_CM else FIRST_DEGREE)
    first, second = people[pairs.first[close]], people[pairs.second[close]]
    relative[first], relative[second] = ids[second], ids[first]
    relative[without_pairs(np.column_stack([first, second]), len(labels))] = ""
    return relative


def _require_enough(references: References, ancestries: tuple[str, ...]) -> None:
    sizes = references.people["ancestry"].value_counts().reindex(ancestries, fill_value=0)
    if sizes.min() < 2:
        raise InputError(
            f"Nearly all the reference people of {sizes.idxmin()} are mostly of another ancestry, or are "
            "relatives. Check the labels.",
            "labels",
        )


def _notes(report: pd.DataFrame) -> tuple[str, ...]:
    notes = []
    for (name, action), people in report.groupby(["ancestry", "action"]):
        if action == MASKED:
            foreign = 1 - people["own"].mean()
            notes.append(
                f"References for {name}: foreign tracts were masked in {len(people):,}, who are "
                f"{foreign:.0%} of other ancestries ({listed(people.index, 3)})."
            )
        else:
            notes.append(f"References for {name}: {len(people):,} {action} ({listed(people.index, 5)}).")
    return tuple(notes)
