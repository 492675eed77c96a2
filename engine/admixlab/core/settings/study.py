"""Settings of reading genotypes into a study."""

import param

from admixlab.runtime.settings import ADVANCED, Settings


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
