"""The ancestral populations of a design: their markers, their reference people, and haplotypes from them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from admixlab.core.settings.simulate import SimulateSettings
from admixlab.core.study import GenotypeArray, References, Study
from admixlab.core.tracts import Genome, Tracts
from admixlab.runtime.arrays import Array, Floats, slices
from admixlab.simulation import variants

CELLS_PER_BLOCK = 2**20
UNLINKED_PER_CHROMOSOME = 46  # Zaitlen's 1,000 SNPs then fill 22 chromosomes


@dataclass(frozen=True, eq=False)
class Source:
    """`alleles(tracts, rng)` gives int8 [haplotype, marker]; `frequencies` are its own [marker, ancestry]."""

    genome: Genome
    frequencies: Floats
    alleles: Callable[[Tracts, np.random.Generator], Array]
    reference_counts: Array
    references: References | None


def independent_markers(
    proportions: pd.Series, settings: SimulateSettings, rng: np.random.Generator
) -> Source:
    """Markers in no LD within an ancestry. The references have drifted from the ancestors, by tau."""
    count, ancestries = settings.markers, len(proportions)
    if settings.design == "panel":
        modern = variants.informative_frequencies(count, ancestries, settings.difference, rng)
    else:
        keep: dict[str, Callable[[Floats], Any]] = {
            "unselected": lambda drawn: variants.is_common(drawn @ proportions.to_numpy()),
            "zaitlen1": lambda drawn: np.ones(len(drawn), bool),
            "zaitlen2": lambda drawn: variants.is_common(drawn).all(axis=1),
        }
        modern = variants.drifted_frequencies(count, ancestries, settings.fst, keep[settings.design], rng)
    unlinked = settings.design == "zaitlen1"
    genome = Genome(_unlinked_markers(count) if unlinked else variants.draw_markers(settings, rng))
    counts, references = _independent_references(tuple(proportions.index), modern, settings.references, rng)
    return _independent(genome, variants.drift(modern, settings.tau, rng), counts, references)


def given_panel(study: Study, settings: SimulateSettings, rng: np.random.Generator) -> Source:
    """A study's markers, with frequencies drawn from its reference counts as in Patterson's appendix B.

    Real reference people are in LD, unlike this cohort, so simulated ones take their place.
    """
    counts, references = study.reference_counts, None
    modern = rng.beta(counts[..., 0] + 1.0, counts[..., 1] + 1.0)
    if study.references:
        counts, references = _independent_references(study.ancestries, modern, settings.references, rng)
    return _independent(Genome(study.markers), variants.drift(modern, settings.tau, rng), counts, references)


def draw_references(
    names: tuple[str, ...], each: int, markers: int, unadmixed: Callable[[int, int], Array], phased: bool
) -> tuple[Array, References | None]:
    """Allele counts, and `each` women of every ancestry, from `unadmixed(ancestry, haplotypes)`."""
    values = np.empty((markers, len(names), each, 2), np.int8)
    counted = np.zeros((markers, len(names)), np.int32)
    for ancestry in range(len(names)):
        for block in people_blocks(each, markers):
            alleles = unadmixed(ancestry, 2 * (block.stop - block.start))
            values[:, ancestry, block] = alleles.T.reshape(markers, -1, 2)
            counted[:, ancestry] += alleles.sum(axis=0, dtype=np.int32)
    counts = np.stack([counted, 2 * each - counted], axis=-1)
    if not each:
        return counts, None
    pairs = values.reshape(markers, -1, 2)
    people = pd.DataFrame({"sex": "F", "ancestry": np.repeat(names, each)}, numbered("R", len(names) * each))
    return counts, References(people, GenotypeArray(pairs if phased else pairs[..., 0] + pairs[..., 1]))


def people_blocks(people: int, columns: int) -> list[slice]:
    return slices(people, min(max(CELLS_PER_BLOCK // columns, 16), 1024))


def numbered(prefix: str, count: int) -> pd.Index:
    """Ids that sort in their own order."""
    return pd.Index([f"{prefix}{number + 1:0{len(str(count))}}" for number in range(count)], name="id")


def _independent_references(
    names: tuple[str, ...], frequencies: Floats, each: int, rng: np.random.Generator
) -> tuple[Array, References | None]:
    def unadmixed(ancestry: int, haplotypes: int) -> Array:
        everywhere = np.zeros((haplotypes, len(frequencies)), np.int8)
        return variants.draw_alleles(everywhere, frequencies[:, [ancestry]], rng)

    return draw_references(names, each, len(frequencies), unadmixed, phased=False)


def _independent(genome: Genome, frequencies: Floats, counts: Array, references: References | None) -> Source:
    def alleles(tracts: Tracts, rng: np.random.Generator) -> Array:
        return variants.draw_alleles(tracts.at(genome.marker_places), frequencies, rng)

    return Source(genome, frequencies, alleles, counts, references)


def _unlinked_markers(count: int) -> pd.DataFrame:
    """A marker at every cM, so that a run's grid is the markers."""
    parts = np.array_split(np.arange(count), min(-(-count // UNLINKED_PER_CHROMOSOME), 22))
    names = [str(number + 1) for number in range(len(parts))]
    return variants.marker_table(names, [np.arange(len(part), dtype=float) for part in parts])
