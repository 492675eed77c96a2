"""The result of a scan."""

import html
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy import special

from admixlab.io.writing import write_results
from admixlab.mapping.columns import of_each, peak_table
from admixlab.mapping.locus_genome import log_mean
from admixlab.mapping.peaks import LN10
from admixlab.mapping.regression import Regression
from admixlab.mapping.thresholds import lod_threshold
from admixlab.runtime.errors import InputError
from admixlab.runtime.outputs import FilePath
from admixlab.runtime.wording import listed, shareable
from admixlab.stats.normal import Z95, z_from_p

_SUMMARY = [
    *["genome_lod", "p_threshold", "peaks", "trait", "ancestry", "people", "cases", "controls"],
    *["genome_lod_se", "genome_lod_unadjusted", "lod_threshold", "p_threshold_simulated", "inflation"],
    *["p_threshold_joint", "joint_peaks", "withheld", "generations", "polygenic", "familial"],
    *["joint", "ancestries", "build", "risk_weights", "settings", "notes", "caveats"],
]


class Rescorer(Protocol):
    """The work behind a scan, which holds its run."""

    @property
    def regression(self) -> Regression | None: ...

    def with_risks(self, settings: dict[str, Any], changes: dict[str, Any]) -> "Scan": ...

    def drivers(self, chrom: str, cm: float, table: pd.DataFrame, peaks: pd.DataFrame) -> pd.DataFrame: ...


