"""The two ways to join runs: other people on the same chromosomes, and the same people on others."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from admixlab.ancestry.fit import infer
from admixlab.ancestry.merging.batches import Batch
from admixlab.ancestry.merging.genotypes import joined_calls, joined_markers, joined_snps, joined_typed
from admixlab.ancestry.merging.global_ancestry import autosomal_cm, of_whole_genome
from admixlab.ancestry.merging.grids import joined_ancestry, joined_held_out, shared_grid
from admixlab.ancestry.preparation import REFERENCE_SAMPLE
from admixlab.core.evidence import MarkerEvidence
from admixlab.core.genome import X, chromosome_order
from admixlab.core.global_ancestry import GlobalAncestry, of_all_people
from admixlab.core.provenance import AsGiven, Provenance
from admixlab.core.run import Merged, ReferenceSummary, Run, TypedSnps
from admixlab.core.settings.infer import InferSettings
from admixlab.core.snps import PackedCounts
from admixlab.core.study import GenotypeArray, Study
from admixlab.io.relatives import most_snps
from admixlab.io.snps import most_typed
from admixlab.runtime.arrays import Array, spread


def join_people(batches: list[Batch]) -> Batch:
    """Everyone keeps their own ancestry. The input's order is that of the runs, and then each run's own."""
    if len(batches) == 1:
        return batches[0]
    runs = [batch.run for batch in batches]
    cohort = pd.concat([run.cohort for run in runs])
    order = cohort.index.argsort()
    starts = np.cumsum([0] + [len(run.cohort) for run in runs[:-1]])
    columns = [
        (run.as_given.ids, run.as_given.families, start + np.argsort(run.as_given.order), run.local.x_ploidy)
        for run, start in zip(runs, starts, strict=True)
    ]
    ids, families, place, x_ploidy = (np.concatenate(column)[order] for column in zip(*columns, strict=True))
    largest = max(runs, key=lambda run: len(run.cohort))
    return _joined(
        batches,
        cohort.iloc[order],
        of_all_people([run.global_ancestry for run in runs], order),
        AsGiven(ids, families, place, runs[0].as_given.chromosomes),
        x_ploidy,
        largest.references.allele_counts,
    )


def join_chromosomes(batches: list[Batch]) -> Batch:
    """Dense and imported calls are kept. Single markers lean on the whole genome, so are fitted anew."""
    if len(batches) == 1:
        return batches[0]
    order = chromosome_order(chrom for batch in batches for chrom in batch.chromosomes)
    given = batches[0].run.as_given
    spelt = {chrom: name for batch in batches for chrom, name in batch.run.as_given.chromosomes.items()}
    batches = sorted(batches, key=lambda batch: order.index(next(iter(batch.chromosomes))))
    runs = [batch.run for batch in batches]
    with_x = next((batch.run for batch in batches if X in batch.chromosomes), runs[0])
    lengths = [autosomal_cm(run) + 1e-9 for run in runs]
    cohort = with_x.cohort.assign(
        missing=np.average([run.cohort["missing"] for run in runs], 0, lengths),
        flag=_usual_flags(runs, lengths),
    )
    counts = [run.references.allele_counts for run in runs if run.references.allele_counts is not None]
    whole = np.concatenate(counts)[spread(sum(map(len, counts)), REFERENCE_SAMPLE)] if counts else None
    ancestry, as_given = of_whole_genome(runs), replace(given, chromosomes=spelt)
    joined = _joined(batches, cohort, ancestry, as_given, with_x.local.x_ploidy, whole)
    markers = joined.run.markers
    return replace(joined, run=_refitted(joined.run, markers)) if markers else joined


def _usual_flags(runs: Sequence[Run], lengths: list[float]) -> Array:
    """Each person's flag over most of the genome."""
    flags = np.array([run.cohort["flag"].to_numpy(object) for run in runs])
    kinds = pd.unique(flags.ravel())
    return kinds[np.argmax([lengths @ (flags == kind) for kind in kinds], axis=0)]


def _joined(
    batches: list[Batch],
    cohort: pd.DataFrame,
    ancestry: GlobalAncestry,
    as_given: AsGiven,
    x_ploidy: Array,
    allele_counts: Array | None,
) -> Batch:
    runs, ids, loci = [batch.run for batch in batches], cohort.index, shared_grid(batches)
    local, haplotypes = joined_ancestry(runs, ids, loci, x_ploidy)
    markers, frequencies, unshared = joined_markers(runs, ids, x_ploidy)
    reports = [run.references.report for run in runs if run.references.report is not None]
    report = pd.concat(reports) if reports else None
    if report is not None:
        report = report[~report.reset_index().duplicated().to_numpy()]
    fingerprints = {name: digest for run in runs for name, digest in run.provenance.fingerprints.items()}
    first = runs[0].provenance
    run = Run(
        cohort,
        ancestry,
        local,
        as_given,
        Provenance(
            first.settings,
            populations=first.populations,
            build=first.build,
            risks=first.risks,
            fingerprints=fingerprints,
        ),
        ReferenceSummary(allele_counts, joined_held_out(runs, loci), report),
        calls=joined_calls(runs, ids),
        haplotypes=haplotypes,
        snps=joined_snps(runs, ids),
        typed=joined_typed([run.typed for run in runs], runs, ids, most_typed(len(ids))),
        sampled_snps=None
        if markers
        else joined_typed(list(map(_for_relatives, runs)), runs, ids, most_snps(len(ids))),
        merged=Merged(_details(runs), _generations_range(runs), markers, frequencies, unshared),
    )
    return Batch(f"{batches[0].name} and the rest", run)


def _for_relatives(run: Run) -> TypedSnps | None:
    if not run.markers:
        return run.sampled_snps
    counts = run.markers.genotypes
    return TypedSnps(run.markers.loci, PackedCounts.of_blocks([counts], *counts.shape))


def _weights(runs: Sequence[Run]) -> list[float]:
    return [len(run.cohort) * (autosomal_cm(run) + 1e-9) for run in runs]


def _details(runs: Sequence[Run]) -> dict[str, object]:
    if not runs[0].details:
        return {}
    details: dict[str, object] = {
        "evidence": " and ".join(dict.fromkeys(run.details["evidence"] for run in runs))
    }
    if all("expected_r2" in run.details for run in runs):
        each = [[run.details["expected_r2"][name] for name in run.ancestries] for run in runs]
        mean = np.average(each, 0, _weights(runs)).round(3).tolist()
        details["expected_r2"] = dict(zip(runs[0].ancestries, mean, strict=True))
    return details


def _generations_range(runs: Sequence[Run]) -> tuple[float, ...]:
    """The runs share their references' errors, so together they are taken to be no surer than each."""
    if not runs[0].details:
        return ()
    ends = [np.divide(run.mean_generations[1:], run.mean_generations.mean) for run in runs]
    return tuple(np.average(ends, 0, _weights(runs)).tolist())


def _refitted(run: Run, markers: MarkerEvidence) -> Run:
    study = Study(
        run.cohort[["sex", "status"]],
        markers.loci,
        run.ancestries,
        GenotypeArray(markers.genotypes),
        markers.reference_counts,
    )
    own: dict[str, Any] = {
        name: value for name, value in run.settings.items() if name in InferSettings.names()
    }
    own.update(draws=None, evidence="markers")
    fitted = infer(study, **own)
    references = replace(run.references, held_out=joined_held_out([run], fitted.local.loci))
    provenance = replace(run.provenance, settings=fitted.settings)
    return replace(fitted, as_given=run.as_given, provenance=provenance, references=references)
