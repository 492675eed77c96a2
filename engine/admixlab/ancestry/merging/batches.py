"""The runs to be merged, and whether they belong together."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from admixlab.ancestry.from_cohort.learning import LEARNT
from admixlab.core.genome import chromosome_order, chromosome_slices
from admixlab.core.model import PEOPLE
from admixlab.core.run import Run
from admixlab.runtime.errors import InputError
from admixlab.runtime.wording import listed

FURTHEST_CM = 1.0  # between two runs' genetic positions of the same base, at the median
ONE_MODEL = "Train one model, and infer every batch with it."


@dataclass(frozen=True, eq=False)
class Batch:
    """A run, and what messages call it."""

    name: str
    run: Run

    @cached_property
    def chromosomes(self) -> dict[str, pd.DataFrame]:
        loci = self.run.local.loci
        return {chrom: loci.iloc[rows] for chrom, rows in chromosome_slices(loci).items()}

    @property
    def people(self) -> pd.Index:
        return self.run.cohort.index


def grouped(batches: list[Batch], key: Callable[[Batch], Hashable]) -> list[list[Batch]]:
    groups = defaultdict(list)
    for batch in batches:
        groups[key(batch)].append(batch)
    return list(groups.values())


def require_mergeable(batches: list[Batch]) -> None:
    """One model, one map, and everyone just once on every chromosome."""
    for batch in batches:
        _require_same_references(batches[0], batch)
    everyone = pd.Index(np.concatenate([batch.people for batch in batches])).unique()
    for chrom in chromosome_order(chrom for batch in batches for chrom in batch.chromosomes):
        holders = [batch for batch in batches if chrom in batch.chromosomes]
        for batch in holders[1:]:
            _require_same_chromosome(holders[0], batch, chrom)
        _require_each_once(holders, everyone, chrom)


def _require_same_references(first: Batch, other: Batch) -> None:
    ours, theirs, both = first.run, other.run, f"{first.name} and {other.name}"
    if bool(ours.details) != bool(theirs.details):
        raise InputError(f"Of {both}, one was inferred and one imported. Merge runs that were made alike.")
    if LEARNT in ours.summary | theirs.summary:
        raise InputError(
            f"Of {both}, one or both learnt an ancestry from their own people, so it need not be the same in "
            "each. Infer everything together, or add references for it."
        )
    if ours.ancestries != theirs.ancestries:
        remedy = ONE_MODEL if ours.details else "Import each with the same ancestries, in the same order."
        raise InputError(
            f"{both} come from different models: their ancestries are {listed(ours.ancestries)}, and"
            f" {listed(theirs.ancestries)}. {remedy}"
        )
    if theirs.details and theirs.references.allele_counts is None:
        raise InputError(
            f"{other.name} was inferred without references, so its ancestries are its own, and not those of"
            " another run. Infer everyone together."
        )
    if ours.provenance.fingerprints.get(PEOPLE) != theirs.provenance.fingerprints.get(PEOPLE):
        raise InputError(f"{both} come from different models, with other reference people. {ONE_MODEL}")
    builds = ours.provenance.build, theirs.provenance.build
    if builds[0] != builds[1] and (ours.details or all(builds)):
        raise InputError(f"{both} are not on the same genome build and map. Make each with the same.")


def _require_same_chromosome(first: Batch, other: Batch, chrom: str) -> None:
    ours, theirs, both = first.run, other.run, f"{first.name} and {other.name}"
    if ours.provenance.fingerprints:
        same = ours.provenance.fingerprints.get(chrom) == theirs.provenance.fingerprints.get(chrom)
    else:  # imported, or stored before runs had fingerprints
        same = not ours.details or np.array_equal(_sorted_counts(ours), _sorted_counts(theirs))
    if not same:
        raise InputError(
            f"{both} come from different models: their references differ in SNPs, genotypes or map on"
            f" chromosome {listed([chrom])}. {ONE_MODEL}"
        )
    known, loci = first.chromosomes[chrom], other.chromosomes[chrom]
    shared = loci[loci["bp"].between(known["bp"].iloc[0], known["bp"].iloc[-1])]
    if (
        len(shared)
        and (shared["cm"] - np.interp(shared["bp"], known["bp"], known["cm"])).abs().median() > FURTHEST_CM
    ):
        raise InputError(
            f"{both} have different genetic maps or builds on chromosome {listed([chrom])}."
            " Give each the same."
        )


def _sorted_counts(run: Run) -> np.ndarray:
    return np.sort(np.asarray(run.references.allele_counts))


def _require_each_once(holders: list[Batch], everyone: pd.Index, chrom: str) -> None:
    ids = pd.Index(np.concatenate([batch.people for batch in holders]))
    if len(twice := ids[ids.duplicated()].unique()):
        first, second, *_ = (batch.name for batch in holders if twice[0] in batch.people)
        raise InputError(
            f"{first} and {second} overlap: both hold chromosome {listed([chrom])} of {listed(twice, 3)}."
            " Give runs of other people, or of other whole chromosomes."
        )
    if len(lacking := everyone.difference(ids)):
        raise InputError(
            f"{holders[0].name} has chromosome {listed([chrom])}, and no run has it for {listed(lacking, 3)}."
            " Add the runs that are missing, or make each with the same chromosomes."
        )