# Kept beside a fresh scan for as long as that lives, so that the scan itself is plain data.
ANALYSES: WeakKeyDictionary["Scan", Rescorer] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False, repr=False)
class Scan:
    """The admixture scan of one trait. What does not apply is None, or NaN in a table.

    It is plain data: it pickles, and `al.open_result` reopens what `save` wrote.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each locus, with `lod` (Patterson's equation C3) and the regression's `beta se z p`.
    peaks, joint_peaks, withheld : pandas.DataFrame
        The significant peaks, best first, each with the `ancestry` that drives it; those of the joint
        regression alone; and those that rested on one marker. `genes` names those in a peak's interval,
        nearest first.
    trait, ancestry : str
        The trait, and the ancestry whose copies the table's `beta se z p` count.
    joint : bool
        Whether `peaks`, `lod` and `inflation` are of all the ancestries together. They are with three or
        more, unless one is named.
    ancestries : tuple of str
        All those of the run.
    build : str
        The genome build of `bp`, if the run knows it.
    people, cases, controls : int
        How many were analysed.
    generations : float
        The mean, raised as far as the mixed model roughens the scores. It sets the thresholds.
    p_threshold, p_threshold_simulated, p_threshold_joint : float
        Genome-wide 5% thresholds: analytic, by simulation, and for the joint test.
    genome_lod_se : float
        The Monte Carlo error of `genome_lod`.
    polygenic, familial : float
        The proportions of the residual variance that the mixed model took as such.
    risk_weights : dict
        The prior weight of each risk model, by its column of `table`.
    settings : dict
        Those of `al.scan`.
    notes : tuple of str
        How the inputs were read, who was left out, and what a reader must be told.
    caveats : tuple of str
        Those notes that cast doubt on the run itself. A meta-analysis repeats them.
    """

    table: pd.DataFrame
    peaks: pd.DataFrame
    trait: str
    ancestry: str
    people: int
    cases: int | None
    controls: int | None
    generations: float
    p_threshold: float
    p_threshold_simulated: float | None = None
    p_threshold_joint: float | None = None
    joint_peaks: pd.DataFrame = field(default_factory=peak_table)
    withheld: pd.DataFrame = field(default_factory=peak_table)
    genome_lod_se: float | None = None
    polygenic: float | None = None
    familial: float | None = None
    risk_weights: dict[str, float] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    caveats: tuple[str, ...] = ()
    joint: bool = False
    ancestries: tuple[str, ...] = ()
    build: str | None = None

    @property
    def leading_p(self) -> str:
        """The column of `table` by which regression peaks are found."""
        return "p_joint" if self.joint and "p_joint" in self.table else "p"

    @property
    def leading_threshold(self) -> float:
        """The genome-wide threshold of that column."""
        return self.p_threshold_joint if self.joint and self.p_threshold_joint else self.p_threshold

    @property
    def genome_lod(self) -> float | None:
        """The log of the mean Bayes factor over loci. Above 2 is significant."""
        return self._genome_wide("lod")

    @property
    def genome_lod_unadjusted(self) -> float | None:
        """The paper's score, with no allowance for bias."""
        return self._genome_wide("lod_unadjusted")

    @property
    def lod_threshold(self) -> float:
        """About how high a peak must be to lift the genome-wide LOD above 2."""
        return lod_threshold(len(self.table))

    @property
    def z_threshold(self) -> float:
        return z_from_p(self.p_threshold)

    @property
    def inflation(self) -> float | None:
        """The median chi-square of the regression, over the one expected."""
        p, df = self.table[self.leading_p].dropna(), len(self.ancestries) - 1 if self.joint else 1
        return float(special.chdtri(df, p.median()) / special.chdtri(df, 0.5)) if len(p) else None

    def qq(self) -> pd.DataFrame:
        """`expected` and `observed` -log10 p, smallest p first."""
        p = np.sort(self.table[self.leading_p].dropna())
        return pd.DataFrame(
            {"expected": -np.log10((np.arange(len(p)) + 0.5) / len(p)), "observed": -np.log10(p)}
        )

    def with_risks(self, **risk_settings: Any) -> "Scan":
        """This scan with another `risk`, `risk_two`, `risk_weights` or `prevalence`. It reuses the work.

        Like `drivers`, it needs the run, so it is for a scan as `al.scan` returned it.
        """
        return self._analysis().with_risks(self.settings, risk_settings)

    def drivers(self, chrom: str, cm: float) -> pd.DataFrame:
        """Each person's part of the `lod` and of `z` at a locus, with those who do most for it first."""
        return self._analysis().drivers(chrom, cm, self.table, self.peaks)

    def driven_by(self, peak: pd.Series) -> str:
        """A peak's ancestry, or any other that explains it within one LOD: more of one is less of another."""
        by_lod = peak.found_by in ("lod", "both")
        scores = peak.reindex(of_each("lod" if by_lod else "z", self.ancestries)).to_numpy(float)
        lods = np.nan_to_num(scores if by_lod else scores**2 / (2 * LN10))
        close = [name for name, lod in zip(self.ancestries, lods, strict=True) if lod > lods.max() - 1]
        return " or ".join(dict.fromkeys([peak.ancestry, *close]))

    def summary(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _SUMMARY} | {"notes": shareable(self.notes)}

    def files(self) -> dict[str, Any]:
        """What `save` writes, by the ending of each file's name."""
        return {".scan.tsv": self.table, ".scan.json": self.summary()}

    def save(self, prefix: FilePath) -> list[Path]:
        """Write PREFIX.scan.tsv and PREFIX.scan.json, and return their paths."""
        return write_results(prefix, self.files())

    def describe(self) -> str:
        groups = "" if self.cases is None else f" ({self.cases:,} cases)"
        tested = f"{listed(self.ancestries)} ancestry jointly" if self.joint else f"{self.ancestry} ancestry"
        lines = [f"Scan of {self.trait} on {tested}, in {self.people:,} people{groups}."]
        if self.genome_lod is not None:
            error = f" (Monte Carlo error {self.genome_lod_se:.2f})" if self.genome_lod_se else ""
            lines.append(f"Genome-wide LOD {self.genome_lod:.2f}{error}; above 2 is significant.")
        if self.inflation is not None:
            threshold = f"threshold p = {self.leading_threshold:.2g}"
            if self.p_threshold_simulated and not self.joint:
                threshold += f" ({self.p_threshold_simulated:.2g} by simulation)"
            lines.append(f"Regression: {threshold}; inflation {self.inflation:.2f}.")
        lines += [f"Peak at {self._peak(peak, self.joint)}" for _, peak in self.peaks.iterrows()]
        beside = self.joint_peaks.iloc[:0] if self.joint else self.joint_peaks
        if self.peaks.empty:
            lines.append(f"No significant peak{f' of {tested}' if len(beside) else ''}.")
        lines += [f"Joint test: peak at {self._peak(peak, True)}" for _, peak in beside.iterrows()]
        return "\n".join([*lines, *self.notes])

    def _peak(self, peak: pd.Series, joint: bool) -> str:
        """Its place, and a line for each effect with its own test."""
        place = f"{peak.cm:.0f} cM; 95% interval {peak.start_cm:.0f} to {peak.end_cm:.0f}"
        head = f"{peak.chrom}:{peak.bp:,} ({place})"
        if joint and pd.notna(peak.get("ancestry")):
            head += f", driven by {self.driven_by(peak)}"
        if joint and pd.notna(peak.p):
            head += f", joint p = {peak.p:.2g}"
        lines = [f"{head}."]
        if pd.notna(peak.lod) and joint == self.joint:
            lines.append(_from_cases(peak))
        suffixes = {name: f"_{name}" for name in self.ancestries} if joint else {self.ancestry: ""}
        for name, suffix in suffixes.items():
            beta, se, p = (peak.get(f"{key}{suffix}", np.nan) for key in ("beta", "se", "p"))
            if pd.notna(beta):
                lines.append(f"Regression: {self._effect(beta, se)} per copy of {name}, p = {p:.2g}.")
        if isinstance(genes := peak.get("genes"), str):
            lines.append(f"Genes, nearest first: {listed(genes.split(','), 8) or 'none'}.")
        return "\n  ".join(lines)

    def _effect(self, beta: float, se: float) -> str:
        values = beta + Z95 * se * np.array([0, -1, 1])
        if self.cases is None:
            return "effect {:.3g} ({:.3g} to {:.3g})".format(*values)
        return "odds ratio {:.2f} ({:.2f} to {:.2f})".format(*np.exp(values.clip(max=50)))

    def __repr__(self) -> str:
        return self.describe()

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self.describe())}</pre>"

    def _genome_wide(self, column: str) -> float | None:
        lods = self.table[column].dropna().to_numpy()
        return float(log_mean(lods * LN10) / LN10) if len(lods) else None

    def _analysis(self) -> Rescorer:
        if self not in ANALYSES:
            raise InputError(
                "A scan that was reopened, copied or combined holds no people. Scan the run again."
            )
        return ANALYSES[self]


def _from_cases(peak: pd.Series) -> str:
    risk = without = ""
    if pd.notna(peak.risk):
        risk = f"risk {peak.risk:.2f} ({peak.risk_low:.2f} to {peak.risk_high:.2f})"
        risk += f" per copy of {peak.ancestry}, "
    if pd.notna(peak.lod_without_marker):
        without = f" ({peak.lod_without_marker:.1f} without {peak.left_out_marker})"
    return f"Cases' own ancestry: {risk}LOD {peak.lod:.1f}{without}."
