"""Opening genotypes beside a run: for conditioning, SNP heritability, relatives and principal components."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from admixlab.core.run import Run
from admixlab.core.study import GenotypeArray, Genotypes, Study
from admixlab.io.text import as_paths
from admixlab.runtime.errors import InputError, Setting
from admixlab.runtime.outputs import FilePath
from admixlab.stats.snps import Snps

GenotypeSource = Study | FilePath | Sequence[FilePath]


def open_snps(source: GenotypeSource) -> Snps:
    if isinstance(source, Study):
        return _snps(source.genotypes, source.markers, source.people.index, source)
    from admixlab.io.genotypes import open_genotypes

    file = open_genotypes(source)
    identity = tuple((path.resolve(), path.stat().st_mtime_ns) for path in as_paths(source))
    return _snps(file.genotypes, file.markers, file.people.index, identity)


def snps_of_run(run: Run | None) -> Snps:
    """The markers that ancestry was inferred from."""
    if not run or not run.markers:
        raise InputError(
            [
                "Principal components and relatives need genotypes, and this run keeps none. Give ",
                Setting("genotypes"),
                ".",
            ],
            "genotypes",
        )
    return _snps(GenotypeArray(run.markers.genotypes), run.markers.loci, run.people.index, "run")


def _snps(genotypes: Genotypes, markers: pd.DataFrame, ids: pd.Index, identity: Hashable) -> Snps:
    markers = markers[["chrom", "bp", "id"]].reset_index(drop=True)
    return Snps(genotypes, markers, ids, np.arange(len(ids)), identity)
