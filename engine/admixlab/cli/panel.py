"""Give the information content along the genome, of markers or of a run, and choose a panel of AIMs."""

import argparse
import logging

from admixlab.cli.options import add_settings, settings_from
from admixlab.cli.saving import wrote
from admixlab.cli.study import add_study_options, optional_study
from admixlab.core.settings.design import InformationSettings, PanelSettings
from admixlab.runtime.errors import InputError
from admixlab.runtime.outputs import check_writable

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", required=True, metavar="PREFIX", help="Start of the files' names.")
    parser.add_argument("--run", metavar="RUN", help="Rate a finished run, in place of genotypes.")
    add_settings(parser, PanelSettings)
    add_study_options(parser)


def run(args: argparse.Namespace) -> None:
    from admixlab.design.information import information
    from admixlab.design.panel import choose_panel, panel_table
    from admixlab.io.runfile import open_run
    from admixlab.io.writing import write_results

    markers = PanelSettings(**settings_from(args, PanelSettings)).markers
    values = settings_from(args, InformationSettings)
    check_writable(f"{args.out}.information.tsv")
    study, tables = optional_study(args), {}
    if bool(args.run) == bool(study) or (args.run and markers):
        raise InputError("Give either genotypes, to rate or choose markers, or --run, to rate a run.")
    if study and markers:
        study = choose_panel(study, markers, **values)
        tables[".panel.tsv"] = panel_table(study)
    tables[".information.tsv"] = rated = information(study or open_run(args.run), **values)
    paths = write_results(args.out, tables)
    mean, low, high = rated["information"].agg(["mean", "min", "max"])
    log.info(f"Information content: {mean:.0%} on average, from {low:.0%} to {high:.0%}.")
    log.info(wrote(paths))
