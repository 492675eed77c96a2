"""Settings of admixture mapping."""

from copy import copy

import param

from admixlab.runtime.settings import ADVANCED, Settings

RISK_SETTINGS = ("risk", "risk_two", "risk_weights", "prevalence")


class BuildSettings(Settings):
    build = param.Selector(
        objects=["auto", "GRCh37", "GRCh38"],
        precedence=ADVANCED,
        doc="The genome build of the positions, if the run does not know it. Genes are listed only with one.",
    )


class ScanSettings(Settings):
    ancestry = param.String(
        None,
        doc="The ancestry whose copies are counted (default: the rarer of two; of more, all jointly).",
    )
    risk = param.List(
        [0.5, 0.7, 1.3, 1.5, 2.0],
        item_type=(int, float),
        bounds=(1, 50),
        doc="Relative risk of one copy, for each risk model.",
    )
    risk_two = param.List(
        [],
        item_type=(int, float),
        precedence=ADVANCED,
        doc="Relative risk of two copies, for each risk model (default: the square of the risk).",
    )
    risk_weights = param.List(
        [],
        item_type=(int, float),
        precedence=ADVANCED,
        doc="Prior weight of each risk model (default: equal).",
    )
    prevalence = param.Number(
        None,
        bounds=(0, 1),
        inclusive_bounds=(False, False),
        precedence=ADVANCED,
        doc="Prevalence of a common disease whose controls are unaffected; they then add to the LOD.",
    )
    polygenic = param.Selector(
        objects=["genome", "other-chromosomes", "none"],
        precedence=ADVANCED,
        doc="The loci of the mixed model's random effect; other-chromosomes is LOCO.",
    )
    condition = param.List(
        [],
        item_type=str,
        precedence=ADVANCED,
        doc="Loci (8:83.6cM, 8:84Mb or 8:84000000) or SNP ids to take as covariates.",
    )
    build = copy(BuildSettings.param.build)
    simulations = param.Integer(
        1000,
        bounds=(0, 1_000_000),
        precedence=ADVANCED,
        doc="Null scans behind the simulated threshold; 0 skips it.",
    )
    seed = param.Integer(
        1, bounds=(0, 2**63 - 1), precedence=ADVANCED, doc="Seed of the simulated threshold."
    )
