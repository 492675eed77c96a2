"""The options of every command that reads genotypes into a study."""

import argparse
from typing import TYPE_CHECKING, Any

from admixlab.cli.options import add_settings, settings_from
from admixlab.core.settings.study import StudySettings
from admixlab.runtime.errors import InputError

if TYPE_CHECKING:
    from admixlab.core.study import Study

STUDY_OPTIONS = ("ref", "labels", "ancestry", "cohort", "keep", "exclude", "map", "model")


def add_reference_options(parser: argparse.ArgumentParser, required: bool = False) -> None:
    add = parser.add_argument
    several: dict[str, Any] = {"nargs": "+", "action": "extend"}
    add(
        "--ref",
        **several,
        required=required,
        metavar="FILE",
        help="Reference genotypes, or a table of allele counts.",
    )
    add("--labels", metavar="FILE", help="Each person's id, then their population.")
    add("--ancestry", action="append", metavar="NAME=POP[,POP]", help="An ancestry; give one for each.")
    add("--map", **several, metavar="MAP", help="GRCh37, GRCh38, map files, or a rate such as 1.2cM/Mb.")
    add("--exclude", metavar="FILE", help="Ids of markers and people to drop, as `check` writes them.")


def add_study_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "genotypes",
        nargs="*",
        metavar="GENOTYPES",
        help="A .bed, .pgen, .vcf, .bcf, .bgen or .geno file, or several.",
    )
    add_reference_options(parser)
    add("--model", metavar="MODEL", help="A model from `train`, in place of --ref, --ancestry and --map.")
    add("--cohort", action="append", metavar="POP[,POP]", help="Default: all but the reference people.")
    add("--keep", metavar="FILE", help="Ids of the people to keep in the cohort.")
    add("--par", metavar="FILE", help="An ANCESTRYMAP parameter file, in place of GENOTYPES.")
    add_settings(parser, StudySettings)


def study_from(args: argparse.Namespace, cohort_needed: bool = True) -> "Study":
    from admixlab.io.parameter_file import read_parameter_file
    from admixlab.io.study import read_study

    if bool(args.par) == bool(args.genotypes):
        raise InputError("Give genotype files, or --par with a parameter file, but not both.", "genotypes")
    genotypes = read_parameter_file(args.par) if args.par else args.genotypes
    given = {name: getattr(args, name) for name in STUDY_OPTIONS}
    return read_study(genotypes, **given, cohort_needed=cohort_needed, **settings_from(args, StudySettings))


def optional_study(args: argparse.Namespace) -> "Study | None":
    """For planning and simulating, which need no cohort: the study that the options give, if any."""
    given = any(getattr(args, name) for name in ("genotypes", "par", *STUDY_OPTIONS))
    return study_from(args, cohort_needed=False) if given else None


def par_settings(args: argparse.Namespace) -> dict[str, int]:
    """The inference settings that the parameter file gives, if there is one."""
    from admixlab.io.parameter_file import read_parameter_file

    return read_parameter_file(args.par).settings if args.par else {}
