"""Studies in batches, and how well a run matches the truth."""

from dataclasses import replace
from unittest import mock

import numpy as np

from admixlab.ancestry import preparation
from admixlab.ancestry.training import trained
from admixlab.core.evidence import x_ploidy
from admixlab.core.genome import nearest_loci
from admixlab.core.settings.infer import InferSettings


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


def on_one_evidence(study):
    """A context in which every fit reads the SNPs as was learnt once, and differs only in its chains."""
    learnt = preparation.dense_evidence(trained(study), InferSettings(), by_haplotype=True, others=10**6)

    def evidence(sample, *_):
        return replace(learnt, cohort=learnt.read(sample.genotypes, x_ploidy(sample.people))[0])

    return mock.patch.object(preparation, "dense_evidence", evidence)
