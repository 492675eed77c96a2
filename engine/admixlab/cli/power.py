"""Plan a study: the power of mapping in theory and by simulation, and the standard error of h2."""

import argparse
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from admixlab.cli.options import add_settings, settings_from
from admixlab.cli.saving import wrote
from admixlab.cli.study import add_study_options, optional_study
from admixlab.core.settings.design import PowerSettings, PrecisionSettings, TrialSettings
from admixlab.runtime.outputs import check_writable

log = logging.getLogger(__name__)


class _Options(PowerSettings, TrialSettings, PrecisionSettings):
    pass


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Studies are simulated when genotypes give a panel, or with --replicates or --locus."
    parser.add_argument("--out", metavar="PREFIX", help="Also write the results, and the curves, to files.")
    add_settings(parser, _Options)
    add_study_options(parser)


def run(args: argparse.Namespace) -> None:
    from admixlab.design import power
    from admixlab.io.writing import write_results

    if args.out:
        check_writable(f"{args.out}.power.json")
    panel = optional_study(args)
    given, values = set(settings_from(args, _Options)), settings_from(args, PowerSettings)
    trials = None
    if panel or given - {*PowerSettings.names(), *PrecisionSettings.names()}:
        from admixlab.design.trials import simulate_power

        with _quiet():
            trials = simulate_power(panel, **settings_from(args, TrialSettings))
        if values.get("theory") != "paper":
            values.setdefault("information", max(trials.information, 0.01))
    log.info(power.describe(**values))
    summary: dict[str, Any] = {"theory": power.power(**values).reset_index()}
    tables = {
        "cases": power.power_by_cases(**values),
        "risks": power.samples_by_risk(**values),
        "shares": power.samples_by_share(**values),
    }
    if given & {"people", "fstc", "h2"}:
        planned = PrecisionSettings(**settings_from(args, PrecisionSettings))
        summary["h2_se"] = power.h2_precision(**planned.as_dict())
        log.info(f"In {planned.people:,} people, h2 would have a standard error of {summary['h2_se']:.3f}.")
    if trials:
        log.info(trials.describe())
        summary["simulated"], tables["replicates"] = trials.summary(), trials.table
    if args.out:
        results = {".power.json": summary} | {f".power.{name}.tsv": table for name, table in tables.items()}
        log.info(wrote(write_results(args.out, results)))


@contextmanager
def _quiet() -> Iterator[None]:
    """Each simulated study would otherwise print what it kept and dropped."""
    logging.disable(logging.INFO)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)
