"""Learning from the references alone: once for `train`, or on the way for `infer`."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from admixlab.ancestry.references.cleaning import cleaned
from admixlab.core.model import Model, fingerprints
from admixlab.core.settings.study import StudySettings
from admixlab.core.study import Study
from admixlab.io.maps import MapSpec
from admixlab.io.populations import AncestrySpec
from admixlab.io.reference_study import read_references
from admixlab.runtime import parallel
from admixlab.runtime.errors import InputError, Setting
from admixlab.runtime.keywords import takes
from admixlab.runtime.outputs import FilePath
from admixlab.runtime.settings import WorkerSettings

log = logging.getLogger(__name__)


@takes(StudySettings, WorkerSettings, without=["no_references"])
def train(
    ref: Study | FilePath | Iterable[FilePath],
    labels: FilePath | None = None,
    ancestry: AncestrySpec | None = None,
    map: MapSpec | None = None,
    exclude: FilePath | None = None,
    *,
    threads: int | None = None,
    scheduler: Any = None,
    **settings: Any,
) -> Model:
    """Read, check and clean references once, for any number of cohorts.

    Parameters
    ----------
    ref : path, paths or Study
        Reference genotypes or allele counts; or a study, for its references at its own markers.
    labels : path, optional
        A table of each person's id and population.
    ancestry : dict or list of str, optional
        Each ancestry's populations, as {"AFR": ["YRI", "ESN"]} or ["AFR=YRI,ESN"].
    map : str, float or paths, optional
        GRCh37, GRCh38, map files, or a rate in cM/Mb. By default, the marker file's genetic positions.
    exclude : path, optional
        A list of markers and reference people to drop.

    Returns
    -------
    Model
        To `save`, or to give to `read_study` as its `model`.

    Raises
    ------
    InputError
        If a file is damaged or ambiguous, or the references are too alike.

    Examples
    --------
    >>> from importlib.resources import files
    >>> import admixlab as al
    >>> folder = files("admixlab_data") / "examples"
    >>> genotypes, labels = folder / "americans.bed", folder / "americans.labels.tsv"
    >>> model = al.train(genotypes, labels, ["AFR", "EUR", "EAS"], map="GRCh37")
    >>> len(al.read_study(genotypes, model=model).people)
    347
    """
    with parallel.workers(threads, scheduler):
        if isinstance(ref, Study):
            _require_own_references(
                ref, labels=labels, ancestry=ancestry, map=map, exclude=exclude, **settings
            )
            study = ref
        else:
            study = read_references(ref, labels, ancestry, map, exclude, StudySettings(**settings))
        return Model.of(study, trained(study))


def trained(study: Study) -> Study:
    """The study with its references as a model holds them. One that was read with a model is so already."""
    if study.fingerprints:
        return study
    clean = cleaned(study)
    for note in clean.notes[len(study.notes) :]:
        log.info(note)
    return replace(clean, fingerprints=fingerprints(study, clean))


def _require_own_references(study: Study, **reading: Any) -> None:
    if given := [name for name, value in reading.items() if value is not None]:
        raise InputError(["A study has been read already. Leave out ", Setting(given[0]), "."], given[0])
    if not study.reference_counts.any():
        raise InputError("This study has no references to train on.", "ref")
    if study.fingerprints:
        raise InputError("This study was read with a model. Use that model, or train on references.", "ref")
