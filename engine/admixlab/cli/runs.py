"""Opening the run that a command was given."""

import argparse
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from admixlab.cli.options import option_name, settings_from
from admixlab.cli.study import STUDY_OPTIONS
from admixlab.core.settings.study import StudySettings
from admixlab.runtime.errors import InputError
from admixlab.runtime.file_kinds import HDF5_MAGIC

if TYPE_CHECKING:
    from admixlab.core.run import Run

log = logging.getLogger(__name__)


def add_run_argument(parser: argparse.ArgumentParser, needed: bool = True) -> None:
    parser.add_argument(
        "run", metavar="RUN", nargs=None if needed else "?", help="A file from infer, import or merge."
    )


def run_from(args: argparse.Namespace) -> "Run":
    return _opened(args.run)


def run_in_place_of_genotypes(args: argparse.Namespace) -> "Run | None":
    """A run holds its own data, so the options that read a study are refused beside it."""
    if not (runs := [path for path in args.genotypes if _is_run(Path(path))]):
        return None
    given = [name for name in ("par", *STUDY_OPTIONS) if getattr(args, name)]
    others = [*map(option_name, [*given, *settings_from(args, StudySettings)])]
    if others := others + [path for path in args.genotypes if path != runs[0]]:
        raise InputError(f"{runs[0]} is a run, which holds its own data. Leave out {others[0]}.")
    return _opened(runs[0])


def _opened(path: str) -> "Run":
    from admixlab.io.runfile import open_run

    run = open_run(path)
    log.info(f"Read {path}: {run!r}.")
    return run


def _is_run(path: Path) -> bool:
    """A pipe's start cannot be looked at without losing it."""
    if path.suffix == ".nc" or not path.is_file():
        return path.suffix == ".nc"
    with path.open("rb") as handle:
        return handle.read(len(HDF5_MAGIC)) == HDF5_MAGIC
