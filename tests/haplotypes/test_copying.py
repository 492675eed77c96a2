"""The kernels against the Li and Stephens model as written: dense matrices, float64, a SNP at a time."""

import numpy as np
import pandas as pd
import pytest

from admixlab.ancestry.haplotypes import scoring
from admixlab.ancestry.haplotypes.phased import phased
from admixlab.ancestry.haplotypes.words import word_edges
from admixlab.ancestry.references.panel import Panel
from admixlab.ancestry.references.targets import Group, Targets
from admixlab.core.study import MISSING, GenotypeArray


def panel_of(alleles, cm, ancestry):
    markers = pd.DataFrame({"chrom": "1", "bp": np.arange(len(cm)), "cm": cm, "row": np.arange(len(cm))})
    people = np.arange(len(ancestry))
    return Panel(markers, np.packbits(alleles, axis=1), people, np.array(ancestry), np.full(len(people), 2))


def plain_pass(references, sources, haplotype, edges, centres, jumps):
    """[word, ancestry]: the log probability of each word, given its ancestry and the words before it."""
    k, same = sources.max() + 1, sources[:, None] == sources
    own = 1 / np.bincount(sources)[sources]
    state, logs = own / k, []
    for word, (start, stop) in enumerate(edges):
        if word:
            jump, change = -np.expm1(
                -np.array([jumps, scoring.CHANGES_PER_MORGAN]) * abs(centres[word] - centres[word - 1]) / 100
            )
            state = state @ (
                (1 - change) * ((1 - jump) * np.eye(len(own)) + jump * same * own) + change * own / k
            )
        seen = haplotype[start:stop, None]
        after = state * 2.0 ** (
            -7 * np.minimum(((references[start:stop] != seen) & (seen != MISSING)).sum(axis=0), 3)
        )
        logs.append(np.log(np.bincount(sources, after) / np.bincount(sources, state)))
        state = after / after.sum()
    return np.array(logs)


@pytest.mark.parametrize(("sizes", "generations"), [((3, 20, 17), 8), ((40, 5), 200)])
def test_emissions_match_a_plain_li_and_stephens_pass(sizes, generations):
    rng = np.random.default_rng(sum(sizes))
    cm, ancestry = (
        np.cumsum(rng.choice([0.002, 0.004, 0.2], 300, p=[0.5, 0.48, 0.02])),
        np.repeat(range(len(sizes)), sizes),
    )
    references = (rng.random((300, 2 * len(ancestry))) < rng.beta(0.3, 0.6, (300, 1))).astype(np.int8)
    cohort = references[
        np.arange(300)[:, None], rng.integers(references.shape[1], size=(6, 22)).repeat(50, axis=0)
    ]
    cohort[rng.random(cohort.shape) < 0.05] = MISSING
    left_out = np.array([1, len(ancestry) - 1])
    groups = [Group(slice(0, 9), left_out[:0]), Group(slice(9, 11), left_out)]
    reader = scoring.Copying(panel_of(references, cm, ancestry), generations, cell_cm=1e-6)
    ours = reader.scores(Targets(GenotypeArray(cohort.reshape(300, 11, 2)), np.full(11, 2), groups))

    starts = word_edges(cm, reader.width)
    edges = np.column_stack([starts[:-1], starts[1:]])
    centres = (cm[starts[:-1]] + cm[starts[1:] - 1]) / 2
    for column in (0, 7, 21):
        used = ~np.isin(np.arange(references.shape[1]) // 2, left_out if column >= 18 else [])
        given = references[:, used], ancestry.repeat(2)[used], cohort[:, column]
        forward, backward = (
            plain_pass(*given, edges, centres, 300),
            plain_pass(*given, edges[::-1], centres[::-1], 300),
        )
        np.testing.assert_allclose(
            ours[:, column % 2, :, column // 2], (forward + backward[::-1]) / 2, atol=2e-4
        )


def test_phasing_keeps_the_genotypes_and_recovers_copied_haplotypes():
    rng = np.random.default_rng(0)
    references = (rng.random((2000, 80)) < rng.beta(0.6, 0.6, (2000, 1))).astype(np.int8)
    truth = references[np.arange(2000)[:, None], rng.integers(80, size=(1, 42))].reshape(2000, 21, 2)
    counts = truth.sum(axis=2, dtype=np.int8)
    counts[rng.random(counts.shape) < 0.03] = MISSING
    panel = panel_of(references, np.arange(2000) * 0.01, [0] * 25 + [1] * 15)
    ours = phased(panel, Targets.of_cohort(GenotypeArray(counts), np.full(21, 2)))
    np.testing.assert_array_equal(ours.counts(np.arange(2000)), counts)
    agrees = ours.haplotypes(np.arange(2000))[..., 0] == truth[..., 0]
    assert sum(np.count_nonzero(np.diff(agrees[counts[:, person] == 1, person])) for person in range(21)) <= 2
