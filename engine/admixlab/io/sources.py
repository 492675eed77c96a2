"""Opening the cohort and its references. People are chosen first, since reading genotypes can take long."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from admixlab.core.people import STATUS_WORDS
from admixlab.core.settings.study import StudySettings
from admixlab.io.count_tables import read_reference_counts
from admixlab.io.genotypes import (
    GenotypeFile,
    GenotypePaths,
    is_eigenstrat,
    is_genotype_file,
    main_path,
    open_genotypes,
    read_people,
)
from admixlab.io.genotypes.choice import Choice
from admixlab.io.populations import (
    ANCESTRY,
    LABELS,
    Ancestries,
    column_ancestries,
    labelled,
    populations_of,
    resolved,
    spelt,
)
from admixlab.io.reference_files import ReferenceFiles
from admixlab.io.references import ReferenceCounts, ReferenceModel, ReferencePeople, ReferenceSource
from admixlab.io.selection import Exclusions, kept_people
from admixlab.io.summary import Summary
from admixlab.runtime.errors import InputError, Setting, blaming
from admixlab.runtime.outputs import FilePath
from admixlab.runtime.wording import listed, loosely

NO_REFERENCES = Setting("no_references", True)


@dataclass(frozen=True)
class StudyRequest:
    """The arguments of `read_study` that say which files and people to use."""

    genotypes: GenotypePaths
    ref: list[Path]
    labels: FilePath | None
    ancestries: Ancestries
    cohort: list[str]
    cohort_needed: bool
    keep: FilePath | None
    exclusions: Exclusions
    settings: StudySettings
    model: ReferenceModel | None = None

    @property
    def choice(self) -> Choice:
        return _choice(self.settings)

    @cached_property
    def file(self) -> GenotypeFile:
        with blaming("genotypes"):
            return open_genotypes(self.genotypes, self.choice)


def choose_people(
    request: StudyRequest, summary: Summary
) -> tuple[pd.DataFrame, Callable[[], ReferenceSource]]:
    """The cohort's people, and a call that reads the references."""
    with blaming("genotypes"):
        path, files = main_path(request.genotypes), [read_people(request.genotypes)]
    if request.settings.no_references and (request.ref or any(request.ancestries.values())):
        raise InputError(["References were given with ", NO_REFERENCES, ". Leave one out."], "no_references")
    with blaming("ref"):
        apart = ReferenceFiles(request.ref) if any(map(is_genotype_file, request.ref)) else None
    wanted = request.cohort + _populations(request.ancestries)
    tables = [*files, apart.people] if apart else files
    files = labelled(tables, request.labels, request.settings.label_columns, wanted, summary.notes)
    if request.labels:
        summary.count("people without a label", sum((each["population"] == "").sum() for each in files))
    people = candidates = _eligible(files[0], request.exclusions, summary, "people")
    if model := request.model:
        return _cohort(people, pd.Index(model.model.given_ids), request, summary), lambda: model
    if apart:
        candidates = _eligible(files[1], request.exclusions, summary, "people in reference files")
    elif counts := _counts(request):
        return _cohort(people, pd.Index([]), request, summary), lambda: counts
    elif not request.ancestries:
        raise _no_references(path, people)
    home = request.ref[0] if apart else path
    known = populations_of(candidates)
    if not request.ancestries:
        known = [name for name in known if loosely(name) not in map(loosely, request.cohort)]
    ancestries = resolved(request.ancestries, known, home)
    references = _reference_people(candidates, ancestries, summary)

    def read_references() -> ReferencePeople:
        file = apart.open(request.choice, summary) if apart else request.file
        markers = file.markers if apart else None
        return ReferencePeople(home, ancestries, markers, references, file)

    return _cohort(people, references.index, request, summary), read_references


def open_references(
    paths: list[Path],
    labels: FilePath | None,
    ancestries: Ancestries,
    exclusions: Exclusions,
    settings: StudySettings,
    summary: Summary,
) -> ReferenceCounts | ReferencePeople:
    """References without a cohort."""
    if paths and not any(map(is_genotype_file, paths)):
        return read_reference_counts(paths, ancestries, settings.autosomes)
    home, files = main_path(paths), ReferenceFiles(paths)
    (people,) = labelled(
        [files.people], labels, settings.label_columns, _populations(ancestries), summary.notes
    )
    people = _eligible(people, exclusions, summary, "people in reference files")
    ancestries = resolved(ancestries, populations_of(people), home)
    references = _reference_people(people, ancestries, summary)
    file = files.open(_choice(settings), summary)
    return ReferencePeople(home, ancestries, file.markers, references, file)


