"""Finding a run's relatives: by genotypes less what local ancestry predicts, or else by tracts."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from admixlab.core.genome import X, nearest_loci
from admixlab.core.run import Run
from admixlab.core.snps import PackedCounts
from admixlab.core.study import MISSING
from admixlab.runtime import netcdf, parallel
from admixlab.runtime.arrays import Array, Floats, Integers, Selection, as_slice, slices, spread
from admixlab.runtime.scratch import MINOR
from admixlab.stats.close_pairs import FIRST_DEGREE, ClosePairs, close_pairs
from admixlab.stats.snps import NOT_AUTOSOMES, Snps, packed_common_counts

THIRD_DEGREE, SECOND_DEGREE = 0.088, 0.177  # the least relatedness of each (Manichaikul et al. 2010)
FEWEST_PEOPLE = 20
FEWEST_SNPS, MOST_SNPS = 100, 8192
MOST_CELLS = 4 * 10**8
SAMPLED_PEOPLE = 2000
TRACT_STEP = 2  # loci of the grid. Callers place a change of ancestry to a cM or so.
TRACT_MARGIN = 1.25  # people with few tracts match by chance more often than the rest
NOBODY = ClosePairs(np.empty(0, int), np.empty(0, int), np.empty(0), 1.0)
Read = Callable[[slice], Floats]


def with_relatives(run: Run, snps: Snps | None = None) -> Run:
    """`run` with its `kinship`, and a note on it if there is anything to tell."""
    found = find_relatives(run, snps)
    pairs = pair_table(run.cohort.index, found)
    notes = run.provenance.notes + relatives_notes(pairs)
    return replace(
        run, kinship=pairs, provenance=replace(run.provenance, notes=notes, relatedness_limit=found.limit)
    )


def relatives_notes(pairs: pd.DataFrame) -> tuple[str, ...]:
    return (f"Found {counted_pairs(pairs)}. Scans and heritability allow for them.",) if len(pairs) else ()


def most_snps(people: int) -> int:
    return max(min(MOST_SNPS, MOST_CELLS // people), MOST_SNPS // 2)


def find_relatives(run: Run, snps: Snps | None = None) -> ClosePairs:
    """From `snps`, unless they are too few to tell siblings and the tracts do better."""
    people, autosomal = len(run.cohort), np.flatnonzero(run.grid.loci["chrom"] != X)
    if people < FEWEST_PEOPLE or len(autosomal) <= FEWEST_SNPS:
        return NOBODY
    read = _less_local_ancestry(run, snps.of(run.cohort.index)) if snps else None
    found = close_pairs(read, people, THIRD_DEGREE) if read else NOBODY
    if found.limit < FIRST_DEGREE or (read and run.details):  # inferred tracts know no more than their SNPs
        return found
    by_tracts = close_pairs(_tract_changes(run, autosomal), people, SECOND_DEGREE, TRACT_MARGIN)
    return min(found, by_tracts, key=lambda pairs: pairs.limit)


def search_bytes(people: int, loci: float, ancestries: int, markers: int) -> float:
    """The most that `find_relatives` takes, from measured peaks. `loci` are those of the grid."""
    snps = min(markers, most_snps(people))
    arrays = people * np.array([snps / 4, max(snps, loci * ancestries / TRACT_STEP)])
    held = arrays.clip(max=MINOR * netcdf.LARGEST_IN_MEMORY).sum() + 600 * people * (1 + parallel.threads())
    return held + 4 * ancestries * loci * min(people, SAMPLED_PEOPLE) + 60e6 * parallel.threads()


def relatives_by_proportions(snps: Snps, proportions: Floats) -> ClosePairs:
    """Before there is a run. Local ancestry then adds to chance, so an informative panel tells less."""
    if len(proportions) < FEWEST_PEOPLE:
        return NOBODY
    markers, counts = _common_snps(snps.autosomal())
    if len(markers) < FEWEST_SNPS:
        return NOBODY
    columns = proportions[:, :-1].T.astype(np.float32)[..., None]
    read = _residuals(counts, np.zeros(len(markers), int), lambda people: list(columns[:, people]))
    return close_pairs(read, len(proportions), THIRD_DEGREE)


def pair_table(ids: pd.Index, found: ClosePairs) -> pd.DataFrame:
    """As `Run.kinship`."""
    return pd.DataFrame(
        {"first": ids[found.first], "second": ids[found.second], "relatedness": found.correlation}
    )


def counted_pairs(pairs: pd.DataFrame) -> str:
    people = len({*pairs["first"], *pairs["second"]})
    return f"{len(pairs):,} related pair{'s' * (len(pairs) != 1)} among {people:,} people"


def _dosages(run: Run, people: Selection) -> list[Floats]:
    """[person, locus] for each ancestry but the last."""
    return [run.grid.dosage(k, people) for k in range(len(run.ancestries) - 1)]


def _common_snps(snps: Snps) -> tuple[pd.DataFrame, PackedCounts]:
    """Enough of them, evenly along the genome."""
    most, everywhere = most_snps(len(snps.ids)), snps.markers
    markers, counts = packed_common_counts(
        replace(snps, markers=everywhere.iloc[spread(len(everywhere), most)])
    )
    if len(markers) < most / 2 and len(everywhere) > most:  # most variants are rare, as in sequence
        tried = spread(len(everywhere), min(most * most // max(len(markers), 1), 20 * most))
        return packed_common_counts(replace(snps, markers=everywhere.iloc[tried]))
    return markers, counts


def _less_local_ancestry(run: Run, snps: Snps) -> Read | None:
    """Without local ancestry, markers are all but independent, even those of an informative panel."""
    grid, chroms = run.grid.loci, snps.markers["chrom"]
    placed = chroms.isin(grid["chrom"].unique()) & ~chroms.isin(NOT_AUTOSOMES)
    markers, counts = _common_snps(replace(snps, markers=snps.markers[placed]))
    if len(markers) < FEWEST_SNPS:
        return None
    return _residuals(counts, nearest_loci(grid, markers, "bp"), partial(_dosages, run))


def _residuals(counts: PackedCounts, loci: Integers, predictors: Callable[[Selection], list[Floats]]) -> Read:
    """Each marker's `counts`, less their fit to the `predictors` [person, locus] at its locus."""
    sample = spread(counts.people, SAMPLED_PEOPLE)
    dosages = predictors(as_slice(sample))

    def fit(rows: slice) -> Floats:
        own = [dosage.take(loci[rows], axis=1).T for dosage in dosages]
        design = np.stack([np.ones_like(own[0]), *own], axis=1)
        return _slopes(counts.counts(rows).take(sample, axis=1), np.ascontiguousarray(design))

    fits = parallel.imap(fit, slices(len(loci), 128), local=True)
    intercept, *slopes = np.concatenate(list(fits)).T.astype(np.float32)

    def read(block: slice) -> Floats:
        genotypes = np.ascontiguousarray(counts.of_people(block).T)
        values = genotypes - intercept
        for slope, dosage in zip(slopes, predictors(block), strict=True):
            values -= slope * dosage.take(loci, axis=1)
        return values * (genotypes != MISSING)

    return read


