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
    mixed: are added to pairs, for each cM with a single copy of each ancestry. Scaling a likelihood tips the
        balance between two like copies and two unlike ones.
    """

    scale: float
    offsets: tuple[float, ...] = ()
    mixed: tuple[float, ...] = ()

    def times(self, weight: float) -> "Weighting":
        offsets, mixed = (tuple(value * weight for value in each) for each in (self.offsets, self.mixed))
        return Weighting(self.scale * weight, offsets, mixed)

    def shifted(self, steps: Floats) -> "Weighting":
        """`steps` [2, ancestry] are added to the offsets, and to those of mixed pairs."""
        offsets, mixed = (
            tuple((step + (own or 0)).tolist())
            for step, own in zip(steps, (self.offsets, self.mixed), strict=True)
        )
        return Weighting(self.scale, offsets, mixed)

    def codes(self, logs: Floats, cell_cm: Floats, haploid: Mask | None = None) -> Array:
        """`logs` are [cell, haplotype, ancestry, person] or [cell, pair, person], of so many cM each."""
        weighted = logs * np.float32(self.scale)
        if any(self.offsets + self.mixed):
            offsets = np.array(self.offsets, np.float32)[:, None]
            if logs.ndim == 3:
                mixed = np.array(self.mixed or [0] * len(offsets), np.float32)[:, None]
                a, b = np.triu_indices(len(offsets))
                diploid = offsets[a] + offsets[b] + (mixed[a] + mixed[b]) * (a != b)[:, None]
                offsets = diploid if haploid is None else np.where(haploid, offsets[a], diploid)
            called = np.ptp(logs, axis=-2, keepdims=True) > 1e-4
            weighted += called * cell_cm.astype(np.float32).reshape(-1, *[1] * (logs.ndim - 1)) * offsets
        return encode_likelihoods(weighted)
