"""Choosing a panel of markers."""

import heapq
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from admixlab.ancestry.starting import reference_frequencies
from admixlab.core.genome import chromosome_slices
from admixlab.core.kinds import require_kind
from admixlab.core.settings.design import PanelSettings
from admixlab.core.study import Study
from admixlab.design.information import planned_proportions, usable_panel
from admixlab.runtime.arrays import Floats
from admixlab.runtime.errors import InputError
from admixlab.runtime.keywords import takes

CANDIDATES = 100_000
POINT_CM = 1.0
MOST_POINTS = 400


@takes(PanelSettings)
def choose_panel(study: Study, markers: int, **values: Any) -> Study:
    """Choose the markers that together say most about ancestry along the genome.

    Ancestry has correlation exp(-generations x distance), and a marker is a noisy reading of it. Each
    step takes the marker that most lowers the variance left after the best linear prediction.

    Parameters
    ----------
    study : Study
        The candidates, with reference people or counts.
    markers : int
        How many to choose.

    Returns
    -------
    Study
        With only the chosen markers. No two are in LD in the references.

    Raises
    ------
    InputError
        If there are no references, or too few markers are informative and free of LD.

    Examples
    --------
    >>> study = al.simulate(people=2, markers=200, chromosomes=2).study
    >>> len(al.choose_panel(study, 30).markers)
    30
    """
    require_kind(study, "study", Study)
    settings = PanelSettings(markers=markers, **values)
    candidates = usable_panel(study, max(CANDIDATES, markers))
    if markers > len(candidates.markers):
        raise InputError(
            f"Only {len(candidates.markers):,} markers are informative and free of LD. Ask for no more.",
            "markers",
        )
    precisions = _precisions(candidates.reference_counts, planned_proportions(study, settings)[1])
    cm = candidates.markers["cm"].to_numpy()
    queues = [
        _best_first(cm[rows], precisions[:, rows], rows.start, settings.generations)
        for rows in chromosome_slices(candidates.markers).values()
    ]
    chosen = [row for _, row in islice(heapq.merge(*queues), markers)]
    ids = study.markers["id"]
    return study.without(markers=ids[~ids.isin(candidates.markers["id"].iloc[chosen])])


def panel_table(study: Study) -> pd.DataFrame:
    """The markers, with the counted allele's frequency in each ancestry's references."""
    counts = study.reference_counts
    frequencies = pd.DataFrame(counts[..., 0] / counts.sum(axis=-1), columns=study.ancestries)
    columns = ["id", "chrom", "bp", "cm", "counted", "other"]
    return study.markers[columns].join(frequencies.add_prefix("frequency_"))


def _precisions(counts: Floats, proportions: Floats) -> Floats:
    """[ancestry, marker]: r2 / (1 - r2), for the r2 of a chromosome's allele with having that ancestry."""
    frequencies = reference_frequencies(counts)
    overall = (frequencies @ proportions)[:, None]
    r2 = proportions / (1 - proportions) * (frequencies - overall) ** 2 / (overall * (1 - overall))
    return (r2 / (1 - r2)).T


def _best_first(
    cm: Floats, precisions: Floats, first_row: int, generations: float
) -> Iterator[tuple[float, int]]:
    """One chromosome's markers as the change in variance and the row, each given those before it."""
    spacing = max(POINT_CM, (cm[-1] - cm[0]) / MOST_POINTS)
    point = np.rint((cm - cm[0]) / spacing).astype(int)
    morgans = np.arange(point[-1] + 1) * spacing / 100
    covariance = np.tile(np.exp(-generations * np.abs(morgans[:, None] - morgans)), (len(precisions), 1, 1))
    taken = np.zeros(len(cm), bool)
    for _ in cm:
        reach = np.einsum("kij,kij->ki", covariance, covariance)[:, point]
        weights = precisions / (1 + precisions * covariance[:, point, point])
        gains = np.where(taken, -1, (weights * reach).sum(axis=0))
        best = int(gains.argmax())
        yield -spacing * gains[best], first_row + best
        taken[best] = True
        column = covariance[:, point[best]] * np.sqrt(weights[:, [best]])
        covariance -= column[:, :, None] * column[:, None, :]
