"""Appendix A as written: dense matrices, float64, one person and chromosome at a time."""

import itertools

import numpy as np


def haploid_transition(shares, generations, morgans):
    stay = np.exp(-generations * morgans)
    return stay * np.eye(len(shares)) + (1 - stay) * shares


def emission(genotype, frequencies, haploid=False):
    """[a, b]: the chance of a genotype given each parent's ancestry."""
    chances = np.zeros((len(frequencies),) * 2)
    if genotype == 3 or (haploid and genotype == 1):
        return chances + 1
    allele = [1 - frequencies, frequencies]
    if haploid:
        return chances + allele[genotype // 2][:, None]
    return sum(np.outer(allele[x], allele[y]) for x in (0, 1) for y in (0, 1) if x + y == genotype)


def _chain(morgans, parents):
    first, second = parents[0], parents[-1]
    steps = [
        np.kron(haploid_transition(first[:-1], first[-1], d), haploid_transition(second[:-1], second[-1], d))
        for d in np.diff(morgans)
    ]
    return np.kron(first[:-1], second[:-1]), steps


def forward_backward(emissions, morgans, parents):
    """The log-likelihood, and gamma [locus, a, b]."""
    prior, steps = _chain(morgans, parents)
    seen = emissions.reshape(len(morgans), -1)
    alpha, beta, log_likelihood = np.empty_like(seen), np.ones_like(seen), 0
    for j in range(len(seen)):
        alpha[j] = (alpha[j - 1] @ steps[j - 1] if j else prior) * seen[j]
        log_likelihood += np.log(alpha[j].sum())
        alpha[j] /= alpha[j].sum()
    for j in reversed(range(len(steps))):
        beta[j] = steps[j] @ (beta[j + 1] * seen[j + 1])
        beta[j] /= beta[j].sum()
    gamma = alpha * beta
    return log_likelihood, (gamma / gamma.sum(axis=1, keepdims=True)).reshape(emissions.shape)


def enumerate_paths(emissions, morgans, parents):
    """The same, by summing over every pair of haploid ancestry sequences."""
    loci, k, _ = emissions.shape

    def chance(path, parent):
        moves = zip(itertools.pairwise(path), np.diff(morgans), strict=True)
        steps = [haploid_transition(parent[:-1], parent[-1], d)[a, b] for (a, b), d in moves]
        return parent[path[0]] * np.prod(steps)

    paths = list(itertools.product(range(k), repeat=loci))
    gamma = np.zeros_like(emissions)
    for first, second in itertools.product(paths, paths):
        visited = (np.arange(loci), first, second)
        gamma[visited] += chance(first, parents[0]) * chance(second, parents[-1]) * emissions[visited].prod()
    total = gamma[0].sum()
    return np.log(total), gamma / total


def copies(gamma, ancestry, haploid=False):
    """[2, locus]: P(1 copy) and P(2 copies)."""
    has = (np.arange(gamma.shape[1]) == ancestry).astype(int)
    held = has[:, None] + has[None, :] * (not haploid)
    return np.array([gamma[:, held == n].sum(axis=1) for n in (1, 2)])
