"""Suiting the references to the cohort: one may be missing, distant or small."""

import logging
from dataclasses import replace

import numpy as np

from admixlab.ancestry.dense.density import FEWEST_REFERENCES, is_dense, reference_sizes
from admixlab.ancestry.from_cohort import learning
from admixlab.ancestry.from_cohort.noticing import Survey, survey
from admixlab.ancestry.from_cohort.tracts import Called, people_available
from admixlab.core.settings.infer import InferSettings
from admixlab.core.study import Study
from admixlab.runtime.errors import InputError, Setting

SMALL = 20  # reference people
FEWEST_SPLICED = 15
SPLICED = "reference people for {} spliced from the cohort"
# Of a rarer ancestry only the most distinct tracts are learnt, which flatters the accuracy.
LEAST_JUDGED = 0.15


def suited_to_cohort(study: Study, settings: InferSettings, kind: str) -> tuple[Study, str, bool]:
    """The study to fit, the kind of evidence to read, and whether its accuracy can be judged."""
    found, called, wanted, judged = survey(study), None, [], True
    learns = found.taken_for is not None and settings.missing_ancestry == "learn"
    if found.missing and not learns:
        if settings.missing_ancestry == "ignore":
            return _noted(study, missing_note(study, found), "So no accuracy is stated."), kind, False
        learn, ignore = (Setting("missing_ancestry", choice) for choice in ("learn", "ignore"))
        cause = f"{missing_note(study, found)} Add references for it, or learn it from the cohort with "
        raise InputError([cause, learn, "; ", ignore, " goes on regardless."], "missing_ancestry")
    for note in distant_notes(study, found) + ([] if learns else faint_notes(study, found)):
        study = _noted(study, note)
    if kind != "markers" and reference_sizes(study).min() >= FEWEST_REFERENCES:  # markers learn as they go
        wanted = _poor_references(study, found)
    if learns:
        study, called = learning.with_learnt_ancestry(study)
        judged = called.available[-1] >= FEWEST_SPLICED and called.proportions[:, -1].mean() >= LEAST_JUDGED
        study = _noted(study, _learnt_note(study, judged))
        kind = _kind_with_learnt(study, called, settings, kind)
        wanted.append(len(study.ancestries) - 1)
    if kind == "markers" or not wanted:
        return study, kind, judged
    called = called or learning.called_by_markers(study)
    if not (wanted := [k for k in wanted if called.available[k]]):
        return study, kind, judged
    suited = learning.with_spliced(study, called, wanted, settings, kind == "haplotypes")
    added = (reference_sizes(suited) - reference_sizes(study)).iloc[wanted]
    counts = {SPLICED.format(name): int(n) for name, n in added.items()}
    return replace(suited, summary=suited.summary | counts), kind, judged


def missing_note(study: Study, found: Survey) -> str:
    assert found.taken_for is not None
    return (
        "The cohort has an ancestry with no reference: alleles that no mixture of the references explains "
        f"lie in tracts of their own, which would mostly be called {study.ancestries[found.taken_for]}."
    )


def faint_notes(study: Study, found: Survey) -> list[str]:
    if found.taken_for is None or found.missing:
        return []
    name = study.ancestries[found.taken_for]
    return [
        f"Some tracts called {name} differ a little from the rest, and from every reference. Either {name} "
        "had several sources, which does little harm, or a rare or close ancestry has no reference, and the "
        "accuracy stated is too high. If the cohort's history suggests one, add references or have it learnt."
    ]


def distant_notes(study: Study, found: Survey) -> list[str]:
    return [
        f"The reference for {name} is a distant stand-in: the cohort's tracts of that ancestry differ much "
        "from it. That is no fault of any person or marker, but a closer reference would do better."
        for name, distant in zip(study.ancestries, found.stand_ins, strict=True)
        if distant
    ]


def _learnt_note(study: Study, judged: bool) -> str:
    rare = "" if judged else " It has too few tracts for any accuracy to be stated."
    return (
        f"The cohort has an ancestry with no reference, which was learnt from it as {study.ancestries[-1]}. "
        f"Which population that is must be judged from outside.{rare}"
    )


def _poor_references(study: Study, found: Survey) -> list[int]:
    """The distant ones, and the small ones that the cohort's tracts would at least double."""
    sizes = reference_sizes(study).to_numpy()
    available = people_available(found.proportions * min(len(study.people), learning.PEOPLE))
    poor = found.stand_ins | (sizes <= SMALL) & (available >= sizes)
    return np.flatnonzero(poor & (available >= FEWEST_SPLICED)).tolist()


def _kind_with_learnt(study: Study, called: Called, settings: InferSettings, kind: str) -> str:
    people = min(called.available[-1], reference_sizes(study).iloc[:-1].min())
    if settings.evidence == "auto":
        return kind if is_dense(study, people) else "markers"
    if kind != "markers" and people < FEWEST_REFERENCES:
        cause = f"The cohort has too few tracts of the ancestry with no reference to learn its {kind}. Use "
        raise InputError([cause, Setting("evidence", "markers"), "."], "evidence")
    return kind


def _noted(study: Study, *sentences: str) -> Study:
    logging.getLogger(__name__).info(note := " ".join(sentences))
    return replace(study, notes=(*study.notes, note))
