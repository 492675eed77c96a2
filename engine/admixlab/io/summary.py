"""The account of what was read, kept and dropped."""

import logging
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from admixlab.runtime.arrays import Mask

log = logging.getLogger(__name__)


@dataclass
class Summary:
    counts: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def count(self, phrase: str, number: int | np.integer) -> None:
        if number:
            self.counts[phrase] = self.counts.get(phrase, 0) + int(number)

    def drop(self, table: pd.DataFrame, dropped: Mask | pd.Series, phrase: str) -> pd.DataFrame:
        """The table without the `dropped` rows, which are counted."""
        self.count(phrase, np.count_nonzero(dropped))
        return table[~np.asarray(dropped)] if dropped.any() else table

    def losses(self) -> str:
        return "; ".join(f"{n:,} {phrase}" for phrase, n in self.counts.items() if "dropped" in phrase)

    def print(self) -> None:
        for phrase, number in self.counts.items():
            log.info(f"{number:>11,}  {phrase}")
        for note in self.notes:
            log.info(note)
