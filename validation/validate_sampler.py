"""The sampler with default settings: calibration (Patterson's table 1 and figure 5), mixing and accuracy."""

import gzip
from dataclasses import replace

import numpy as np
import pandas as pd

import admixlab as al
from admixlab.ancestry.diagnostics import diagnose
from admixlab.ancestry.starting import reference_frequencies, unlinked_proportions
from admixlab.core.convergence import in_words
from benchmarks.tables import data_folder
from tests.support import dense_keys as keys
from validation.rows import mean_row, row

COHORTS = 2  # of 1,000 people, for each scenario
PAPER = {
    1: ["20.0%", "6.0", "2.1", "2.0", "2.1"],
    2: ["19.9%", "5.6", "1.9", "10.7", "2.0"],
    3: ["19.6%", "5.8", "2.3", "2.3", "2.0"],
}


def measure():
    for scenario, parents in [(1, "same"), (2, "same"), (2, "separate"), (3, "same"), (3, "separate")]:
        yield from calibration(scenario, parents)
    for check in (mixing, unlinked_estimates, x_chromosome, unadmixed_parents, without_references):
        yield from check()
    if data := data_folder():
        yield from given_cohorts(data)


def draws_and_truth(scenario, parents, seed):
    simulation = al.simulate(people=1000, scenario=scenario, seed=seed)
    run, truth = al.infer(simulation.study, parents=parents), simulation.truth
    used = simulation.study.markers["id"].isin(run.markers.loci["id"])
    pairs = {
        "proportions": (run.posterior["share"][..., 0], truth.shares["A"]),
        "generations": (run.posterior["generations"], truth.people["generations"]),
        "frequencies": (run.inference.chains.frequencies["draws"], truth.frequencies[used]),
    }
    return {
        name: summary(draws.to_numpy().reshape(-1, np.size(t)), np.ravel(t))
        for name, (draws, t) in pairs.items()
    }


def summary(draws, truth):
    """Runs stop after different numbers of draws, so only these are pooled."""
    return np.vstack(
        [truth, draws.mean(axis=0), draws.std(axis=0), np.quantile(draws, [0.025, 0.975], axis=0)]
    )


def calibration(scenario, parents):
    cohorts = [draws_and_truth(scenario, parents, 100 * scenario + seed) for seed in range(COHORTS)]
    label, paper = f"Scenario {scenario}, {3 if parents == 'same' else 4} states", PAPER[scenario]
    for index, name in enumerate(cohorts[0]):
        truth, mean, sd, low, high = np.hstack([cohort[name] for cohort in cohorts])
        errors = (mean - truth) / sd
        if name == "frequencies":
            yield mean_row(f"{label}: mean standardised error of {name}", "-0.02 to -0.01", errors)
        else:
            form = ".1%" if name == "proportions" else ".2f"
            estimate = f"{mean.mean():{form}} (true {truth.mean():{form}})"
            error = f"{np.std(mean - truth) / len(truth) ** 0.5:{form}}"
            yield row(f"{label}: mean of {name}", paper[index], estimate, error)
        spread = (errors - errors.mean()) ** 2
        yield mean_row(f"{label}: variance of standardised errors, {name}", paper[index + 2], spread)
        if scenario == 1:
            covered = (low <= truth) & (truth <= high)
            yield mean_row(f"{label}: 95% intervals cover {name}", "93 to 97%", covered, ".1%")


def mixing():
    simulation = al.simulate(people=2000, seed=1)
    run = al.infer(simulation.study)
    for name, figures in diagnose(run.posterior).iterrows():
        if name.startswith(("mean", "median")) and not name.endswith(" B"):
            ours = f"{figures['r_hat']:.3f}, {figures['ess']:.0f}"
            yield row(f"2,000 people: R-hat and ESS, {in_words(name)}", "under 1.05, at least 100", ours)
    longer = al.infer(
        simulation.study, seed=2, **{name: 10 * run.settings[name] for name in ("burn_in", "draws")}
    )
    for name, of in [
        ("proportions", lambda fit: fit.shares["A"]),
        ("generations", lambda fit: fit.people["generations"]),
    ]:
        ours, long = (np.sqrt(((of(fit) - of(simulation.truth)) ** 2).mean()) for fit in (run, longer))
        yield row(f"RMS error of {name}, over a ten times longer run's", "at most 1.10", f"{ours / long:.3f}")


