"""Opening run files. docs/architecture.md describes the format."""

from admixlab.core.run import FORMAT, Run
from admixlab.io.run_format_1 import migrated
from admixlab.runtime import netcdf, records
from admixlab.runtime.errors import InputError, Setting
from admixlab.runtime.outputs import FilePath

_REMEDY = "Make a run first: from genotypes with infer, or from another tool's calls with import."


def open_run(path: FilePath) -> Run:
    """Open a run that any release saved. Each part is read when first used, and nothing is executed.

    Parameters
    ----------
    path : str or Path
        A file from `Run.save`, or from the commands `infer`, `import` and `merge`.

    Returns
    -------
    Run

    Raises
    ------
    InputError
        If the file is no run, or comes from a newer release. A damaged part raises when it is used.

    Examples
    --------
    >>> import tempfile
    >>> import admixlab as al
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     al.simulate(people=5, markers=100).true_run().save(f"{folder}/run.nc")
    ...     al.open_run(f"{folder}/run.nc").ancestries
    ('A', 'B')
    """
    return read_run(path, netcdf.LARGEST_IN_MEMORY)


def read_run(path: FilePath, largest_in_memory: int) -> Run:
    """Local ancestry of more bytes than that stays on disk."""
    file = netcdf.File(path, "run file", "run", _REMEDY)
    file.largest_in_memory = largest_in_memory
    with file.reading():
        if "model_format" in file.root.attrs:
            cause = f"{path} is a model, not a run. Give it to infer as its "
            raise InputError([cause, Setting("model"), ", beside a cohort's genotypes."], "run")
        if (version := int(file.root.attrs["format_version"])) > FORMAT:
            raise InputError(
                f"{path} comes from a newer admixlab (run format {version}; this one reads up to {FORMAT}). "
                "Upgrade admixlab to open it.",
                "run",
            )
        return migrated(file) if version == 1 else records.read(file, Run)
