"""The steps from opened files to a Study: markers named, placed and paired, and alleles aligned."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from admixlab.core.genome import X
from admixlab.core.settings.study import StudySettings
from admixlab.core.study import INPUT_COLUMNS, Genotypes, Study
from admixlab.io.frequencies import (
    contradictions,
    counts_commoner_allele,
    first_homozygote_counted,
    require_distinct,
)
from admixlab.io.genotypes import (
    GenotypeFile,
)
from admixlab.io.genotypes.views import SwappedGenotypes
from admixlab.io.harmonise import paired, without_ambiguous
from admixlab.io.maps import GeneticMap
from admixlab.io.markers import (
    placed,
    placed_as,
    two_allele_snps,
    unique_ids,
    usable_markers,
    with_positions,
    without_pseudoautosomal,
)
from admixlab.io.references import ReferenceModel, ReferenceSource, people_at
from admixlab.io.selection import Exclusions
from admixlab.io.summary import Summary
from admixlab.io.text import file_names
from admixlab.runtime.arrays import Array, Integers
from admixlab.runtime.errors import InputError


def named_markers(file: GenotypeFile, exclusions: Exclusions, unit: str, summary: Summary) -> pd.DataFrame:
    markers = usable_markers(with_positions(file.markers, file.path, unit, summary), summary)
    markers = markers.assign(name=unique_ids(markers))
    excluded = markers["id"].isin(exclusions.markers) | markers["name"].isin(exclusions.markers)
    markers = summary.drop(markers, excluded, "markers dropped: excluded")
    _require_markers(markers, file, summary)
    return markers


def placed_markers(
    markers: pd.DataFrame, file: GenotypeFile, genetic_map: GeneticMap | None, unit: str, summary: Summary
) -> pd.DataFrame:
    markers = placed(markers, genetic_map, file.path, unit, summary)
    return without_pseudoautosomal(markers, genetic_map.build if genetic_map else None, summary)


def shared_markers(
    markers: pd.DataFrame, file: GenotypeFile, source: ReferenceSource, summary: Summary
) -> pd.DataFrame:
    if source.markers is None:  # in one file, cohort and references are on the same strand, whichever it is
        return unpaired(markers)
    files = f"{file.path} and {source.path}"
    if isinstance(source, ReferenceModel):
        markers = paired(markers, source.markers, files, summary)
        return placed_as(markers, source.markers["cm"].to_numpy()[markers["partner"]], summary)
    usable = usable_markers if "bp" in source.markers else two_allele_snps
    theirs = usable(source.markers, summary, "reference markers")
    return paired(markers, theirs, files, summary)


def unpaired(markers: pd.DataFrame) -> pd.DataFrame:
    return markers.assign(partner=markers.index, swapped=False, ambiguous=False)


def assembled(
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


def accounted(
    study: Study, source: ReferenceSource, exclusions: Exclusions, options: StudySettings, summary: Summary
) -> Study:
    if not (options.no_references or study.references):  # with people, held-out accuracy judges
        require_distinct(study.reference_counts, study.ancestries, source.path)
    if (exclusions.markers or exclusions.people) and not any("excluded" in key for key in summary.counts):
        summary.notes.append("None of the ids to exclude is in the data.")
    summary.count("markers kept", len(study.markers))
    summary.print()
    return replace(study, summary=summary.counts, notes=tuple(summary.notes))


def build_of(file: GenotypeFile, genetic_map: GeneticMap | None) -> str | None:
    return genetic_map.name if genetic_map and genetic_map.build and file.markers["bp"].any() else None


def input_names(paths: dict[str, Any], genetic_map: GeneticMap | None) -> dict[str, tuple[str, ...]]:
    names = {keyword: file_names(files) for keyword, files in paths.items() if files}
    return names | ({"map": genetic_map.inputs} if genetic_map else {})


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
