"""Make a run from the calls of RFMix, Gnomix, FLARE, Recomb-Mix or admix-kit, or from tables of tracts."""

import argparse
import logging

from admixlab.cli.options import add_settings, settings_from
from admixlab.core.settings.calls import ImportSettings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "calls",
        nargs="+",
        metavar="CALLS",
        help=".msp.tsv, .fb.tsv, .anc.vcf.gz, .lanc, Recomb-Mix or tract files, whole or split.",
    )
    parser.add_argument(
        "--map",
        nargs="+",
        help="GRCh37, GRCh38, map files, or a rate such as 1cM/Mb (default: the calls' own positions).",
    )
    parser.add_argument(
        "--sexes", metavar="FILE", help="A .fam, a .psam, or ids and sexes: a male's X counts once."
    )
    parser.add_argument("--out", required=True, metavar="RUN", help="The run file to write.")
    add_settings(parser, ImportSettings)


def run(args: argparse.Namespace) -> None:
    import admixlab as al
    from admixlab.core.cohort_history import describe_sex_bias
    from admixlab.runtime.outputs import check_writable

    check_writable(args.out)
    imported = al.import_calls(args.calls, args.map, sexes=args.sexes, **settings_from(args, ImportSettings))
    imported.save(args.out, args.words)
    sex_bias = [] if imported.sex_bias is None else describe_sex_bias(imported.sex_bias)
    logging.getLogger(__name__).info("\n".join([f"Wrote {args.out}: {imported}.", *sex_bias]))
