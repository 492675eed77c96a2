"""Settings of reading genotypes into a study."""

import param

from admixlab.runtime.settings import ADVANCED, Settings

LEAST_IMPUTATION_R2 = 0.8


class StudySettings(Settings):
    map_unit = param.Selector(
        objects=["auto", "cM", "Morgans"],
        precedence=ADVANCED,
        doc="Unit of genetic positions that no header names; auto tells it from their lengths, or asks.",
    )
    label_columns = param.List(
        item_type=str,
        precedence=ADVANCED,
        doc="Columns of the labels that hold the populations (default: any that has the names given).",
    )
    autosomes = param.Integer(
        None,
        bounds=(1, 1000),
        precedence=ADVANCED,
        doc="Autosomes of another species; the next four numbers are X, Y, XY and MT, as in PLINK.",
    )
    no_references = param.Boolean(
        False, precedence=ADVANCED, doc="Learn two ancestries from the cohort alone, without references."
    )
    min_imputation_r2 = param.Number(
        LEAST_IMPUTATION_R2,
        bounds=(0, 1),
        precedence=ADVANCED,
        doc="Leave out markers imputed less well than this (R2, DR2 or INFO, or else as their dosages show).",
    )
    keep_filtered = param.Boolean(False, precedence=ADVANCED, doc="Keep records that fail FILTER.")
