"""Simulating an admixed cohort (Patterson et al. 2004, Simulations)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from admixlab.core.evidence import x_ploidy
from admixlab.core.genome import X, even_grid
from admixlab.core.global_ancestry import Admixture, GlobalAncestry
from admixlab.core.kinds import require_kind
from admixlab.core.provenance import AsGiven, Provenance
from admixlab.core.run import GRID_CM, ReferenceSummary, Run
from admixlab.core.settings.simulate import SimulateSettings, TraitSettings, simulate_settings
from admixlab.core.snps import CalledSnps
from admixlab.core.study import MISSING, GenotypeArray, Study
from admixlab.core.tracts import PLACE_BITS, Tracts, draw_ancestry
from admixlab.runtime import parallel
from admixlab.runtime.arrays import Array, Mask
from admixlab.runtime.errors import InputError, Setting
from admixlab.runtime.keywords import takes
from admixlab.runtime.memory import require_memory
from admixlab.simulation import phase, sources
from admixlab.simulation.dense import linked_markers
from admixlab.simulation.mosaic import real_haplotypes
from admixlab.simulation.parents import DrawnParents, draw_parents, mean_proportions
from admixlab.simulation.risk import RiskLoci
from admixlab.simulation.traits import Traits, check_traits, draw_traits
from admixlab.simulation.truth import Truth
from admixlab.simulation.variants import random_words, to_words

FROM_SOURCE = {"markers", "chromosomes", "x", "ancestries", "difference"}


@dataclass(frozen=True, eq=False, repr=False)
class Simulation:
    """A simulated `study`, with its `truth`.

    `traits` is by id: the `status` that the risk loci affect, and the polygenic `trait`.
    """

    study: Study
    traits: pd.DataFrame
    truth: Truth
    settings: dict[str, Any]

    def true_run(self, spacing: float = GRID_CM) -> Run:
        """The Run that perfect inference would give."""
        study, truth = self.study, self.truth
        local, proportions = truth.local_ancestry(even_grid(study.markers, spacing)), truth.shares.to_numpy()
        exact = Admixture(proportions, truth.people["generations"].to_numpy())
        sd = Admixture(0 * proportions, np.zeros(len(proportions)))
        notes = (*study.notes, "Local ancestry is the simulation's truth; it was not inferred.")
        return Run(
            study.people.assign(missing=0.0, flag=""),
            GlobalAncestry(study.ancestries, exact, sd, local.mean_on_x(len(study.ancestries))),
            local,
            AsGiven.of(study.people),
            replace(Provenance.of(study), notes=notes),
            ReferenceSummary(study.reference_counts[(study.markers["chrom"] != X).to_numpy()]),
            calls=truth.calls() if study.genotypes.phased else None,
            snps=CalledSnps.of_phased(study) if study.genotypes.phased else None,
        )

    @takes(TraitSettings)
    def draw_traits(self, **settings: Any) -> Traits:
        """New traits for the same people. Settings that are not given keep this simulation's values."""
        own = {name: self.settings[name] for name in TraitSettings.names()}
        return draw_traits(self.truth, self.study.genotypes, TraitSettings(**own | settings))

    def describe(self) -> str:
        """What was simulated, in a few lines."""
        people, truth = self.study.people, self.truth
        proportions = ", ".join(
            f"{name} {proportion:.1%}" for name, proportion in truth.shares.mean().items()
        )
        cases = f" ({people['status'].sum():,.0f} cases)" if people["status"].notna().any() else ""
        lines = [
            f"Simulated {len(people):,} people{cases} at {len(self.study.markers):,} markers. "
            f"Mean proportions: {proportions}.",
            f"The polygenic trait has h2 {truth.h2:g} and F_STC {truth.fstc:.3f}.",
        ]
        lines += [
            f"On chromosome {locus.chrom} at {locus.cm:g} cM, one copy of {locus.ancestry} multiplies "
            f"the risk by {locus.risk1:g}, and two by {locus.risk2:g}."
            for locus in truth.risk_loci.itertuples()
        ]
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"Simulation({self.study!r})"


