"""How finely calls by haplotype are kept."""

import numpy as np

from admixlab.core.study import Study

SPACINGS_CM = np.array([0.005, 0.01, 0.02, 0.05, 0.1, 0.25])  # each divides the cM that scans use
GRID_BYTES = 4e8
# A grid with so many points to a tract costs r2 about 0.002, and about 0.025.
FINE, COARSE = 250, 20


def call_spacing(study: Study, marker_cm: float, generations: float, others: int = 0) -> float:
    """As fine as the tracts and the markers warrant, while the run stays small. It ignores the machine."""
    tract_cm = 100 / generations
    length = study.markers.groupby("chrom", observed=True)["cm"].agg(np.ptp).sum()
    affordable = bytes_per_locus(len(study.ancestries)) * (len(study.people) + others) * length / GRID_BYTES
    wanted = min(max(tract_cm / FINE, 2 * marker_cm, 2 * affordable), tract_cm / COARSE)
    return float(SPACINGS_CM[max(np.searchsorted(SPACINGS_CM, wanted, side="right") - 1, 0)])


def bytes_per_locus(ancestries: int) -> int:
    """For one person: the evidence, the copies, and the probabilities by haplotype."""
    return 6 * ancestries
