"""Peaks of a scan, and intervals for their positions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from admixlab.arrays import Floats
from admixlab.genome import X, chromosome_slices
from admixlab.mapping.bias import correlation
from admixlab.mapping.thresholds import GENOME_LOD, z_from_p
from admixlab.run import GRID_CM

LN10 = np.log(10)
REGION_CM = 20.0
# People with few generations carry a peak further than the mean would, so shoulders are judged generously.
SHOULDER_GENERATIONS = 0.7
POSITION = ["locus", "start_bp", "end_bp", "start_cm", "end_cm", "drop_start_cm", "drop_end_cm"]
Passes = Callable[[float, Floats], bool]  # given the log weights of a locus and of its region


@dataclass(frozen=True)
class PeakFinder:
    """Each method gives a table with the columns `POSITION`, best peak first. NaN marks untested loci."""

    loci: pd.DataFrame
    generations: float

    def in_table(self, table: pd.DataFrame, case_z: Floats, p_threshold: float) -> pd.DataFrame:
        """Peaks of the `lod`, then any others of `p`, each with its row of `table` and `found_by`."""
        by_lod = self.in_lod(table["lod"].to_numpy(), case_z, p_threshold)
        by_p = self.in_p(table["p"].to_numpy(), table["z"].to_numpy(), p_threshold)
        chrom, cm = self.loci["chrom"].to_numpy(), self.loci["cm"].to_numpy()
        first, second = by_lod["locus"].to_numpy()[:, None], by_p["locus"].to_numpy()
        same = (chrom[first] == chrom[second]) & (np.abs(cm[first] - cm[second]) <= REGION_CM)
        parts = [
            by_lod.assign(found_by=np.where(same.any(axis=1), "both", "lod")),
            by_p[~same.any(axis=0)].assign(found_by="regression"),
        ]
        return pd.concat(parts, ignore_index=True).join(table, on="locus")

    def in_lod(self, lod: Floats, z: Floats, p_threshold: float) -> pd.DataFrame:
        """Regions that would lift the genome-wide LOD above its threshold by themselves."""
        log_factors = np.nan_to_num(lod * LN10, nan=-np.inf)
        needed = GENOME_LOD * LN10 + np.log(max(np.isfinite(lod).sum(), 1))
        return self._find(log_factors, z, p_threshold, lambda _, near: special.logsumexp(near) > needed)

    def in_p(self, p: Floats, z: Floats, p_threshold: float) -> pd.DataFrame:
        """Loci whose p is below the threshold."""
        needed = z_from_p(p_threshold) ** 2 / 2
        deviates = np.nan_to_num(-special.ndtri(p / 2))
        # Where p underflows, z still tells the top of the peak.
        deviates = np.where(p < 1e-300, np.maximum(deviates, np.abs(z)), deviates)
        return self._find(deviates**2 / 2, z, p_threshold, lambda top, _: top > needed)

    def _find(self, log_weights: Floats, z: Floats, p_threshold: float, passes: Passes) -> pd.DataFrame:
        found = []
        for rows in chromosome_slices(self.loci).values():
            cm, bp = self.loci["cm"].to_numpy()[rows], self.loci["bp"].to_numpy()[rows]
            tops = self._tops(rows, log_weights[rows], np.nan_to_num(z[rows]), z_from_p(p_threshold), passes)
            for index, top in enumerate(tops):
                own = np.abs(cm[:, None] - cm[tops]).argmin(axis=1) == index
                start, end = _credible_interval(cm[own], log_weights[rows][own], cm[top])
                high = cm[own & (log_weights[rows] >= log_weights[rows][top] - LN10)]
                ends_bp = np.interp([start, end], cm, bp).round().astype(int)
                found.append([rows.start + top, *ends_bp, start, end, high[0], high[-1]])
        found.sort(key=lambda peak: -log_weights[int(peak[0])])
        return pd.DataFrame(found, columns=POSITION).astype(float).astype(dict.fromkeys(POSITION[:3], int))

    def _tops(
        self, rows: slice, log_weights: Floats, z: Floats, z_needed: float, passes: Passes
    ) -> list[int]:
        """A further peak must be the top of its region, and significant over the shoulders of the others."""
        cm, on_x = self.loci["cm"].to_numpy()[rows], (self.loci["chrom"] == X).to_numpy()
        tops: list[int] = []
        shoulders, variance, offset = np.zeros(len(z)), np.ones(len(z)), 0.0
        for top in np.argsort(-log_weights, kind="stable"):
            near = np.abs(cm - cm[top]) <= REGION_CM
            if not passes(log_weights[top], log_weights[near]):
                break
            own = z[top] - shoulders[top]
            apart = log_weights[top] == log_weights[near].max() and not near[tops].any()
            if not tops or (apart and np.sign(z[top]) * own - offset > z_needed * np.sqrt(variance[top])):
                tops.append(top)
                tent = correlation(cm - cm[top], SHOULDER_GENERATIONS * self.generations)
                shoulders += tent * own
                variance *= 1 - tent**2
                # A peak raises the shares, and so shifts the rest of X, or of the autosomes.
                absorbed = min(tent.sum() / np.count_nonzero(on_x == on_x[rows.start]), 0.5)
                offset += abs(own) * absorbed / (1 - absorbed)
        return tops


def _credible_interval(cm: Floats, log_weights: Floats, top: float) -> tuple[float, float]:
    """The central 95% of the posterior of one locus, widened to the grid points on either side."""
    mass = np.cumsum(special.softmax(log_weights))
    start, end = cm[np.searchsorted(mass, [0.025, 0.975])]
    return max(min(start, top) - GRID_CM, cm[0]), min(max(end, top) + GRID_CM, cm[-1])
