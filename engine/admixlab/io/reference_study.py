"""From users' reference files to a Study with no cohort, which a model is trained on."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from admixlab.core.settings.study import StudySettings
from admixlab.core.study import INPUT_COLUMNS, GenotypeArray, Study
from admixlab.io import populations
from admixlab.io.assembling import (
    accounted,
    assembled,
    build_of,
    input_names,
    named_markers,
    placed_markers,
    unpaired,
)
from admixlab.io.genotypes import (
    GenotypeFile,
    is_genotype_file,
    is_vcf,
)
from admixlab.io.maps import MapSpec, no_map, read_map
from admixlab.io.references import ReferenceSource
from admixlab.io.selection import read_exclusions
from admixlab.io.sources import open_references
from admixlab.io.summary import Summary
from admixlab.io.text import as_paths
from admixlab.runtime.errors import InputError, blaming
from admixlab.runtime.outputs import FilePath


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
    exclusions = read_exclusions(exclude)
    with blaming("ref"):
        if genetic_map is None and paths and is_genotype_file(paths[0]) and is_vcf(paths):
            raise no_map(paths[0])
        source = open_references(
            paths, labels, populations.parse_ancestries(ancestry), exclusions, options, summary
        )
        file = _without_people(source)
        markers = named_markers(file, exclusions, options.map_unit, summary)
        markers = placed_markers(markers, file, genetic_map, options.map_unit, summary)
        study = assembled(file, file.people, source, unpaired(markers), summary)
    inputs = {"ref": paths, "labels": labels, "exclude": exclude}
    return replace(
        accounted(study, source, exclusions, options, summary),
        inputs=input_names(inputs, genetic_map),
        build=build_of(file, genetic_map),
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
