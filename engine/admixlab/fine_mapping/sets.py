"""One region's inclusion probabilities and credible sets."""

from dataclasses import dataclass

import numpy as np

from admixlab.core.settings.finemap import FinemapSettings
from admixlab.fine_mapping.candidates import Candidates
from admixlab.runtime.arrays import Floats, Integers, spread
from admixlab.stats.glm import NullModel
from admixlab.stats.susie import credible_set, inclusion
from admixlab.stats.susie_screening import screened_susie
from admixlab.variants.alleles import Variants

LIKELY = 0.9  # that an effect exists and is a typed variant's, for it to have a credible set
MOST_LOCI, MOST_FOR_PURITY = 40, 100


@dataclass(frozen=True, eq=False)
class CredibleSet:
    """`rows` of the region's variants, the likeliest first, whose `copies` [person] are the first's.

    `acts_in` is an ancestry's name, if the effect is most likely that ancestry's alone.
    """

    rows: Integers
    probability: float
    purity: float
    acts_in: str | None
    copies: Floats


@dataclass(frozen=True, eq=False)
class Posterior:
    """`untyped` is the probability of an effect that local ancestry shows better than any variant does."""

    pip: Floats
    sets: list[CredibleSet]
    untyped: float


def posterior(variants: Variants, loci: Integers, model: NullModel, settings: FinemapSettings) -> Posterior:
    """`loci` are the region's rows of the run's grid. `model` is of the people of `variants`."""
    run, count = variants.run, len(variants)
    ancestries = range(len(run.ancestries) * settings.use_ancestry)
    loci = loci[spread(len(loci), MOST_LOCI)]
    each = [run.grid.dosage(k, variants.people, loci) for k in ancestries]
    local = np.hstack([np.zeros((len(variants.people), 0)), *each])
    candidates = Candidates(variants, local - local.mean(axis=0), 1 + len(ancestries), model)
    if not count or (prior := candidates.prior(settings.causal)) is None:
        return Posterior(np.zeros(count), [], np.nan)
    probability = screened_susie(model, candidates.columns, prior, settings.causal)
    by_way = probability[:, : candidates.typed].reshape(-1, count, candidates.ways)
    by_variant = by_way.sum(axis=2)
    sets: list[CredibleSet] = []
    for effect in np.flatnonzero(by_variant.sum(axis=1) >= LIKELY):
        rows = credible_set(by_variant[effect], settings.coverage)
        # A variant whose effect differs between ancestries takes several effects.
        if any(rows[0] in earlier.rows or earlier.rows[0] in rows for earlier in sets):
            continue
        way = int(by_way[effect, rows[0]].argmax())
        columns = rows * candidates.ways + way
        name = run.ancestries[way - 1] if way else None
        purity, copies = _purity(candidates, columns), candidates.copies(columns[0])
        sets.append(CredibleSet(rows, float(by_variant[effect].sum()), purity, name, copies))
    untyped = inclusion(probability[:, candidates.typed :].sum(axis=1))
    return Posterior(inclusion(by_variant), sets, float(untyped))


def _purity(candidates: Candidates, columns: Integers) -> float:
    """The least correlation between two of them, given the covariates."""
    values = candidates.model.adjusted(candidates.read(columns[spread(len(columns), MOST_FOR_PURITY)]))
    values /= np.linalg.norm(values, axis=0) + 1e-12
    return float(np.abs(values.T @ values).min().clip(max=1))
