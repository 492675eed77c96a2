"""From a Study, or a Run to go on with, to what the sampler fits."""

import logging
from dataclasses import replace

import numpy as np

from admixlab.ancestry import held_out
from admixlab.ancestry.markers import marker_evidence
from admixlab.ancestry.mcmc.history import MOST_VALUES
from admixlab.ancestry.misfit import FLAG, misfit
from admixlab.ancestry.results import FINE_CM, Subject
from admixlab.ancestry.starting import starting_values
from admixlab.ancestry.windows import is_dense, window_evidence
from admixlab.core.evidence import PreparedEvidence
from admixlab.core.genome import X
from admixlab.core.run import GRID_CM, Run
from admixlab.core.settings.infer import InferSettings
from admixlab.core.study import INPUT_COLUMNS, Study
from admixlab.runtime.arrays import spread
from admixlab.runtime.errors import InputError
from admixlab.runtime.memory import require_memory

MOST_ANCESTRIES = 8
REFERENCE_SAMPLE = 100_000  # markers kept for F_STC
NO_REFERENCES = (
    "There were no references, so the data alone split the cohort into two ancestries. {0} is the commoner "
    "and {1} the rarer; which population each is must be judged from outside. Shares are less certain than "
    "their standard deviations say."
)


def evidence_kind(study: Study, settings: InferSettings) -> str:
    """`markers` or `windows`."""
    if settings.evidence != "auto":
        return settings.evidence
    return "windows" if is_dense(study) else "markers"


def check_feasible(study: Study, settings: InferSettings) -> None:
    """Refuse at once what cannot be fitted."""
    k = len(study.ancestries)
    if not 2 <= k <= MOST_ANCESTRIES:
        raise InputError(
            f"Inference takes 2 to {MOST_ANCESTRIES} ancestries, not {k}. Merge some.", "ancestry"
        )
    if study.people.empty:
        raise InputError("The cohort has nobody in it.", "cohort")
    if not (study.markers["chrom"] != X).any():
        raise InputError(
            "There is no autosomal marker. X is fitted together with the autosomes.", "genotypes"
        )
    lengths = study.markers.groupby("chrom", observed=True)["cm"].agg(np.ptp)
    if evidence_kind(study, settings) == "markers":
        loci, evidence = lengths.sum() / GRID_CM, 1.5 * min(len(study.markers), settings.max_markers)
    else:
        loci = lengths.sum() / FINE_CM
        evidence = 3 * loci * k * (k + 1) / 2
    people = len(study.people)
    draws = min(
        4.0 * MOST_VALUES, 4.0 * (people + len(study.markers)) * (k + 1) * settings.chains * settings.draws
    )
    size = people * (evidence + loci * 2 * (k if k > 2 else 1)) + draws + 2000 * loci * k * k
    size += 100.0 * settings.chains * (settings.burn_in + settings.draws)
    work = f"Fitting {people:,} people over {lengths.sum():,.0f} cM"
    require_memory(size, work, "Fit part of the cohort at a time (--keep), or use a larger machine.")


def subject_of_study(study: Study, settings: InferSettings) -> Subject:
    kind = evidence_kind(study, settings)
    prepared = (marker_evidence if kind == "markers" else window_evidence)(study, settings)
    shares, frequencies = starting_values(prepared.cohort, len(study.ancestries))
    fit = misfit(study, shares)
    people = study.people.drop(columns=INPUT_COLUMNS, errors="ignore")
    people = people.assign(flag=np.where(fit.flagged, FLAG, ""))
    notes = prepared.notes + fit.notes
    if not study.reference_counts.any():
        notes += (NO_REFERENCES.format(*study.ancestries),)
    for line in [*(f"{count:>10,}  {what}" for what, count in prepared.summary.items()), *notes]:
        logging.getLogger(__name__).info(line)
    prepared = replace(prepared, summary=study.summary | prepared.summary, notes=study.notes + notes)
    autosomal = study.reference_counts[(study.markers["chrom"] != X).to_numpy()]
    sample = autosomal[spread(len(autosomal), REFERENCE_SAMPLE)] if autosomal.any() else None
    details = {"evidence": kind, "study_notes": len(prepared.notes)}
    return Subject(people, study.ancestries, prepared, (shares, frequencies), sample, None, details)


def subject_of_run(run: Run) -> Subject:
    if run.evidence is None or run.sampler_state is None:
        raise InputError("This run holds imported calls, so it has no chains to continue.")
    references, sources = held_out.resumed(run.sampler_state, run.evidence.loci)
    notes = run.notes[: run.details["study_notes"]]
    prepared = PreparedEvidence(run.evidence, references, sources, run.summary, notes)
    settled = None if references else run.held_out
    return Subject(run.people, run.ancestries, prepared, None, run.reference_sample, settled, run.details)
