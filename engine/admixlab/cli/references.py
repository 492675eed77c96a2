"""The optional reference data of the commands that plan or simulate a study."""

import argparse
from typing import TYPE_CHECKING

from admixlab.cli.study import study_from

if TYPE_CHECKING:
    from admixlab.study import Study


def optional_study(args: argparse.Namespace) -> "Study | None":
    """The study that the options give, which needs no cohort; None if they give none."""
    given = (args.genotypes, args.par, args.ref, args.labels, args.ancestry, args.map, args.exclude)
    return study_from(args, cohort_needed=False) if any(given) else None
