"""Calls by haplotype, and generations, on mosaics of HapMap haplotypes."""

from dataclasses import replace

import numpy as np

import admixlab as al
from admixlab.core.genome import nearest_loci
from benchmarks.tables import data_folder
from tests.support import dense_keys as keys
from tests.support.dense_accuracy import against_truth, haplotype_accuracy
from tests.support.phased_sources import hapmap, mosaics, without_phase
from validation.rows import SHORT_CHAIN, row


def measure():
    if data := data_folder():
        source = hapmap(data, "continental")
        yield from calls(source)
        yield from generations(source)


def calls(source):
    for name, settings in [
        ("true phase", {}),
        ("a phase error every 2 cM", {"phase_errors": 0.5}),
        ("5% of calls missing", {"missing": 0.05}),
    ]:
        simulation = mosaics(source, 70, **settings)
        run, loci = al.infer(simulation.study), simulation.study.markers.iloc[::10]
        target = "" if settings else "at least 97%"
        yield row(
            f"{name}: calls that are right, where the two ancestries differ",
            target,
            f"{haplotype_accuracy(run, simulation):.1%}",
        )
        stated = run.haplotypes.probabilities(loci=nearest_loci(run.haplotypes.loci, loci))
        happened = (
            simulation.truth.haplotype_ancestry(loci).swapaxes(0, 1)[:, None] == np.arange(3)[:, None, None]
        )
        doubtful = (stated > 0.6) & (stated < 0.95)
        yield row(
            "... calls with probability 0.6 to 0.95 that are right",
            f"{stated[doubtful].mean():.3f}",
            f"{happened[doubtful].mean():.3f}",
        )


def generations(source):
    """Generations over the truth, and the r2 stated and found, for each kind of dense evidence."""
    for true in (4, 10, 30, 100):
        simulation = mosaics(source, 70, true)
        unphased = without_phase(simulation)
        kinds = {
            "phased": simulation,
            "unphased": unphased,
            "windows": replace(unphased, study=keys.unphased(unphased.study)),
        }
        for name, each in kinds.items():
            run = al.infer(each.study, **SHORT_CHAIN)
            found = np.mean([against_truth(run, each, ancestry)[0] for ancestry in run.ancestries])
            yield {
                "generations": true,
                "evidence": name,
                "estimate": f"{run.people['generations'].mean():.1f}",
                "error of the calibration": f"{run.details['generations_error']:.0%}",
                "r2": f"{found:.3f}",
                "r2 stated": f"{np.mean(list(run.details['expected_r2'].values())):.3f}",
            }
