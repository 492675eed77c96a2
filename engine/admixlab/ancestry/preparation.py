"""From a Study, or a Run to go on with, to what the sampler fits."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from admixlab.ancestry.accuracy import without_accuracy
from admixlab.ancestry.calling.sample import BLOCK_PEOPLE, Split, sample_size, split, whole
from admixlab.ancestry.dense.density import is_dense
from admixlab.ancestry.dense.prepare import dense_evidence
from admixlab.ancestry.dense.resolution import bytes_per_locus
from admixlab.ancestry.from_cohort.suiting import suited_to_cohort
from admixlab.ancestry.haplotypes.sampled import for_sampler
from admixlab.ancestry.held_out import held_out_summary, require_told_apart
from admixlab.ancestry.markers import marker_evidence
from admixlab.ancestry.mcmc.history import MOST_VALUES
from admixlab.ancestry.pilot import likeliest_generations
from admixlab.ancestry.prepared import Read
from admixlab.ancestry.starting import starting_values
from admixlab.ancestry.training import trained
from admixlab.core.evidence import Evidence, HaplotypeEvidence, MarkerEvidence, SampledEvidence, Tuning
from admixlab.core.genome import X, even_grid, thinned_rows
from admixlab.core.inference import Inference
from admixlab.core.local_ancestry import stored_ancestries
from admixlab.core.provenance import AsGiven, Provenance
from admixlab.core.run import GRID_CM, ReferenceSummary, Run
from admixlab.core.settings.infer import InferSettings
from admixlab.core.snps import CalledSnps
from admixlab.core.study import INPUT_COLUMNS, Study
from admixlab.io.frequencies import require_distinct
from admixlab.io.populations import MOST_ANCESTRIES
from admixlab.io.relatives import search_bytes
from admixlab.runtime import netcdf, parallel
from admixlab.runtime.arrays import Array, Integers, spread
from admixlab.runtime.errors import InputError
from admixlab.runtime.memory import KERNEL_BYTES, require_memory
from admixlab.runtime.scratch import Scratch

MOST_BY_EVIDENCE = {"markers": 8, "windows": 8, "haplotypes": MOST_ANCESTRIES}
FINE_CM = 0.25  # windows place a change of ancestry to a fraction of a cM; single markers do not
REFERENCE_SAMPLE = 100_000  # markers kept for F_STC
NO_REFERENCES = (
    "There were no references, so the data alone split the cohort into two ancestries. {0} is the commoner "
    "and {1} the rarer; which population each is must be judged from outside. Proportions are less "
    "certain than their standard deviations say."
)


@dataclass(frozen=True)
class Others:
    """The people outside the sample, and how to `read` their evidence."""

    split: Split
    read: Read


@dataclass(frozen=True)
class Subject:
    """What is being fitted: all that a Run takes from its Study.

    The evidence and starting values are those of the sample, which is everyone unless there are `others`.
    study: the whole cohort, with the references as they were used.
    """

    cohort: pd.DataFrame
    ancestries: tuple[str, ...]
    as_given: AsGiven
    provenance: Provenance
    references: ReferenceSummary
    evidence: Evidence
    sampled: SampledEvidence
    tuning: Tuning | None
    snps: CalledSnps | None
    starting_values: tuple[Array, Array | None] | None = None
    study: Study | None = None
    others: Others | None = None

    @property
    def places(self) -> Integers:
        """The sample's, in the cohort."""
        return self.others.split.places if self.others else np.arange(len(self.cohort))

    @property
    def sampled_ids(self) -> pd.Index:
        return self.cohort.index[self.places]


def evidence_kind(study: Study, settings: InferSettings) -> str:
    """`markers`, `windows` or `haplotypes`."""
    if settings.evidence != "auto":
        return settings.evidence
    phased = bool(study.references and study.references.genotypes.phased)
    if phased and len(study.ancestries) > MOST_BY_EVIDENCE["markers"]:
        return "haplotypes"
    if not is_dense(study):
        return "markers"
    return "haplotypes" if phased else "windows"


def local_grid(evidence: Evidence) -> pd.DataFrame:
    """The loci of a run's local ancestry."""
    if isinstance(evidence, HaplotypeEvidence):
        return even_grid(evidence.loci, evidence.cell_cm)
    return even_grid(evidence.loci, GRID_CM if isinstance(evidence, MarkerEvidence) else FINE_CM)


