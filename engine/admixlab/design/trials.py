"""Power by simulation: whole studies on a given panel, each inferred and scanned (figures 6 and 7)."""

from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from admixlab.ancestry.fit import infer
from admixlab.core.genome import X, nearest_loci
from admixlab.core.kinds import require_kind
from admixlab.core.settings.design import TrialSettings
from admixlab.core.study import Study
from admixlab.design.information import panel_information, planned_proportions, usable_panel
from admixlab.design.power import ancestry_risks
from admixlab.design.prediction import USUAL_SPREAD
from admixlab.io.result_files import read_result_table, read_summary
from admixlab.io.writing import write_results
from admixlab.mapping.result import Scan
from admixlab.mapping.scan import scan
from admixlab.mapping.thresholds import GENOME_LOD
from admixlab.runtime import parallel
from admixlab.runtime.arrays import Floats
from admixlab.runtime.errors import InputError
from admixlab.runtime.keywords import takes
from admixlab.runtime.outputs import FilePath
from admixlab.simulation.cohort import simulate

POWER_ENDING, REPLICATES_ENDING = ".power.json", ".power.replicates.tsv"


@dataclass(frozen=True, eq=False, repr=False)
class Trials:
    """Simulated studies.

    `table` has a row for each study: `genome_lod`, the same without the allowance for bias (the paper's
    score) as `genome_lod_unadjusted`, the `lod` at the risk locus, and `found`: 1 if its chromosome
    has a peak.
    """

    table: pd.DataFrame
    locus: str
    information: float
    notes: tuple[str, ...] = ()

    @property
    def power(self) -> float:
        """The fraction of studies whose scan has a peak on the risk locus's chromosome."""
        return float(self.table["found"].mean())

    @property
    def interval(self) -> tuple[float, float]:
        """The exact 95% interval of the power."""
        found = round(self.power * len(self.table))
        missed = len(self.table) - found
        low = betaincinv(found, missed + 1, 0.025) if found else 0
        return float(low), float(betaincinv(found + 1, missed, 0.975) if missed else 1)

    def summary(self) -> dict[str, Any]:
        """The single values, as saved."""
        low, high = self.interval
        return {
            "power": self.power,
            "power_low": low,
            "power_high": high,
            "replicates": len(self.table),
            "mean_genome_lod": self.table["genome_lod"].mean(),
            "locus": self.locus,
            "information": self.information,
            "notes": self.notes,
        }

    def save(self, prefix: FilePath) -> list[Path]:
        """Write PREFIX.power.json, which `open_result` reopens, and PREFIX.power.replicates.tsv."""
        return write_results(
            prefix, {POWER_ENDING: {"simulated": self.summary()}, REPLICATES_ENDING: self.table}
        )

    def describe(self) -> str:
        """The power, and the notes."""
        return "\n".join([repr(self), *self.notes])

    def __repr__(self) -> str:
        low, high = self.interval
        return (
            f"Power {self.power:.0%} (95% interval {low:.0%} to {high:.0%}) in {len(self.table):,} simulated "
            f"studies, at {self.locus} cM, where the information is {self.information:.0%}."
        )


def open_trials(prefix: str) -> Trials:
    summary = read_summary(prefix + POWER_ENDING)
    if "simulated" not in summary:
        raise InputError(
            f"{prefix}{POWER_ENDING} holds power in theory alone. Compute that again with `power`."
        )
    saved, table = summary["simulated"], read_result_table(prefix + REPLICATES_ENDING)
    if "found" not in table:  # files of version 0.1 have only the LOD
        table["found"] = (table["genome_lod"] > GENOME_LOD).astype(int)
    return Trials(table, saved["locus"], saved["information"], tuple(saved.get("notes", ())))


