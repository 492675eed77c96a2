"""Patterson's log Bayes factors for a risk locus (C2 and C3), by replaying the HMM under stored draws."""

from collections.abc import Collection, Sequence
from functools import partial

import numpy as np
import pandas as pd

from admixlab.ancestry import forward_backward
from admixlab.ancestry.blocks import BLOCK, Block, make_blocks, without_rows
from admixlab.ancestry.expected_risk import log_expected_risk, log_prior_risk
from admixlab.ancestry.mcmc.history import replayed
from admixlab.ancestry.smoothing import BlockParameters, Parameters, reported
from admixlab.core.evidence import Evidence
from admixlab.core.genome import X
from admixlab.core.run import Run
from admixlab.runtime import parallel, simd
from admixlab.runtime.arrays import Floats, Integers, slices
from admixlab.runtime.simd import LANES

DRAWS_AT_ONCE = 12
LARGEST_RISK = 1e8  # a group's product of risks must fit in a double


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
    copies = simd.empty(loci.stop, 2)
    logs = np.zeros((len(parameters.parents), loci.stop - loci.start, len(risks)))
    for draw, parents in enumerate(parameters.parents):
        products = np.ones_like(logs[draw])
        for group, members in enumerate(slices(len(block.people), LANES)):
            copies[loci] = 0
            posteriors.add(draw, group, copies)
            forward_backward.multiply_risks(
                copies[loci], members.stop - members.start, risks, products, logs[draw]
            )
        first, second = parents[:, 0, ancestry], parents[:, -1, ancestry] * (not block.haploid)
        logs[draw] += np.log(products) - log_expected_risk(first, second, risks).sum(axis=0)
    return logs


def _stored_factors(run: Run, ancestry: int, risks: Floats, rows: Integers, people: Integers) -> Floats:
    probabilities = run.grid.probabilities(ancestry, people, rows)
    logs = np.zeros((len(rows), len(risks)))
    products = np.ones_like(logs)
    for group, copies in enumerate(simd.to_lanes(probabilities[..., 1:].transpose(1, 2, 0))):
        forward_backward.multiply_risks(copies, len(people) - group * LANES, risks, products, logs)
    logs += np.log(products)
    on_x = (run.grid.loci["chrom"].iloc[rows] == X).to_numpy()
    for part in np.unique(on_x):
        logs[on_x == part] -= log_prior_risk(run, ancestry, people, part, risks).sum(axis=0)
    return logs[None]
