"""From users' files to a Study."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from admixlab.core.genome import X
from admixlab.core.settings.study import StudySettings
from admixlab.core.study import INPUT_COLUMNS, Genotypes, Study
from admixlab.io import populations
from admixlab.io.frequencies import contradictions, counts_commoner_allele, require_distinct
from admixlab.io.genotypes import EigenstratFiles, GenotypeFile, GenotypePaths, is_vcf, main_path
from admixlab.io.genotypes.views import SwappedGenotypes
from admixlab.io.harmonise import paired, without_ambiguous
from admixlab.io.maps import GeneticMap, MapSpec, no_map, read_map
from admixlab.io.markers import (
    placed,
    two_allele_snps,
    unique_ids,
    usable_markers,
    with_positions,
    without_pseudoautosomal,
)
from admixlab.io.parameter_file import ParameterFile
from admixlab.io.references import ReferenceSource, people_at
from admixlab.io.selection import Exclusions, read_exclusions
from admixlab.io.sources import StudyRequest, choose_people
from admixlab.io.summary import Summary
from admixlab.io.text import as_paths, file_names
from admixlab.runtime.arrays import Array, Integers
from admixlab.runtime.errors import InputError, blaming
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
    genetic_map = None if map is None else read_map(map, options.map_unit)
    exclusions = _exclusions(genotypes, exclude, summary)
    if not isinstance(genotypes, EigenstratFiles):
        genotypes = as_paths(genotypes)
    ancestries, wanted = populations.parse_ancestries(ancestry), populations.names(cohort)
    request = StudyRequest(
        genotypes, as_paths(ref or []), labels, ancestries, wanted, cohort_needed, keep, exclusions, options
    )
    people, read_references = choose_people(request, summary)
    if genetic_map is None and is_vcf(genotypes):
        raise no_map(main_path(genotypes))
    file = request.file
    file.account(summary)
    markers = _placed_markers(file, genetic_map, exclusions, options.map_unit, summary)
    with blaming("ref"):
        source = read_references()
        markers = _shared_markers(markers, file, source, summary)
    study = _assembled(file, people, source, markers, summary)
    if not (options.no_references or study.references):  # with people, held-out accuracy judges
        require_distinct(study.reference_counts, study.ancestries, source.path)
    if (exclusions.markers or exclusions.people) and not any("excluded" in key for key in summary.counts):
        summary.notes.append("None of the ids to exclude is in the data.")
    summary.count("markers kept", len(study.markers))
    summary.print()
    risks = genotypes.risks if isinstance(genotypes, ParameterFile) else None
    return replace(
        study,
        summary=summary.counts,
        notes=tuple(summary.notes),
        inputs=_inputs(request, exclude, genetic_map),
        build=genetic_map.name if genetic_map and genetic_map.build and file.markers["bp"].any() else None,
        risks=tuple(risks) if risks else None,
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
    }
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


def _placed_markers(
    file: GenotypeFile, genetic_map: GeneticMap | None, exclusions: Exclusions, unit: str, summary: Summary
) -> pd.DataFrame:
    markers = usable_markers(with_positions(file.markers, file.path, unit, summary), summary)
    markers = markers.assign(name=unique_ids(markers))
    excluded = markers["id"].isin(exclusions.markers) | markers["name"].isin(exclusions.markers)
    markers = summary.drop(markers, excluded, "markers dropped: excluded")
    _require_markers(markers, file, summary)
    markers = placed(markers, genetic_map, file.path, unit, summary)
    return without_pseudoautosomal(markers, genetic_map.build if genetic_map else None, summary)


def _shared_markers(
    markers: pd.DataFrame, file: GenotypeFile, source: ReferenceSource, summary: Summary
) -> pd.DataFrame:
    if source.markers is None:  # in one file, cohort and references are on the same strand, whichever it is
        return markers.assign(partner=markers.index, swapped=False, ambiguous=False)
    usable = usable_markers if "bp" in source.markers else two_allele_snps
    theirs = usable(source.markers, summary, "reference markers")
    return paired(markers, theirs, f"{file.path} and {source.path}", summary)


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
