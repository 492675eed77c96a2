"""Starting values by EM, treating loci as unlinked."""

from functools import partial

import numpy as np

from admixlab.ancestry.blocks import BLOCK, marker_table, pair_of_state
from admixlab.core.evidence import MarkerEvidence, SampledEvidence, TractCounts, WindowEvidence
from admixlab.core.genome import X
from admixlab.core.study import MISSING
from admixlab.runtime import parallel
from admixlab.runtime.arrays import Array, Floats, Integers, slices, spread
from admixlab.stats.centring import centred


def starting_values(evidence: SampledEvidence, ancestries: int) -> tuple[Floats, Floats | None]:
    """Proportions [person, ancestry] and, for marker evidence, frequencies [marker, ancestry]."""
    if isinstance(evidence, TractCounts):
        tracts = evidence.tracts[0] + 0.5
        return tracts / tracts.sum(axis=1, keepdims=True), None
    if isinstance(evidence, WindowEvidence):
        return unlinked_proportions(evidence, ancestries), None
    frequencies = reference_frequencies(evidence.reference_counts)
    if not evidence.reference_counts.any():
        sample = evidence.genotypes[:, spread(len(evidence.x_ploidy), 4000)]
        frequencies = frequencies_given_proportions(sample, blind_proportions(sample))
    return unlinked_proportions(evidence, ancestries, frequencies), frequencies


def reference_frequencies(counts: Array) -> Floats:
    """Posterior means under a uniform prior, from counts [..., 2]."""
    return (counts[..., 0] + 1) / (counts.sum(axis=-1) + 2)


def unlinked_proportions(
    evidence: MarkerEvidence | WindowEvidence,
    ancestries: int,
    frequencies: Floats | None = None,
    loci: int = 200,
    rounds: int = 12,
) -> Floats:
    """Each person's proportions [person, ancestry], from up to `loci` autosomal loci."""
    rows = spread(int((evidence.loci["chrom"] != X).sum()), loci)
    task = partial(_block_proportions, evidence, ancestries, frequencies, rows, rounds)
    return np.concatenate(list(parallel.imap(task, slices(len(evidence.x_ploidy), BLOCK), local=True)))


def _block_proportions(
    evidence: MarkerEvidence | WindowEvidence,
    k: int,
    frequencies: Floats | None,
    rows: Integers,
    rounds: int,
    people: slice,
) -> Floats:
    if isinstance(evidence, MarkerEvidence):
        assert frequencies is not None
        table = marker_table(frequencies[rows])
        likelihoods = table[np.arange(len(rows)), :, evidence.genotypes[rows, people].T]
    else:
        roots = evidence.codes[rows, :, people][:, pair_of_state(k)].transpose(2, 0, 1)
        likelihoods = np.square(np.square(roots.astype(np.float32, order="C")))
    proportions = np.full((len(likelihoods), k), 1 / k, np.float32)
    for _ in range(rounds):
        prior = (proportions[:, :, None] * proportions[:, None, :]).reshape(-1, 1, k * k)
        posterior = prior * ((1 / (prior @ likelihoods.mT)) @ likelihoods)
        proportions = (2 * posterior.reshape(-1, k, k).sum(axis=2) + 1) / (2 * len(rows) + k)
    return proportions.astype(np.float64)


def blind_proportions(genotypes: Array) -> Floats:
    """Two ancestries' proportions without references, from the first principal component of genotypes
    [marker, person]. The first ancestry is the commoner: a cohort trails off toward its rarer one.
    """
    values, means = centred(genotypes)
    score: Floats = np.random.default_rng(0).standard_normal(values.shape[1:], np.float32)
    for _ in range(20):
        score = values.T @ (values @ score)
        score /= max(float(np.linalg.norm(score)), 1e-30)
    score *= np.sign((score**3).sum())
    # The least admixed are taken to be unadmixed, and the most to be as far as allele frequencies allow.
    score -= np.quantile(score, 0.02)
    slopes = values @ (score - score.mean()) / max(float(score.var()) * len(score), 1e-30)
    room = np.where(slopes > 0, 2 - means, means) / np.maximum(np.abs(slopes), 1e-30)
    farthest = max(np.quantile(room[room > 0], 0.05) + score.mean(), score.max(), 1e-30) if room.any() else 1
    rarer = (score / farthest).clip(0.01, 0.99).astype(np.float64)
    return np.column_stack([1 - rarer, rarer])


def frequencies_given_proportions(genotypes: Array, proportions: Floats) -> Floats:
    """[marker, ancestry], by least squares."""
    called = (genotypes != MISSING).astype(np.float32)
    k = proportions.shape[1]
    normal = (called @ (proportions[:, :, None] * proportions[:, None, :]).reshape(-1, k * k)).reshape(
        -1, k, k
    )
    observed = (genotypes * called / 2) @ proportions
    ridge = 0.01
    return np.linalg.solve(normal + ridge * np.eye(k), (observed + ridge / 2)[..., None])[..., 0].clip(
        0.02, 0.98
    )
