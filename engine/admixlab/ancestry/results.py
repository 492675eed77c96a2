"""Turning the chains' draws into a Run: calling the people that they ran on, and then any others."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice, repeat
from pathlib import Path

import numpy as np

from admixlab import __version__
from admixlab.ancestry.accuracy import with_accuracy
from admixlab.ancestry.blocks import BLOCK
from admixlab.ancestry.calling.called import Called, Grid, called
from admixlab.ancestry.calling.gathering import Gathering
from admixlab.ancestry.calling.others import Given, call_block
from admixlab.ancestry.calling.recentring import recentred
from admixlab.ancestry.calling.sample import Part
from admixlab.ancestry.mcmc.history import History
from admixlab.ancestry.preparation import Others, Subject, local_grid
from admixlab.core.convergence import Convergence
from admixlab.core.evidence import HaplotypeEvidence, x_ploidy
from admixlab.core.global_ancestry import GlobalAncestry
from admixlab.core.inference import Chains, Inference
from admixlab.core.run import Run
from admixlab.core.settings.infer import InferSettings
from admixlab.core.snps import CalledSnps
from admixlab.runtime import parallel, progress
from admixlab.runtime.arrays import Array, Integers, slices
from admixlab.runtime.simd import LANES

CALLING = "Calling ancestry"


def make_run(
    subject: Subject, history: History, settings: InferSettings, stopped: tuple[str, ...], folder: Path | None
) -> Run:
    """Arrays that are too large for memory wait in `folder`."""
    ids, chains = subject.cohort.index, history.stored(subject.ancestries, subject.sampled_ids)
    ends = (
        subject.snps.markers.groupby("chrom", observed=True)["bp"].agg(["min", "max"])
        if subject.snps
        else None
    )
    grid, gathering, done = (
        Grid(local_grid(subject.evidence), ends),
        Gathering(ids, subject.ancestries, folder),
        0,
    )
    blocks = _of_sample(subject, chains, grid)
    if others := subject.others:
        mean = chains.posterior["mean_share"].mean(["chain", "draw"])
        given = Given(others.read, history.shared(), mean, grid, len(ids), settings)
        gathering.x_centre[subject.places] = history.chains[0].x_centre()
        rest = _of_others(others, given, x_ploidy(subject.cohort))
        # Asking for one block hands out several, so a cluster works while the sample is called here.
        blocks = chain(islice(rest, int(parallel.on_cluster())), blocks, rest)
        chains = replace(chains, trace=chains.trace.assign_attrs(sampled=len(subject.places) / len(ids)))
    for people, block in blocks:
        gathering.add(people, block)
        progress.report(CALLING, done := done + len(people), len(ids))
    convergence = Convergence.of(chains.posterior, chains.trace)
    used = settings.as_dict() | {"draws": history.done - history.burn_in}
    run = Run(
        subject.cohort.assign(missing=gathering.missing),
        _global_ancestry(subject, gathering),
        gathering.local(grid.loci, x_ploidy(subject.cohort) if others else subject.evidence.x_ploidy),
        subject.as_given,
        replace(subject.provenance, settings=used, command=(), version=__version__),
        subject.references,
        Inference(subject.evidence, chains, convergence, subject.tuning, stopped, of_everyone=not others),
        gathering.calls(),
        gathering.haplotypes(grid.loci),
        snps=_snps(subject, gathering),
    )
    return with_accuracy(run)


def _of_sample(subject: Subject, chains: Chains, grid: Grid) -> Iterator[tuple[Integers, Called]]:
    def call(people: slice) -> tuple[Integers, Called]:
        own = subject.evidence.of(people), chains.posterior.isel(person=people)
        return subject.places[people], called(*own, chains.frequencies, grid)

    size = LANES if isinstance(subject.evidence, HaplotypeEvidence) else BLOCK
    return parallel.imap(call, slices(len(subject.places), size), local=True)


def _of_others(others: Others, given: Given, ploidy: Array) -> Iterator[tuple[Integers, Called]]:
    """Each task reads its own genotypes, unless the workers cannot see them."""
    blocks, scratch = others.split.blocks, others.split.scratch
    seen = not (scratch and scratch.path) or parallel.workers_see(scratch.path)
    results = parallel.imap(
        call_block,
        repeat(parallel.share(given), len(blocks)),
        range(len(blocks)),
        blocks,
        [ploidy[block.people] for block in blocks],
        read=None if seen else _with_genotypes,
    )
    yield from zip((block.people for block in blocks), results, strict=True)


def _with_genotypes(given: Given, number: int, part: Part, ploidy: Array) -> tuple[Given, int, Part, Array]:
    return given, number, part.loaded(), ploidy


def _global_ancestry(subject: Subject, gathering: Gathering) -> GlobalAncestry:
    ancestry, x_sd = gathering.ancestry()
    if subject.others:
        ancestry = recentred(ancestry, x_sd, gathering.x_centre, subject.places)
    shared = ancestry.autosomes.generations * (subject.tuning.generations_error if subject.tuning else 0)
    return replace(ancestry, sd=replace(ancestry.sd, generations=np.hypot(ancestry.sd.generations, shared)))


def _snps(subject: Subject, gathering: Gathering) -> CalledSnps | None:
    snps = subject.snps
    if not (snps and subject.others and subject.study):
        return snps
    if snps.phased:
        return replace(snps, phased=gathering.phase(subject.places, snps.phased))
    return CalledSnps.of_phased(subject.study)
