"""Allele counts: tallying them, checking them, and choosing which allele to count."""

from itertools import combinations, pairwise

import numpy as np
import pandas as pd

from admixlab.core.genome import X
from admixlab.core.study import MISSING, Genotypes, GenotypeSubset, References
from admixlab.runtime import parallel
from admixlab.runtime.arrays import Array, Integers, Mask, slices
from admixlab.runtime.errors import InputError

GENOTYPES_PER_BLOCK = 1_000_000
LEAST_FST = 0.005  # CEU and IBS differ by 0.002, and CHB and JPT by 0.007
SAMPLE_MARKERS = 500


def tally(genotypes: Genotypes, markers: Integers, groups: list[slice], label: str = "") -> Array:
    """[marker, group, 2]: copies of the counted and the other allele, with two for every call."""

    def count(rows: slice) -> Array:
        block = genotypes.counts(markers[rows])
        totals = np.empty((len(block), len(groups), 2), np.int32)
        for group, people in enumerate(groups):
            missing = (block[:, people] == MISSING).sum(axis=1, dtype=np.int32)
            totals[:, group, 0] = block[:, people].sum(axis=1, dtype=np.int32) - MISSING * missing
            totals[:, group, 1] = 2 * (block[:, people].shape[1] - missing) - totals[:, group, 0]
        return totals

    blocks = marker_blocks(genotypes, len(markers))
    empty = np.empty((0, len(groups), 2), np.int32)
    return np.concatenate([empty, *parallel.imap(count, blocks, label=label, local=True)])


def reference_counts(references: References, markers: pd.DataFrame, ancestries: tuple[str, ...]) -> Array:
    """As `Study.reference_counts`. A male's X counts once."""
    labels = pd.Index(ancestries).get_indexer(references.people["ancestry"])
    everywhere, males = np.arange(len(markers)), (references.people["sex"] == "M").to_numpy()

    def counted(rows: Integers, people: Integers, label: str = "") -> Array:
        people = people[np.argsort(labels[people], kind="stable")]
        edges = np.searchsorted(labels[people], np.arange(len(ancestries) + 1))
        in_order = np.array_equal(people, np.arange(len(labels)))
        genotypes = (
            references.genotypes if in_order else GenotypeSubset(references.genotypes, everywhere, people)
        )
        return tally(genotypes, rows, [slice(*ends) for ends in pairwise(edges)], label)

    counts, on_x = (
        counted(everywhere, np.arange(len(labels)), "Counting reference alleles"),
        (markers["chrom"] == X).to_numpy(),
    )
    counts[on_x] -= counted(everywhere[on_x], np.flatnonzero(males)) // 2
    return counts


def marker_blocks(genotypes: Genotypes, markers: int) -> list[slice]:
    """Blocks stay small even where a few people are taken from a file of many."""
    people = genotypes.counts(np.arange(0)).shape[1]
    return slices(markers, min(1 + GENOTYPES_PER_BLOCK // max(people, 1), 1000))


def counts_commoner_allele(reference_counts: Array, cohort: Genotypes) -> Mask:
    """Where to count the other allele, so that no file's choice of allele or strand changes a result.

    The counted allele is the rarer one in the references. Ties go to the first ancestry in which the
    alleles differ, then to the cohort's first homozygote.
    """
    excess = reference_counts[..., 0] - reference_counts[..., 1]
    decided = _first_nonzero(np.column_stack([excess.sum(axis=1), excess]))
    return (decided > 0) | first_homozygote_counted(decided == 0, cohort)


def first_homozygote_counted(tied: Mask, cohort: Genotypes) -> Mask:
    """Those of the `tied` markers where the cohort's first homozygote has the counted allele."""
    markers, found = np.flatnonzero(tied), np.zeros(len(tied), bool)
    for rows in marker_blocks(cohort, len(markers)):
        counts = cohort.counts(markers[rows])
        found[markers[rows]] = _first_nonzero((counts == 2).view(np.int8) - (counts == 0).view(np.int8)) > 0
    return found


def contradictions(reference_counts: Array, cohort: Genotypes, markers: Integers) -> tuple[int, int]:
    """Of some `markers` whose allele is rare in every ancestry: how many have it common in the cohort."""
    frequencies = (reference_counts[markers, :, 0] + 1) / (reference_counts[markers].sum(axis=2) + 2)
    rare, common = (frequencies < 0.25).all(axis=1), (frequencies > 0.75).all(axis=1)
    clear = np.flatnonzero(rare | common)
    clear = clear[:: len(clear) // SAMPLE_MARKERS + 1]
    counted, other = tally(cohort, markers[clear], [slice(None)])[:, 0].T
    return int(np.where(rare[clear], counted > 2 * other, other > 2 * counted).sum()), len(clear)


def hudson_fst(pair: Array) -> float:
    """From two populations' counts [marker, 2, 2], as a ratio of sums, without their sampling noise."""
    pair = pair[(pair.sum(axis=2) > 1).all(axis=1)]
    sizes = pair.sum(axis=2).T
    p = pair[..., 0].T / sizes
    differences = (p[0] - p[1]) ** 2 - (p * (1 - p) / (sizes - 1)).sum(axis=0)
    return float(differences.sum() / max((p[0] * (1 - p[1]) + p[1] * (1 - p[0])).sum(), 1e-12))


def require_distinct(reference_counts: Array, ancestries: tuple[str, ...], source: object) -> None:
    """Refuse references whose F_ST is too small to place ancestry."""
    for first, second in combinations(range(len(ancestries)), 2):
        pair = reference_counts[:, [first, second]]
        pair = pair[(pair.sum(axis=2) > 1).all(axis=1)]
        if not len(pair):
            raise InputError(
                f"No marker in {source} has two or more alleles counted in both {ancestries[first]} and"
                f" {ancestries[second]}. Give references with data at the cohort's markers.",
                "ancestry",
            )
        if (fst := hudson_fst(pair)) < LEAST_FST:
            raise InputError(
                f"The references for {ancestries[first]} and {ancestries[second]} in {source} cannot be told"
                f" apart: their F_ST is {max(fst, 0):.4f}, and local ancestry needs at least {LEAST_FST}."
                " Check the labels, or merge them into one ancestry.",
                "ancestry",
            )


def _first_nonzero(values: Array) -> Array:
    values = values if values.shape[1] else np.zeros((len(values), 1), int)
    return values[np.arange(len(values)), (values != 0).argmax(axis=1)]
