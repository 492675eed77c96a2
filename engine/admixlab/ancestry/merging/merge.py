"""Merging runs: arranging the joins, and what the merged run says of itself."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from admixlab.ancestry.accuracy import accuracy_notes
from admixlab.ancestry.from_cohort.suiting import SPLICED
from admixlab.ancestry.merging.batches import Batch, grouped, require_mergeable
from admixlab.ancestry.merging.grids import spacing_of
from admixlab.ancestry.merging.joining import join_chromosomes, join_people
from admixlab.core.run import Run
from admixlab.io.relatives import find_relatives, pair_table, relatives_notes
from admixlab.io.runfile import read_run
from admixlab.io.snps import snps_for_relatives
from admixlab.runtime import netcdf, parallel
from admixlab.runtime.errors import InputError, blaming
from admixlab.runtime.keywords import takes
from admixlab.runtime.outputs import FilePath
from admixlab.runtime.wording import listed

NOTED_LOSS = 0.01  # of a run's loci


@takes()
def merge(runs: Iterable[Run | FilePath], *, threads: int | None = None) -> Run:
    """Join runs of other people, of other chromosomes, or of both, as if they were one.

    Local ancestry stays in the runs' files until it is used or saved, a block of people at a time. It is
    put on the coarsest of their grids. Relatives are looked for again, across the runs.

    Parameters
    ----------
    runs : list of Run or path
        Inferred with one model, or else all imported. Together they hold everyone once on every chromosome.

    Returns
    -------
    Run

    Raises
    ------
    InputError
        If the runs come from different models or maps, overlap, or leave someone without a chromosome.

    Examples
    --------
    >>> import admixlab as al
    >>> study = al.simulate(people=50, markers=500).study
    >>> halves = study.people.index[:25], study.people.index[25:]
    >>> runs = [al.infer(study.without(people=half), chains=2, draws=20) for half in halves]
    >>> al.merge(runs).shares.shape
    (50, 2)
    """
    with parallel.workers(threads), blaming("runs"):
        batches = _opened([runs] if isinstance(runs, Run | str | Path) else list(runs))
        require_mergeable(batches)
        run = _arranged(batches).run
        found = find_relatives(run, snps_for_relatives(run))
        pairs = _with_own_pairs(pair_table(run.cohort.index, found), batches, run)
    notes = _gathered(batches, _own_notes) + _losses(batches, run) + relatives_notes(pairs) + _accuracy(run)
    spliced, uneven = _splicing(batches, run)
    provenance = replace(
        run.provenance,
        summary={"runs merged": len(batches), "people in the cohort": len(run.cohort)} | spliced,
        notes=notes,
        inputs={"runs": tuple(Path(batch.name).name for batch in batches)},
        relatedness_limit=found.limit,
    )
    caveats = _gathered(batches, lambda own: own.caveats) + _unlike(batches, run) + uneven
    merged = run.merged and replace(run.merged, caveats=caveats)
    return replace(run, provenance=provenance, kinship=pairs, merged=merged)


def _opened(runs: list[Run | FilePath]) -> list[Batch]:
    """Together, the files hold no more in memory than one may."""
    if len(runs) < 2:
        raise InputError("Give two or more runs to merge.")
    return [
        Batch(f"run {number}", run)
        if isinstance(run, Run)
        else Batch(str(run), read_run(run, netcdf.LARGEST_IN_MEMORY // len(runs)))
        for number, run in enumerate(runs, 1)
    ]


def _arranged(batches: list[Batch]) -> Batch:
    groups = grouped(batches, lambda batch: frozenset(batch.people))
    ids = [name for group in groups for name in group[0].people]
    if len(set(ids)) == len(ids):
        return join_people([join_chromosomes(group) for group in groups])
    groups = grouped(batches, lambda batch: frozenset(batch.chromosomes))
    names = [chrom for group in groups for chrom in group[0].chromosomes]
    if len(set(names)) == len(names):
        return join_chromosomes([join_people(group) for group in groups])
    raise InputError("These runs split both people and chromosomes unevenly. Merge them in two steps.")


def _with_own_pairs(found: pd.DataFrame, batches: list[Batch], run: Run) -> pd.DataFrame:
    """A run of the whole genome saw all its genotypes, so its pairs stand. Parts of a genome show little."""
    chromosomes = run.local.loci["chrom"].nunique()
    own = [batch.run.kinship for batch in batches if len(batch.chromosomes) == chromosomes]
    pairs = pd.concat([*(table for table in own if table is not None and len(table)), found])
    return pairs.drop_duplicates(["first", "second"]).sort_values(["first", "second"], ignore_index=True)


def _own_notes(run: Run) -> tuple[str, ...]:
    outdated = _accuracy(run) + (() if run.kinship is None else relatives_notes(run.kinship))
    return tuple(note for note in run.provenance.notes if note not in outdated)


def _accuracy(run: Run) -> tuple[str, ...]:
    return accuracy_notes(run, run.details.get("expected_r2"))


def _gathered(batches: list[Batch], notes_of: Callable[[Run], tuple[str, ...]]) -> tuple[str, ...]:
    """Each note once, after the names of its runs unless they all have it."""
    holders: dict[str, list[str]] = {}
    for batch in batches:
        for note in dict.fromkeys(notes_of(batch.run)):
            holders.setdefault(note, []).append(Path(batch.name).name)
    return tuple(
        note if len(names) == len(batches) else f"In {listed(names, 3)}: {note}"
        for note, names in holders.items()
    )


def _losses(batches: list[Batch], run: Run) -> tuple[str, ...]:
    notes, kept = [], Counter(run.grid.loci["chrom"])
    if len({spacing_of(batch.run.local.loci) for batch in batches}) > 1:
        notes.append(
            f"Local ancestry is kept every {spacing_of(run.local.loci):g} cM, as in the coarsest run."
        )
    lost = max(
        1 - sum(kept[chrom] for chrom in batch.chromosomes) / len(batch.run.grid.loci) for batch in batches
    )
    if lost > NOTED_LOSS:
        notes.append(f"Up to {lost:.0%} of a run's genome lies beyond another's SNPs, and was left out.")
    if run.calls is None and any(batch.run.calls for batch in batches):
        notes.append("Calls by haplotype were left out, since some runs have none.")
    return tuple(notes)


def _unlike(batches: list[Batch], run: Run) -> tuple[str, ...]:
    kinds = {batch.run.details.get("evidence") for batch in batches}
    if len(kinds) == 1:
        return ()
    return (f"The runs were read from {run.details['evidence']}, so some are more accurate than others.",)


def _splicing(batches: list[Batch], run: Run) -> tuple[dict[str, int], tuple[str, ...]]:
    """The fewest people spliced into a reference, where every run did so; and a caveat where only some did.

    One model does not prevent that: a run with little of an ancestry cannot tell that its reference is poor.
    """
    dense = [batch for batch in batches if not batch.run.markers]
    fewest, caveats = {}, []
    for name in run.ancestries:
        counts = [batch.run.summary.get(SPLICED.format(name), 0) for batch in dense]
        without = [Path(batch.name).name for batch, count in zip(dense, counts, strict=True) if not count]
        if any(counts) and without:
            caveats.append(
                f"Some runs improved the reference for {name} from their own people, but "
                f"{listed(without, 3)} did not, and so may miss tracts of {name}. That shifts proportions "
                "and costs power. Infer everyone together, or fill the batches at random."
            )
        elif any(counts):
            fewest[SPLICED.format(name)] = min(counts)
    return fewest, tuple(caveats)
