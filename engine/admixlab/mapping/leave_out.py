"""Patterson's leave1out: which single marker does most for a peak."""

from dataclasses import dataclass, replace

import numpy as np

from admixlab.core.genome import chromosome_slices
from admixlab.mapping.excess import Excess
from admixlab.runtime.arrays import Floats, Integers, Mask
from admixlab.stats.glm import NullModel

CANDIDATES = 12
CONTEXT = 40


@dataclass(frozen=True)
class LeftOut:
    """The marker's id, and the part of the regression's z that remains without it."""

    marker: str
    remaining_z: float


def strongest_marker(
    excess: Excess, ancestry: int, people: Integers, locus: int, cases: Mask | None, model: NullModel | None
) -> LeftOut | None:
    """Of the markers nearest to `locus`, the one whose loss most shrinks the excess in `cases`.

    Without `cases`, it is the one that most shrinks z. None if the run has no single markers to leave out.
    """
    run, evidence = excess.run, excess.run.markers
    if not evidence or (frequencies := run.marker_frequencies) is None:
        return None
    from admixlab.ancestry.smoothing import smooth

    at = run.grid.loci.iloc[[locus]].reset_index(drop=True)
    rows = chromosome_slices(evidence.loci)[at["chrom"][0]]
    distances = np.abs(evidence.loci["cm"].to_numpy()[rows] - at["cm"][0])
    nearest = rows.start + np.argsort(distances, kind="stable")[:CONTEXT]
    if len(nearest) < 2:
        return None
    first = nearest.min()
    genotypes = np.asarray(evidence.genotypes[first : nearest.max() + 1])[:, people]
    on_x = excess.on_x[locus]
    proportions = (excess.x_proportions if on_x else excess.proportions)[people]
    generations = run.global_ancestry.on(on_x).generations[people]
    expected = proportions[:, ancestry] * (evidence.x_ploidy[people] if on_x else 2)

    def statistics(markers: Integers) -> Floats:
        markers = np.sort(markers)
        nearby = replace(
            evidence,
            loci=evidence.loci.iloc[markers].reset_index(drop=True),
            genotypes=genotypes[markers - first],
            reference_counts=evidence.reference_counts[markers],
            x_ploidy=evidence.x_ploidy[people],
        )
        one, two = smooth(nearby, proportions, generations, at, frequencies[markers])[ancestry, :, :, 0]
        copies = one + 2 * two - expected
        z = model.contributions(copies).sum() if model else np.nan
        return np.array([z if cases is None else copies[cases].sum(), z])

    without = [statistics(np.delete(nearest, index)) for index in range(len(nearest[:CANDIDATES]))]
    remaining = np.array(without) / statistics(nearest)
    strongest = remaining[:, 0].argmin()
    return LeftOut(str(evidence.loci["id"].iloc[nearest[strongest]]), remaining[strongest, 1])
