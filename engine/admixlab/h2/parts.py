"""Heritability by chromosome or region, and the locus that may be driving it."""

import numpy as np
import pandas as pd

from admixlab.runtime.arrays import Floats
from admixlab.stats.lmm.components import fit_jointly
from admixlab.stats.lmm.estimators import fit_variance
from admixlab.stats.lmm.low_rank import COARSE, Factors
from admixlab.stats.lmm.reml import shifted
from admixlab.stats.lmm.spectrum import Spectrum, decompose

STANDING_OUT = 4.5  # standard deviations: under 1% of polygenic traits have such a locus


class Partition:
    """Parts of a kinship with `loci` loci in all. `labels` has a row for each, with chrom and cm."""

    def __init__(self, factors: Factors, labels: pd.DataFrame, loci: int) -> None:
        self.factors = factors
        self.labels = labels.loc[list(factors.parts)].reset_index(drop=True)
        self.spectra = [
            decompose(factors.part(name), loci / len(part.loci)) for name, part in factors.parts.items()
        ]

    def fit(self, data: Floats, projected: Floats, method: str, joint: bool, leak: float) -> pd.DataFrame:
        """Each part by itself, as the paper does, less its share by length of the genome's `leak`."""
        fits = [
            shifted(fit_variance(spectrum, data, projected[rows], method), -leak / spectrum.scale, 0)
            for spectrum, rows in zip(self.spectra, self.factors.rows.values(), strict=True)
        ]
        mean = max(float(np.mean([fit.value for fit in fits])), 0)
        table = self.labels.assign(
            h2_local=[fit.value for fit in fits],
            h2_local_se=[fit.se for fit in fits],
            h2_local_low=[fit.low for fit in fits],
            h2_local_high=[fit.high for fit in fits],
            p=[fit.p for fit in fits],
            weight=[_information(spectrum, mean) for spectrum in self.spectra],
        )
        if joint:
            variances, errors = fit_jointly(self.factors.leading(COARSE), data, method)
            scales = np.array([spectrum.scale for spectrum in self.spectra])
            table = table.assign(
                h2_local_joint=(variances - leak) / scales, h2_local_joint_se=errors / scales
            )
        return table


def outstanding_locus(factors: Factors, projected: Floats, h2_local: float) -> int | None:
    """The grid row, if any, whose ancestry follows the trait more closely than a polygenic trait allows."""
    best, row = STANDING_OUT**2, None
    for name, part in factors.parts.items():
        products = part.basis @ projected[factors.rows[name], -1]
        variances = part.basis**2 @ (part.values * (1 + max(h2_local, 0) * part.values))
        scores = factors.people * products**2 / variances.clip(1e-12)
        if scores.max() > best:
            best, row = scores.max(), int(part.loci[scores.argmax() % len(part.loci)])
    return row


def _information(spectrum: Spectrum, h2_local: float) -> float:
    """A part's own standard error grows with its estimate, so as a weight it would favour low estimates."""
    return float(np.sum((spectrum.values / (1 + h2_local * spectrum.values)) ** 2) / 2)
