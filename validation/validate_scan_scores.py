"""Patterson's table 2 and the other published scores, on a simulated panel like the paper's."""

import numpy as np
import pandas as pd

import admixlab as al
from admixlab.core.settings.infer import InferSettings
from admixlab.mapping.thresholds import analytic_threshold
from validation.rows import count_row, covers, mean_row, row, short_run

TABLE_2_REPLICATES = 100
CONTROL_REPLICATES = 20
RECOVERY_REPLICATES = 15
SCAN = {"risk": [0.5, 1.3, 1.5, 2], "simulations": 0, "polygenic": "none"}
LOCUS = ["8:131:2"]
STATISTICS = ["genome LOD", "best locus", "best t"]
TABLE_2 = {1: [-0.1, 2.7, 3.7], 2: [-0.3, 2.4, 3.7], 3: [0.1, 2.8, 3.7]}


def measure():
    steams_map = pd.DataFrame({"chrom": np.repeat(np.arange(22), 800), "cm": np.tile(np.arange(800) / 5, 22)})
    yield row("STEAM's threshold", "1.878339e-05", f"{analytic_threshold(steams_map, 6):.6e}")
    yield from table_2_under_the_null()
    yield from planted_locus()
    yield longer_run()
    yield from recovery("X, 2-fold", "X:60:2", {"x": True}, {})
    yield from recovery("Recessive, 4-fold", "2:100:1:4", {}, {"risk": [1], "risk_two": [4]})


def replicate(seed, scenario=1, controls=200, planted=False):
    """The statistics of one study of 200 cases."""
    loci = LOCUS if planted else []
    cohort = al.simulate(people=200 + controls, cases=200, seed=seed, scenario=scenario, risk_loci=loci)
    scan = al.scan(short_run(cohort), **SCAN)
    peak = next(scan.peaks.query("chrom == '8'").itertuples(), None)
    return {
        "genome LOD": scan.genome_lod_unadjusted,
        "best locus": scan.table.lod_unadjusted.max(),
        "best t": scan.table.case_control_t.abs().max(),
        "adjusted": scan.genome_lod,
        "position covered": covers(scan, "8", 131),
        "risk covered": peak and peak.risk_low <= 2 <= peak.risk_high,
    }


def replicates(count, first_seed=0, **design):
    return pd.DataFrame([replicate(first_seed + index, **design) for index in range(count)])


def percentiles(values, points):
    """The percentiles and their bootstrap errors, as text."""
    resampled = np.percentile(np.random.default_rng(0).choice(values, (1000, len(values))), points, axis=1)
    return [
        " to ".join(f"{v:.1f}" for v in part)
        for part in (np.percentile(values, points), resampled.std(axis=1))
    ]


def table_2_under_the_null():
    for scenario, published in TABLE_2.items():
        results = replicates(TABLE_2_REPLICATES, 1000 * scenario, scenario=scenario)
        for name, paper in zip(STATISTICS, published, strict=True):
            check = f"Table 2, scenario {scenario}: 95th percentile, {name}"
            yield row(check, paper, *percentiles(results[name], [95]))


def planted_locus():
    results = replicates(TABLE_2_REPLICATES, planted=True)
    for name, paper in zip(STATISTICS, ["0.3 to 7.3", "2.3 to 10.4", "2.7 to 5.5"], strict=True):
        check = f"Table 2, 2-fold locus: 5th to 95th percentile, {name}"
        yield row(check, paper, *percentiles(results[name], [5, 95]))
    for what in ("position", "risk"):
        covered = results[f"{what} covered"].dropna().astype(bool)
        yield count_row(f"2-fold locus: at significant peaks, the interval covers the {what}", "95%", covered)
    lods = results["genome LOD"]
    yield mean_row("2-fold locus: genome LOD lost to the allowance for bias", "", lods - results["adjusted"])
    yield mean_row("Mean genome LOD, 200 cases and 200 controls", 1.95, lods)
    for controls, paper in [(0, 1.88), (2000, 2.15)]:
        lods = replicates(CONTROL_REPLICATES, controls=controls, planted=True)["genome LOD"]
        yield mean_row(f"Mean genome LOD, 200 cases and {controls:,} controls", paper, lods)


def longer_run():
    study, default = al.simulate(people=718, cases=442, risk_loci=LOCUS).study, InferSettings()
    usual = al.infer(study)
    longer = al.infer(study, burn_in=10 * default.burn_in, draws=10 * usual.settings["draws"], seed=2)
    lods = [al.scan(run, simulations=0).table.lod for run in (usual, longer)]
    return row(
        "Correlation of LODs, default and ten times longer runs",
        "over 0.98",
        f"{np.corrcoef(lods)[0, 1]:.3f}",
    )


def recovery(name, locus, simulation, risks):
    chrom, cm = locus.split(":")[:2]
    found = []
    for seed in range(RECOVERY_REPLICATES):
        cohort = al.simulate(
            people=1500, markers=500, chromosomes=2, risk_loci=[locus], seed=seed, **simulation
        )
        found.append(covers(al.scan(short_run(cohort), simulations=0, **risks), chrom, float(cm)) is True)
    yield count_row(f"{name} locus, 750 cases: a peak whose interval covers it", "", found)
