"""SNPs in LD within each ancestry, quickly enough for whole genomes.

A haplotype holds a point on a circle, and draws a new one now and then along the chromosome. In each
short block the circle is cut into founders, of sizes that have drifted apart in the ancestries, and a
SNP's counted allele belongs to an arc of founders. Frequencies then follow the Balding-Nichols model.
"""

import numpy as np
import pandas as pd

from admixlab.core.settings.simulate import SimulateSettings
from admixlab.core.tracts import STEPS_PER_CM, Genome, Tracts, draw_starts, spread
from admixlab.runtime.arrays import Array, Integers
from admixlab.simulation import variants
from admixlab.simulation.sources import Source, draw_references

# These give about the LD of HapMap 3: a mean r2 of 0.2 at 0.013 cM, and 0.04 at 0.1 cM.
FOUNDERS = 8
BLOCK_CM = 0.1
SWITCHES_PER_MORGAN = 700
MUTATION = 0.002


def linked_markers(proportions: pd.Series, settings: SimulateSettings, rng: np.random.Generator) -> Source:
    genome = Genome(variants.draw_markers(settings, rng))
    markers = len(genome.markers)
    arc_starts, arc_widths = _draw_arcs(genome.marker_places, len(proportions), settings.fst, rng)

    def haplotypes(ancestry: Array, rng: np.random.Generator) -> Array:
        """`ancestry` is [haplotype, marker], or [haplotype, 1] for unadmixed people."""
        switches = draw_starts(genome, np.full((len(ancestry), 2), SWITCHES_PER_MORGAN), rng)
        points = spread(switches, variants.random_words(switches.shape, rng), genome.marker_places)
        carries = np.zeros(points.shape, bool)
        for index in range(ancestry.min(), ancestry.max() + 1):
            # The subtraction wraps around, which closes the circle.
            carries |= (ancestry == index) & (points - arc_starts[index] < arc_widths[index])
        carries.ravel()[rng.integers(carries.size, size=rng.poisson(MUTATION * carries.size))] ^= True
        return carries.view(np.int8)

    def admixed(tracts: Tracts, rng: np.random.Generator) -> Array:
        return haplotypes(tracts.at(genome.marker_places), rng)

    def unadmixed(ancestry: int, count: int) -> Array:
        return haplotypes(np.full((count, 1), ancestry, np.int8), rng)

    counts, references = draw_references(
        tuple(proportions.index), settings.references, markers, unadmixed, True
    )
    frequencies = MUTATION + (1 - 2 * MUTATION) * arc_widths.T / 2**16
    return Source(genome, frequencies, admixed, counts, references)


def _draw_arcs(
    places: Integers, ancestries: int, fst: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The start and width of each SNP's arc, as uint16 [ancestry, marker]."""
    block = np.unique(places // round(BLOCK_CM * STEPS_PER_CM), return_inverse=True)[1]
    origin = rng.dirichlet(np.ones(FOUNDERS), block[-1] + 1)
    sizes = rng.gamma(origin * (1 - fst) / fst, size=(ancestries, *origin.shape)) + 1e-300
    sizes /= sizes.sum(axis=-1, keepdims=True)
    edges = np.concatenate([np.zeros_like(sizes[..., :1]), sizes, sizes], axis=-1).cumsum(axis=-1)
    first = rng.integers(FOUNDERS, size=len(places))
    starts = edges[:, block, first]
    widths = edges[:, block, first + rng.integers(1, FOUNDERS, len(places))] - starts
    return variants.to_words(starts), variants.to_words(widths)
