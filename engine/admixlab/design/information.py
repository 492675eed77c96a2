"""Information content: the fraction of the variance in local ancestry that the data resolve."""

from typing import Any

import numpy as np
import pandas as pd

from admixlab.ancestry.markers import choose_markers
from admixlab.ancestry.smoothing import smooth
from admixlab.core.evidence import MarkerEvidence, x_ploidy
from admixlab.core.genome import X, even_grid
from admixlab.core.kinds import require_kind
from admixlab.core.run import GRID_CM, Run
from admixlab.core.settings.design import InformationSettings
from admixlab.core.settings.infer import InferSettings
from admixlab.core.study import GenotypeArray, Study
from admixlab.runtime import parallel
from admixlab.runtime.arrays import Floats, slices
from admixlab.runtime.errors import InputError
from admixlab.runtime.keywords import takes
from admixlab.simulation.cohort import simulate

SIMULATED_PEOPLE = 1024
PEOPLE_PER_BLOCK = 256


@takes(InformationSettings)
def information(source: Study | Run, **values: Any) -> pd.DataFrame:
    """The information content along the genome, of a run or of a panel of markers.

    It is 1 - var(copies | genotypes) / var(copies | ancestry proportion), summed over people. A study
    needs about one over this times the cases that perfect markers would.

    Parameters
    ----------
    source : Study or Run
        A Run's information is what inference achieved. A Study's is what the marker model can expect
        of its markers, if the references' frequencies are right.

    Returns
    -------
    pandas.DataFrame
        `chrom bp cm information` at every cM and, for a Run, the mean ancestry proportion `mean_share`.

    Raises
    ------
    InputError
        If a Study has no references, or there is no such ancestry.

    Examples
    --------
    >>> study = al.simulate(people=2, markers=200, chromosomes=2).study
    >>> print(f"{al.information(study)['information'].mean():.1f}")
    0.6
    """
    require_kind(source, "source", Study, Run)
    settings = InformationSettings(**values)
    if isinstance(source, Run):
        return _of_run(source, source.ancestry_index(settings.of))
    return panel_information(usable_panel(source), settings)


def usable_panel(study: Study, most: int = InferSettings.max_markers) -> Study:
    """The markers that the marker model would keep, with their reference counts and no people."""
    if not study.reference_counts.any():
        raise InputError("Markers are rated from reference people or reference counts. Give either.", "ref")
    rows, _ = choose_markers(study, InferSettings(max_markers=most))
    markers = study.markers.iloc[rows].reset_index(drop=True)
    nobody = GenotypeArray(np.empty((len(rows), 0), np.int8))
    return Study(study.people.iloc[:0], markers, study.ancestries, nobody, study.reference_counts[rows])


def panel_information(panel: Study, settings: InformationSettings) -> pd.DataFrame:
    """From people simulated on a `usable_panel`."""
    ancestry, proportions = planned_proportions(panel, settings)
    simulation = simulate(
        panel,
        people=SIMULATED_PEOPLE,
        shares=proportions.tolist(),
        share_sd=0,
        generations=settings.generations,
        generations_sd=0,
        tau=1e9,
        causal=1,
    )
    study, truth, loci = simulation.study, simulation.truth, even_grid(panel.markers, GRID_CM)
    genotypes, ploidy = study.genotypes.counts(np.arange(len(study.markers))), x_ploidy(study.people)
    unresolved = np.zeros(len(loci))
    for people in slices(SIMULATED_PEOPLE, PEOPLE_PER_BLOCK):
        evidence = MarkerEvidence(
            study.markers, genotypes[:, people].copy(), study.reference_counts, ploidy[people]
        )
        generations = truth.people["generations"].to_numpy()[people]
        posterior = smooth(evidence, truth.shares.to_numpy()[people], generations, loci, truth.frequencies)
        unresolved += _variance(*posterior[ancestry]).sum(axis=0)
    chromosomes = np.where(loci["chrom"] == X, ploidy.sum(), 2 * SIMULATED_PEOPLE)
    total = chromosomes * proportions[ancestry] * (1 - proportions[ancestry])
    return loci.assign(information=(1 - unresolved / total).clip(0, 1))


def planned_proportions(study: Study, settings: InformationSettings) -> tuple[int, Floats]:
    """The position of the chosen ancestry, and all the proportions: the other ancestries split the rest."""
    name = settings.of or study.ancestries[0]
    if name not in study.ancestries:
        raise InputError(f"There is no ancestry {name!r}. Choose from: {', '.join(study.ancestries)}.", "of")
    rest = (1 - settings.share) / (len(study.ancestries) - 1)
    return study.ancestries.index(name), np.where(np.array(study.ancestries) == name, settings.share, rest)


def _of_run(run: Run, ancestry: int) -> pd.DataFrame:
    def sums(people: slice) -> Floats:
        probabilities = run.grid.probabilities(ancestry, people)
        one, two = probabilities[..., 1], probabilities[..., 2]
        return np.array([_variance(one, two).sum(axis=0), (one + 2 * two).sum(axis=0)], float)

    unresolved, copies = np.sum(
        list(parallel.imap(sums, slices(len(run.people), PEOPLE_PER_BLOCK), local=True)), axis=0
    )
    proportion = run.shares.iloc[:, ancestry]
    x_proportion, ploidy = (
        run.global_ancestry.on(on_x=True).proportions[:, ancestry],
        run.grid.x_ploidy.astype(int),
    )
    on_x = run.grid.loci["chrom"] == X
    total = np.where(
        on_x, (ploidy * x_proportion * (1 - x_proportion)).sum(), (2 * proportion * (1 - proportion)).sum()
    )
    return run.grid.loci.assign(
        information=(1 - unresolved / total.clip(1e-12)).clip(0, 1),
        mean_share=copies / np.where(on_x, ploidy.sum(), 2 * len(proportion)),
    )


def _variance(one: Floats, two: Floats) -> Floats:
    """Of the copies, given the probabilities of one and two."""
    return one + 4 * two - (one + 2 * two) ** 2
