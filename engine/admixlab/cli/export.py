"""Write a run's ancestry in the formats that other tools read."""

import argparse

from admixlab.cli.options import add_settings, settings_from
from admixlab.cli.runs import add_run_argument, run_from
from admixlab.core.settings.calls import ExportSettings


def configure(parser: argparse.ArgumentParser) -> None:
    add_run_argument(parser)
    parser.add_argument("--out", required=True, metavar="PREFIX", help="The start of the files' names.")
    parser.add_argument(
        "--genotypes",
        nargs="+",
        metavar="FILE",
        help="The SNPs and people of msp, flare, lanc, tractor and frequencies (default: the run's own).",
    )
    add_settings(parser, ExportSettings)


def run(args: argparse.Namespace) -> None:
    import admixlab as al

    al.export(run_from(args), args.out, genotypes=args.genotypes, **settings_from(args, ExportSettings))
