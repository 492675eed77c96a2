"""Default runs: convergence on real cohorts, and generations, unadmixed parents and X against known truth."""

import numpy as np

import admixlab as al
from benchmarks.tables import data_folder
from tests.support import dense_keys as keys
from tests.support.realistic import realistic
from validation.rows import row


def measure():
    data = data_folder()
    if data:
        yield from thousand_genomes(data)
    yield from x_chromosome(data)
    yield from generations()
    yield from unadmixed_parents()


def outcome(run):
    verdict = "converged" if run.inference.convergence.converged else "not converged"
    return f"{verdict} in {run.settings['draws']} draws"


def thousand_genomes(data):
    for population in ("ASW", "MXL", "PEL", "PUR"):
        study = keys.read_kg3(data, population, keys.KG3_THREE)
        run = al.infer(study)
        longer = al.infer(study, seed=2, **{name: 10 * run.settings[name] for name in ("burn_in", "draws")})
        gap = (run.shares - longer.shares).mean().abs().max()
        check = f"1000 Genomes {population}: mean proportions, off a ten times longer run's"
        yield row(check, "converged; 0.005", f"{outcome(run)}; {gap:.4f}")


def x_chromosome(data):
    for evidence, panel in [("markers", 1500), ("windows", None)]:
        cohort = realistic(data, people=500, chromosomes=6, panel=panel, sex_bias=0.3)
        run = al.infer(cohort.study, evidence=evidence)
        loci = run.grid.loci.query("chrom == 'X'")
        ploidy = np.where(cohort.people["sex"] == "M", 1, 2)
        true = [(cohort.copies(loci, name).mean(axis=1) / ploidy).mean() for name in run.ancestries]
        error = (run.sex_bias["x"] - true).abs().max()
        check = f"Realistic cohort with sex bias, {evidence}: largest error of a mean proportion on X"
        yield row(check, "converged; 0.01", f"{outcome(run)}; {error:.4f}")


def generations():
    for mean in (4, 10, 30, 100):
        simulation = al.simulate(people=256, generations=mean, generations_sd=mean / 5, seed=mean)
        run, true = al.infer(simulation.study), simulation.truth.people["generations"].mean()
        ours = "{:.1f} ({:.1f} to {:.1f})".format(*run.mean_generations)
        yield row("Mean generations, marker evidence", f"{true:.1f}", f"{ours}, {outcome(run)}")


def unadmixed_parents():
    simulation = al.simulate(people=500, scenario=2, seed=4)
    truth = simulation.truth.people
    few = truth[["parent1_A", "parent2_A"]].max(axis=1) == 1
    default, alike = (al.infer(simulation.study, parents=parents).people for parents in ("auto", "same"))
    ours = f"{default['generations'][few].mean():.1f} (three states: {alike['generations'][few].mean():.1f})"
    check = f"Generations of {few.sum()} people with a parent wholly of the rarer ancestry"
    yield row(check, f"{truth['generations'][few].mean():.1f}", ours)
