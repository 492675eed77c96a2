"""Opening model files. docs/architecture.md describes the format."""

from admixlab.core.model import FORMAT, Model
from admixlab.runtime import netcdf, records
from admixlab.runtime.errors import InputError
from admixlab.runtime.outputs import FilePath

_REMEDY = "Make a model first, from references, with train."


def open_model(path: FilePath) -> Model:
    """Open a saved model. Each part is read when first used, and nothing is executed.

    Parameters
    ----------
    path : str or Path
        A file from `Model.save`, or from the command `train`.

    Returns
    -------
    Model

    Raises
    ------
    InputError
        If the file is no model, or comes from a newer release. A damaged part raises when it is used.

    Examples
    --------
    >>> import tempfile
    >>> import admixlab as al
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     al.train(al.simulate(people=5, markers=100).study).save(f"{folder}/model.nc")
    ...     al.open_model(f"{folder}/model.nc").ancestries
    ('A', 'B')
    """
    file = netcdf.File(path, "model file", "model", _REMEDY)
    with file.reading():
        if "format_version" in file.root.attrs:
            raise InputError(f"{path} is a run, not a model. {_REMEDY}", "model")
        if (version := int(file.root.attrs["model_format"])) > FORMAT:
            raise InputError(
                f"{path} comes from a newer admixlab (model format {version}; this one reads up to {FORMAT})."
                " Upgrade admixlab to open it.",
                "model",
            )
        return records.read(file, Model)
