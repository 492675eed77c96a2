"""Putting one trait's statistics together into a Scan, for any choice of risks."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from admixlab.ancestry.expected_risk import person_log_factors
from admixlab.ancestry.null_models import WEIGHTED_NOTE
from admixlab.core.genes import Genes
from admixlab.core.matching import Matched
from admixlab.core.settings.scan import RISK_SETTINGS, ScanSettings
from admixlab.io.conditions import locate
from admixlab.mapping.columns import EFFECTS, in_order, peak_columns, peak_table
from admixlab.mapping.excess import Excess, conditional_t
from admixlab.mapping.genes import with_genes
from admixlab.mapping.leave_out import LeftOut, strongest_marker
from admixlab.mapping.locus_genome import LocusGenome, Lods, of_any_ancestry
from admixlab.mapping.peaks import LN10, PeakFinder
from admixlab.mapping.regression import Regression
from admixlab.mapping.result import ANALYSES, Scan
from admixlab.mapping.risks import RiskModels, multiplicative
from admixlab.mapping.thresholds import analytic_threshold
from admixlab.runtime.arrays import Floats
from admixlab.runtime.errors import InputError, Setting
from admixlab.runtime.wording import listed
from admixlab.stats.normal import p_from_z

LOD_WITHOUT_MARKER = 1.0  # a peak that falls below this rests on one marker
MOST_MARKERS_WITHHELD = 20
Peak = dict[str, Any]
Scored = dict[str, Lods]  # by ancestry; empty for a quantitative trait


@dataclass(frozen=True, eq=False)
class Analysis:
    """`conditioned` chromosomes get no LOD, which cannot take covariates.

    If `joint`, peaks are sought in all the ancestries together, and not in `ancestry` alone.
    """

    excess: Excess
    name: str
    trait: Matched
    ancestry: int
    joint: bool
    regression: Regression | None
    p_threshold_simulated: float | None
    conditioned: set[str]
    build: str | None
    genes: Genes | None
    _left_out: dict[tuple[int, str, bool], LeftOut | None] = field(default_factory=dict)

    def scan(self, settings: ScanSettings) -> Scan:
        models = RiskModels.from_settings(settings)
        lods, table, peaks, withheld = self._search(models, settings.prevalence)
        scored, cases = table["lod"].notna().to_numpy(), self._cases.get(self._counted)
        columns = peak_columns(table, self._names)
        model = next(iter(self.regression.models.values())) if self.regression else None
        scan = Scan(
            table=table,
            peaks=peak_table(peaks, columns),
            trait=self.name,
            ancestry=self._counted,
            people=len(self.trait.y),
            cases=len(cases.cases) if cases else None,
            controls=len(cases.controls) if cases else None,
            generations=self._generations,
            p_threshold=self._p_threshold,
            p_threshold_simulated=self._simulated_threshold(),
            withheld=peak_table(withheld, columns),
            genome_lod_se=of_any_ancestry([*lods.values()]).genome_error(scored) if scored.any() else None,
            polygenic=self.regression.polygenic if self.regression else None,
            familial=model.familial if model else None,
            risk_weights=dict(zip(models.columns, models.weights.tolist(), strict=True)) if lods else {},
            settings=settings.as_dict(),
            notes=self._notes(table, peaks, withheld, settings),
            caveats=self.excess.run.caveats,
            joint=self.joint,
            ancestries=self._names,
            **self._joint_regression(table),
        )
        scan = with_genes(scan, self.build, self.genes)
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

    def drivers(self, chrom: str, cm: float, table: pd.DataFrame, peaks: pd.DataFrame) -> pd.DataFrame:
        run, people = self.excess.run, self.trait.positions
        locus = locate(table, chrom, cm, "cm", "cm")
        at = slice(locus, locus + 1)
        has_lod, has_p = table[["lod", "p"]].iloc[locus].notna()  # conditioning can take either away
        here = table.iloc[locus]
        at_peak = peaks.loc[(peaks["chrom"] == here["chrom"]) & (peaks["cm"] == here["cm"]), "ancestry"]
        name = at_peak.iloc[0] if len(at_peak) else self._finder.driver(here, by_lod=has_lod)
        ancestry = self._names.index(name)
        excess = self.excess.at(ancestry, people, at)[:, 0]
        lod, z = np.full((2, len(people)), np.nan)
        if has_lod and (cases := self._cases.get(name)):
            risks = multiplicative(np.log([cases.risk_at(locus)[0]]))
            lod[self.trait.y == 1] = person_log_factors(run, cases.cases, ancestry, risks, locus)[:, 0] / LN10
        if has_p and self.regression:
            z = self.regression.models[self.excess.on_x[locus]].contributions(excess)
        columns = {
            "trait": self.trait.y,
            "share": self.excess.proportions[people, ancestry],
            "dosage": run.grid.dosage(ancestry, people, at)[:, 0],
            "excess": excess,
            "lod": lod,
            "z": z,
        }
        strength = z * np.sign(z.sum()) if has_p else lod
        drivers = pd.DataFrame(columns, run.people.index[people]).iloc[np.argsort(-strength, kind="stable")]
        drivers.attrs["ancestry"] = name  # whose share and dosage these are
        return drivers

    @property
    def _names(self) -> tuple[str, ...]:
        return tuple(self.excess.run.ancestries)

    @property
    def _counted(self) -> str:
        return self._names[self.ancestry]

    @cached_property
    def _cases(self) -> dict[str, LocusGenome]:
        """For each ancestry that may drive a peak."""
        people, y = self.trait.positions, self.trait.y
        return {
            name: LocusGenome(self.excess, self._names.index(name), people[y == 1], people[y == 0])
            for name in (self._finder.ancestries if self.trait.binary else ())
        }

    @cached_property
    def _finder(self) -> PeakFinder:
        tested = self._names if self.joint else [self._counted]
        return PeakFinder(self.excess.run.grid.loci, self.excess.generations, tested)

    @cached_property
    def _joint_threshold(self) -> float:
        return analytic_threshold(self._finder.loci, self._generations, len(self._names) - 1)

    @property
    def _leading_threshold(self) -> float:
        return self._joint_threshold if self.joint else self._p_threshold

    @cached_property
    def _p_threshold(self) -> float:
        return analytic_threshold(self._finder.loci, self._generations)

    @cached_property
    def _generations(self) -> float:
        """Those that would make plain scores as rough as the regression's are."""
        return self.excess.generations * (self.regression.roughness if self.regression else 1)

    @cached_property
    def _case_z(self) -> Floats:
        each = [cases.bias.z(cases.case_sums) for cases in self._cases.values()]
        return np.column_stack(each or [np.zeros(len(self._finder.loci))])

    @cached_property
    def _case_columns(self) -> pd.DataFrame:
        table, trait = self._cases[self._counted].table(), self.trait
        given = [trait.covariates] if self.conditioned else []
        if self.regression and self.regression.mean_copies is not None:
            given.append(self.regression.mean_copies)
        if given and "case_control_t" in table:
            table["case_control_t"] = conditional_t(
                self.excess, self.ancestry, trait.positions, trait.y == 1, np.hstack(given)
            )
        return table

    def _joint_regression(self, table: pd.DataFrame) -> dict[str, Any]:
        if "p_joint" not in table:
            return {}
        peaks = replace(self._finder, ancestries=self._names).of_regression(table, self._joint_threshold)
        return {
            "p_threshold_joint": self._joint_threshold,
            "joint_peaks": peaks.reindex(columns=peak_columns(table, self._names)),
        }

    def _simulated_threshold(self) -> float | None:
        """Simulated scans have no polygenic effect, so theirs is moved as far as the analytic threshold."""
        if self.p_threshold_simulated is None or not self.regression:
            return None
        plain = analytic_threshold(self._finder.loci, self.excess.generations)
        return self.p_threshold_simulated * self._p_threshold / plain

    def _table(self, lods: Scored) -> pd.DataFrame:
        parts = [self._finder.loci[["chrom", "bp", "cm"]]]
        if self.regression:
            own = self.regression.table[[f"{effect}_{self._counted}" for effect in EFFECTS]]
            parts += [own.set_axis(EFFECTS, axis=1), *([self.regression.table] * (len(self._names) > 2))]
        if lods:
            parts += [self._case_columns, _lod_table(lods)[~parts[0]["chrom"].isin(self.conditioned)]]
        return in_order(pd.concat(parts, axis=1))

    def _search(
        self, models: RiskModels, prevalence: float | None
    ) -> tuple[Scored, pd.DataFrame, list[Peak], list[Peak]]:
        """The scores, their table, its peaks, and the peaks withheld. Each of those loses its marker."""
        lods = {name: cases.score(models, prevalence) for name, cases in self._cases.items()}
        withheld: list[Peak] = []
        while True:
            table = self._table(lods)
            found = self._finder.in_table(table, self._case_z, self._leading_threshold).to_dict("records")
            examined = [self._examine(peak, lods, prevalence, withheld) for peak in found]
            fragile = next(((peak, rest) for peak, rest in examined if _rests_on_one_marker(peak)), None)
            if fragile is None or len(withheld) == MOST_MARKERS_WITHHELD:
                break
            withheld.append(fragile[0])
            lods = fragile[1]
        peaks = [peak for peak, _ in examined if not _rests_on_one_marker(peak)]
        return lods, table, peaks, withheld

    def _examine(
        self, peak: Peak, lods: Scored, prevalence: float | None, withheld: list[Peak]
    ) -> tuple[Peak, Scored]:
        """The peak with its risk and its leave-one-out scores, and the LODs without its strongest marker."""
        locus, has_lod = peak["locus"], not np.isnan(peak["lod"])
        if has_lod:
            peak["risk"], peak["risk_low"], peak["risk_high"] = self._cases[peak["ancestry"]].risk_at(locus)
        left_out = self._strongest_marker(locus, peak["ancestry"], peak["found_by"] != "regression")
        if left_out is None:
            return peak, lods
        peak["left_out_marker"] = left_out.marker
        if self.regression:
            peak["p_without_marker"] = float(p_from_z(peak["z"] * left_out.remaining_z))
        if not has_lod:
            return peak, lods
        earlier = [other["left_out_marker"] for other in withheld if other["chrom"] == peak["chrom"]]
        rest = {
            name: cases.without(lods[name], prevalence, peak["chrom"], (*earlier, left_out.marker))
            for name, cases in self._cases.items()
        }
        peak["lod_without_marker"] = float(_lod_table(rest)["lod"].iloc[locus])
        return peak, rest

    def _strongest_marker(self, locus: int, name: str, by_lod: bool) -> LeftOut | None:
        if (key := (locus, name, by_lod)) not in self._left_out:
            model = self.regression.models[self.excess.on_x[locus]] if self.regression else None
            cases, ancestry = self.trait.y == 1 if by_lod else None, self._names.index(name)
            self._left_out[key] = strongest_marker(
                self.excess, ancestry, self.trait.positions, locus, cases, model
            )
        return self._left_out[key]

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
                notes.append(WEIGHTED_NOTE)
            if self.regression.mean_copies is not None:
                notes.append(
                    "How certain local ancestry is differs with the trait, as when batches differ in their "
                    "SNPs. The regression allows for that."
                )
            p = table["p_joint" if self.joint else "p"]
            passing = table["chrom"][p < self._leading_threshold]
            if lent := passing[~passing.isin([peak["chrom"] for peak in peaks])].unique().tolist():
                notes.append(
                    f"A p on chromosome {listed(lent)} passes only because a stronger peak shifts "
                    "global ancestry, so it is no peak. To check, scan conditional on that peak."
                )
            if untested := p.isna().sum():
                notes.append(
                    f"There is no p at {untested:,} of the loci: given the covariates, ancestry is constant."
                )
        return tuple(notes)


def _lod_table(lods: Scored) -> pd.DataFrame:
    """With several ancestries: the LOD of any, and then each one's own, under each risk model too."""
    if len(lods) == 1:
        return next(iter(lods.values())).table()
    each = [own.table()[["lod", *own.models.columns]].add_suffix(f"_{name}") for name, own in lods.items()]
    return pd.concat([of_any_ancestry([*lods.values()]).table(), *each], axis=1)


def _rests_on_one_marker(peak: Peak) -> bool:
    return peak["found_by"] != "regression" and peak.get("lod_without_marker", np.inf) < LOD_WITHOUT_MARKER
