"""Settings of association."""

from copy import copy

import param

from admixlab.core.settings.study import StudySettings
from admixlab.runtime.settings import ADVANCED, Settings

LEAST_MINOR_COUNT = 5


class GwasSettings(Settings):
    region = param.String(None, doc="Test only this chromosome or stretch, as in 8:120Mb-130Mb.")
    condition = param.List(
        [],
        item_type=str,
        precedence=ADVANCED,
        doc="Variants (rs123, 8:128413305 or 8:128413305:G:T) or loci (8:84cM) to take as covariates.",
    )
    min_mac = param.Number(
        LEAST_MINOR_COUNT,
        bounds=(1, None),
        precedence=ADVANCED,
        doc="The fewest minor alleles that an ancestry needs for a test of its own.",
    )
    min_imputation_r2 = copy(StudySettings.param.min_imputation_r2)
    keep_filtered = copy(StudySettings.param.keep_filtered)
