"""Write one self-contained HTML file with a run's figures, settings, versions and citations."""

import argparse
from copy import copy

from admixlab.cli.options import add_settings, settings_from
from admixlab.cli.traits import add_kinship_option
from admixlab.core.settings.columns import ColumnSettings
from admixlab.core.settings.h2 import HeritabilitySettings
from admixlab.core.settings.scan import ScanSettings
from admixlab.runtime.errors import InputError
from admixlab.runtime.outputs import check_writable
from admixlab.runtime.settings import Settings, WorkerSettings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="A file from infer or import.")
    parser.add_argument("--pheno", metavar="FILE", help="Traits by id (default: the status in the run).")
    parser.add_argument(
        "--trait",
        metavar="NAME",
        help="Default: the first status for the scan, and the first other trait for h2.",
    )
    parser.add_argument("--covar", metavar="FILE", help="Covariates by id.")
    add_kinship_option(parser)
    parser.add_argument("--out", required=True, metavar="FILE.html", help="The report to write.")
    add_settings(parser, ReportSettings)
    add_settings(parser, ColumnSettings)


class ReportSettings(Settings):
    ancestry = copy(ScanSettings.param.ancestry)
    risk = copy(ScanSettings.param.risk)
    method = copy(HeritabilitySettings.param.method)
    fstc = copy(HeritabilitySettings.param.fstc)
    prevalence = copy(HeritabilitySettings.param.prevalence)


def run(args: argparse.Namespace) -> None:
    from admixlab.core.traits import choose_trait
    from admixlab.io.kinship import given_pairs
    from admixlab_dashboard.report import write_report
    from admixlab_dashboard.state.jobs import WORKERS
    from admixlab_dashboard.state.workbench import Workbench

    settings = ReportSettings(**settings_from(args, ReportSettings))
    check_writable(args.out)
    WORKERS.update(settings_from(args, WorkerSettings))
    bench = Workbench(args.run, pheno=args.pheno, covar=args.covar, kinship=args.kinship)
    bench.column_settings.param.update(ColumnSettings(**settings_from(args, ColumnSettings)).changed())
    bench.check_tables()
    bench.column_settings.require_among(bench.column_names("traits", "covariates"))
    opened, traits = bench.run, bench.traits()
    assert opened is not None
    given_pairs(args.kinship, opened.people.index)  # a bad file stops the command, as a bad table does
    print(f"Read {args.run}: {opened!r}.")
    if settings.ancestry:
        bench.ancestry = opened.ancestries[opened.ancestry_index(settings.ancestry)]
    if args.trait:
        if traits is None:
            raise InputError("A trait is chosen from a file. Give it with --pheno.", "trait")
        bench.scan_trait = bench.h2_trait = choose_trait(traits, args.trait).name
    bench.scan_settings.risk = settings.risk
    bench.h2_settings.param.update(method=settings.method, fstc=settings.fstc, prevalence=settings.prevalence)
    write_report(bench, args.out)
    print(f"Wrote {args.out}.")
