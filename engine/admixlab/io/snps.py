"""Opening genotypes beside a run: for conditioning, SNP heritability, relatives and principal components."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from admixlab.core.run import Run
from admixlab.core.study import GenotypeArray, Genotypes, Study
from admixlab.io.summary import Summary
from admixlab.io.text import as_paths
from admixlab.runtime.errors import InputError, Setting
from admixlab.runtime.outputs import FilePath
from admixlab.stats.snps import Snps

GenotypeSource = Study | FilePath | Sequence[FilePath]


def open_snps(source: GenotypeSource, every_record: bool = False) -> Snps:
    """`every_record` is for SNPs that the user names, whatever their FILTER or imputation."""
    if isinstance(source, Study):
        return _snps(source.genotypes, source.markers, source.people.index, source)
    from admixlab.io.genotypes import open_genotypes
    from admixlab.io.genotypes.choice import Choice

    choice = Choice(min_imputation_r2=0, keep_filtered=True) if every_record else Choice()
    file = open_genotypes(source, replace(choice, dosages=True))
    file.account(summary := Summary())
    left_out = (f"Of the genotypes given, {summary.losses()}.",) if summary.counts else ()
    identity = tuple((path.resolve(), path.stat().st_mtime_ns) for path in as_paths(source))
    snps = _snps(file.genotypes, file.markers, file.people.index, identity)
    return replace(snps, read_dosages=file.read_dosages, notes=left_out)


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
