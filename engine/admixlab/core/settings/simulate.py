"""Settings of simulated cohorts and traits."""

from typing import Any

import param

from admixlab.runtime.settings import ADVANCED, Settings


class TraitSettings(Settings):
    seed = param.Integer(1, bounds=(0, 2**63 - 1), doc="The same seed gives the same result.")
    traits = param.Integer(
        1, bounds=(1, 100_000), doc="Traits to draw. They share causal variants, and differ in effects."
    )
    h2 = param.Number(0.5, bounds=(0, 1), doc="Narrow-sense heritability of each trait.")
    causal = param.Integer(500, bounds=(1, 10_000_000), doc="Causal variants of each trait.")
    fst = param.Number(
        0.15,
        bounds=(0.001, 0.99),
        doc="Drift between the ancestries (Balding-Nichols F) at variants not chosen for being informative.",
    )
    typed = param.Boolean(False, doc="Take the common causal variants from the markers.")
    uncommon = param.Number(
        0.0,
        bounds=(0, 1),
        precedence=ADVANCED,
        doc="Fraction of h2 from untyped variants that are under 5% in some ancestry.",
    )
    balanced = param.Boolean(
        False,
        precedence=ADVANCED,
        doc="Choose effects with which each chromosome's ancestry explains just the expected variance.",
    )
    noise_ratio = param.Number(
        1.0,
        bounds=(0.001, 1000),
        precedence=ADVANCED,
        doc="Residual variance of people wholly of the rarest ancestry, over that of people with none of it.",
    )
    prevalence = param.Number(
        None,
        bounds=(0, 1),
        inclusive_bounds=(False, False),
        doc="Make each trait a disease of this prevalence, by a threshold on its liability.",
    )
    case_share = param.Number(
        None,
        bounds=(0, 1),
        inclusive_bounds=(False, False),
        precedence=ADVANCED,
        doc="With a prevalence: leave controls' trait missing until cases are this fraction of the rest.",
    )


class SimulateSettings(TraitSettings):
    design = param.Selector(
        objects=["panel", "unselected", "dense", "mosaic", "zaitlen1", "zaitlen2"],
        doc="Informative markers, markers of any difference, SNPs in LD, mosaics of real haplotypes, or one "
        "of the two designs of Zaitlen et al. (2014), which bring their own defaults.",
    )
    people = param.Integer(1000, bounds=(2, 100_000_000), doc="Admixed people.")
    cases = param.Integer(None, bounds=(0, None), doc="How many of them are cases (default: half).")
    markers = param.Integer(2154, bounds=(2, 100_000_000), doc="Markers, over all the chromosomes.")
    chromosomes = param.Integer(22, bounds=(1, 22), doc="Autosomes, from chromosome 1.")
    x = param.Boolean(False, doc="Add the X chromosome.")
    ancestries = param.List([], item_type=str, doc="Names of the ancestries (default: A, B and so on).")
    shares = param.List(
        [],
        item_type=(int, float),
        doc="Mean ancestry proportions; the last may be left out (default: 0.2,0.8, or equal for more).",
    )
    female_shares = param.List(
        [],
        item_type=(int, float),
        precedence=ADVANCED,
        doc="Sex bias: ancestry proportions among female ancestors, which X follows (default: as among all).",
    )
    share_sd = param.Number(
        0.12, bounds=(0, 0.5), doc="Spread of the first ancestry's proportion over people."
    )
    generations = param.Number(6.0, bounds=(0.1, 200), doc="Mean generations since admixture.")
    generations_sd = param.Number(2.0, bounds=(0, 50), doc="Spread of the generations over people.")
    scenario = param.Integer(
        1,
        bounds=(1, 3),
        doc="A person's parents are alike (1), or differ in proportion (2) or generations (3).",
    )
    unadmixed_parents = param.Number(
        None,
        bounds=(0, 1),
        precedence=ADVANCED,
        doc="Fraction of parents of one ancestry (default: none, or in scenario 2 enough to keep share_sd).",
    )
    risk_loci = param.List(
        [],
        item_type=str,
        doc="Each is CHROM:CM:RISK, with the risk per copy, or CHROM:CM:RISK1:RISK2, for one and two copies.",
    )
    risk_ancestry = param.String(None, doc="The ancestry whose copies carry the risk (default: the rarest).")
    risk_prevalence = param.Number(
        0.0,
        bounds=(0, 1),
        inclusive_bounds=(True, False),
        precedence=ADVANCED,
        doc="Prevalence of the risk loci's disease; above 0, controls are people without it.",
    )
    difference = param.Number(
        0.57, bounds=(0.01, 0.98), doc="Mean frequency difference of a panel's informative markers."
    )
    references = param.Integer(100, bounds=(0, 1_000_000), doc="Reference people of each ancestry.")
    tau = param.Number(
        300.0,
        bounds=(1, 1e9),
        doc="Likeness of the references to the true ancestors, as a number of alleles.",
    )
    missing = param.Number(0.0, bounds=(0, 0.99), doc="Fraction of the cohort's genotypes that are missing.")
    phased = param.Boolean(False, doc="Keep the phase of the cohort's genotypes.")
    phase_errors = param.Number(
        0.0, bounds=(0, 10), doc="Switch errors per cM in the haplotypes of a phased cohort."
    )


class FileSettings(Settings):
    format = param.Selector(
        objects=["bed", "pgen", "vcf", "eigenstrat"],
        doc="Format of the genotype files. A phased cohort's bed becomes pgen, which holds phase.",
    )
    tracts = param.Boolean(True, doc="Write every true tract of ancestry, which is slow for big cohorts.")


_ZAITLEN = {"cases": 0, "h2": 0.8, "typed": True, "tau": 1e9}
DESIGN_DEFAULTS: dict[str, dict[str, Any]] = {
    "dense": {"markers": 50_000},
    "mosaic": {"references": 60},
    "zaitlen1": _ZAITLEN
    | {"people": 4000, "markers": 1000, "causal": 1000, "shares": [0.5], "share_sd": 0.1},
    "zaitlen2": _ZAITLEN | {"people": 5129, "markers": 10_000, "causal": 1000},
}


def simulate_settings(**values: Any) -> SimulateSettings:
    """`values`, over the defaults of their design."""
    return SimulateSettings(**DESIGN_DEFAULTS.get(values.get("design", ""), {}) | values)
