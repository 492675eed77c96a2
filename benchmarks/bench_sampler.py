"""The sampler at the paper's size, beside one plain forward-backward pass.

To check AVX2 alone on a processor that has more: NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES=+avx2,+fma
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import admixlab as al
from admixlab.ancestry.diagnostics import diagnose
from admixlab.ancestry.markers import marker_evidence
from admixlab.ancestry.mcmc.sampler import Sampler
from admixlab.ancestry.smoothing import smooth
from admixlab.ancestry.starting import reference_frequencies, starting_values
from admixlab.core.settings.infer import InferSettings
from admixlab.simulation.files import write_simulation
from benchmarks.plain_pass import forward_backward
from tests.support.timing import ADMIXLAB, time_call, time_command

THREE_HUNDRED = {"chains": 2, "burn_in": 50, "draws": 100}


def measure():
    simulation = al.simulate(people=2000, risk_loci=["8:131:1.5"])
    study = simulation.study
    al.scan(al.infer(study, chains=1, burn_in=1, draws=1))
    evidence = marker_evidence(study, InferSettings()).cohort
    cells, plain = evidence.genotypes.size, plain_pass(evidence, simulation.truth)

    def row(what, timing, iterations):
        cost = timing.cpu / iterations
        return {
            "2,000 people, 2,154 markers": what,
            "wall s": f"{timing.wall:.2f}",
            "CPU ns per person, marker and iteration": f"{cost / cells * 1e9:.2f}",
            "iterations in one plain pass": f"{plain.cpu / cost:.1f}",
        }

    yield row("one plain pass", plain, 1)
    for threads in (1, 2):
        yield row(f"300 iterations, {threads} thread(s)", iterations(evidence, threads), 300)
    for threads in (1, 2):
        timing = time_call(partial(al.infer, study, threads=threads, **THREE_HUNDRED), 3)
        yield row(f"all of `infer` at 300 iterations, {threads} thread(s)", timing, 300)
    yield from default_run(simulation)


def plain_pass(evidence, truth):
    morgans = evidence.loci.groupby("chrom", sort=False)["cm"].diff().fillna(np.inf).to_numpy() / 100
    frequencies = reference_frequencies(evidence.reference_counts)
    shares, generations = truth.shares.to_numpy(), truth.people["generations"].to_numpy()
    arguments = evidence.genotypes.T.copy(), morgans, frequencies, shares[:, 0].copy(), generations
    timing = time_call(lambda: forward_backward(*arguments), 5)
    one, two = smooth(evidence, shares, generations, evidence.loci, frequencies)[0].mean(axis=1)
    np.testing.assert_allclose(timing.result, one + 2 * two, atol=1e-3)
    return timing


def iterations(evidence, threads):
    def sample():
        chains = started
        for iteration in range(150):
            chains = sampler.advance(chains, iteration)

    with al.workers(threads):
        sampler = Sampler(evidence, 2, InferSettings(**THREE_HUNDRED))
        started = sampler.start(*starting_values(evidence, 2))
        return time_call(sample, 3)


def default_run(simulation):
    def row(what, value):
        return {"default settings, all cores": what, "figure": value}

    timing = time_call(lambda: al.infer(simulation.study), 2)
    yield row("`al.infer`", f"{timing.wall:.2f} s")
    watched = time_call(lambda: al.start(simulation.study, simulation.traits["status"]).result(), 2)
    yield row("`al.start`, tracing the genome LOD", f"{watched.wall:.2f} s")
    for name, ess in diagnose(timing.result.posterior)["ess"].filter(regex="share A|mean_gen|median").items():
        yield row(f"effective draws a second, {name}", f"{ess / timing.wall:.0f}")
    with tempfile.TemporaryDirectory() as folder:
        write_simulation(simulation, Path(folder, "study"), format="eigenstrat")
        for label, options in [
            ("", []),
            (" at 300 iterations", ["--chains=2", "--burn-in=50", "--draws=100"]),
        ]:
            infer = time_command(ADMIXLAB, "infer", "study.geno", *options, "--out", "run.nc", cwd=folder)
            scan = time_command(ADMIXLAB, "scan", "run.nc", "--out", "scan", cwd=folder)
            yield row(f"`admixlab infer`, then `scan`{label}", f"{infer.wall:.2f} + {scan.wall:.2f} s")
