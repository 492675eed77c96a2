"""Settings of heritability."""

import param

from admixlab.runtime.settings import ADVANCED, Settings

OPEN = (False, False)


class HeritabilitySettings(Settings):
    ancestry = param.String(None, doc="One ancestry to count against the rest (default: all together).")
    method = param.Selector(
        objects=["robust", "reml", "he"],
        doc="robust allows unequal residual variances; reml is the paper's; he is Haseman-Elston.",
    )
    fstc = param.Number(
        None,
        bounds=(0, 10),
        inclusive_bounds=OPEN,
        doc="F_STC, the differentiation at causal variants (default: from the run's references).",
    )
    prevalence = param.Number(
        None, bounds=(0, 1), inclusive_bounds=OPEN, doc="Population prevalence, for the liability scale."
    )
    pcs = param.Integer(0, bounds=(0, 100), doc="Principal components to compute and fit as fixed effects.")
    max_relatedness = param.Number(
        None,
        bounds=(0, 1),
        inclusive_bounds=OPEN,
        doc="Drop people until no pair's relatedness (twice the kinship) is above this. The paper took 0.05.",
    )
    min_share = param.Number(0.0, bounds=(0, 1), doc="Drop people with a smaller ancestry proportion.")
    max_share = param.Number(1.0, bounds=(0, 1), doc="Drop people with a larger ancestry proportion.")
    condition = param.List(
        [], item_type=str, doc="Loci (8:84000000, 8:83.6cM) or SNP ids to fit as fixed effects."
    )
    drop_region = param.List([], item_type=str, doc="Regions (CHROM:START-END) to leave out of the kinship.")
    typed_causes = param.Boolean(
        True,
        precedence=ADVANCED,
        doc="Where ancestry is uncertain, allow for causal variants among its SNPs.",
    )
    joint = param.Boolean(False, precedence=ADVANCED, doc="Also fit the chromosomes, or regions, together.")
    class_shares = param.List(
        [1.0, 0.0, 0.0],
        item_type=(int, float),
        precedence=ADVANCED,
        doc="Proportions of h2 from common (MAF over 5%), low-frequency and rare (under 1%) variants.",
    )
    fstc_se = param.Number(0.0, bounds=(0, 10), precedence=ADVANCED, doc="Standard error of a given F_STC.")
    fstc_x = param.Number(
        None,
        bounds=(0, 10),
        inclusive_bounds=OPEN,
        precedence=ADVANCED,
        doc="F_STC on the X chromosome (default: that of the autosomes).",
    )
    tagging_error = param.Number(
        0.0,
        bounds=(0, 1),
        precedence=ADVANCED,
        doc="Yang's c: 0 if causal variants are as common as the SNPs, 6.2e-6 if their MAF is under 0.1.",
    )
    exact = param.Boolean(
        False, precedence=ADVANCED, doc="Keep every direction of the kinship, however many the people."
    )
