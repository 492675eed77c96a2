"""`al.meta`: meta-analysis over cohorts."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any, overload

import pandas as pd

from admixlab.core.settings.scan import BuildSettings
from admixlab.h2.many import Heritabilities
from admixlab.h2.result import Heritability
from admixlab.io.genes import genes_for, stated_build
from admixlab.io.result_files import read_summary
from admixlab.io.writing import json_text
from admixlab.mapping.genes import with_genes
from admixlab.mapping.result import Scan
from admixlab.meta_analysis.association import meta_gwas
from admixlab.meta_analysis.heritability import check_one_trait, meta_heritability
from admixlab.meta_analysis.opening import RESULT_FILE, Result, open_estimates
from admixlab.meta_analysis.result import Meta
from admixlab.meta_analysis.scans import meta_scan
from admixlab.runtime.errors import InputError
from admixlab.runtime.keywords import takes
from admixlab.runtime.outputs import FilePath
from admixlab.runtime.wording import listed
from admixlab.variants.gwas_result import Gwas


@overload
def meta(results: Iterable[Gwas], *, same_trait: bool = False) -> Gwas: ...
@overload
def meta(results: Iterable[Scan], *, same_trait: bool = False, **options: Any) -> Scan: ...
@overload
def meta(
    results: Iterable[Heritability | Heritabilities | Meta], *, same_trait: bool = False, **options: Any
) -> Meta: ...
@overload
def meta(
    results: Iterable[Result | pd.DataFrame | FilePath] | pd.DataFrame | FilePath,
    *,
    same_trait: bool = False,
    **options: Any,
) -> Meta | Scan | Gwas: ...
@takes(BuildSettings)
def meta(
    results: Iterable[Result | pd.DataFrame | FilePath] | pd.DataFrame | FilePath,
    *,
    same_trait: bool = False,
    genes: FilePath | None = None,
    **settings: Any,
) -> Meta | Scan | Gwas:
    """Combine the heritability, scans or association of cohorts that share no people.

    Estimates are averaged by inverse variance, as Zaitlen et al. (2014) combine their cohorts. Bayes factors
    (Patterson's equation C3) multiply within each risk model.

    Parameters
    ----------
    results : list
        Each is a result, its file, or a table (or its file) with the columns h2 and h2_se, and perhaps cohort
        and trait. One table may stand alone.
    same_trait : bool, default False
        The cohorts' traits are one trait in the same units, though their names differ.
    genes : path, optional
        A GTF, GFF3 or BED file of the genes to list under each peak (default: Ensembl's, for a human build).

    Returns
    -------
    Meta, Scan or Gwas
        Heritability gives a `Meta`, scans a `Scan`, and association a `Gwas` with its alleles aligned.

    Raises
    ------
    InputError
        If there are fewer than two cohorts, one is given twice, or they are not of one kind and one trait.

    Examples
    --------
    >>> import pandas as pd
    >>> import admixlab as al
    >>> al.meta(pd.DataFrame({"cohort": ["a", "b"], "h2": [0.5, 0.7], "h2_se": [0.1, 0.1]}))
    trait, h2: 0.600 (s.e. 0.071) from 2 cohorts; heterogeneity p 0.16
    """
    stated = BuildSettings(**settings).build
    sources = [results] if isinstance(results, pd.DataFrame | str | PathLike) else list(results)
    names = [str(source) if isinstance(source, str | PathLike) else "" for source in sources]
    paths = [Path(name).resolve() for name in names if name]
    if repeated := {path.name for path in paths if paths.count(path) > 1}:
        raise InputError(f"{listed(repeated)} is given twice. Give each cohort once.")
    opened = [_opened(name) if name else source for name, source in zip(names, sources, strict=True)]
    if associations := [result for result in opened if isinstance(result, Gwas)]:
        if len(associations) < len(opened):
            raise InputError("Association cannot be combined with other results. Give files of one kind.")
        check_one_trait([result.trait for result in associations], same_trait)
        return meta_gwas(associations)
    scans = [result for result in opened if isinstance(result, Scan)]
    if all(isinstance(result, Heritability) for result in opened) or len(scans) == len(opened):
        check_one_trait([result.trait for result in opened], same_trait)  # type: ignore[union-attr]
    if not scans:
        _check_distinct([result for result in opened if isinstance(result, Heritability | Heritabilities)])
        return meta_heritability(opened, names, same_trait)
    if len(scans) < len(opened):
        raise InputError("Scans and heritability cannot be combined. Give files of one kind.")
    pooled = meta_scan(scans, names)
    build = stated_build(pooled.build, stated)
    # One cohort's build does not vouch for another's.
    if stated == "auto" and not all(scan.build for scan in scans):
        build = None
    return with_genes(pooled, build, genes_for(build, genes, pooled.table["chrom"].unique()))


def _check_distinct(results: list[Heritability | Heritabilities]) -> None:
    cohorts = [result.values() if isinstance(result, Heritabilities) else [result] for result in results]
    estimates = [text for fits in cohorts for text in {json_text(fit.estimate_keys()) for fit in fits}]
    if len(set(estimates)) < len(estimates):
        raise InputError("The same estimate is given twice. Give each cohort once.")


def _opened(path: str) -> Result | dict[str, Any] | str:
    """A saved result; or estimates that were typed into a JSON file; or else the path of a table."""
    if path.endswith(".json") and (summary := read_summary(path)).keys().isdisjoint(["notes", "traits"]):
        return summary
    return open_estimates(path, with_tables=False) if RESULT_FILE.fullmatch(path) else path
