"""Patterson's table 2 and the other published scores, on a simulated panel like the paper's."""

import numpy as np
import pandas as pd

import admixlab as al
from admixlab.mapping.thresholds import analytic_threshold
from admixlab.settings.infer import InferSettings
from validation.scan_rows import count_row, covers, mean_row, row, short_run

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


def replicate(seed, cases=200, controls=200, **settings):
    return al.scan(
        short_run(al.simulate(people=cases + controls, cases=cases, seed=seed, **settings)), **SCAN
    )


def statistics(scan):
    return scan.genome_lod_unadjusted, scan.table.lod_unadjusted.max(), scan.table.case_control_t.abs().max()


def percentiles(values, points):
    """The percentiles and their bootstrap errors, as text."""
    resampled = np.percentile(np.random.default_rng(0).choice(values, (1000, len(values))), points, axis=1)
    return [
        " to ".join(f"{v:.1f}" for v in part)
        for part in (np.percentile(values, points), resampled.std(axis=1))
    ]


def table_2_under_the_null():
    for scenario, published in TABLE_2.items():
        seeds = range(1000 * scenario, 1000 * scenario + TABLE_2_REPLICATES)
        results = np.transpose([statistics(replicate(seed, scenario=scenario)) for seed in seeds])
        for name, paper, values in zip(STATISTICS, published, results, strict=True):
            yield row(
                f"Table 2, scenario {scenario}: 95th percentile, {name}", paper, *percentiles(values, [95])
            )


def planted_locus():
    results, intervals, risks = [], [], []
    for seed in range(TABLE_2_REPLICATES):
        scan = replicate(seed, risk_loci=LOCUS)
        results.append([*statistics(scan), scan.genome_lod])
        intervals.append(covers(scan, "8", 131))
        risks += [
            peak.risk_low <= 2 <= peak.risk_high for peak in scan.peaks.query("chrom == '8'").itertuples()
        ]
    *unadjusted, adjusted = np.transpose(results)
    for name, paper, values in zip(
        STATISTICS, ["0.3 to 7.3", "2.3 to 10.4", "2.7 to 5.5"], unadjusted, strict=True
    ):
        yield row(
            f"Table 2, 2-fold locus: 5th to 95th percentile, {name}", paper, *percentiles(values, [5, 95])
        )
    yield count_row(
        "2-fold locus: the peak's interval covers it", "95%", [c for c in intervals if c is not None]
    )
    yield count_row("2-fold locus: the risk's interval covers 2, at significant peaks", "95%", risks)
    yield mean_row("2-fold locus: genome LOD lost to the allowance for bias", "", unadjusted[0] - adjusted)
    yield mean_row("Mean genome LOD, 200 cases and 200 controls", 1.95, unadjusted[0])
    for controls, paper in [(0, 1.88), (2000, 2.15)]:
        scans = (replicate(seed, controls=controls, risk_loci=LOCUS) for seed in range(CONTROL_REPLICATES))
        lods = [scan.genome_lod_unadjusted for scan in scans]
        yield mean_row(f"Mean genome LOD, 200 cases and {controls:,} controls", paper, lods)


def longer_run():
    study, default = al.simulate(people=718, cases=442, risk_loci=LOCUS).study, InferSettings()
    longer = al.infer(study, burn_in=10 * default.burn_in, draws=10 * default.draws, seed=2)
    lods = [al.scan(run, simulations=0).table.lod for run in (al.infer(study), longer)]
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
