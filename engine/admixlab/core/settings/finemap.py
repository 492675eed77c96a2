"""Settings of fine-mapping and of polygenic scores."""

from copy import copy

import param

from admixlab.core.settings.scan import BuildSettings
from admixlab.core.settings.study import StudySettings
from admixlab.runtime.settings import ADVANCED, Settings


class FinemapSettings(Settings):
    region = param.String(
        None, doc="CHR:START-END, in bp or as 8:80Mb-90Mb (default: each peak of the scan)."
    )
    ancestry = param.String(
        None, doc="The ancestry whose peaks are taken (default: the rarer of two; of more, all jointly)."
    )
    causal = param.Integer(10, bounds=(1, 30), doc="The most causal variants in a region.")
    coverage = param.Number(
        0.95, bounds=(0.5, 0.999), precedence=ADVANCED, doc="The probability that a credible set holds."
    )
    use_ancestry = param.Boolean(
        True,
        precedence=ADVANCED,
        doc="Let an effect be one ancestry's alone, or be local ancestry's and no typed variant's.",
    )
    build = copy(BuildSettings.param.build)
    min_imputation_r2 = copy(StudySettings.param.min_imputation_r2)
    keep_filtered = copy(StudySettings.param.keep_filtered)


class ScoreSettings(Settings):
    ambiguous = param.Selector(
        objects=["auto", "keep", "drop"],
        doc="A/T and C/G SNPs; auto keeps them if the other SNPs show that both files are on one strand.",
    )
    min_matched = param.Number(
        0.5, bounds=(0, 1), doc="Stop if a smaller fraction of the weights can be used."
    )
    min_imputation_r2 = param.Number(
        0, bounds=(0, 1), precedence=ADVANCED, doc="Leave out variants whose imputation r2 is lower."
    )
    keep_filtered = copy(StudySettings.param.keep_filtered)
