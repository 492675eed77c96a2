"""Patterson's log Bayes factors for a risk locus (C2 and C3), by replaying the HMM under stored draws."""

import math
from collections.abc import Collection, Sequence
from functools import partial

import numpy as np
import pandas as pd

from admixlab.ancestry.blocks import BLOCK, Block, make_blocks, without_rows
from admixlab.ancestry.expected_risk import log_expected_risk, log_prior_risk
from admixlab.ancestry.mcmc.history import replayed
from admixlab.ancestry.smoothing import BlockParameters, Parameters, reported
from admixlab.core.evidence import Evidence
from admixlab.core.genome import X
from admixlab.core.run import Run
from admixlab.runtime import parallel, simd
from admixlab.runtime.arrays import Array, Floats, Integers, slices
from admixlab.runtime.compiling import njit
from admixlab.runtime.simd import (
    BIAS,
    LANES,
    added_up,
    bits_of,
    floats,
    load,
    product,
    registers,
    rescaling,
    smaller,
    store,
    to_floats,
)

DRAWS_AT_ONCE = 12
TOGETHER = 4  # groups of people between rescalings
LARGEST_RISK = 1e8  # a product of so many risks must fit in a float32


def log_bayes_factors(
    run: Run,
    people: Integers,
    ancestry: int,
    risks: Floats,
    without_markers: Collection[str] = (),
    chromosomes: Sequence[str] | None = None,
) -> Floats:
    """Natural logs [draw, locus of `run.grid`, model] for `people` as cases; 0 off the `chromosomes`.

    risks: [model, 3], for 0, 1 and 2 copies. A male's one X counts as one copy.
    Calls by haplotype, imported calls and those of a cohort that was sampled are made once: their stored
    probabilities count as one draw.
    """
    loci = run.grid.loci
    rows = np.arange(len(loci)) if chromosomes is None else np.flatnonzero(loci["chrom"].isin(chromosomes))
    people, at = np.asarray(people), loci.iloc[rows]
    if (replay := _replayable(run)) is None:
        task = partial(_stored_factors, run, ancestry, _relative(risks), rows)
        parts = parallel.imap(task, [people[part] for part in slices(len(people), BLOCK)], local=True)
        factors = sum(parts, np.zeros((1, len(rows), len(risks))))
    else:
        evidence, parameters = replay
        blocks = make_blocks(evidence, len(run.ancestries), people, at)
        if len(without_markers):
            hidden = np.flatnonzero(evidence.loci["id"].isin(list(without_markers)))
            blocks = [without_rows(block, hidden) for block in blocks]
        factors = factors_of_blocks(blocks, parameters, at, ancestry, risks)
    everywhere = np.zeros((len(factors), len(loci), len(risks)))
    everywhere[:, rows] = factors
    return everywhere


def _replayable(run: Run) -> tuple[Evidence, Parameters] | None:
    """A merged run has no draws, so its markers are replayed once, at the means."""
    if run.inference and run.inference.of_everyone and not run.haplotypes:
        chains = run.inference.chains
        return run.inference.evidence, replayed(chains.posterior, chains.frequencies)
    if not run.markers:
        return None
    return run.markers, Parameters.of_means(run.global_ancestry, run.marker_frequencies)


def factors_of_blocks(
    blocks: list[Block], parameters: Parameters, at: pd.DataFrame, ancestry: int, risks: Floats
) -> Floats:
    """The same for blocks that report at the loci `at`."""
    factors = np.zeros((len(parameters.autosomes), len(at), len(risks)))
    tasks = [(block, draws) for block in blocks for draws in slices(len(factors), DRAWS_AT_ONCE)]
    results = parallel.imap(
        partial(_block_factors, ancestry=ancestry, risks=_relative(risks)),
        [block for block, _ in tasks],
        [parameters.of(block, draws) for block, draws in tasks],
        label="Scoring",
    )
    for (block, draws), result in zip(tasks, results, strict=True):
        factors[draws, reported(block)] += result
    return factors


def _relative(risks: Floats) -> Floats:
    risks = np.asarray(risks, np.float64)
    return (risks[:, 1:] / risks[:, :1]).clip(1 / LARGEST_RISK, LARGEST_RISK).astype(np.float32)


def _block_factors(block: Block, parameters: BlockParameters, ancestry: int, risks: Floats) -> Floats:
    posteriors, loci = parameters.posteriors(block, [ancestry]), reported(block)
    logs = np.empty((len(parameters.parents), loci.stop, len(risks)))
    room = simd.empty(len(block.codes) * max(rows.stop - rows.start for rows in block.reported), 2)
    for draw, parents in enumerate(parameters.parents):
        for chromosome, rows in enumerate(block.reported):  # one at a time stays in the processor's cache
            copies = room[: len(block.codes) * (rows.stop - rows.start)].reshape(
                len(block.codes), -1, 1, 2, LANES
            )
            posteriors.total(range(draw, draw + 1), copies, chromosome=chromosome)
            logs[draw, rows] = _log_risks(copies.squeeze(2), len(block.people), risks)
        first, second = parents[:, 0, ancestry], parents[:, -1, ancestry] * (not block.haploid)
        logs[draw, loci] -= log_expected_risk(first, second, risks).sum(axis=0)
    return logs[:, loci]


def _stored_factors(run: Run, ancestry: int, risks: Floats, rows: Integers, people: Integers) -> Floats:
    probabilities = run.grid.probabilities(ancestry, people, rows)
    logs = _log_risks(simd.to_lanes(probabilities[..., 1:].transpose(1, 2, 0)), len(people), risks)
    on_x = (run.grid.loci["chrom"].iloc[rows] == X).to_numpy()
    for part in np.unique(on_x):
        logs[on_x == part] -= log_prior_risk(run, ancestry, people, part, risks).sum(axis=0)
    return logs[None]


def _log_risks(copies: Array, people: int, risks: Floats) -> Floats:
    """[locus, model]: the first term of C2, over people. copies: [group, locus, 2, lane], P(1) and P(2)."""
    copies[-1, ..., (people - 1) % LANES + 1 :] = 0
    products, doublings = np.empty((2, copies.shape[1], len(risks)))
    _multiply_risks(copies, risks, simd.empty(len(risks), 2), products, doublings)
    return np.log(products) + math.log(2) * doublings


@njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
def _multiply_risks(copies: Array, risks: Array, running: Array, products: Array, doublings: Array) -> None:
    """Each product over people is `products` times 2 to the power of `doublings`."""
    zero, groups = floats(0.0), len(copies)
    square = (0, 0)  # TOGETHER is 2 by 2
    none, one, two = registers(square, zero), registers(square, zero), registers(square, zero)
    for locus in range(len(products)):
        for start in range(0, groups, TOGETHER):
            for i in range(TOGETHER):
                one[i] = two[i] = zero
                if start + i < groups:
                    one[i], two[i] = load(copies, (start + i, locus, 0)), load(copies, (start + i, locus, 1))
                none[i] = 1.0 - smaller(one[i] + two[i], 1.0)
            for model in range(len(risks)):
                value = load(running, (model, 0)) if start else floats(1.0)
                for i in range(TOGETHER):
                    value *= none[i] + one[i] * risks[model, 0] + two[i] * risks[model, 1]
                exponents = to_floats((bits_of(value) >> 23) - BIAS)
                store(running, (model, 0), value * rescaling(value))
                store(running, (model, 1), exponents + load(running, (model, 1)) if start else exponents)
        for model in range(len(risks)):
            products[locus, model] = product(load(running, (model, 0)))
            doublings[locus, model] = added_up(load(running, (model, 1)))
