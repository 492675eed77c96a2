"""Rows of the tables, and what else several validations share."""

import numpy as np

import admixlab as al

# Scores use at most 48 draws, and a chain starts from EM estimates, so short chains serve replicates.
SHORT_CHAIN = {"chains": 1, "burn_in": 15, "draws": 30}


def short_run(simulation, **settings):
    return al.infer(simulation.study, **SHORT_CHAIN, **settings)


def row(check, target, ours, error=""):
    return {"check": check, "paper or target": target, "ours": ours, "sampling error": error}


def count_row(check, target, outcomes):
    rate = np.mean(outcomes)
    error = np.sqrt(rate * (1 - rate) / len(outcomes))
    return row(
        check, target, f"{np.sum(outcomes)} of {len(outcomes)} ({rate:.1%})", f"{error:.1%}" if error else ""
    )


def mean_row(check, target, values, form=".2f"):
    error = np.std(values, ddof=1) / np.sqrt(np.size(values))
    return row(check, target, f"{np.mean(values):{form}}", f"{error:{form}}")


def covers(scan, chrom, cm):
    """Whether the interval of the best peak on `chrom` holds `cm`; None if there is no such peak."""
    peaks = scan.peaks[scan.peaks.chrom == chrom]
    return bool(peaks.start_cm.iloc[0] <= cm <= peaks.end_cm.iloc[0]) if len(peaks) else None
