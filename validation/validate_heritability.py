"""Heritability against simulated truth, beside Zaitlen et al. (2014). Traits are redrawn on one cohort."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

import admixlab as al
from admixlab.design.power import h2_precision
from admixlab.h2.fstc import fstc_by_class
from admixlab.h2.liability import liability_factor
from admixlab.io.snps import open_snps
from admixlab.simulation.variants import drifted_frequencies
from admixlab.stats.linear import orthonormal
from admixlab.stats.lmm.grm import SnpModel
from admixlab.stats.lmm.low_rank import COARSE, Factors
from admixlab.stats.lmm.reml import rescaled
from tests.support.redrawn_traits import BATCH, REPLICATES, Cohort, factors_and_shares, redrawn
from validation.rows import row as plain_row


def row(check, target, estimates, truth=0.8):
    value, se, low, high = np.array([[fit.value, fit.se, fit.low, fit.high] for fit in estimates]).T
    error = value.std() / np.sqrt(len(value))
    return plain_row(check, target, f"{value.mean():.3f}", f"{error:.3f}") | {
        "replicates": len(value),
        "spread": f"{value.std():.3f}",
        "mean s.e.": f"{se.mean():.3f}",
        "95% intervals cover": "" if truth is None else f"{np.mean((low < truth) & (truth < high)):.1%}",
    }


def table_1():
    for seed, (fst, papers) in enumerate({0.3: ["0.802", "0.802"], 0.15: ["0.800", "0.804"]}.items(), 1):
        simulation = al.simulate(design="zaitlen1", fst=fst, seed=seed)
        cohort = Cohort.of(simulation.true_run())
        for causal, paper in zip([1000, 100], papers, strict=True):
            fits = cohort.fit_all(redrawn(simulation, seed=seed + causal, causal=causal))
            yield row(f"Table 1: F {fst}, r {causal / 1000:g}", paper, fits)
        fits = cohort.fit_all(with_own_fstc(simulation, seed + 100))
        yield row(f"Table 1: F {fst}, r 0.1, each trait's own F_STC", papers[1], fits)


def with_own_fstc(simulation, seed):
    """With 100 causal variants, F_STC weighted by their squared effects (equation 9) varies by trait."""
    markers = pd.MultiIndex.from_frame(simulation.study.markers[["chrom", "bp"]])
    for batch in range(REPLICATES // BATCH):
        traits = simulation.draw_traits(seed=1000 * seed + batch, traits=BATCH, causal=100)
        rows = markers.get_indexer(pd.MultiIndex.from_frame(traits.variants[["chrom", "bp"]]))
        effects = np.linalg.lstsq(stats.zscore(simulation.study.genotypes.counts(rows).T), traits.genetic)[0]
        fstc = traits.variants["fstc"].to_numpy() @ effects**2 / np.sum(effects**2, axis=0)
        yield from zip(traits.table.to_numpy().T, fstc, strict=True)


def table_2():
    simulation = al.simulate(design="zaitlen2", seed=3)
    cohort, snps = Cohort.of(simulation.true_run()), SnpModel(open_snps(simulation.study).autosomal())
    papers = {0: ("0.800", "0.797"), 0.25: ("0.802", "0.689"), 0.5: ("0.805", "0.625"), 1: ("0.796", "0.473")}
    for seed, (alpha, (total, tagged)) in enumerate(papers.items(), 10):
        traits = list(redrawn(simulation, seed=seed, uncommon=alpha))
        yield row(f"Table 2: h2, alpha {alpha}", total, cohort.fit_all(traits))
        fits = [snps.fit(orthonormal(cohort.shares, trait), 0).estimate for trait, _ in traits[::20]]
        yield row(f"Table 2: h2_snp, alpha {alpha}", tagged, fits, None)
    yield row("Table 2: h2 0.5", "0.498", cohort.fit_all(redrawn(simulation, seed=14, h2=0.5)), 0.5)
    traits = list(redrawn(simulation, seed=15, uncommon=0.25, prevalence=0.5))
    factor = liability_factor(traits[0][0], 0.5, np.empty((len(cohort.shares), 0)))
    fits = [rescaled(fit, factor) for fit in cohort.fit_all(traits)]
    yield row("Table 2: prevalence 0.5, alpha 0.25", "0.800", fits)


def unequal_variance():
    simulation = al.simulate(people=4000, cases=0, markers=44, h2=0.8, seed=4)
    cohort = Cohort.of(simulation.true_run())
    traits = list(redrawn(simulation, seed=20, h2=0.5, noise_ratio=10))
    for method in ["robust", "he", "reml"]:
        yield row(
            f"Noise grows tenfold with the proportion: {method}", "0.5", cohort.fit_all(traits, method), 0.5
        )
    planned = (
        f"0.8, spread {h2_precision(people=4000, fstc=traits[0][1], h2=0.8, share_sd=0.12):.3f} as planned"
    )
    yield row("True ancestry, 4,000 people", planned, cohort.fit_all(redrawn(simulation, seed=21)))


def inferred_ancestry():
    simulation = al.simulate(people=5000, cases=0, h2=0.8, seed=5)
    cohort = Cohort.of(al.infer(simulation.study, chains=1, burn_in=30, draws=40))
    yield row(
        "Inferred from 2,154 markers, 5,000 people", "0.8", cohort.fit_all(redrawn(simulation, seed=30))
    )


def dense_ancestry():
    simulation = al.simulate(
        design="dense", people=3000, cases=0, chromosomes=2, markers=20_000, h2=0.5, seed=6
    )
    inferred = Cohort.of(al.infer(simulation.study, chains=1, burn_in=20, draws=20))
    traits = list(redrawn(simulation, seed=40, typed=True))
    yield row(
        "Dense SNPs, typed causal variants: true ancestry",
        "0.5",
        Cohort.of(simulation.true_run()).fit_all(traits),
        0.5,
    )
    yield row("Dense SNPs, typed causal variants: inferred", "0.5", inferred.fit_all(traits), 0.5)


def ascertainment():
    """Each replicate takes its own 1,500 cases and 1,500 controls from one population."""
    simulation = al.simulate(people=150_000, cases=0, markers=44, h2=0.8, seed=7)
    factors, shares = factors_and_shares(simulation.true_run(), COARSE)
    fits = {"he": [], "reml": []}
    for status, fstc in redrawn(simulation, seed=50, prevalence=0.01, case_share=0.5, causal=300):
        people = np.flatnonzero(~np.isnan(status))
        parts = {name: replace(part, scores=part.scores[:, people]) for name, part in factors.parts.items()}
        cohort = Cohort(Factors(parts), shares[people])
        factor = liability_factor(status[people], 0.01, np.empty((len(people), 0)))
        for method, found in fits.items():
            found.append(rescaled(cohort.fit(status[people], fstc, method), factor))
    yield row("Liability, 1% prevalence, half cases: default", "0.8", fits["he"])
    yield row("Liability, 1% prevalence, half cases: reml", "0.8", fits["reml"])


def tests_under_the_null():
    simulation = al.simulate(people=1000, cases=0, markers=44, seed=8)
    traits = simulation.draw_traits(traits=REPLICATES, h2=0, noise_ratio=10).table
    results = al.heritability(simulation.true_run(), traits, fstc=0.18).values()
    p = pd.DataFrame([result.length_fits()["p"].to_dict() | {"lrt": result.local.p} for result in results])
    for name, rate in (p < 0.05).mean().items():
        check = "Likelihood-ratio test" if name == "lrt" else f"Regression on length, {name} weights"
        yield plain_row(f"{check}: false positives", "5%", f"{rate:.1%}", f"{np.sqrt(0.0475 / len(p)):.1%}")


def compression():
    simulation = al.simulate(people=5000, cases=0, markers=44, h2=0.8, seed=10)
    run, traits = simulation.true_run(), simulation.draw_traits(traits=100).table
    quick, exact = (al.heritability(run, traits, method="reml", exact=exact).table for exact in (False, True))
    errors = (quick["h2_local"] / exact["h2_local"] - 1).abs()
    ours = f"median {errors.median():.2%}, largest {errors.max():.2%}"
    yield plain_row("Compressed against exact REML, 5,000 people, 100 traits", "within 1%", ours)
    quick, exact = (al.heritability(run, traits, exact=exact).table for exact in (False, True))
    gaps = (quick["h2_local"] - exact["h2_local"]) / exact["h2_local_se"]
    ours = f"mean {gaps.mean():.3f}, s.d. {gaps.std():.3f}"
    yield plain_row("The same for the default method, in standard errors", "near 0", ours)


def principal_components():
    simulation = al.simulate(design="zaitlen2", seed=2)
    run, traits = simulation.true_run(2), simulation.draw_traits(traits=80, causal=5000, seed=4).table
    without, fitted = (
        al.heritability(run, traits, genotypes=simulation.study, pcs=pcs).table for pcs in (0, 20)
    )
    change = fitted["h2"] - without["h2"]
    yield plain_row(
        "Change in h2 from 20 needless components", "0", f"{change.mean():.3f}", f"{change.sem():.3f}"
    )


def rare_markers():
    rng, shares = np.random.default_rng(9), np.array([0.2, 0.8])
    common = drifted_frequencies(50_000, 2, 0.15, lambda drawn: np.abs(drawn @ shares - 0.5) < 0.45, rng=rng)
    pooled = common @ shares
    truth = np.mean(np.diff(common)[:, 0] ** 2 / (2 * pooled * (1 - pooled)))
    for label, extra in [("common SNPs", 0), ("with four times as many rare ones", 200_000)]:
        counted = rng.binomial(200, np.vstack([common, rng.beta(0.3, 80, (extra, 2))]))
        found = fstc_by_class(np.stack([counted, 200 - counted], axis=2), shares, 0).loc["common"]
        yield plain_row(f"F_STC, {label}", f"{truth:.4f}", f"{found['fstc']:.4f}", f"{found['fstc_se']:.4f}")


CHECKS = [
    table_1,
    table_2,
    unequal_variance,
    inferred_ancestry,
    dense_ancestry,
    ascertainment,
    tests_under_the_null,
    compression,
    principal_components,
    rare_markers,
]


def measure():
    with al.workers():
        for check in CHECKS:
            yield from check()
