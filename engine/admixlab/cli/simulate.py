"""Simulate an admixed cohort, and write its genotypes, its traits and the truth."""

import argparse
import logging
import shlex

from admixlab.cli.options import add_settings, settings_from
from admixlab.cli.study import add_study_options, optional_study
from admixlab.cli.words import study_words
from admixlab.core.settings.simulate import FileSettings, SimulateSettings
from admixlab.runtime.errors import InputError
from admixlab.runtime.outputs import check_writable

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", required=True, metavar="PREFIX", help="Start of the files' names.")
    parser.add_argument(
        "--example", action="store_true", help="Write the built-in example, which takes no other settings."
    )
    add_settings(parser, SimulateSettings)
    add_settings(parser, FileSettings)
    add_study_options(parser)


def run(args: argparse.Namespace) -> None:
    from admixlab.simulation.cohort import simulate
    from admixlab.simulation.example import example
    from admixlab.simulation.files import write_simulation

    check_writable(f"{args.out}.truth.json")
    panel, settings = optional_study(args), settings_from(args, SimulateSettings)
    if args.example and (panel or settings):
        raise InputError("The built-in example has its own markers and settings. Leave out the others.")
    simulation = example() if args.example else simulate(panel, **settings)
    reading = write_simulation(simulation, args.out, **settings_from(args, FileSettings))
    log.info(simulation.describe())
    log.info("The traits are in %s.pheno.tsv, and the truth in %s.truth.*. Run next:", args.out, args.out)
    if simulation.settings["design"] == "zaitlen1":
        # Its markers are unlinked, so only the true ancestry can be analysed.
        trait = ["--pheno", f"{args.out}.pheno.tsv", "--fstc", f"{simulation.truth.fstc:.4f}"]
        command = ["h2", f"{args.out}.truth.nc", *trait, "--out", args.out]
    else:
        command = ["infer", *study_words(reading), "--out", f"{args.out}.nc"]
    log.info("  admixlab %s", shlex.join(command))
