"""Settings of importing, exporting and checking."""

from copy import copy

import param

from admixlab.core.settings.study import StudySettings
from admixlab.runtime.settings import ADVANCED, Settings

EXPORT_FORMATS = ("tsv", "bed", "msp", "flare", "lanc", "tractor", "frequencies", "q", "grm", "kinship")


class ImportSettings(Settings):
    ancestry = param.List(
        [], item_type=str, doc="New names for the ancestries, in the order of their codes (.lanc has none)."
    )
    chrom = param.List(
        [],
        item_type=str,
        doc="The chromosome of each Recomb-Mix file (default: the one in its name, as in chr7.txt).",
    )
    map_unit = copy(StudySettings.param.map_unit)
    autosomes = copy(StudySettings.param.autosomes)


class ExportSettings(Settings):
    format = param.List(
        ["tsv"],
        item_type=str,
        bounds=(1, None),
        doc="Any of tsv (proportions, dosages), bed (tracts), msp (RFMix), flare (VCF), lanc (admix-kit), "
        "tractor (its dosages), frequencies (by ancestry), q (ADMIXTURE), grm (GCTA), kinship (relatives).",
    )
    without_phase = param.Boolean(
        False,
        doc="Write calls that have no phase as if they were haplotypes, in msp and bed. Not for Tractor.",
    )
    ancestry = param.String(None, doc="The ancestry whose copies make the kinship (default: the rarest).")


class CheckSettings(Settings):
    max_missing = param.Number(
        0.1,
        bounds=(0, 1),
        precedence=ADVANCED,
        doc="Flag a person or marker whose fraction of missing calls exceeds the median by more than this.",
    )
    false_alarms = param.Number(
        0.01,
        bounds=(1e-12, 1),
        precedence=ADVANCED,
        doc="The probability allowed, for each check, of flagging anything in a clean study.",
    )
