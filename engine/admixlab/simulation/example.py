"""The built-in example."""

from dataclasses import replace

import numpy as np

from admixlab.core.genome import nearest_loci
from admixlab.core.study import MISSING, GenotypeArray
from admixlab.core.tracts import Genome
from admixlab.runtime.arrays import Array
from admixlab.simulation.cohort import Simulation, simulate

SETTINGS = {
    "design": "unselected",
    "people": 4000,
    "markers": 2000,
    "ancestries": ["North", "South"],
    "shares": [0.45],
    "share_sd": 0.1,
    "fst": 0.68,
    "h2": 0.9,
    "causal": 2000,
    "balanced": True,
    "risk_loci": ["8:84:1.5"],
}
CAUSAL_FREQUENCIES = np.array([0.4, 0.02])  # in North and South
CAUSAL_STREAM = 84


def example(seed: int = 3) -> Simulation:
    """The built-in simulated cohort, with a risk locus for `status` and a heritable `trait`.

    Its markers are drawn like the trait's causal variants, so a run can learn F_STC from the references.

    Parameters
    ----------
    seed : int, default 3
        Other seeds give other cohorts like it.

    Returns
    -------
    Simulation
        4,000 people at 2,000 markers, with a 1.5-fold risk at 84 cM on chromosome 8, and h2 0.9.
        The marker there is the cause: `truth.risk_loci` names it as `variant`.

    Examples
    --------
    >>> example = al.example()
    >>> example.study.ancestries, example.truth.h2
    (('North', 'South'), 0.9)
    """
    simulation = _with_causal_variant(simulate(None, None, seed=seed, **SETTINGS), seed)
    note = (
        f"This example is simulated and exaggerated: its F_STC is {simulation.truth.fstc:.2f}, where African "
        "Americans have about 0.18, and each chromosome's effect on the trait is made to fit its length."
    )
    return replace(simulation, study=replace(simulation.study, notes=(note,)))


def _with_causal_variant(simulation: Simulation, seed: int) -> Simulation:
    """The marker nearest to the risk locus moves onto it, and is redrawn as the cause of all its risk.

    A haplotype's risk is the mean over its ancestry's alleles, so ancestry and status need no change.
    The references lack it, so that the scan finds the peak without it.
    """
    study, truth, rng = simulation.study, simulation.truth, np.random.default_rng([seed, CAUSAL_STREAM])
    assert study.references is not None
    locus, (north, south) = truth.risk_loci.iloc[0], CAUSAL_FREQUENCIES
    risk = 1 + (locus.risk1 - 1) / (north - locus.risk1 * south)
    row, markers = nearest_loci(study.markers, truth.risk_loci, "cm")[0], study.markers.copy()
    markers.loc[row, ["bp", "cm"]] = locus.bp, locus.cm

    frequency = CAUSAL_FREQUENCIES[truth.haplotype_ancestry(truth.risk_loci)[..., 0]]
    weight = frequency * np.where(study.people[["status"]] == 1, risk, 1)
    cohort = rng.binomial(1, weight / (weight + 1 - frequency)).sum(axis=1)

    def changed(values: Array, new: Array | int) -> Array:
        values = values.copy()
        values[row] = new
        return values

    every = np.arange(len(markers))
    references = GenotypeArray(changed(study.references.genotypes.counts(every), MISSING))
    study = replace(
        study,
        markers=markers,
        genotypes=GenotypeArray(changed(study.genotypes.counts(every), cohort)),
        reference_counts=changed(study.reference_counts, 0),
        references=replace(study.references, genotypes=references),
    )
    truth = replace(
        truth,
        genome=Genome(markers),
        frequencies=changed(truth.frequencies, CAUSAL_FREQUENCIES),
        risk_loci=truth.risk_loci.assign(variant=markers["id"][row], variant_risk=risk),
    )
    return replace(simulation, study=study, truth=truth)
