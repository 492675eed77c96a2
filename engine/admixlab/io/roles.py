"""Choosing the cohort and the reference people."""

import numpy as np
import pandas as pd

from admixlab.errors import InputError
from admixlab.io.populations import Ancestries, populations_of, spelt
from admixlab.io.selection import Exclusions, kept_people
from admixlab.io.summary import Summary
from admixlab.outputs import FilePath


def eligible(people: pd.DataFrame, exclusions: Exclusions, summary: Summary, kind: str) -> pd.DataFrame:
    """Sorted by id, with each person's `column` in the file, less those ignored or excluded."""
    summary.count(f"{kind} read", len(people))
    people = people.assign(column=np.arange(len(people))).sort_index()
    people = summary.drop(
        people, people["population"].str.lower() == "ignore", f"{kind} dropped: marked Ignore"
    )
    return summary.drop(people, people.index.isin(exclusions.people), f"{kind} dropped: excluded")


def reference_people(people: pd.DataFrame, ancestries: Ancestries, summary: Summary) -> pd.DataFrame:
    """With their `ancestry`, sorted by it and then by id."""
    groups = []
    for name, populations in ancestries.items():
        groups.append(people[people["population"].isin(populations)].assign(ancestry=name))
        summary.count(f"reference people for {name}", len(groups[-1]))
    return pd.concat(groups)


def cohort_people(
    people: pd.DataFrame,
    populations: list[str],
    references: pd.Index,
    keep: FilePath | None,
    source: object,
    summary: Summary,
) -> pd.DataFrame:
    is_reference = people.index.isin(references)
    if populations:
        chosen = people["population"].isin(spelt(populations, populations_of(people), source, "cohort"))
        summary.count(
            "people dropped: in neither the cohort nor the references", (~chosen & ~is_reference).sum()
        )
    else:
        chosen = ~is_reference
    if keep is not None:
        kept = kept_people(people.index, keep)
        summary.count("people dropped: not in the list to keep", (chosen & ~kept).sum())
        chosen = chosen & kept
    if not chosen.any():
        raise InputError(
            f"No one in {source} is left for the cohort: everyone is a reference person, or was dropped."
            " Check --ancestry, --cohort, --keep and --exclude.",
            "cohort" if keep is None else "keep",
        )
    if both := (chosen & is_reference).sum():
        summary.notes.append(
            f"{both:,} people are in both the cohort and the references, which flatters their fit."
        )
    summary.count("people in the cohort", chosen.sum())
    return people[chosen]
