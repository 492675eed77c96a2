"""The sources of reference allele counts: people, a table, a model, or the cohort's own marker file."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from admixlab.core.genome import X
from admixlab.core.model import Model
from admixlab.core.study import MISSING, Genotypes, GenotypeSubset, References
from admixlab.io.frequencies import reference_counts
from admixlab.io.genotypes import GenotypeFile
from admixlab.io.genotypes.views import HaploidGenotypes
from admixlab.io.populations import Ancestries
from admixlab.io.sexes import with_sexes
from admixlab.io.summary import Summary
from admixlab.runtime.arrays import Array, Integers, Mask


@dataclass(frozen=True, eq=False)
class ReferenceCounts:
    """`counts` is [marker, ancestry, 2]; `markers` is None when they are the cohort's own."""

    path: Path
    ancestries: Ancestries
    markers: pd.DataFrame | None
    counts: Array

    def at(self, markers: pd.DataFrame, summary: Summary) -> tuple[Array, None]:
        return self.counts[markers["partner"]], None


@dataclass(frozen=True, eq=False)
class ReferencePeople:
    """`people` are grouped by ancestry; `markers` is None when they are the cohort's own."""

    path: Path
    ancestries: Ancestries
    markers: pd.DataFrame | None
    people: pd.DataFrame
    file: GenotypeFile

    def at(self, markers: pd.DataFrame, summary: Summary) -> tuple[Array, References]:
        """Counts and genotypes at the rows that `markers` name as `partner`. A male's X counts once."""
        on_x = (markers["chrom"] == X).to_numpy()
        people, genotypes = people_at(self.file, self.people, markers["partner"].to_numpy(), on_x, summary)
        males = (people["sex"] == "M").to_numpy()
        genotypes = HaploidGenotypes(genotypes, on_x, males, one_means=MISSING)
        references = References(people[["sex", "ancestry"]], genotypes)
        return reference_counts(references, markers, tuple(self.ancestries)), references


@dataclass(frozen=True, eq=False)
class ReferenceModel:
    """References that were trained before."""

    path: Path
    model: Model

    @property
    def ancestries(self) -> Ancestries:
        return {name: list(self.model.provenance.populations.get(name, ())) for name in self.model.ancestries}

    @cached_property
    def markers(self) -> pd.DataFrame:
        return self.model.markers.astype(dict.fromkeys(["chrom", "counted", "other"], object))

    def at(self, markers: pd.DataFrame, summary: Summary) -> tuple[Array, References | None]:
        rows, stored = markers["partner"].to_numpy(), self.model.references
        counts = self.model.allele_counts[rows].astype(np.int64)
        if not stored:
            return counts, None
        genotypes = GenotypeSubset(stored, rows, np.arange(len(stored.people)))
        return counts, References(stored.people, genotypes, report=self.model.report)

    def tied(self, markers: pd.DataFrame) -> Mask:
        return self.markers["tied"].to_numpy()[markers["partner"]]


ReferenceSource = ReferenceCounts | ReferencePeople | ReferenceModel


def people_at(
    file: GenotypeFile, people: pd.DataFrame, rows: Integers, on_x: Mask, summary: Summary
) -> tuple[pd.DataFrame, Genotypes]:
    """These people, with any sex that the genotypes show, and their genotypes at `rows` of the file."""
    columns = people["column"].to_numpy()
    genotypes = GenotypeSubset(file.genotypes, rows, columns)
    sexes = people["sex"].where(people["sex"] != "U", file.people["sex"].to_numpy()[columns])
    return with_sexes(people.assign(sex=sexes), genotypes, on_x, summary), genotypes