def unlinked_estimates():
    """Figure 4A, with 186 markers spread along the genome."""
    run = al.infer(al.simulate(people=718, seed=2).study)
    frequencies = reference_frequencies(run.markers.reference_counts)
    simple = unlinked_proportions(run.markers, 2, frequencies, loci=186, rounds=200)[:, 0]
    r = np.corrcoef(simple, run.shares["A"])[0, 1]
    check = "Figure 4A: correlation of proportions with those from 186 unlinked markers"
    yield row(check, '"close"', f"{r:.3f}", f"{(1 - r * r) / 718**0.5:.3f}")


def x_chromosome():
    simulation = al.simulate(people=2000, x=True, seed=3)
    run, truth = al.infer(simulation.study), simulation.truth
    draws, shares = run.posterior["x_share"][..., 0], truth.people["x_A"].to_numpy()
    low, high = draws.quantile([0.025, 0.975], ["chain", "draw"]).to_numpy()
    yield mean_row("X: error of the proportion", "0", run.people["x_A"] - shares, ".3f")
    yield mean_row(
        "X: 95% intervals cover the proportion", "93 to 97%", (low <= shares) & (shares <= high), ".1%"
    )
    yield mean_row(
        "X: error of the generations", "0", run.people["x_generations"] - truth.people["x_generations"]
    )
    loci = run.local.loci.query("chrom == 'X'")
    for sex, label in [("M", "males"), ("F", "females")]:
        people = np.flatnonzero(run.people["sex"] == sex)
        r2, error = keys.r2(run.local.dosage(0, people, loci.index.to_numpy()), truth.copies(loci, 0, people))
        yield row(f"X: dosage r2, {label}", "", f"{r2:.3f}", f"{error:.3f}")


def unadmixed_parents():
    simulation = al.simulate(people=1000, scenario=2, unadmixed_parents=0.1, seed=4)
    people, truth = al.infer(simulation.study, parents="separate").people, simulation.truth.people
    shares = truth[["parent1_A", "parent2_A"]]
    r = people["parent1_A"].corr(shares.max(axis=1))
    yield row(
        "Four states: correlation with the higher parent's proportion",
        "",
        f"{r:.3f}",
        f"{(1 - r * r) / len(people) ** 0.5:.3f}",
    )
    for name, unadmixed in [("A", shares.max(axis=1) == 1), ("B", shares.min(axis=1) == 0)]:
        found = people["unadmixed_parent"] == name
        yield mean_row(f"Four states: a parent wholly {name} is recognised", "", found[unadmixed], ".1%")
    admixed = ((shares > 0.05) & (shares < 0.95)).all(axis=1)
    wrong = people["unadmixed_parent"][admixed] != ""
    yield mean_row("Four states: one is claimed where both are 5 to 95%", "", wrong, ".1%")


def without_references():
    simulation = al.simulate(people=1000, seed=5)
    study = replace(simulation.study, references=None, reference_counts=0 * simulation.study.reference_counts)
    errors = al.infer(study).shares.iloc[:, 1] - simulation.truth.shares["A"]
    yield mean_row("No references: error of the rarer ancestry's proportion", "0", errors, ".3f")


def given_cohorts(data):
    study = al.read_study(data / "panel/study.geno")
    run = al.infer(study)
    with gzip.open(data / "panel/truth.copies.geno.gz") as lines:
        copies = np.array([list(line.strip()) for line in lines]) - ord("0")
    ids = [pd.read_csv(data / f"panel/study.{part}", sep=r"\s+", header=None)[0] for part in ("snp", "ind")]
    copies = pd.DataFrame(copies, *ids).loc[study.markers["id"], study.people.index].to_numpy().T
    r2, error = keys.r2(keys.dosage_at(run, study.markers, "B"), copies)
    yield row("Simulated panel: dosage r2 (ADMIXMAP has 0.721)", "at least 0.71", f"{r2:.3f}", f"{error:.3f}")

    study = keys.read_kg3(data, "ASW", keys.KG3_TWO)
    run = al.infer(study, evidence="markers")
    for where, loci, target in [("SNPs", study.markers, "at least 0.68"), ("1 cM grid", run.grid.loci, "")]:
        key = keys.key_copies(data / "kg3/key.tracts.ASW.tsv", run.people.index, loci, "AFR")
        r2, error = keys.r2(keys.dosage_at(run, loci, "AFR"), key)
        check = f"1000 Genomes ASW, marker model: dosage r2 with the key, at the {where}"
        yield row(check, target, f"{r2:.3f}", f"{error:.3f}")
    r = run.shares["AFR"].corr(pd.read_csv(data / "kg3/key.global.tsv", sep="\t", index_col="id")["african"])
    yield row("... correlation of African proportions with the key", "at least 0.98", f"{r:.3f}")
