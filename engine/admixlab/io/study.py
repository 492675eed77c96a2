"""From users' files to a Study."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from admixlab.core.model import Model
from admixlab.core.settings.study import StudySettings
from admixlab.core.study import Study
from admixlab.io import populations
from admixlab.io.assembling import (
    accounted,
    assembled,
    build_of,
    input_names,
    named_markers,
    placed_markers,
    shared_markers,
)
from admixlab.io.genotypes import (
    EigenstratFiles,
    GenotypePaths,
    is_vcf,
    main_path,
)
from admixlab.io.maps import GeneticMap, MapSpec, no_map, read_map
from admixlab.io.model_file import open_model
from admixlab.io.parameter_file import ParameterFile
from admixlab.io.references import ReferenceModel
from admixlab.io.selection import Exclusions, read_exclusions
from admixlab.io.sources import StudyRequest, choose_people
from admixlab.io.summary import Summary
from admixlab.io.text import as_paths
from admixlab.runtime.errors import InputError, Setting, blaming
from admixlab.runtime.keywords import takes
from admixlab.runtime.outputs import FilePath
from admixlab.runtime.wording import listed


@takes(StudySettings)
def read_study(
    genotypes: GenotypePaths,
    ref: FilePath | Iterable[FilePath] | None = None,
    labels: FilePath | None = None,
    ancestry: populations.AncestrySpec | None = None,
    cohort: populations.Names | None = None,
    keep: FilePath | None = None,
    exclude: FilePath | None = None,
    map: MapSpec | None = None,
    cohort_needed: bool = True,
    model: Model | FilePath | None = None,
    **settings: Any,
) -> Study:
    """Read and harmonise a cohort and its references. Genotypes stay on disk until they are asked for.

    Parameters
    ----------
    genotypes : path, paths or ParameterFile
        A .bed, .pgen, .vcf, .bcf, .bgen or .geno file, one per chromosome, or `read_parameter_file`'s result.
    ref : path or paths, optional
        Reference genotypes or allele counts. Without it, the references are in `genotypes`.
    labels : path, optional
        A table of each person's id and population.
    ancestry : dict or list of str, optional
        Each ancestry's populations, as {"AFR": ["YRI", "ESN"]} or ["AFR=YRI,ESN"].
    cohort : str or list of str, optional
        The populations to study. By default, everyone who is not a reference person.
    keep : path, optional
        A list of the cohort's people to keep.
    exclude : path, optional
        A list of markers and people to drop, such as `check` writes.
    map : str, float or paths, optional
        GRCh37, GRCh38, map files, or a rate in cM/Mb. By default, the marker file's genetic positions.
    cohort_needed : bool, default True
        False where the reference people alone will do, as for simulating and planning.
    model : Model or path, optional
        References from `train`, in place of `ref`, `ancestry` and `map`.

    Returns
    -------
    Study
        Its `summary` counts all that was read, mended and dropped, and its `notes` say the rest.

    Raises
    ------
    InputError
        If a file is damaged or ambiguous, the files do not fit each other, or the references are too alike.

    Examples
    --------
    >>> from importlib.resources import files
    >>> import admixlab as al
    >>> folder = files("admixlab_data") / "examples"
    >>> study = al.read_study(
    ...     folder / "americans.bed",
    ...     labels=folder / "americans.labels.tsv",
    ...     ancestry=["AFR", "EUR", "EAS"],
    ...     cohort="AMR",
    ...     map="GRCh37",
    ... )
    >>> study.summary["people in the cohort"]
    347
    """
    options, summary = StudySettings(**settings), Summary()
    trained = _opened(model, ref=ref, ancestry=ancestry, map=map, no_references=options.no_references)
    genetic_map = None if map is None else read_map(map, options.map_unit)
    exclusions = _exclusions(genotypes, exclude, summary)
    if not isinstance(genotypes, EigenstratFiles):
        genotypes = as_paths(genotypes)
    ancestries, wanted = populations.parse_ancestries(ancestry), populations.names(cohort)
    request = StudyRequest(
        genotypes,
        as_paths(ref or []),
        labels,
        ancestries,
        wanted,
        cohort_needed,
        keep,
        exclusions,
        options,
        trained,
    )
    people, read_source = choose_people(request, summary)
    if not (genetic_map or trained) and is_vcf(genotypes):
        raise no_map(main_path(genotypes))
    file = request.file
    file.account(summary)
    markers = named_markers(file, exclusions, options.map_unit, summary)
    if not trained:
        markers = placed_markers(markers, file, genetic_map, options.map_unit, summary)
    with blaming("model" if trained else "ref"):
        source = read_source()
        markers = shared_markers(markers, file, source, summary)
    study = assembled(file, people, source, markers, summary)
    if trained:
        study = _with_model(study, trained, markers, exclusions, summary)
    else:
        study = replace(study, build=build_of(file, genetic_map))
    risks = genotypes.risks if isinstance(genotypes, ParameterFile) else None
    return replace(
        accounted(study, source, exclusions, options, summary),
        inputs=_inputs(request, exclude, genetic_map),
        risks=tuple(risks) if risks else None,
    )


def _opened(model: Model | FilePath | None, **replaced: Any) -> ReferenceModel | None:
    if model is None:
        return None
    if given := [name for name, value in replaced.items() if value]:
        cause = " holds its own references, ancestries and map. Leave out "
        raise InputError([Setting("model"), cause, Setting(given[0]), "."], given[0])
    if isinstance(model, Model):
        return ReferenceModel(Path("the model"), model)
    return ReferenceModel(Path(model), open_model(model))


def _with_model(
    study: Study, source: ReferenceModel, markers: pd.DataFrame, exclusions: Exclusions, summary: Summary
) -> Study:
    """With what the model says of itself. Its build holds only if the cohort has its positions."""
    model = source.model
    if model.references and (named := exclusions.people & set(model.references.people.index)):
        cause = f"{listed(sorted(named), 3)}, to be excluded, are among the references of {source.path}."
        raise InputError(f"{cause} Train again without them, or take them off the list.", "exclude")
    summary.counts |= {
        what: n
        for what, n in model.provenance.summary.items()
        if "reference" in what and "markers" not in what
    }
    summary.counts.pop("markers mended: alleles swapped", None)  # a model counts the rarer allele, not ALT
    summary.count("markers in the model", len(model.markers))
    summary.notes += model.notes
    in_place = source.markers["bp"].to_numpy()[markers["partner"]] == markers["bp"].to_numpy()
    return replace(
        study,
        fingerprints=model.fingerprints,
        build=model.provenance.build if in_place.mean() > 0.9 else None,
    )


def _inputs(
    request: StudyRequest, exclude: FilePath | None, genetic_map: GeneticMap | None
) -> dict[str, tuple[str, ...]]:
    given = request.genotypes
    paths = {
        "genotypes": [given.genotypes, given.markers, given.people]
        if isinstance(given, EigenstratFiles)
        else given,
        "par": given.path if isinstance(given, ParameterFile) else None,
        "ref": request.ref,
        "labels": request.labels,
        "keep": request.keep,
        "exclude": exclude,
        "model": request.model and request.model.path,
    }
    return input_names(paths, genetic_map)


def _exclusions(genotypes: GenotypePaths, exclude: FilePath | None, summary: Summary) -> Exclusions:
    exclusions = read_exclusions(exclude)
    if isinstance(genotypes, ParameterFile):
        if genotypes.unused:
            summary.notes.append(f"These parameters have no effect here: {listed(genotypes.unused, 100)}.")
        if genotypes.bad_markers:
            bad = read_exclusions(genotypes.bad_markers).markers
            return replace(exclusions, markers=exclusions.markers | bad)
    return exclusions
