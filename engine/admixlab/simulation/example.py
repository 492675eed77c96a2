"""The built-in example."""

from dataclasses import replace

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

    Examples
    --------
    >>> example = al.example()
    >>> example.study.ancestries, example.truth.h2
    (('North', 'South'), 0.9)
    """
    simulation = simulate(None, None, seed=seed, **SETTINGS)
    note = (
        f"This example is simulated and exaggerated: its F_STC is {simulation.truth.fstc:.2f}, where African "
        "Americans have about 0.18, and each chromosome's effect on the trait is made to fit its length."
    )
    return replace(simulation, study=replace(simulation.study, notes=(note,)))
