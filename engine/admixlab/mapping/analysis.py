"""Putting one trait's statistics together into a Scan, for any choice of risks."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from admixlab.ancestry.expected_risk import person_log_factors
from admixlab.core.settings.scan import RISK_SETTINGS, ScanSettings
from admixlab.core.traits import Matched
from admixlab.io.conditions import locate
from admixlab.mapping.excess import Excess
from admixlab.mapping.leave_out import LeftOut, strongest_marker
from admixlab.mapping.locus_genome import LocusGenome, Lods
from admixlab.mapping.peaks import LN10, PeakFinder
from admixlab.mapping.regression import Regression
from admixlab.mapping.result import ANALYSES, PEAK_COLUMNS, Scan, in_order
from admixlab.mapping.risks import RiskModels, multiplicative
from admixlab.mapping.thresholds import analytic_threshold
from admixlab.runtime.arrays import Floats
from admixlab.runtime.errors import InputError, Setting
from admixlab.runtime.wording import listed
from admixlab.stats.normal import p_from_z

LOD_WITHOUT_MARKER = 1.0  # a peak that falls below this rests on one marker
MOST_MARKERS_WITHHELD = 20
EFFECTS = ["beta", "se", "z", "p"]
Peak = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Analysis:
    """`conditioned` chromosomes get no LOD, which cannot take covariates."""

    excess: Excess
    name: str
    trait: Matched
    ancestry: int
    regression: Regression | None
    p_threshold_simulated: float | None
    conditioned: set[str]
    _left_out: dict[tuple[int, bool], LeftOut | None] = field(default_factory=dict)

    def scan(self, settings: ScanSettings) -> Scan:
        models = RiskModels.from_settings(settings)
        lods, table, peaks, withheld = self._search(models, settings.prevalence)
        scored, cases = table["lod"].notna().to_numpy(), self._locus_genome
        model = next(iter(self.regression.models.values())) if self.regression else None
        scan = Scan(
            table=table,
            peaks=pd.DataFrame(peaks, columns=PEAK_COLUMNS),
            trait=self.name,
            ancestry=self.excess.run.ancestries[self.ancestry],
            people=len(self.trait.y),
            cases=len(cases.cases) if cases else None,
            controls=len(cases.controls) if cases else None,
            generations=self._generations,
            p_threshold=self._p_threshold,
            p_threshold_simulated=self._simulated_threshold(),
            withheld=pd.DataFrame(withheld, columns=PEAK_COLUMNS),
            genome_lod_se=lods.genome_error(scored) if lods and scored.any() else None,
            polygenic=self.regression.polygenic if self.regression else None,
            familial=model.familial if model else None,
            risk_weights=dict(zip(models.columns, models.weights.tolist(), strict=True)) if lods else {},
            settings=settings.as_dict(),
            notes=self._notes(table, peaks, withheld, settings),
            caveats=self.excess.run.caveats,
            **self._joint,
        )
        ANALYSES[scan] = self
        return scan

    def with_risks(self, settings: dict[str, Any], changes: dict[str, Any]) -> Scan:
        if others := sorted(set(changes) - set(RISK_SETTINGS)):
            raise InputError(
                ["Changing ", Setting(others[0]), " needs a new scan. Call scan() again."], others[0]
            )
        # These belong to the risks that they came with.
        stale: dict[str, Any] = {"risk_two": [], "risk_weights": []} if "risk" in changes else {}
        return self.scan(ScanSettings(**settings | stale | changes))

    def drivers(self, chrom: str, cm: float, table: pd.DataFrame) -> pd.DataFrame:
        run, people = self.excess.run, self.trait.positions
        locus = locate(table, chrom, cm, "cm", "cm")
        at = slice(locus, locus + 1)
        excess = self.excess.at(self.ancestry, people, at)[:, 0]
        lod, z = np.full((2, len(people)), np.nan)
        if cases := self._locus_genome:
            risks = multiplicative(np.log([cases.risk_at(locus)[0]]))
            lod[self.trait.y == 1] = (
                person_log_factors(run, cases.cases, self.ancestry, risks, locus)[:, 0] / LN10
            )
        if self.regression:
            z = self.regression.models[self.excess.on_x[locus]].contributions(excess)
        columns = {
            "trait": self.trait.y,
            "share": self.excess.proportions[people, self.ancestry],
            "dosage": run.grid.dosage(self.ancestry, people, at)[:, 0],
            "excess": excess,
            "lod": lod,
            "z": z,
        }
        strength = z * np.sign(z.sum()) if self.regression else lod
        return pd.DataFrame(columns, run.people.index[people]).iloc[np.argsort(-strength, kind="stable")]

    @cached_property
    def _locus_genome(self) -> LocusGenome | None:
        if not self.trait.binary:
            return None
        people, y = self.trait.positions, self.trait.y
        return LocusGenome(self.excess, self.ancestry, people[y == 1], people[y == 0])

    @cached_property
    def _finder(self) -> PeakFinder:
        return PeakFinder(self.excess.run.grid.loci, self.excess.generations)

    @cached_property
    def _p_threshold(self) -> float:
        return analytic_threshold(self._finder.loci, self._generations)

    @cached_property
    def _generations(self) -> float:
        """Those that would make plain scores as rough as the regression's are."""
        return self.excess.generations * (self.regression.roughness if self.regression else 1)

    @cached_property
    def _case_z(self) -> Floats:
        cases = self._locus_genome
        return cases.bias.z(cases.case_sums) if cases else np.zeros(len(self._finder.loci))

    @cached_property
    def _joint(self) -> dict[str, Any]:
        names = self.excess.run.ancestries
        if not self.regression or len(names) == 2:
            return {}
        threshold = analytic_threshold(self._finder.loci, self._generations, len(names) - 1)
        p = self.regression.table["p_joint"].to_numpy()
        peaks = self._finder.in_p(p, -special.ndtri(p / 2), threshold)
        peaks = peaks.join(self._finder.loci.assign(p=p, found_by="joint"), on="locus")
        return {"p_threshold_joint": threshold, "joint_peaks": peaks.reindex(columns=PEAK_COLUMNS)}

    def _simulated_threshold(self) -> float | None:
        """Simulated scans have no polygenic effect, so theirs is moved as far as the analytic threshold."""
        if self.p_threshold_simulated is None or not self.regression:
            return None
        plain = analytic_threshold(self._finder.loci, self.excess.generations)
        return self.p_threshold_simulated * self._p_threshold / plain

    def _table(self, lods: Lods | None) -> pd.DataFrame:
        names, parts = self.excess.run.ancestries, [self._finder.loci[["chrom", "bp", "cm"]]]
        if self.regression:
            own = self.regression.table[[f"{effect}_{names[self.ancestry]}" for effect in EFFECTS]]
            parts += [own.set_axis(EFFECTS, axis=1), *([self.regression.table] if len(names) > 2 else [])]
        if self._locus_genome and lods:
            parts += [self._locus_genome.table(), lods.table()[~parts[0]["chrom"].isin(self.conditioned)]]
        return in_order(pd.concat(parts, axis=1))

    def _search(
        self, models: RiskModels, prevalence: float | None
    ) -> tuple[Lods | None, pd.DataFrame, list[Peak], list[Peak]]:
        """The scores, their table, its peaks, and the peaks withheld. Each of those loses its marker."""
        lods = self._locus_genome.score(models, prevalence) if self._locus_genome else None
        withheld: list[Peak] = []
        while True:
            table = self._table(lods)
            found = self._finder.in_table(table, self._case_z, self._p_threshold).to_dict("records")
            examined = [self._examine(peak, lods, prevalence, withheld) for peak in found]
            fragile = next(((peak, rest) for peak, rest in examined if _rests_on_one_marker(peak)), None)
            if fragile is None or len(withheld) == MOST_MARKERS_WITHHELD:
                break
            withheld.append(fragile[0])
            lods = fragile[1]
        peaks = [peak for peak, _ in examined if not _rests_on_one_marker(peak)]
        return lods, table, peaks, withheld

    def _examine(
        self,
        peak: Peak,
        lods: Lods | None,
        prevalence: float | None,
        withheld: list[Peak],
    ) -> tuple[Peak, Lods | None]:
        """The peak with its risk and its leave-one-out scores, and the LODs without its strongest marker."""
        locus, cases = peak["locus"], self._locus_genome
        if cases and not np.isnan(peak["lod"]):
            peak["risk"], peak["risk_low"], peak["risk_high"] = cases.risk_at(locus)
        left_out = self._strongest_marker(locus, peak["found_by"] != "regression")
        if left_out is None:
            return peak, None
        peak["left_out_marker"] = left_out.marker
        if self.regression:
            peak["p_without_marker"] = float(p_from_z(peak["z"] * left_out.remaining_z))
        if not cases or not lods or np.isnan(peak["lod"]):
            return peak, None
        earlier = [other["left_out_marker"] for other in withheld if other["chrom"] == peak["chrom"]]
        rest = cases.without(lods, prevalence, peak["chrom"], (*earlier, left_out.marker))
        peak["lod_without_marker"] = float(rest.table()["lod"].iloc[locus])
        return peak, rest

    def _strongest_marker(self, locus: int, by_lod: bool) -> LeftOut | None:
        if (locus, by_lod) not in self._left_out:
            model = self.regression.models[self.excess.on_x[locus]] if self.regression else None
            cases = self.trait.y == 1 if by_lod else None
            left_out = strongest_marker(self.excess, self.ancestry, self.trait.positions, locus, cases, model)
            self._left_out[locus, by_lod] = left_out
        return self._left_out[locus, by_lod]

    def _notes(
        self, table: pd.DataFrame, peaks: list[Peak], withheld: list[Peak], settings: ScanSettings
    ) -> tuple[str, ...]:
        notes = [*self.excess.run.caveats, *self.trait.notes]
        notes += [
            f"A LOD of {peak['lod']:.1f} at {peak['chrom']}:{peak['bp']:,} rests on the marker "
            f"{peak['left_out_marker']} alone, so it is no peak, and the LOD is given without that marker."
            for peak in withheld
        ]
        if self.trait.binary and self.conditioned:
            notes.append("The LOD cannot be conditioned, so it leaves out the chromosomes conditioned on.")
        elif self.trait.binary and self.trait.covariate_names:
            notes.append("Covariates enter the regression, but not the LOD or the case-control t.")
        if settings.prevalence is not None and not (self.trait.binary and self.regression):
            notes.append("The prevalence is not used: it needs cases and controls.")
        if self.regression:
            if any(model.unequal_variance for model in self.regression.models.values()):
                notes.append("The trait's variance depends on ancestry, so people are weighted by it.")
            passing = table["chrom"][table["p"] < self._p_threshold]
            if lent := passing[~passing.isin([peak["chrom"] for peak in peaks])].unique().tolist():
                notes.append(
                    f"A p on chromosome {listed(lent)} passes only because a stronger peak shifts "
                    "global ancestry, so it is no peak. To check, scan conditional on that peak."
                )
            if untested := table["p"].isna().sum():
                notes.append(
                    f"There is no p at {untested:,} of the loci: given the covariates, ancestry is constant."
                )
        return tuple(notes)


def _rests_on_one_marker(peak: Peak) -> bool:
    return peak["found_by"] != "regression" and peak.get("lod_without_marker", np.inf) < LOD_WITHOUT_MARKER
