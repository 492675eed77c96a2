"""Additive polygenic traits for a simulated cohort (Zaitlen et al. 2014, Online Methods)."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from admixlab.core.settings.simulate import TraitSettings
from admixlab.core.study import MISSING, Genotypes
from admixlab.runtime import parallel
from admixlab.runtime.arrays import Array, Floats, Integers, Mask, slices
from admixlab.runtime.errors import InputError, Setting
from admixlab.runtime.memory import require_memory
from admixlab.simulation import variants
from admixlab.simulation.sources import people_blocks
from admixlab.simulation.truth import Truth

TRAIT_STREAM = 1
RAREST_CAUSAL = 0.01
BALANCING_TRIES = 100


@dataclass(frozen=True, eq=False, repr=False)
class Traits:
    """Simulated traits.

    `table` and `genetic` (the genetic values) are by id, with a column for each trait.
    `variants` has the causal loci, with `typed`, `uncommon`, their fraction of h2 as `weight`, and `fstc`.
    """

    table: pd.DataFrame
    genetic: pd.DataFrame
    variants: pd.DataFrame
    h2: float

    @property
    def fstc(self) -> float:
        """Of the rarest ancestry against the rest, weighted over the causal variants (equation 13)."""
        return float(self.variants["weight"] @ self.variants["fstc"])


@dataclass(frozen=True, eq=False)
class _Causal:
    """Sorted by place. `marker` is -1 for an untyped variant."""

    places: Integers
    marker: Integers
    frequencies: Floats
    weights: Floats
    uncommon: Array


def check_traits(settings: TraitSettings, people: int) -> None:
    if settings.case_share and not settings.prevalence:
        raise InputError([Setting("case_share"), " needs ", Setting("prevalence"), "."], "case_share")
    if settings.case_share and settings.case_share < settings.prevalence:
        raise InputError([Setting("case_share"), " must be at least the prevalence."], "case_share")
    if settings.prevalence and not 0 < round(settings.prevalence * people) < people:
        raise InputError(
            f"At this prevalence, {people:,} people are all cases or all controls.", "prevalence"
        )
    size = 24 * settings.traits * (people + 2 * settings.causal)
    require_memory(size, "Drawing the traits", "Draw fewer traits at a time.")


def draw_traits(truth: Truth, genotypes: Genotypes, settings: TraitSettings) -> Traits:
    people = len(truth.people)
    check_traits(settings, people)
    rng = np.random.default_rng([settings.seed, TRAIT_STREAM])
    proportions = truth.shares.mean().to_numpy()
    rarest = int(proportions.argmin())
    causal = _draw_causal(truth, proportions, settings, rng)
    overall = causal.frequencies @ proportions
    spread = np.sqrt(2 * overall * (1 - overall))
    standard_difference = (causal.frequencies[:, rarest] - overall) / (1 - proportions[rarest]) / spread
    effects = rng.standard_normal((len(overall), settings.traits)) * np.sqrt(causal.weights)[:, None]
    if settings.balanced:
        _balance(truth, causal, effects, standard_difference, rarest, rng)
    genetic = _genetic_values(truth, genotypes, causal, (effects / spread[:, None]).astype(np.float32), rng)
    genetic -= genetic.mean(axis=0)
    genetic *= np.sqrt(settings.h2) / genetic.std(axis=0).clip(1e-12)

    noise_variance = 1 + (settings.noise_ratio - 1) * truth.shares.to_numpy()[:, [rarest]]
    noise_variance *= (1 - settings.h2) / noise_variance.mean()
    values = genetic + np.sqrt(noise_variance) * rng.standard_normal(genetic.shape)
    if settings.prevalence:
        values = np.column_stack([_status(liability, settings, rng) for liability in values.T])
    names = ["trait"] if settings.traits == 1 else [f"trait{n + 1}" for n in range(settings.traits)]
    loci = truth.genome.loci(causal.places).assign(
        typed=causal.marker >= 0, uncommon=causal.uncommon, weight=causal.weights, fstc=standard_difference**2
    )
    by_id = partial(pd.DataFrame, index=truth.people.index, columns=names)
    return Traits(by_id(values), by_id(genetic), loci, settings.h2)


def _draw_causal(
    truth: Truth, proportions: Floats, settings: TraitSettings, rng: np.random.Generator
) -> _Causal:
    """`causal` common variants on the autosomes, and as many uncommon ones if those have an effect."""
    genome, count = truth.genome, settings.causal
    if not genome.x_start:
        raise InputError("Traits are simulated on the autosomes. Give markers on some.")
    drifted = partial(variants.drifted_frequencies, count, len(proportions), settings.fst, rng=rng)
    if settings.typed:
        varies = _varies(truth.frequencies @ proportions)
        marker = rng.permutation(np.flatnonzero(varies & (genome.marker_places < genome.x_start)))[:count]
        places, frequencies = genome.marker_places[marker], truth.frequencies[marker]
    else:
        marker, places = np.full(count, -1), rng.integers(genome.x_start, size=count)
        frequencies = drifted(lambda drawn: variants.is_common(drawn @ proportions))
    common = len(places)
    weights = np.full(common, (1 - settings.uncommon) / common)
    if settings.uncommon:
        uncommon = drifted(
            lambda drawn: ~variants.is_common(drawn).all(axis=1) & _varies(drawn @ proportions)
        )
        marker = np.append(marker, np.full(count, -1))
        places = np.append(places, rng.integers(genome.x_start, size=count))
        frequencies = np.vstack([frequencies, uncommon])
        weights = np.append(weights, np.full(count, settings.uncommon / count))
    order = places.argsort(kind="stable")
    return _Causal(places[order], marker[order], frequencies[order], weights[order], order >= common)


def _varies(frequencies: Floats) -> Mask:
    return np.abs(frequencies - 0.5) < 0.5 - RAREST_CAUSAL


def _genetic_values(
    truth: Truth, genotypes: Genotypes, causal: _Causal, effects: Floats, rng: np.random.Generator
) -> Floats:
    values = np.zeros((len(truth.people), effects.shape[1]))
    typed, untyped = np.flatnonzero(causal.marker >= 0), np.flatnonzero(causal.marker < 0)
    for block in slices(len(typed), max(2**23 // len(values), 16)):
        counts = genotypes.counts(causal.marker[typed[block]])
        called = counts != MISSING
        means = (counts * called).sum(axis=1, keepdims=True) / called.sum(axis=1, keepdims=True).clip(1)
        values += np.where(called, counts, means.astype(np.float32)).T @ effects[typed[block]]
    if not len(untyped):
        return values
    places, frequencies, effects = causal.places[untyped], causal.frequencies[untyped], effects[untyped]

    def of_untyped(people: slice, rng: np.random.Generator) -> Floats:
        alleles = variants.draw_alleles(truth.haplotypes.of_people(people).at(places), frequencies, rng)
        return (alleles[::2] + alleles[1::2]).astype(np.float32) @ effects

    blocks = people_blocks(len(values), len(places))
    for block, part in zip(
        blocks, parallel.imap(of_untyped, blocks, rng.spawn(len(blocks)), local=True), strict=True
    ):
        values[block] += part
    return values


def _balance(
    truth: Truth,
    causal: _Causal,
    effects: Floats,
    of_ancestry: Floats,
    ancestry: int,
    rng: np.random.Generator,
) -> None:
    """Flip effects' signs, so that each chromosome's ancestry explains the variance due to its length.

    By chance, a chromosome's few tracts often explain half or twice that. `of_ancestry` is the change in
    each standardised genotype for a copy of the ancestry.
    """
    sample, genome = slice(0, 2000), truth.genome
    excess = (
        truth.copies(genome.loci(causal.places), ancestry, sample)
        - 2 * truth.shares.to_numpy()[sample, [ancestry]]
    )
    due = excess.var(axis=0) @ (causal.weights * of_ancestry**2) * genome.sizes / genome.x_start
    chromosomes = genome.chromosomes(causal.places)
    for chromosome in np.unique(chromosomes):
        rows = chromosomes == chromosome
        covariance = np.atleast_2d(np.cov((excess[:, rows] * of_ancestry[rows]).T))
        for own in effects.T:
            tries = own[rows] * rng.choice([-1, 1], (BALANCING_TRIES, rows.sum()))
            own[rows] = tries[np.abs(((tries @ covariance) * tries).sum(axis=1) - due[chromosome]).argmin()]


def _status(liability: Floats, settings: TraitSettings, rng: np.random.Generator) -> Floats:
    cases = round(settings.prevalence * len(liability))
    order = np.argpartition(-liability, cases)
    controls = order[cases:]
    if settings.case_share:
        wanted = min(round(cases / settings.case_share) - cases, len(controls))
        controls = rng.choice(controls, wanted, replace=False)
    status = np.full(len(liability), np.nan)
    status[order[:cases]], status[controls] = 1, 0
    return status
