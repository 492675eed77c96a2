"""Peaks of a scan, and intervals for their positions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from admixlab.core.genome import chromosome_slices
from admixlab.core.run import GRID_CM
from admixlab.mapping.bias import REGION_CM, effect_of_locus
from admixlab.mapping.columns import EFFECTS, of_each
from admixlab.mapping.thresholds import GENOME_LOD
from admixlab.runtime.arrays import Array, Floats
from admixlab.stats.normal import z_from_p

LN10 = np.log(10)
# People with few generations carry a peak further than the mean would, so its reach is judged generously.
REACH_GENERATIONS = 0.7
POSITION = ["locus", "start_bp", "end_bp", "start_cm", "end_cm", "drop_start_cm", "drop_end_cm"]
Passes = Callable[[float, Floats], bool]  # given the log weights of a locus and of its region


@dataclass(frozen=True)
class PeakFinder:
    """Finds the peaks of a scan's table, best first. NaN marks untested loci.

    `ancestries` are the one that is counted, or else all those of the joint test.
    """

    loci: pd.DataFrame
    generations: float
    ancestries: Sequence[str]

    def in_table(self, table: pd.DataFrame, case_z: Floats, p_threshold: float) -> pd.DataFrame:
        """Peaks of the `lod`, then any others of the regression. `case_z` is [locus, ancestry].

        Each has its `POSITION`, its row of `table`, `found_by`, and the `ancestry` that drives it.
        """
        by_lod, by_p = self._in_lod(table, case_z, p_threshold), self._in_p(table, p_threshold)
        if by_lod.empty and by_p.empty:
            return by_lod
        chrom, cm, _ = self._columns
        first, second = by_lod["locus"].to_numpy()[:, None], by_p["locus"].to_numpy()
        same = (chrom[first] == chrom[second]) & (np.abs(cm[first] - cm[second]) <= REGION_CM)
        parts = [
            by_lod.assign(found_by=np.where(same.any(axis=1), "both", "lod")),
            by_p[~same.any(axis=0)].assign(found_by="regression"),
        ]
        return self._described(pd.concat(parts, ignore_index=True), table)

    def of_regression(self, table: pd.DataFrame, p_threshold: float) -> pd.DataFrame:
        """The peaks of the joint test alone."""
        return self._described(self._in_p(table, p_threshold).assign(found_by="joint"), table)

    def driver(self, row: pd.Series, by_lod: bool) -> str:
        """The ancestry with the highest LOD, or the largest |z|, in a row of a scan's table."""
        if not self._joint:
            return self.ancestries[0]
        scores = row.reindex(of_each("lod" if by_lod else "z", self.ancestries)).to_numpy(float)
        return self.ancestries[np.nan_to_num(scores if by_lod else np.abs(scores), nan=-np.inf).argmax()]

    @property
    def _joint(self) -> bool:
        return len(self.ancestries) > 1

    @cached_property
    def _columns(self) -> list[Array]:
        return [self.loci[name].to_numpy() for name in ("chrom", "cm", "bp")]

    def _described(self, peaks: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
        """Under the joint test, `p` is that test's, and `beta`, `se` and `z` are the driving ancestry's."""
        peaks = peaks.join(table, on="locus")
        names = [self.driver(peak, peak["found_by"] in ("lod", "both")) for _, peak in peaks.iterrows()]
        if self._joint and "p_joint" in table:
            for key in EFFECTS:
                peaks[key] = np.array([peaks.at[row, f"{key}_{name}"] for row, name in enumerate(names)])
            peaks["p"] = peaks["p_joint"]
        return peaks.assign(ancestry=pd.Series(names, dtype=object))

    def _in_lod(self, table: pd.DataFrame, z: Floats, p_threshold: float) -> pd.DataFrame:
        """Regions that would lift the genome-wide LOD above its threshold by themselves."""
        lod = table["lod"]
        adjusted, unadjusted = (
            column.fillna(-np.inf).to_numpy() * LN10 for column in (lod, table["lod_unadjusted"].fillna(lod))
        )
        needed = GENOME_LOD * LN10 + np.log(max(lod.count(), 1))
        tops = self._tops(
            adjusted, z, p_threshold, lambda _, near: special.logsumexp(near) > needed, GENOME_LOD * LN10
        )
        return self._positions(tops, adjusted, unadjusted)

    def _in_p(self, table: pd.DataFrame, p_threshold: float) -> pd.DataFrame:
        """Loci whose p is below the threshold."""
        columns = ["p_joint", *of_each("z", self.ancestries)] if self._joint else ["p", "z"]
        values = np.column_stack([table.get(name, np.full(len(table), np.nan)) for name in columns])
        p, z = values[:, 0], np.nan_to_num(values[:, 1:])
        needed = z_from_p(p_threshold) ** 2 / 2
        deviates = np.nan_to_num(-special.ndtri(p / 2))
        # Where p underflows, z still tells the top of the peak.
        deviates = np.where(p < 1e-300, np.maximum(deviates, np.abs(z).max(axis=1)), deviates)
        log_weights = deviates**2 / 2
        tops = self._tops(log_weights, z, p_threshold, lambda top, _: top > needed, needed)
        return self._positions(tops, log_weights, log_weights)

    def _positions(self, tops: list[int], log_weights: Floats, unadjusted: Floats) -> pd.DataFrame:
        """The allowance for bias varies by locus and can move a high top, so intervals span both scores'."""
        (chrom, cm, bp), found = self._columns, []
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
        columns = dict(zip(POSITION, np.reshape(found, (-1, len(POSITION))).T, strict=True))
        return pd.DataFrame(columns | {name: columns[name].astype(int) for name in POSITION[:3]})

    def _tops(
        self, log_weights: Floats, z: Floats, p_threshold: float, passes: Passes, least: float
    ) -> list[int]:
        """A peak is the top of its region, and passes without what higher peaks lend it.

        They raise the loci linked to them, and by shifting global ancestry they lower all the others.
        `z` is [locus, ancestry], and a top is judged by the ancestry that stands out most. None passes
        with a log weight under `least`.
        """
        if not (candidates := np.flatnonzero(log_weights >= least)).size:
            return []
        z, z_needed = np.nan_to_num(z), z_from_p(p_threshold)
        chrom, cm, _ = self._columns
        rows_of = chromosome_slices(self.loci)
        tops: list[int] = []
        linked, shifts, variance = np.zeros(z.shape), np.zeros(z.shape), np.ones(len(z))
        for top in candidates[np.argsort(-log_weights[candidates], kind="stable")]:
            rows = rows_of[chrom[top]]
            near = log_weights[rows][np.abs(cm[rows] - cm[top]) <= REGION_CM]
            if log_weights[top] < near.max():
                continue
            at = top, np.abs(z[top]).argmax()
            sign, height = np.sign(z[at]), abs(z[at])
            lent = max(sign * linked[at], 0) + max(-sign * shifts[at], 0)
            own = max(height - lent, 0)
            rivals = [other for other in tops if chrom[other] == chrom[top]]
            if rivals:
                apart = np.abs(cm[rivals] - cm[top]).min() > REGION_CM
                stands = apart and passes(log_weights[top], near) and own > z_needed * np.sqrt(variance[top])
            else:  # a log weight goes with the square of z
                loss = log_weights[top] * (1 - (own / height) ** 2) if lent else 0
                stands = passes(log_weights[top] - loss, near - loss)
            if stands:
                tops.append(top)
                decay, shift = effect_of_locus(self.loci, top, REACH_GENERATIONS * self.generations)
                effect = z[top] * own / max(height, 1e-12)
                linked += np.outer(decay, effect)
                shifts += np.outer(shift / (1 - shift), effect)
                variance *= 1 - decay**2
        return tops


def _credible_interval(cm: Floats, log_weights: Floats) -> Floats:
    """The ends of the central 95% of the posterior of one locus."""
    return cm[np.searchsorted(np.cumsum(special.softmax(log_weights)), [0.025, 0.975])]
