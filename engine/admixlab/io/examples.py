"""The real example that ships with the package."""

from dataclasses import replace
from importlib.resources import files
from typing import Any

from admixlab.core.study import Study
from admixlab.io.study import read_study

NOTE = (
    "These are the admixed Americans of the 1000 Genomes Project (phase 3), at exome SNPs from the peddy "
    "package. The references are imperfect: East Asians (EAS) stand in for Native Americans, and AFR and EUR "
    "each pool several populations."
)


def real_example_files() -> dict[str, Any]:
    """The keywords of `read_study` for the real example."""
    folder = files("admixlab_data") / "examples"
    return {
        "genotypes": str(folder / "americans.bed"),
        "labels": str(folder / "americans.labels.tsv"),
        "ancestry": ["AFR", "EUR", "EAS"],
        "cohort": "AMR",
        "map": "GRCh37",
    }


def real_example() -> Study:
    """Read the real study that ships with the package: the 1000 Genomes Project's admixed Americans.

    Returns
    -------
    Study
        347 people at exome SNPs, with African, European and East Asian references. There is no trait.

    Examples
    --------
    >>> import admixlab as al
    >>> len(al.real_example().people)
    347
    """
    study = read_study(**real_example_files())
    return replace(study, notes=(NOTE, *study.notes))
