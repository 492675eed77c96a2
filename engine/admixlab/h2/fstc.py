"""F_STC from reference allele counts (Zaitlen's equations 9, 13 and 15)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np
import pandas as pd
from scipy.special import chdtri

from admixlab.runtime.arrays import Array, Floats, Mask
from admixlab.runtime.errors import InputError, Setting

PAPER_FSTC = 0.182
CLASSES = ["common", "low_frequency", "rare"]
EDGES = [0.5, 0.05, 0.01, 0.0]  # of the minor allele's frequency in the cohort
FEWEST_MARKERS = 100
FEWEST_ALLELES = 4
BLOCKS = 50
# Unselected markers have about a fifth or more of their number below the cut in `_was_selected`.
SELECTED_BELOW = 0.06
HUMP = 1.5


class UnknownFstc(Exception):
    """The references cannot tell F_STC. The message says why."""


@dataclass(frozen=True)
class _Markers:
    """frequencies, and their sampling `noise`: [marker, ancestry]. variances: of a genotype in the cohort."""

    counts: Floats
    frequencies: Floats
    noise: Floats
    variances: Floats
    classes: list[Mask]


def heterozygosity(proportions: Floats, ancestry: int | None) -> float:
    """2 theta (1 - theta) for one ancestry. For all, the chance that two alleles' ancestries differ."""
    theta = proportions / proportions.sum()
    return float(1 - theta @ theta if ancestry is None else 2 * theta[ancestry] * (1 - theta[ancestry]))


def fstc_by_class(counts: Array | None, proportions: Floats, ancestry: int | None) -> pd.DataFrame:
    """`fstc`, `fstc_se` and `markers` for each class; NaN where markers are too few.

    `counts` is [marker, ancestry, 2], and `proportions` the cohort's mean of each ancestry. The others are
    pooled against `ancestry` in those proportions. Without one, it is the mean over all pairs of ancestries,
    weighted by the products of their proportions.
    """
    markers, form = _markers(counts, proportions), _squared_difference(proportions, ancestry)
    common = markers.classes[0]
    if _was_selected(markers.frequencies[common]) or _holds_a_panel(markers.counts[common]):
        raise UnknownFstc("the markers were chosen to differ between ancestries, unlike causal variants")
    # Sampling the references inflates the squared difference, and deflates the heterozygosity.
    squares = (
        np.sum(markers.frequencies @ form * markers.frequencies, axis=1) - markers.noise @ form.diagonal()
    )
    rows = [_mean(squares[member] / markers.variances[member]) for member in markers.classes]
    return pd.DataFrame(rows, pd.Index(CLASSES, name="class"), ["fstc", "fstc_se", "markers"])


def fstc_of_frequencies(frequencies: Floats, proportions: Floats, ancestry: int | None) -> float:
    """F_STC of markers whose frequencies [marker, ancestry] are known."""
    pooled = (frequencies @ proportions / proportions.sum()).clip(0.01, 0.99)
    squares = np.sum(frequencies @ _squared_difference(proportions, ancestry) * frequencies, axis=1)
    return float(np.mean(squares / (2 * pooled * (1 - pooled))))


def ancestry_contrasts(counts: Array | None, proportions: Floats) -> Floats:
    """[ancestry, direction], for `AncestryKinship`: ancestries lie as far apart as their frequencies do.

    Informative markers differ too much, but in about the right ratios. Without references, all lie equally
    far apart.
    """
    centring = np.eye(len(proportions)) - 1 / len(proportions)
    try:
        markers = _markers(counts, proportions)
        weights = markers.classes[0] / markers.variances.clip(1e-9)
        products = markers.frequencies.T * weights @ markers.frequencies - np.diag(weights @ markers.noise)
    except UnknownFstc:
        products = centring
    values, vectors = np.linalg.eigh(centring @ products @ centring)
    kept = values > 1e-6 * values[-1]
    contrasts = vectors[:, kept] * np.sqrt(values[kept]) if values[-1] > 0 else centring[:, 1:]
    return contrasts / np.sqrt(max(np.trace(contrasts.T @ copies_covariance(proportions) @ contrasts), 1e-12))


