"""Simulations as the command line sees them."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from admixlab.core.study import GenotypeArray, Genotypes
from admixlab.io.study import read_study
from admixlab.simulation.cohort import Simulation
from admixlab.simulation.files import write_simulation


def as_from_files(simulation: Simulation) -> Simulation:
    """With the study that `admixlab infer` reads from the files of `admixlab simulate`.

    Reading orients alleles and rounds positions, which changes the draws that a seed gives.
    """
    with tempfile.TemporaryDirectory() as folder:
        study = read_study(**write_simulation(simulation, Path(folder, "simulated"), tracts=False))
        markers = np.arange(len(study.markers))

        def in_memory(genotypes: Genotypes) -> GenotypeArray:
            return GenotypeArray((genotypes.haplotypes if genotypes.phased else genotypes.counts)(markers))

        references = study.references
        study = replace(
            study,
            genotypes=in_memory(study.genotypes),
            references=references and replace(references, genotypes=in_memory(references.genotypes)),
            summary=simulation.study.summary,
            notes=simulation.study.notes,
        )
    return replace(simulation, study=study)