def _choice(settings: StudySettings) -> Choice:
    return Choice(settings.autosomes, settings.min_imputation_r2, settings.keep_filtered)


def _populations(ancestries: Ancestries) -> list[str]:
    return [each for name, own in ancestries.items() for each in own or [name]]


def _eligible(people: pd.DataFrame, exclusions: Exclusions, summary: Summary, kind: str) -> pd.DataFrame:
    """Sorted by id, with each person's `column` in the file, less those ignored or excluded."""
    summary.count(f"{kind} read", len(people))
    people = people.assign(column=np.arange(len(people))).sort_index()
    people = summary.drop(
        people, people["population"].str.lower() == "ignore", f"{kind} dropped: marked Ignore"
    )
    return summary.drop(people, exclusions.among(people.index), f"{kind} dropped: excluded")


def _reference_people(people: pd.DataFrame, ancestries: Ancestries, summary: Summary) -> pd.DataFrame:
    """With their `ancestry`, sorted by it and then by id."""
    groups = []
    for name, populations in ancestries.items():
        groups.append(people[people["population"].isin(populations)].assign(ancestry=name))
        summary.count(f"reference people for {name}", len(groups[-1]))
    return pd.concat(groups)


def _cohort(
    people: pd.DataFrame, references: pd.Index, request: StudyRequest, summary: Summary
) -> pd.DataFrame:
    populations, keep, source = request.cohort, request.keep, main_path(request.genotypes)
    is_reference = people.index.isin(references)
    if populations:
        chosen = people["population"].isin(spelt(populations, populations_of(people), source, "cohort"))
        summary.count(
            "people dropped: in neither the cohort nor the references", (~chosen & ~is_reference).sum()
        )
    else:
        chosen = ~is_reference
        if request.ref or request.model:
            summary.count("people dropped: their ids are those of reference people", is_reference.sum())
    if keep is not None:
        kept = kept_people(people.index, keep)
        summary.count("people dropped: not in the list to keep", (chosen & ~kept).sum())
        chosen = chosen & kept
    if request.cohort_needed and not chosen.any():
        field = "cohort" if keep is None else "keep"
        cause = f"No one in {source} is left for the cohort: everyone is a reference person, or was dropped."
        raise InputError([cause, " Check ", ANCESTRY, " and ", Setting(field), "."], field)
    if both := (chosen & is_reference).sum():
        summary.notes.append(
            f"{both:,} people are in both the cohort and the references, which flatters their fit."
        )
    summary.count("people in the cohort", chosen.sum())
    return people[chosen]


def _counts(request: StudyRequest) -> ReferenceCounts | None:
    """The references, if they are not people."""
    if request.ref:
        with blaming("ref"):
            return read_reference_counts(request.ref, request.ancestries, request.settings.autosomes)
    counts, source = None, main_path(request.genotypes)
    if request.settings.no_references:
        counts = np.zeros((len(request.file.markers), 2, 2), int)
    elif is_eigenstrat(request.genotypes) and not any(request.ancestries.values()):
        counts = request.file.reference_counts
    if counts is None:
        return None
    return ReferenceCounts(
        source, column_ancestries(request.ancestries, counts.shape[1], source), None, counts
    )


def _no_references(path: Path, people: pd.DataFrame) -> InputError:
    known = [name for name in populations_of(people) if name.lower() not in STATUS_WORDS]
    remedy: list[str | Setting] = [
        LABELS,
        " and ",
        ANCESTRY,
        " if it holds them, or else ",
        Setting("ref"),
        " or ",
        Setting("model"),
    ]
    if known:
        remedy = ["each ancestry's populations with ", ANCESTRY, f", choosing from {listed(known, 30)}"]
    cause = f"Nothing says what the references for {path} are. Give "
    parts = [cause, *remedy, ". To work without any, give ", NO_REFERENCES, "."]
    return InputError(parts, "ancestry" if known else "labels")