@takes(SimulateSettings)
def simulate(source: Study | None = None, threads: int | None = None, **values: Any) -> Simulation:
    """Simulate an admixed cohort whose ancestry, risk loci and heritability are known.

    Each haplotype is the Markov chain of Patterson et al. (2004), appendix A. The polygenic trait
    follows the Online Methods of Zaitlen et al. (2014).

    Parameters
    ----------
    source : Study or None, default None
        Gives the markers and the ancestries: with their reference counts (design "panel"), or with
        phased reference people to make mosaics of (design "mosaic").

    Returns
    -------
    Simulation
        The `study`, its `traits`, and the `truth` to compare estimates with.

    Raises
    ------
    InputError
        If the settings contradict each other or `source`, or the cohort would not fit in memory.

    Examples
    --------
    >>> simulation = al.simulate(people=50, markers=100, risk_loci=["8:131:1.5"])
    >>> simulation.traits.shape
    (50, 2)
    >>> simulation.truth.copies(simulation.study.markers, "A").shape
    (50, 100)
    """
    require_kind(source, "source", Study, optional=True)
    settings = simulate_settings(**values)
    cases = settings.people // 2 if settings.cases is None else settings.cases
    _check(settings, cases, source)
    proportions = mean_proportions(settings, source.ancestries if source else ())
    markers = len(source.markers) if source else settings.markers
    rows = settings.people + 2 * settings.references * len(proportions)
    size = (rows + settings.phased * settings.people) * markers
    size += 1500 * settings.people * (settings.generations + 100 * settings.phase_errors)
    require_memory(size, "The simulation", "Simulate fewer people or markers.")
    source_rng, people_rng, genome_rng = np.random.default_rng(settings.seed).spawn(3)
    with parallel.workers(threads):
        parents = draw_parents(proportions.to_numpy(), settings, people_rng)
        is_case = people_rng.permutation(settings.people) < cases
        origin = _origin(source, proportions, settings, source_rng)
        risks = RiskLoci(origin.genome, proportions, settings)
        tracts, written, genotypes = _draw_genomes(origin, risks, parents, is_case, settings, genome_rng)

        ids, names = sources.numbered("P", settings.people), tuple(proportions.index)
        status = is_case.astype(float) if cases else np.nan
        people = pd.DataFrame({"sex": np.where(parents.male, "M", "F"), "status": status}, ids)
        study = Study(
            people,
            origin.genome.markers,
            names,
            GenotypeArray(genotypes),
            origin.reference_counts,
            origin.references,
            summary={"people simulated": settings.people, "markers simulated": markers},
            notes=("These people are simulated.",),
        )
        truth = Truth(
            parents.table(names, X in origin.genome.names).set_index(ids),
            pd.DataFrame(parents.proportions[:, :, 0].mean(axis=1), ids, list(names)),
            origin.frequencies,
            risks.table,
            origin.genome,
            tracts,
            written,
            x_ploidy(people),
        )
        traits = draw_traits(truth, study.genotypes, settings)
    truth = replace(truth, h2=traits.h2, fstc=traits.fstc, prevalence=settings.prevalence)
    return Simulation(study, people[["status"]].join(traits.table), truth, settings.as_dict())


