"""Peaks of a scan, and intervals for their positions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from admixlab.core.genome import chromosome_slices
from admixlab.core.run import GRID_CM
from admixlab.mapping.bias import REGION_CM, effect_of_locus
from admixlab.mapping.thresholds import GENOME_LOD
from admixlab.runtime.arrays import Floats
from admixlab.stats.normal import z_from_p

LN10 = np.log(10)
# People with few generations carry a peak further than the mean would, so its reach is judged generously.
REACH_GENERATIONS = 0.7
POSITION = ["locus", "start_bp", "end_bp", "start_cm", "end_cm", "drop_start_cm", "drop_end_cm"]
Passes = Callable[[float, Floats], bool]  # given the log weights of a locus and of its region


@dataclass(frozen=True)
class PeakFinder:
    """Each method gives a table with the columns `POSITION`, best peak first. NaN marks untested loci."""

    loci: pd.DataFrame
    generations: float

    def in_table(self, table: pd.DataFrame, case_z: Floats, p_threshold: float) -> pd.DataFrame:
        """Peaks of the `lod`, then any others of `p`, each with its row of `table` and `found_by`."""
        by_lod = self._in_lod(table, case_z, p_threshold)
        by_p = self.in_p(table["p"].to_numpy(), table["z"].to_numpy(), p_threshold)
        chrom, cm = self.loci["chrom"].to_numpy(), self.loci["cm"].to_numpy()
        first, second = by_lod["locus"].to_numpy()[:, None], by_p["locus"].to_numpy()
        same = (chrom[first] == chrom[second]) & (np.abs(cm[first] - cm[second]) <= REGION_CM)
        parts = [
            by_lod.assign(found_by=np.where(same.any(axis=1), "both", "lod")),
            by_p[~same.any(axis=0)].assign(found_by="regression"),
        ]
        return pd.concat(parts, ignore_index=True).join(table, on="locus")

    def _in_lod(self, table: pd.DataFrame, z: Floats, p_threshold: float) -> pd.DataFrame:
        """Regions that would lift the genome-wide LOD above its threshold by themselves."""
        lod = table["lod"]
        adjusted, unadjusted = (
            column.fillna(-np.inf).to_numpy() * LN10 for column in (lod, table["lod_unadjusted"].fillna(lod))
        )
        needed = GENOME_LOD * LN10 + np.log(max(lod.count(), 1))
        tops = self._tops(adjusted, z, p_threshold, lambda _, near: special.logsumexp(near) > needed)
        return self._positions(tops, adjusted, unadjusted)

    def in_p(self, p: Floats, z: Floats, p_threshold: float) -> pd.DataFrame:
        """Loci whose p is below the threshold."""
        needed = z_from_p(p_threshold) ** 2 / 2
        deviates = np.nan_to_num(-special.ndtri(p / 2))
        # Where p underflows, z still tells the top of the peak.
        deviates = np.where(p < 1e-300, np.maximum(deviates, np.abs(z)), deviates)
        log_weights = deviates**2 / 2
        tops = self._tops(log_weights, z, p_threshold, lambda top, _: top > needed)
        return self._positions(tops, log_weights, log_weights)

    def _positions(self, tops: list[int], log_weights: Floats, unadjusted: Floats) -> pd.DataFrame:
        """The allowance for bias varies by locus and can move a high top, so intervals span both scores'."""
        chrom, cm, bp = (self.loci[name].to_numpy() for name in ("chrom", "cm", "bp"))
        found = []
        for top in sorted(tops, key=lambda top: -log_weights[top]):
            rows = np.flatnonzero(chrom == chrom[top])
            rivals = np.intersect1d(tops, rows)
            own = rows[rivals[np.abs(cm[rows, None] - cm[rivals]).argmin(axis=1)] == top]
            near = own[np.abs(cm[own] - cm[top]) <= REGION_CM]
            ends = [
                cm[top],
                *_credible_interval(cm[own], log_weights[own]),
                *_credible_interval(cm[near], unadjusted[near]),
            ]
            start, end = np.clip([min(ends) - GRID_CM, max(ends) + GRID_CM], cm[own[0]], cm[own[-1]])
            high = cm[own[log_weights[own] >= log_weights[top] - LN10]]
            ends_bp = np.interp([start, end], cm[rows], bp[rows]).round().astype(int)
            found.append([top, *ends_bp, start, end, high[0], high[-1]])
        return pd.DataFrame(found, columns=POSITION).astype(float).astype(dict.fromkeys(POSITION[:3], int))

    def _tops(self, log_weights: Floats, z: Floats, p_threshold: float, passes: Passes) -> list[int]:
        """A peak is the top of its region, and passes without what higher peaks lend it.

        They raise the loci linked to them, and by shifting global ancestry they lower all the others.
        """
        z, z_needed = np.nan_to_num(z), z_from_p(p_threshold)
        chrom, cm = self.loci["chrom"].to_numpy(), self.loci["cm"].to_numpy()
        rows_of = chromosome_slices(self.loci)
        tops: list[int] = []
        linked, shifts, variance = np.zeros(len(z)), np.zeros(len(z)), np.ones(len(z))
        for top in np.argsort(-log_weights, kind="stable"):
            if not log_weights[top] > 0:
                break
            rows = rows_of[chrom[top]]
            near = log_weights[rows][np.abs(cm[rows] - cm[top]) <= REGION_CM]
            if log_weights[top] < near.max():
                continue
            sign = np.sign(z[top])
            lent = max(sign * linked[top], 0) + max(-sign * shifts[top], 0)
            own = max(abs(z[top]) - lent, 0)
            rivals = [other for other in tops if chrom[other] == chrom[top]]
            if rivals:
                apart = np.abs(cm[rivals] - cm[top]).min() > REGION_CM
                stands = apart and passes(log_weights[top], near) and own > z_needed * np.sqrt(variance[top])
            else:  # a log weight goes with the square of z
                loss = log_weights[top] * (1 - (own / z[top]) ** 2) if lent else 0
                stands = passes(log_weights[top] - loss, near - loss)
            if stands:
                tops.append(top)
                decay, shift = effect_of_locus(self.loci, top, REACH_GENERATIONS * self.generations)
                linked += sign * own * decay
                shifts += sign * own * shift / (1 - shift)
                variance *= 1 - decay**2
        return tops


def _credible_interval(cm: Floats, log_weights: Floats) -> Floats:
    """The ends of the central 95% of the posterior of one locus."""
    return cm[np.searchsorted(np.cumsum(special.softmax(log_weights)), [0.025, 0.975])]
