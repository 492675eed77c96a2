"""Where simulated variants lie, how frequent they are in each ancestry, and who carries them."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from admixlab.core.genome import X
from admixlab.core.settings.simulate import SimulateSettings
from admixlab.runtime.arrays import Array, Floats, Mask
from admixlab.runtime.errors import InputError, Setting

# The lengths of chromosomes 1 to 22 and X in the HapMap map.
LENGTHS_CM = [286, 269, 223, 215, 204, 192, 187, 168, 166, 181, 158, 175]
LENGTHS_CM += [126, 120, 142, 134, 128, 118, 108, 108, 63, 74, 181]
FIRST_BP, BP_PER_CM = 3_000_000, 800_000  # these keep X clear of the pseudo-autosomal regions
COMMON = 0.05
DIFFERENCE_CONCENTRATION = 12  # a spread of 0.14 about a mean difference of 0.57


def draw_markers(settings: SimulateSettings, rng: np.random.Generator) -> pd.DataFrame:
    """Markers from end to end of each chromosome, more evenly spaced than at random."""
    names = [str(number + 1) for number in range(settings.chromosomes)] + [X] * settings.x
    lengths = np.array(LENGTHS_CM[: settings.chromosomes] + LENGTHS_CM[-1:] * settings.x)
    inner = settings.markers - 2 * len(names)
    if inner < 0:
        raise InputError(f"{len(names)} chromosomes need at least {2 * len(names)} markers.", "markers")
    counts = 2 + np.diff(np.rint(inner * lengths.cumsum() / lengths.sum()).astype(int), prepend=0)
    positions = []
    for count, length in zip(counts, lengths, strict=True):
        steps = np.append(0, rng.gamma(2, size=count - 1).cumsum())
        positions.append(length * steps / steps[-1])
    return marker_table(names, positions)


def marker_table(names: list[str], positions: list[Floats]) -> pd.DataFrame:
    """Markers at the `positions` (cM) of each named chromosome."""
    bp = [FIRST_BP + np.rint(cm * BP_PER_CM).astype(np.int64) + np.arange(len(cm)) for cm in positions]
    cm = np.concatenate(positions).round(5)
    chrom = np.repeat(names, [len(part) for part in positions])
    ids = [f"m{number + 1}" for number in range(len(cm))]
    columns = {"chrom": chrom, "bp": np.concatenate(bp), "cm": cm, "id": ids, "counted": "A", "other": "G"}
    return pd.DataFrame(columns)


def informative_frequencies(
    count: int, ancestries: int, difference: float, rng: np.random.Generator
) -> Floats:
    """[marker, ancestry]. Each marker parts the ancestries into two groups, `difference` apart on average."""
    gap = rng.beta(
        DIFFERENCE_CONCENTRATION * difference, DIFFERENCE_CONCENTRATION * (1 - difference), (count, 1)
    )
    is_high = rng.random((count, ancestries)).argsort(axis=1) < rng.integers(1, ancestries, (count, 1))
    return rng.random((count, 1)) * (1 - gap) + gap * is_high


def drifted_frequencies(
    count: int, ancestries: int, fst: float, keep: Callable[[Floats], Mask], rng: np.random.Generator
) -> Floats:
    """[variant, ancestry] under the Balding-Nichols model, of variants that pass `keep`."""
    frequencies, tried = np.empty((0, ancestries)), 0
    while len(frequencies) < count:
        if tried > 1000 * (len(frequencies) + 10):
            raise InputError(
                [Setting("fst", fst), " gives almost no variants of the frequencies wanted."], "fst"
            )
        origin = rng.uniform(0.1, 0.9, (count + 1000, 1)).repeat(ancestries, axis=1)
        drawn = drift(origin, (1 - fst) / fst, rng)
        frequencies, tried = np.vstack([frequencies, drawn[keep(drawn)]]), tried + len(drawn)
    return frequencies[:count]


def drift(frequencies: Floats, concentration: float, rng: np.random.Generator) -> Floats:
    inside = frequencies.clip(1e-9, 1 - 1e-9)
    return rng.beta(concentration * inside, concentration * (1 - inside))


def is_common(frequencies: Floats) -> Mask:
    return np.abs(frequencies - 0.5) < 0.5 - COMMON


def draw_alleles(ancestry: Array, frequencies: Floats, rng: np.random.Generator) -> Array:
    """int8 [haplotype, variant], drawn independently given the `ancestry` there."""
    uniform = random_words(ancestry.shape, rng)
    carries = np.zeros(ancestry.shape, bool)
    for index, limits in enumerate(to_words(frequencies.T)):
        carries |= (ancestry == index) & (uniform < limits)
    return carries.view(np.int8)


def random_words(shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Uniform uint16, four to a draw of the generator."""
    size = int(np.prod(shape))
    return rng.bit_generator.random_raw(size // 4 + 1).view(np.uint16)[:size].reshape(shape)


def to_words(probabilities: Floats) -> Array:
    """Limits that `random_words` fall under with these probabilities."""
    return np.rint(probabilities * 2**16).clip(0, 2**16 - 1).astype(np.uint16, order="C")
