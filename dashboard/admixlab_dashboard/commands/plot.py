"""Draw any figure of the dashboard at a journal's size, as SVG, PNG or PDF."""

import argparse
import logging

from admixlab_dashboard.commands.options import add_subject_options, subject_arguments
from admixlab_dashboard.paper.options import OF_FIGURES


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FIGURE [RUN] [options] --out FILE"
    parser.add_argument(
        "figure",
        metavar="FIGURE",
        help="Such as karyogram, tracks, scan, region or h2. A wrong name lists all.",
    )
    parser.add_argument("run", metavar="RUN", nargs="?", help="A file from infer or import.")
    parser.add_argument("--out", required=True, metavar="FILE", help="The .svg, .png or .pdf file to write.")
    parser.add_argument("--trait", metavar="NAME", help="The trait of --pheno, if it has several.")
    add_subject_options(parser, OF_FIGURES)


def run(args: argparse.Namespace) -> None:
    from admixlab_dashboard.paper.plotting import plot

    sheet = plot(args.figure, out=args.out, trait=args.trait, **subject_arguments(args, OF_FIGURES))
    width, height = sheet.get_size_inches() * 25.4
    logging.getLogger("admixlab").info(f"Wrote {args.out}, {width:.0f} by {height:.0f} mm.")
