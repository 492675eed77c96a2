"""Studies in batches, and how well a run matches the truth."""

import numpy as np

from admixlab.core.genome import nearest_loci


def by_people(study, count):
    ids = study.people.index
    return [study.without(people=ids.difference(ids[start::count])) for start in range(count)]


def by_chromosomes(study, count):
    chroms = study.markers["chrom"].factorize()[0] % count
    return [study.without(markers=study.markers["id"][chroms != part]) for part in range(count)]


def local_r2(run, simulation):
    truth = simulation.true_run().local
    true = truth.dosage(0)[:, nearest_loci(truth.loci, run.grid.loci)]
    return np.corrcoef(run.grid.dosage(0).ravel(), true.ravel())[0, 1] ** 2
