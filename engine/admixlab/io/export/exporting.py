"""Which files each format has, and writing them all or none."""

import logging
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from admixlab.errors import InputError
from admixlab.io.export.dosages import global_table, write_dosages
from admixlab.io.export.tract_files import write_bed, write_msp
from admixlab.io.writing import write_table
from admixlab.outputs import FilePath, file_words, replacing
from admixlab.parallel import workers
from admixlab.run import Run
from admixlab.settings.calls import EXPORT_FORMATS, ExportSettings

log = logging.getLogger(__name__)

# The endings of some files, and what writes them, given their paths.
Job = tuple[list[str], Callable[..., None]]


def export(run: Run, out: FilePath, threads: int | None = None, **settings: Any) -> list[Path]:
    """Write files whose names start with `out`, in each `format`, and return their paths."""
    chosen = ExportSettings(**settings)
    formats = dict.fromkeys(name.lower() for name in chosen.format)
    jobs = [job for name in formats for job in _jobs(run, name, chosen.ancestry)]
    paths = [Path(f"{os.fspath(out)}.{ending}") for endings, _ in jobs for ending in endings]
    with workers(threads), replacing(*paths) as drafts:
        remaining = iter(drafts)
        for endings, write in jobs:
            write(*(next(remaining) for _ in endings))
    for path in paths:
        log.info(f"Wrote {path}")
    return paths


def _jobs(run: Run, name: str, ancestry: str | None) -> list[Job]:
    match name:
        case "tsv":
            dosages: list[Job] = [
                ([f"dosage.{word}.tsv.gz"], partial(write_dosages, run, index))
                for index, word in enumerate(file_words(run.ancestries))
            ]
            return [(["global.tsv"], partial(write_table, global_table(run))), *dosages]
        case "bed":
            return [(["tracts.bed"], partial(write_bed, run))]
        case "msp":
            return [(["msp.tsv"], partial(write_msp, run))]
        case "q":
            log.info(f"The columns of the .Q file are {', '.join(run.ancestries)}.")
            return [(["Q", "Q.ids"], partial(_write_q, run))]
        case "grm":
            from admixlab.h2.kinship import ancestry_kinship
            from admixlab.io.export.kinship import write_grm

            kinship = ancestry_kinship(run, ancestry)
            log.info(f"The kinship counts {run.ancestries[kinship.ancestry]} at {len(kinship.loci):,} loci.")
            return [(["grm.bin", "grm.N.bin", "grm.id", "grm.qcovar"], partial(write_grm, kinship))]
    raise InputError(f"There is no format {name!r}. Choose from: {', '.join(EXPORT_FORMATS)}.", "format")


def _write_q(run: Run, shares: Path, ids: Path) -> None:
    np.savetxt(shares, run.shares.to_numpy(), fmt="%.6f")
    write_table(run.people.index.to_frame(), ids, header=False)