def _slopes(counts: Array, design: Floats) -> Floats:
    """[marker, predictor], from counts [marker, person] and their `design` [marker, predictor, person]."""
    typed = design * (counts != MISSING)[:, None]
    gram = typed @ design.transpose(0, 2, 1) + 0.01 * np.eye(design.shape[1])
    return np.linalg.solve(gram, typed @ counts[..., None].astype(np.float32))[..., 0]


def _tract_changes(run: Run, autosomal: Integers) -> Read:
    """Where ancestry changes. Strangers share long stretches of ancestry by chance, but not their ends."""
    loci = autosomal[::TRACT_STEP]
    chroms = pd.factorize(run.grid.loci["chrom"])[0][loci]
    within = np.flatnonzero(chroms[1:] == chroms[:-1])

    def changes(people: Selection) -> Floats:
        dosages = [dosage.take(loci, axis=1) for dosage in _dosages(run, people)]
        every = [*dosages, -sum(dosages)] if len(dosages) > 1 else dosages
        return np.hstack([np.diff(dosage).take(within, axis=1) for dosage in every])

    # A caller's own faults, and hotspots, give everyone changes in the same places.
    sample = changes(spread(len(run.cohort), SAMPLED_PEOPLE))
    mean, sd = sample.mean(axis=0), sample.std(axis=0)
    sd = sd.clip(max(np.quantile(sd, 0.75), 1e-3))
    return lambda block: (changes(block) - mean) / sd
