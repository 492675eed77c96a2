"""Open the dashboard, on this machine only."""

import argparse
import logging

from admixlab.cli.options import settings_from
from admixlab.runtime.settings import WorkerSettings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", nargs="?", help="A file from infer or import to open.")
    parser.add_argument("--pheno", metavar="FILE", help="Traits by id, for that run.")
    parser.add_argument("--covar", metavar="FILE", help="Covariates by id, for that run.")
    parser.add_argument(
        "--port", type=int, metavar="N", help="Default: 5006, or a free one if that is taken."
    )
    parser.add_argument(
        "--browser", action=argparse.BooleanOptionalAction, default=True, help="Open a browser. Default: yes."
    )


def run(args: argparse.Namespace) -> None:
    from admixlab_dashboard.server.serving import serve
    from admixlab_dashboard.server.visitors import VISITORS
    from admixlab_dashboard.state.jobs import WORKERS
    from admixlab_dashboard.state.workbench import Workbench

    logging.getLogger("admixlab").setLevel(logging.WARNING)  # what visitors read is shown on their pages
    WORKERS.update(settings_from(args, WorkerSettings))
    first = Workbench(args.run, pheno=args.pheno, covar=args.covar)
    first.check_tables()
    VISITORS.opening, VISITORS.tables = first.data, {"pheno": args.pheno, "covar": args.covar}
    serve(args.port, args.browser)