def check_feasible(study: Study, settings: InferSettings, folder: Path | None = None) -> None:
    """Refuse at once what cannot be fitted, or whose large arrays would not fit in `folder`."""
    k, kind = len(study.ancestries), evidence_kind(study, settings)
    if not 2 <= k <= (most := MOST_BY_EVIDENCE[kind]):
        more = "" if kind == "haplotypes" else ", or give dense, phased references"
        raise InputError(
            f"Inference from {kind} takes 2 to {most} ancestries, not {k}. Merge some{more}.", "ancestry"
        )
    if study.people.empty:
        raise InputError("The cohort has nobody in it.", "cohort")
    if not (study.markers["chrom"] != X).any():
        raise InputError(
            "There is no autosomal marker. X is fitted together with the autosomes.", "genotypes"
        )
    lengths = study.markers.groupby("chrom", observed=True)["cm"].agg(np.ptp)
    if kind == "markers":
        loci, evidence = lengths.sum() / GRID_CM, 1.5 * min(len(study.markers), settings.max_markers)
    else:
        loci = lengths.sum() / FINE_CM
        evidence = 3 * loci * k * (k + 1) / 2
        if kind == "haplotypes":
            evidence = loci * (bytes_per_locus(k) + 10) + len(study.markers) / 2
    people, sampled = len(study.people), sample_size(study, settings, kind)
    draws = min(
        4.0 * MOST_VALUES,
        4.0 * (sampled + len(study.markers)) * (k + 1) * settings.chains * settings.most_draws,
    )
    local = min(people * loci * 2 * stored_ancestries(k), netcdf.LARGEST_IN_MEMORY)
    size = sampled * evidence + local + draws + 2000 * loci * k * k
    size += min(parallel.threads() * BLOCK_PEOPLE, people - sampled) * 3 * evidence
    size += 100.0 * settings.chains * (settings.burn_in + settings.most_draws)
    size += KERNEL_BYTES + search_bytes(people, lengths.sum() / GRID_CM, k, len(study.markers))
    work = f"Fitting {people:,} people over {lengths.sum():,.0f} cM"
    require_memory(size, work, "Fit part of the cohort at a time, or use a larger machine.")
    if sampled < people:
        calls = loci * (2 * stored_ancestries(k) + 2 * k * (kind == "haplotypes"))
        genotypes = len(study.markers) / (2 if study.genotypes.phased else 4)
        Scratch(folder).require(people * (calls + genotypes), work)


def subject_of_study(study: Study, settings: InferSettings, folder: Path | None = None) -> Subject:
    """Genotypes that are too many for memory wait in `folder`."""
    study = trained(study)
    kind = evidence_kind(study, settings)
    if kind == "markers" and study.references:  # frequencies are all that the marker model sees
        require_distinct(study.reference_counts, study.ancestries, "the study")
    parts = split(study, sample_size(study, settings, kind), settings.seed, folder)
    sample, kind, complete = suited_to_cohort(parts.sample, settings, kind)
    study = replace(sample, people=study.people, genotypes=study.genotypes)
    if kind == "markers":
        parts, prepared = whole(study), marker_evidence(study, settings)
    else:
        others = len(study.people) - len(sample.people)
        prepared = dense_evidence(sample, settings, kind == "haplotypes", others)
    if kind != "markers" and prepared.held_out:
        require_told_apart(prepared.held_out, study.ancestries)
    sampled, held_out = for_sampler(prepared.cohort), None
    proportions, frequencies = starting_values(sampled, len(study.ancestries))
    if prepared.held_out:
        generations = likeliest_generations(sampled, proportions, 7.0, frequencies)[0]
        loci = local_grid(prepared.cohort)
        held_out = held_out_summary(
            prepared.held_out, proportions.mean(axis=0), generations, loci.iloc[thinned_rows(loci, GRID_CM)]
        )
    cohort, notes = study.people.drop(columns=INPUT_COLUMNS, errors="ignore"), prepared.notes
    summary = prepared.summary | (
        {"people sampled for the chains": len(parts.places)} if parts.blocks else {}
    )
    if not study.reference_counts.any():
        notes += (NO_REFERENCES.format(*study.ancestries),)
    for line in [*(f"{count:>10,}  {what}" for what, count in summary.items()), *notes]:
        logging.getLogger(__name__).info(line)
    provenance = replace(Provenance.of(study), summary=study.summary | summary, notes=study.notes + notes)
    autosomal = study.reference_counts[(study.markers["chrom"] != X).to_numpy()]
    references = ReferenceSummary(
        autosomal[spread(len(autosomal), REFERENCE_SAMPLE)] if autosomal.any() else None,
        held_out,
        study.references.report if study.references else None,
    )
    as_given = AsGiven.of(study.people, study.chromosome_names)
    return Subject(
        cohort,
        study.ancestries,
        as_given,
        provenance,
        references,
        prepared.cohort,
        sampled,
        prepared.tuning if complete else without_accuracy(prepared.tuning),
        prepared.snps,
        (proportions, frequencies),
        study,
        Others(parts, prepared.read) if parts.blocks and prepared.read else None,
    )


def subject_of_run(run: Run, inference: Inference) -> Subject:
    parts = run.cohort, run.ancestries, run.as_given, run.provenance, run.references
    return Subject(*parts, inference.evidence, for_sampler(inference.evidence), inference.tuning, run.snps)
