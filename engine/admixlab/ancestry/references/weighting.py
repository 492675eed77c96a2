"""From raw log-likelihoods to evidence that is as sure as it should be, and favours no ancestry."""

from dataclasses import dataclass

import numpy as np

from admixlab.core.evidence import encode_likelihoods
from admixlab.runtime.arrays import Array, Floats, Mask


@dataclass(frozen=True)
class Weighting:
    """
    scale: multiplies the log-likelihoods, since neighbouring SNPs share what they know.
    offsets: are then added for each cM of each ancestry. A larger or more diverse panel fits anyone better.
    """

    scale: float
    offsets: tuple[float, ...]

    def times(self, weight: float) -> "Weighting":
        return Weighting(self.scale * weight, tuple(offset * weight for offset in self.offsets))

    def codes(self, logs: Floats, cell_cm: Floats, haploid: Mask | None = None) -> Array:
        """`logs` are [cell, haplotype, ancestry, person] or [cell, pair, person], of so many cM each."""
        weighted = logs * np.float32(self.scale)
        if any(self.offsets):
            offsets = np.array(self.offsets, np.float32)[:, None]
            if logs.ndim == 3:
                offsets = offsets[np.array(np.triu_indices(len(offsets)))].sum(axis=0)
                offsets = offsets if haploid is None else offsets / (1 + haploid).astype(np.float32)
            called = np.ptp(logs, axis=-2, keepdims=True) > 1e-4
            weighted += called * cell_cm.astype(np.float32).reshape(-1, *[1] * (logs.ndim - 1)) * offsets
        return encode_likelihoods(weighted)
