"""Genes, and which of them lie at a place."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from admixlab.runtime.arrays import Array, Integers


@dataclass(frozen=True, eq=False)
class Genes:
    """`table` has chrom, start_bp and end_bp (from 1, inclusive) and name."""

    table: pd.DataFrame

    def within(self, chrom: str, start: int, end: int, centre: int) -> list[str]:
        """Those that overlap an interval, the nearest to `centre` first."""
        table = self.table
        own = table[(table["chrom"] == chrom) & (table["end_bp"] >= start) & (table["start_bp"] <= end)]
        distance = np.maximum(own["start_bp"] - centre, centre - own["end_bp"]).to_numpy()
        return list(dict.fromkeys(own["name"].iloc[np.argsort(distance, kind="stable")]))

    def nearest(self, chrom: str, bp: Integers) -> Array:
        """For each position, the gene that it lies deepest in, or else the closest. None if there is none."""
        own = self.table[self.table["chrom"] == chrom]
        if own.empty:
            return np.full(len(bp), None)
        best, least = np.zeros(len(bp), int), np.full(len(bp), np.inf)
        for row, (start, end) in enumerate(zip(own["start_bp"], own["end_bp"], strict=True)):
            distance = np.maximum(start - bp, bp - end)
            best[distance < least] = row
            np.minimum(least, distance, out=least)
        return own["name"].to_numpy(object)[best]

    def of_peaks(self, peaks: pd.DataFrame) -> list[str]:
        """The names in each peak's interval, with commas between."""
        places = peaks[["chrom", "start_bp", "end_bp", "bp"]].itertuples(index=False)
        return [",".join(self.within(*place)) for place in places]