def _check(settings: SimulateSettings, cases: int, source: Study | None) -> None:
    if cases > settings.people:
        raise InputError(f"There cannot be {cases:,} cases among {settings.people:,} people.", "cases")
    if settings.risk_loci and not cases:
        raise InputError("Risk loci need cases. Say how many.", "cases")
    if settings.design == "zaitlen1" and (settings.risk_loci or settings.x):
        raise InputError("The design zaitlen1 has neither risk loci nor X. Choose another.", "design")
    if settings.phase_errors and not settings.phased:
        raise InputError(
            ["Only a phased cohort has phase errors. Add ", Setting("phased", True), "."], "phased"
        )
    if source is None and settings.design == "mosaic":
        raise InputError("Mosaics are made of real haplotypes. Give phased reference people.", "design")
    if source and settings.design not in ("panel", "mosaic"):
        raise InputError(f"The design {settings.design} makes its own markers. Give no genotypes.", "design")
    if source and not source.reference_counts.any():
        raise InputError("A panel's frequencies come from reference people or counts. Give either.", "ref")
    if source and (unused := sorted(FROM_SOURCE & set(settings.changed()))):
        raise InputError(["The genotypes settle ", Setting(unused[0]), ". Leave it out."], unused[0])
    check_traits(settings, settings.people)


def _origin(
    source: Study | None, proportions: pd.Series, settings: SimulateSettings, rng: np.random.Generator
) -> sources.Source:
    if source:
        given = real_haplotypes if settings.design == "mosaic" else sources.given_panel
        return given(source, settings, rng)
    drawn = linked_markers if settings.design == "dense" else sources.independent_markers
    return drawn(proportions, settings, rng)


def _draw_genomes(
    origin: sources.Source,
    risks: RiskLoci,
    parents: DrawnParents,
    is_case: Mask,
    settings: SimulateSettings,
    rng: np.random.Generator,
) -> tuple[Tracts, Tracts, Array]:
    """The true tracts, those along the haplotypes as written, and the genotypes."""
    genome = origin.genome
    genotypes = np.empty((len(genome.markers), settings.people, *[2] * settings.phased), np.int8)
    on_x = slice(np.searchsorted(genome.marker_places, genome.x_start), None)

    def draw(people: slice, rng: np.random.Generator) -> tuple[Tracts, Tracts]:
        own = parents[people]
        if settings.design == "zaitlen1":
            haplotypes = np.arange(2 * len(own.male))[:, None] << PLACE_BITS
            proportions = own.proportions.reshape(len(haplotypes), 2, -1)
            tracts = draw_ancestry(genome, (haplotypes + genome.marker_places).ravel(), proportions, rng)
        else:
            tracts = risks.draw_tracts(own, is_case[people], rng)
        alleles = origin.alleles(tracts, rng).reshape(len(own.male), 2, -1)
        alleles[own.male, 1, on_x] = alleles[own.male, 0, on_x]
        if settings.missing:
            lost = random_words(alleles[:, :1].shape, rng) < to_words(np.array(settings.missing))
            np.copyto(alleles, MISSING, where=lost)
        written = tracts = tracts.merged(genome)
        if settings.phase_errors:  # drawn last, so that they change nothing else
            swaps = phase.draw_swaps(genome, settings.phase_errors, own.male, rng)
            alleles = phase.swapped_alleles(alleles, swaps, genome)
            written = phase.swapped_tracts(tracts, swaps, genome)
        if settings.phased:
            genotypes[:, people] = alleles.transpose(2, 0, 1)
        else:
            genotypes[:, people] = np.minimum(alleles[:, 0] + alleles[:, 1], MISSING).T
        return tracts, written

    blocks = sources.people_blocks(settings.people, len(genotypes))
    parts = list(parallel.imap(draw, blocks, rng.spawn(len(blocks)), label="Simulating", local=True))
    tracts = _joined([true for true, _ in parts], blocks)
    return (
        tracts,
        _joined([written for _, written in parts], blocks) if settings.phase_errors else tracts,
        genotypes,
    )


def _joined(parts: list[Tracts], blocks: list[slice]) -> Tracts:
    starts = [
        part.starts + (people.start << (PLACE_BITS + 1)) for part, people in zip(parts, blocks, strict=True)
    ]
    return Tracts(np.concatenate(starts), np.concatenate([part.ancestry for part in parts]))
