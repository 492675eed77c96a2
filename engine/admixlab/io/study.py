"""From users' files to a Study."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from admixlab.core.genome import X
from admixlab.core.model import Model
from admixlab.core.settings.study import StudySettings
from admixlab.core.study import INPUT_COLUMNS, GenotypeArray, Genotypes, Study
from admixlab.io import populations
from admixlab.io.frequencies import (
    contradictions,
    counts_commoner_allele,
    first_homozygote_counted,
    require_distinct,
)
from admixlab.io.genotypes import (
    EigenstratFiles,
    GenotypeFile,
    GenotypePaths,
    is_genotype_file,
    is_vcf,
    main_path,
)
from admixlab.io.genotypes.views import SwappedGenotypes
from admixlab.io.harmonise import paired, without_ambiguous
from admixlab.io.maps import GeneticMap, MapSpec, no_map, read_map
from admixlab.io.markers import (
    placed,
    placed_as,
    two_allele_snps,
    unique_ids,
    usable_markers,
    with_positions,
    without_pseudoautosomal,
)
from admixlab.io.model_file import open_model
from admixlab.io.parameter_file import ParameterFile
from admixlab.io.references import ReferenceModel, ReferenceSource, people_at
from admixlab.io.selection import Exclusions, read_exclusions
from admixlab.io.sources import StudyRequest, choose_people, open_references
from admixlab.io.summary import Summary
from admixlab.io.text import as_paths, file_names
from admixlab.runtime.arrays import Array, Integers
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
    markers = _named_markers(file, exclusions, options.map_unit, summary)
    if not trained:
        markers = _placed_markers(markers, file, genetic_map, options.map_unit, summary)
    with blaming("model" if trained else "ref"):
        source = read_source()
        markers = _shared_markers(markers, file, source, summary)
    study = _assembled(file, people, source, markers, summary)
    if trained:
        study = _with_model(study, trained, markers, exclusions, summary)
    elif genetic_map and genetic_map.build and file.markers["bp"].any():
        study = replace(study, build=genetic_map.name)
    risks = genotypes.risks if isinstance(genotypes, ParameterFile) else None
    return replace(
        _accounted(study, source, exclusions, options, summary),
        inputs=_inputs(request, exclude, genetic_map),
        risks=tuple(risks) if risks else None,
    )


def read_references(
    ref: FilePath | Iterable[FilePath],
    labels: FilePath | None,
    ancestry: populations.AncestrySpec | None,
    map: MapSpec | None,
    exclude: FilePath | None,
    options: StudySettings,
) -> Study:
    """A study of the references alone, at all their markers, with nobody in its cohort."""
    paths, summary = as_paths(ref), Summary()
    genetic_map = None if map is None else read_map(map, options.map_unit)
    exclusions = _exclusions(paths, exclude, summary)
    with blaming("ref"):
        if genetic_map is None and paths and is_genotype_file(paths[0]) and is_vcf(paths):
            raise no_map(paths[0])
        source = open_references(
            paths, labels, populations.parse_ancestries(ancestry), exclusions, options, summary
        )
        file = _without_people(source)
        markers = _named_markers(file, exclusions, options.map_unit, summary)
        markers = _placed_markers(markers, file, genetic_map, options.map_unit, summary)
        study = _assembled(file, file.people, source, _unpaired(markers), summary)
    inputs = {"ref": paths, "labels": labels, "exclude": exclude}
    return replace(
        _accounted(study, source, exclusions, options, summary),
        inputs=_file_names(inputs, genetic_map),
        build=genetic_map.name if genetic_map and genetic_map.build and file.markers["bp"].any() else None,
    )


def _without_people(source: ReferenceSource) -> GenotypeFile:
    """An empty cohort, typed at the references' markers."""
    if source.markers is None or "bp" not in source.markers:
        raise InputError(
            f"{source.path} gives no positions, which a model needs. Add the columns chrom and bp."
        )
    markers = source.markers.reindex(
        columns=["id", "chrom", "bp", "genetic", "counted", "other"], fill_value=0.0
    )
    people = pd.DataFrame(columns=["sex", "status", *INPUT_COLUMNS]).assign(column=np.arange(0))
    genotypes = GenotypeArray(np.empty((len(markers), 0), np.int8))
    return GenotypeFile(
        source.path, people, markers.assign(counts_alt=True, input_chrom=markers["chrom"]), genotypes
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


def _accounted(
    study: Study, source: ReferenceSource, exclusions: Exclusions, options: StudySettings, summary: Summary
) -> Study:
    if not (options.no_references or study.references):  # with people, held-out accuracy judges
        require_distinct(study.reference_counts, study.ancestries, source.path)
    if (exclusions.markers or exclusions.people) and not any("excluded" in key for key in summary.counts):
        summary.notes.append("None of the ids to exclude is in the data.")
    summary.count("markers kept", len(study.markers))
    summary.print()
    return replace(study, summary=summary.counts, notes=tuple(summary.notes))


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
    return _file_names(paths, genetic_map)


def _file_names(paths: dict[str, Any], genetic_map: GeneticMap | None) -> dict[str, tuple[str, ...]]:
    names = {keyword: file_names(files) for keyword, files in paths.items() if files}
    return names | ({"map": genetic_map.inputs} if genetic_map else {})


def _exclusions(genotypes: GenotypePaths, exclude: FilePath | None, summary: Summary) -> Exclusions:
    exclusions = Exclusions() if exclude is None else read_exclusions(exclude)
    if isinstance(genotypes, ParameterFile):
        if genotypes.unused:
            summary.notes.append(f"These parameters have no effect here: {listed(genotypes.unused, 100)}.")
        if genotypes.bad_markers:
            bad = read_exclusions(genotypes.bad_markers).markers
            return replace(exclusions, markers=exclusions.markers | bad)
    return exclusions


def _named_markers(file: GenotypeFile, exclusions: Exclusions, unit: str, summary: Summary) -> pd.DataFrame:
    markers = usable_markers(with_positions(file.markers, file.path, unit, summary), summary)
    markers = markers.assign(name=unique_ids(markers))
    excluded = markers["id"].isin(exclusions.markers) | markers["name"].isin(exclusions.markers)
    markers = summary.drop(markers, excluded, "markers dropped: excluded")
    _require_markers(markers, file, summary)
    return markers


def _placed_markers(
    markers: pd.DataFrame, file: GenotypeFile, genetic_map: GeneticMap | None, unit: str, summary: Summary
) -> pd.DataFrame:
    markers = placed(markers, genetic_map, file.path, unit, summary)
    return without_pseudoautosomal(markers, genetic_map.build if genetic_map else None, summary)


def _shared_markers(
    markers: pd.DataFrame, file: GenotypeFile, source: ReferenceSource, summary: Summary
) -> pd.DataFrame:
    if source.markers is None:  # in one file, cohort and references are on the same strand, whichever it is
        return _unpaired(markers)
    files = f"{file.path} and {source.path}"
    if isinstance(source, ReferenceModel):
        markers = paired(markers, source.markers, files, summary)
        return placed_as(markers, source.markers["cm"].to_numpy()[markers["partner"]], summary)
    usable = usable_markers if "bp" in source.markers else two_allele_snps
    theirs = usable(source.markers, summary, "reference markers")
    return paired(markers, theirs, files, summary)


def _unpaired(markers: pd.DataFrame) -> pd.DataFrame:
    return markers.assign(partner=markers.index, swapped=False, ambiguous=False)


def _assembled(
    file: GenotypeFile, people: pd.DataFrame, source: ReferenceSource, markers: pd.DataFrame, summary: Summary
) -> Study:
    _require_markers(markers, file, summary)
    on_x = (markers["chrom"] == X).to_numpy()
    people, genotypes = people_at(file, people, markers.index.to_numpy(), on_x, summary)
    counts, references = source.at(markers, summary)
    swapped = markers["swapped"].to_numpy()
    aligned = SwappedGenotypes(genotypes, swapped)
    if references is None or source.markers is not None:
        _require_same_alleles(counts, aligned, np.flatnonzero(~markers["ambiguous"]), file, source)
    if isinstance(source, ReferenceModel):  # whose alleles were chosen before its references were cleaned
        turned = first_homozygote_counted(source.tied(markers), aligned)
    else:
        turned = counts_commoner_allele(counts, aligned)
    loci = markers[["chrom", "bp", "cm"]].assign(
        id=markers["name"],
        counted=markers["counted"].where(~turned, markers["other"]),
        other=markers["other"].where(~turned, markers["counted"]),
        counts_alt=markers["counts_alt"] ^ swapped ^ turned,
    )
    study = Study(
        people=people[["sex", "status", *INPUT_COLUMNS]].astype(
            dict.fromkeys(["sex", "family", "input_id"], str)
        ),
        markers=loci.reset_index(drop=True).astype(dict.fromkeys(["chrom", "id", "counted", "other"], str)),
        ancestries=tuple(source.ancestries),
        genotypes=SwappedGenotypes(genotypes, swapped ^ turned),
        reference_counts=np.where(turned[:, None, None], counts[..., ::-1], counts).astype(np.int64),
        references=references
        and replace(references, genotypes=SwappedGenotypes(references.genotypes, turned)),
        chromosome_names=markers.groupby("chrom", sort=False)["input_chrom"].first().to_dict(),
        populations={name: tuple(pooled) for name, pooled in source.ancestries.items() if pooled},
    )
    # Both files may be on one strand at every other marker and still differ at these.
    contradicted, checked = contradictions(counts, aligned, np.flatnonzero(markers["ambiguous"]))
    if contradicted > 1 + 0.02 * checked:
        return study.without(markers=set(markers["name"]) - set(without_ambiguous(markers, summary)["name"]))
    return study


def _require_markers(markers: pd.DataFrame, file: GenotypeFile, summary: Summary) -> None:
    if markers.empty:
        raise InputError(
            f"No usable marker is left of {file.path} ({summary.losses()}). Give SNPs with two alleles, each"
            " at its own position on an autosome or X.",
            "genotypes",
        )


def _require_same_alleles(
    counts: Array, cohort: Genotypes, rows: Integers, file: GenotypeFile, source: ReferenceSource
) -> None:
    contradicted, checked = contradictions(counts, cohort, rows)
    if contradicted > 5 + 0.25 * checked:
        raise InputError(
            f"At {contradicted} of {checked} markers checked, the allele that is rare in every reference"
            f" ({source.path}) is the common one in {file.path}. They seem to count different alleles: check"
            " the order of the allele and count columns.",
            "genotypes" if source.markers is None else "ref",
        )
