"""Write one self-contained HTML file with a run's figures, notes, methods, settings and citations."""

import argparse
import logging
import shlex
from pathlib import Path

from admixlab.cli.runs import run_from
from admixlab.runtime.outputs import check_writable
from admixlab_dashboard.commands.options import add_subject_options, subject_arguments
from admixlab_dashboard.paper.options import OF_REPORTS


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s RUN [options] --out FILE.html"
    parser.add_argument("run", metavar="RUN", help="A file from infer or import.")
    parser.add_argument("--out", required=True, metavar="FILE.html", help="The report to write.")
    which = parser.add_mutually_exclusive_group()
    which.add_argument(
        "--trait",
        metavar="NAME",
        nargs="+",
        help="Default: the first status for the scan, and the first other trait for h2.",
    )
    which.add_argument("--all-traits", action="store_true", help="Analyse every trait of --pheno.")
    add_subject_options(parser, OF_REPORTS)


def run(args: argparse.Namespace) -> None:
    from admixlab.core.traits import choose_trait
    from admixlab_dashboard.paper.subject import Subject
    from admixlab_dashboard.report import write_report
    from admixlab_dashboard.state.analysis import suited_trait

    check_writable(args.out)
    arguments = subject_arguments(args, OF_REPORTS) | {"run": run_from(args)}
    usual = Subject(**arguments, trait=args.trait and args.trait[0])
    usual.check()
    subjects = [usual]
    if (traits := usual.tables.get("trait")) is not None:
        usual.scan_trait, usual.h2_trait = (
            suited_trait(traits, status=True),
            suited_trait(traits, status=False),
        )
        names = (
            list(traits)
            if args.all_traits
            else [choose_trait(traits, name).name for name in args.trait or ()]
        )
        subjects = [Subject(**arguments, trait=name) for name in dict.fromkeys(names)] or subjects
    commands = filter(None, [usual.run.provenance.command, args.words])
    write_report(subjects, args.out, Path(args.run).name, "\n".join(map(shlex.join, commands)))
    logging.getLogger("admixlab").info(f"Wrote {args.out}.")
