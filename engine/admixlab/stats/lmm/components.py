"""All chromosomes, or regions, in one model with a variance each."""

import numpy as np

from admixlab.runtime.arrays import Floats
from admixlab.stats.lmm.low_rank import Factors
from admixlab.stats.lmm.spectrum import decompose

ITERATIONS = 50
DAMPING = 0.8
SMALLEST_RESIDUAL = 0.05
SETTLED = 1e-3  # standard errors


def fit_jointly(factors: Factors, data: Floats, method: str) -> tuple[Floats, Floats]:
    """Each part's variance, per unit of its kinship and of the trait's variance, and the standard errors.

    This is Fisher scoring of REML, but a negative variance enters the weights as zero. So the covariance is
    always positive definite, the steps settle, and the estimates are still free to be negative.
    """
    freedom = len(data) - data.shape[1] + 1
    projected = factors.project(data)
    gram = factors.gram - projected[:, :-1] @ projected[:, :-1].T
    trait = projected[:, -1] * np.sqrt(freedom)
    member = np.repeat(
        np.eye(len(factors.parts)), [len(part.values) for part in factors.parts.values()], axis=0
    )
    spectra = [decompose(factors.part(name)) for name in factors.parts]
    entries, people = np.array([spectrum.entries for spectrum in spectra]), len(data)
    variances, ratios = np.zeros(len(spectra)), np.zeros(len(spectra))
    for _ in range(ITERATIONS):
        genetic = ratios @ entries
        noise = people * factors.cells(data[:, -1]) - genetic / (1 + genetic[:people].mean())
        noise[:people] = 0 if method == "reml" else noise[:people] - noise[:people].mean()
        excess = np.concatenate([spectrum.averages(noise) for spectrum in spectra])
        information, squares = _equations(gram, trait, freedom, member, member @ ratios, excess)
        inverse = np.linalg.pinv(information, hermitian=True)
        solution = inverse @ squares
        residual = max(solution[-1], SMALLEST_RESIDUAL)
        errors = residual * np.sqrt(2 * inverse.diagonal()[:-1].clip(0))
        change, variances = solution[:-1] - variances, solution[:-1]
        if np.all(np.abs(change) <= SETTLED * errors):
            break
        if method != "he":
            ratios += DAMPING * (variances.clip(0) / residual - ratios)
    return variances, errors


def _equations(
    gram: Floats, trait: Floats, freedom: int, member: Floats, ratios: Floats, excess: Floats
) -> tuple[Floats, Floats]:
    """tr(P K_a P K_b) and y'P K_a P y, with the residual last, where P is REML's matrix at these `ratios`.

    `excess` is each direction's residual variance above the average, whose effect is taken off.
    """
    solved = np.linalg.solve(np.eye(len(gram)) + gram * ratios, np.column_stack([gram, trait]))
    once, effects = solved[:, :-1], solved[:, -1]  # S P S' and S P y
    twice = once.diagonal() - once**2 @ ratios  # the diagonal of S P P S'
    information = np.empty((member.shape[1] + 1,) * 2)
    information[:-1, :-1] = member.T @ once**2 @ member
    information[-1, :-1] = information[:-1, -1] = twice @ member
    information[-1, -1] = freedom - ratios @ (once.diagonal() + twice)
    residual = freedom - ratios @ (effects * (trait + effects))
    residual -= (twice / gram.diagonal().clip(1e-12) - 1) @ excess
    return information, np.append((effects**2 - twice * excess) @ member, residual)
