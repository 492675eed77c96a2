"""Reference genotypes in several files, which may split the chromosomes, the people, or both."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from admixlab.core.study import Genotypes, GenotypeSubset
from admixlab.io.genotypes import GenotypeFile, open_genotypes, read_people
from admixlab.io.genotypes.choice import Choice
from admixlab.io.genotypes.views import StackedGenotypes, SwappedGenotypes
from admixlab.io.harmonise import paired
from admixlab.io.markers import usable_markers
from admixlab.io.summary import Summary
from admixlab.runtime.arrays import Integers
from admixlab.runtime.errors import InputError
from admixlab.runtime.wording import listed

_AFTER_NAME = re.compile(r"([._-]?chr[\dX]+)?\..*", re.IGNORECASE)


class ReferenceFiles:
    """`people` are those of each group of files in turn. Unlabelled groups take their file's name."""

    def __init__(self, paths: list[Path]) -> None:
        self._groups: dict[frozenset[str], list[Path]] = {}
        tables = []
        for path in paths:
            people = read_people(path)
            group = self._groups.setdefault(frozenset(people.index), [])
            if not group:
                tables.append(people)
            group.append(path)
        if len(tables) > 1:
            names = [_AFTER_NAME.sub("", group[0].name) for group in self._groups.values()]
            tables = [
                table.replace({"population": {"": name}}) for table, name in zip(tables, names, strict=True)
            ]
        self.people = pd.concat(tables)
        if len(repeated := self.people.index[self.people.index.duplicated()]):
            raise InputError(
                f"The files {listed(paths, 3)} share some people ({listed(repeated, 3)}) but not all. Give"
                " files that split the chromosomes of the same people, or that hold different people."
            )

    def open(self, choice: Choice, summary: Summary) -> GenotypeFile:
        """As one file, with the markers that every group has."""
        first, *others = files = [open_genotypes(group, choice) for group in self._groups.values()]
        first.account(summary, "reference markers")
        if not others:
            return first
        markers, pairings = usable_markers(first.markers, Summary()), []
        for other in others:
            theirs = usable_markers(other.markers, Summary())
            pairs = paired(theirs, markers, f"{other.path} and {first.path}", Summary())
            pairings.append(pairs.reset_index(names="row").set_index("partner"))
            markers = markers[markers.index.isin(pairs["partner"])]
        summary.count(
            "reference markers left out: not usable in every file", len(first.markers) - len(markers)
        )
        parts = [_at(first, markers.index.to_numpy())]
        for other, pairs in zip(others, pairings, strict=True):
            shared = pairs.loc[markers.index]
            parts.append(SwappedGenotypes(_at(other, shared["row"].to_numpy()), shared["swapped"].to_numpy()))
        people = pd.concat([file.people for file in files])
        return GenotypeFile(first.path, people, markers.reset_index(drop=True), StackedGenotypes(parts))


def _at(file: GenotypeFile, rows: Integers) -> Genotypes:
    return GenotypeSubset(file.genotypes, rows, np.arange(len(file.people)))