def copies_covariance(proportions: Floats) -> Floats:
    """[ancestry, ancestry]: that of the copies at a locus, in a cohort with these mean proportions."""
    theta = proportions / proportions.sum()
    return 2 * (np.diag(theta) - np.outer(theta, theta))


def _squared_difference(proportions: Floats, ancestry: int | None) -> Floats:
    """As a quadratic form in a marker's frequencies."""
    if ancestry is None:
        return copies_covariance(proportions) / heterozygosity(proportions, None)
    contrast = -proportions / (proportions.sum() - proportions[ancestry])
    contrast[ancestry] = 1
    return np.outer(contrast, contrast)


def _markers(counts: Array | None, proportions: Floats) -> _Markers:
    if counts is None or not counts.any():
        raise UnknownFstc("the run has no reference allele frequencies")
    counts = counts[(counts.sum(axis=2) >= FEWEST_ALLELES).all(axis=1)].astype(np.float64)
    alleles = counts.sum(axis=2)
    frequencies = counts[..., 0] / alleles
    noise = frequencies * (1 - frequencies) / (alleles - 1)
    pooled = frequencies @ proportions / proportions.sum()
    minor = np.minimum(pooled, 1 - pooled)
    members = [(minor > low) & (minor <= high) for high, low in pairwise(EDGES)]
    if members[0].sum() < FEWEST_MARKERS:
        raise UnknownFstc(f"fewer than {FEWEST_MARKERS} common markers are typed in every reference ancestry")
    return _Markers(counts, frequencies, noise, 2 * (pooled * (1 - pooled) + noise @ proportions**2), members)


def weighted_fstc(classes: pd.DataFrame, class_shares: Sequence[float]) -> tuple[float, float]:
    """F_STC and its standard error, when the classes explain these proportions of heritability."""
    weights = pd.Series(class_shares, CLASSES)
    used = classes[weights > 0]
    if len(thin := used.index[used["fstc"].isna()]):
        raise UnknownFstc(f"the references have fewer than {FEWEST_MARKERS} markers of class {thin[0]}")
    fstc, se = (used["fstc"] * weights).sum(), np.sqrt(((used["fstc_se"] * weights) ** 2).sum())
    if fstc <= 2 * se:
        raise UnknownFstc("the reference ancestries' frequencies do not differ measurably")
    return float(fstc), float(se)


def check_class_shares(class_shares: Sequence[float]) -> None:
    if len(class_shares) != len(CLASSES) or min(class_shares) < 0 or not np.isclose(sum(class_shares), 1):
        raise InputError(
            [
                Setting("class_shares"),
                " needs three proportions that add up to 1: common, low-frequency and rare.",
            ],
            "class_shares",
        )


def _was_selected(frequencies: Floats) -> bool:
    """Under drift most markers differ little between ancestries. In an informative panel almost none does."""
    spread, freedom = frequencies.var(axis=1), frequencies.shape[1] - 1
    return bool(np.mean(spread <= spread.mean() * chdtri(freedom, 0.8) / freedom) < SELECTED_BELOW)


def _holds_a_panel(counts: Floats) -> bool:
    """Under drift, the larger a difference the rarer it is. A panel among ordinary SNPs makes a hump."""
    # So would the few frequencies that small references can have, were they not spread out.
    jitter = np.random.default_rng(1).random(counts.shape[:2])
    frequencies = (counts[..., 0] + jitter) / (counts.sum(axis=2) + 1)
    for first, second in combinations(frequencies.T, 2):
        # The filter on frequency makes humps of its own at small differences, and fixation at the largest.
        markers = np.histogram(np.abs(first - second), bins=6, range=(0.2, 0.8))[0]
        trough = np.minimum.accumulate(markers)
        if np.any(markers - HUMP * trough > 4 * np.sqrt(markers + trough)):
            return True
    return False


def _mean(ratios: Floats) -> tuple[float, float, int]:
    """The error comes from runs of neighbouring markers, which are in linkage disequilibrium."""
    if len(ratios) < FEWEST_MARKERS:
        return np.nan, np.nan, len(ratios)
    means = [block.mean() for block in np.array_split(ratios, BLOCKS)]
    return float(ratios.mean()), float(np.std(means, ddof=1) / np.sqrt(BLOCKS)), len(ratios)
