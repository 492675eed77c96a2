"""Where a run came from, and what its input called things."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np
import pandas as pd

from admixlab import __version__
from admixlab.core.study import Study
from admixlab.runtime.arrays import Array, Integers


@dataclass(frozen=True)
class Provenance:
    """How a run was made.

    inputs: the names of the files read, by keyword. populations: each ancestry's reference populations.
    summary: what was read, kept and dropped, as phrases and counts. risks: a parameter file's risk models.
    command: the words of the command that wrote the run, if one did. version: of admixlab.
    """

    settings: dict[str, Any] = field(default_factory=dict)
    summary: dict[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    inputs: Mapping[str, Sequence[str]] = field(default_factory=dict)
    populations: Mapping[str, Sequence[str]] = field(default_factory=dict)
    build: str | None = None
    risks: tuple[float, ...] = ()
    command: tuple[str, ...] = ()
    version: str = __version__
    relatedness_limit: float | None = None  # down to which relatives were looked for
    fingerprints: dict[str, str] = field(default_factory=dict)  # of the model

    @classmethod
    def of(cls, study: Study) -> "Provenance":
        risks = study.risks or ()
        read = study.summary, study.notes, study.inputs, study.populations, study.build
        return cls({}, *read, risks, fingerprints=study.fingerprints)


@dataclass(frozen=True, eq=False)
class AsGiven:
    """The input's own `ids` and `families`, each person's `place` in it, and its chromosome names."""

    ids: Annotated[Array, "person"]
    families: Annotated[Array, "person"]
    place: Annotated[Integers, "person"]
    chromosomes: dict[str, str]

    @classmethod
    def of(cls, people: pd.DataFrame, chromosomes: dict[str, str] | None = None) -> "AsGiven":
        """From a table like `Study.people`. Without its columns on the input, that was in canonical form."""
        canonical = {"family": "", "input_id": people.index, "input_order": np.arange(len(people))}
        given = people.assign(**{name: each for name, each in canonical.items() if name not in people})
        ids, families = given["input_id"].to_numpy(object), given["family"].to_numpy(object)
        return cls(ids, families, given["input_order"].to_numpy(), chromosomes or {})

    @property
    def order(self) -> Integers:
        """The run's people, by position, in the input's order."""
        return np.argsort(self.place, kind="stable")