@takes(TrialSettings)
def simulate_power(
    panel: Study | None = None, threads: int | None = None, scheduler: Any = None, **values: Any
) -> Trials:
    """The power of admixture mapping, from whole studies that are simulated, inferred and scanned.

    A study succeeds if its scan has a peak on the risk locus's chromosome: by a genome-wide LOD above 2, as
    in figures 6 and 7 of Patterson et al. (2004), or by regression.

    Parameters
    ----------
    panel : Study or None, default None
        Markers with reference people or counts. The default is a panel like the paper's.

    Returns
    -------
    Trials
        The `power`, its `interval`, and a `table` of each study's scores.

    Raises
    ------
    InputError
        If the panel has no references, or the locus or the ancestry is not in it.

    Examples
    --------
    >>> panel = al.simulate(people=2, markers=200, chromosomes=4).study
    >>> al.simulate_power(panel, risk=4, cases=300, replicates=2).power
    1.0
    """
    require_kind(panel, "panel", Study, optional=True)
    settings = TrialSettings(**values)
    with parallel.workers(threads, scheduler):
        given = panel or simulate(people=2).study
        panel = usable_panel(given)
        ancestry, proportions = planned_proportions(panel, settings)
        rated = panel_information(panel, settings)
        locus = settings.locus or _typical_locus(rated)
        if locus.count(":") != 1:
            raise InputError(f"Cannot read the locus {locus!r}. Write CHROM:CM, as in 8:131.", "locus")
        risk1, risk2 = ancestry_risks(settings)
        cohort = {
            "people": settings.cohort_size,
            "cases": settings.cases,
            "shares": proportions.tolist(),
            "share_sd": _first_spread(proportions, settings),
            "generations": settings.generations,
            "generations_sd": settings.generations / 3,
            "risk_loci": [f"{locus}:{risk1}:{risk2}"],
            "risk_ancestry": panel.ancestries[ancestry],
            "causal": 1,
        }
        planted = simulate(panel, **cohort | {"people": 2, "cases": 1}).truth.risk_loci
        seeds = np.random.default_rng(settings.seed).integers(2**62, size=settings.replicates).tolist()
        fixed = (repeat(value, len(seeds)) for value in (parallel.share(panel), cohort, settings.as_dict()))
        table = pd.DataFrame(parallel.imap(_trial, seeds, *fixed, label="Simulated studies"))
    notes = [
        f"Each study had {settings.cases:,} cases among {settings.cohort_size:,} people, typed at the "
        f"{len(panel.markers):,} of {len(given.markers):,} markers that inference would keep, without LD."
    ]
    if not settings.locus:
        notes.append("No locus was given, so it is one of the panel's median information.")
    information = float(rated["information"].iloc[nearest_loci(rated, planted)[0]])
    return Trials(table, locus, information, tuple(notes))


def _typical_locus(rated: pd.DataFrame) -> str:
    autosomes = rated[rated["chrom"] != X]
    # A chromosome's first and last points may lie beyond its markers.
    inner = autosomes[autosomes.duplicated("chrom") & autosomes.duplicated("chrom", keep="last")]
    if inner.empty:
        raise InputError("The panel spans too little of any autosome. Name a locus.", "locus")
    middle = inner.sort_values("information", kind="stable").iloc[len(inner) // 2]
    return f"{middle['chrom']}:{middle['cm']:g}"


def _first_spread(proportions: Floats, settings: TrialSettings) -> float:
    """The spread of the first ancestry's proportion, which is the one that the simulator takes."""
    relative = USUAL_SPREAD
    if settings.share_sd is not None:
        relative = settings.share_sd / np.sqrt(settings.share * (1 - settings.share))
    return float(relative * np.sqrt(proportions[0] * (1 - proportions[0])))


def _trial(seed: int, panel: Study, cohort: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    simulation = simulate(panel, seed=seed, **cohort)
    chain = {name: settings[name] for name in ("burn_in", "draws")}
    run = infer(simulation.study, evidence="markers", chains=1, seed=seed, **chain)
    result = scan(run, ancestry=cohort["risk_ancestry"], risk=settings["scan_risks"], simulations=0)
    assert isinstance(result, Scan)
    locus = result.table.iloc[nearest_loci(result.table, simulation.truth.risk_loci)[0]]
    return {
        "genome_lod": result.genome_lod,
        "genome_lod_unadjusted": result.genome_lod_unadjusted,
        "lod": locus["lod"],
        "found": int((result.peaks["chrom"] == locus["chrom"]).any()),
    }
