"""The genome-wide LOD of the chains' current state, for watching a fit. It never feeds back into it."""

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from admixlab.ancestry.bayes_factors import factors_of_blocks
from admixlab.ancestry.blocks import make_blocks
from admixlab.ancestry.mcmc.chain import Chain
from admixlab.ancestry.preparation import Subject
from admixlab.ancestry.smoothing import Parameters
from admixlab.core.evidence import TractCounts
from admixlab.core.genome import even_grid
from admixlab.core.settings.scan import ScanSettings
from admixlab.runtime.arrays import Floats

EVERY = 10  # iterations
SPACING_CM = 2.0


class GenomeScore:
    """The paper's score with the default risks, for the rarest ancestry, in the cases that are sampled."""

    def __init__(self, subject: Subject, trait: pd.Series) -> None:
        values = trait[~trait.index.duplicated()].reindex(subject.sampled_ids)
        cases = np.flatnonzero(values == 1) if values.dropna().isin([0, 1]).all() else np.empty(0, int)
        evidence = subject.sampled
        self._loci = even_grid(evidence.loci, SPACING_CM)
        counted = isinstance(evidence, TractCounts)  # these say nothing of single loci
        self.blocks = [] if counted else make_blocks(evidence, len(subject.ancestries), cases, self._loci)
        self._risks = np.array(ScanSettings().risk)[:, None] ** np.arange(3.0)

    def is_due(self, iteration: int) -> bool:
        return iteration % EVERY == 0

    def of(self, chains: list[Chain]) -> Floats:
        autosomes, x = (np.stack([chain.parents(on_x) for chain in chains]) for on_x in (False, True))
        frequencies = [chain.ancestral for chain in chains if chain.ancestral is not None]
        parameters = Parameters(autosomes, x, np.stack(frequencies) if frequencies else None)
        rarest = int(autosomes[..., :-1].mean(axis=(0, 1, 2)).argmin())
        factors = factors_of_blocks(self.blocks, parameters, self._loci, rarest, self._risks)
        return logsumexp(factors, axis=(1, 2), b=1 / factors[0].size) / np.log(10)
