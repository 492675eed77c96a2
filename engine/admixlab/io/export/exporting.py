"""Which files each format has, and writing them all or none."""

import logging
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from admixlab.core.run import Run
from admixlab.core.settings.calls import EXPORT_FORMATS, ExportSettings
from admixlab.io.export.dosages import global_table, write_dosages
from admixlab.io.export.tract_files import write_bed, write_msp
from admixlab.io.writing import write_table
from admixlab.runtime.errors import InputError
from admixlab.runtime.keywords import takes
from admixlab.runtime.outputs import FilePath, Writers, file_words, write_together
from admixlab.runtime.parallel import workers

log = logging.getLogger(__name__)


@takes(ExportSettings)
def export(run: Run, out: FilePath, threads: int | None = None, **settings: Any) -> list[Path]:
    """Write a run's ancestry in the formats that other programs read. All files are written, or none.

    Parameters
    ----------
    run : Run
        From `infer`, `import_calls` or `open_run`. Tracts of an inferred run have no phase.
    out : path
        The start of the files' names.
    threads : int, optional
        Threads to use. By default, one for each core.

    Returns
    -------
    list of pathlib.Path
        The files written.

    Raises
    ------
    InputError
        If a format is unknown, or the files cannot be written or would not fit on the disk.

    Examples
    --------
    >>> import tempfile
    >>> import admixlab as al
    >>> run = al.simulate(people=20, markers=200).true_run()
    >>> [path.name for path in al.export(run, f"{tempfile.mkdtemp()}/study", format=["bed", "q"])]
    ['study.tracts.bed', 'study.Q', 'study.Q.ids']
    """
    chosen = ExportSettings(**settings)
    formats = dict.fromkeys(name.lower() for name in chosen.format)
    writers = {
        ends: write for name in formats for ends, write in _writers(run, name, chosen.ancestry).items()
    }
    with workers(threads):
        paths = write_together(out, writers, private=True)
    for path in paths:
        log.info(f"Wrote {path}")
    return paths


def _writers(run: Run, name: str, ancestry: str | None) -> Writers:
    match name:
        case "tsv":
            dosages: Writers = {
                (f".dosage.{word}.tsv.gz",): partial(write_dosages, run, index)
                for index, word in enumerate(file_words(run.ancestries))
            }
            return {(".global.tsv",): partial(write_table, global_table(run)), **dosages}
        case "bed":
            return {(".tracts.bed",): partial(write_bed, run)}
        case "msp":
            return {(".msp.tsv",): partial(write_msp, run)}
        case "q":
            log.info(f"The columns of the .Q file are {', '.join(run.ancestries)}.")
            return {(".Q", ".Q.ids"): partial(_write_q, run)}
        case "grm":
            from admixlab.core.ancestry_kinship import ancestry_kinship
            from admixlab.io.export.kinship import write_grm

            kinship = ancestry_kinship(run, ancestry)
            log.info(f"The kinship counts {run.ancestries[kinship.ancestry]} at {len(kinship.loci):,} loci.")
            return {(".grm.bin", ".grm.N.bin", ".grm.id", ".grm.qcovar"): partial(write_grm, kinship)}
    raise InputError(f"There is no format {name!r}. Choose from: {', '.join(EXPORT_FORMATS)}.", "format")


def _write_q(run: Run, proportions: Path, ids: Path) -> None:
    np.savetxt(proportions, run.shares.to_numpy(), fmt="%.6f")
    write_table(run.people.index.to_frame(), ids, header=False)
