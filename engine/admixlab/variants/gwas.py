"""`al.gwas`: association by ancestry."""

import logging
from functools import partial
from typing import Any, overload

import numpy as np
import pandas as pd

from admixlab.ancestry.null_models import WEIGHTED_NOTE, families_of, match_to_run, null_model
from admixlab.core.genome import X
from admixlab.core.kinds import require_kind
from admixlab.core.matching import Matched, match_each
from admixlab.core.run import Run
from admixlab.core.settings.gwas import GwasSettings
from admixlab.core.traits import named_traits, status_trait
from admixlab.io.kinship import Kinship, pairs_to_use
from admixlab.io.snps import GenotypeSource
from admixlab.runtime import parallel
from admixlab.runtime.errors import InputError
from admixlab.runtime.keywords import takes
from admixlab.variants.alleles import Variants
from admixlab.variants.association import Association, Models, associate
from admixlab.variants.conditions import conditions_of
from admixlab.variants.gwas_result import Gwas
from admixlab.variants.opening import open_variants

NOT_IN_PLACE = "The cluster is not used: its workers read only PLINK files. plink2 --make-pgen makes them."
RELATIVES_NOTE = "Relatives are allowed for, by a linear mixed model."
log = logging.getLogger(__name__)


@overload
def gwas(
    run: Run,
    genotypes: GenotypeSource,
    trait: pd.Series | None = None,
    covariates: pd.DataFrame | None = None,
    **options: Any,
) -> Gwas: ...
@overload
def gwas(  # type: ignore[overload-cannot-match]  # mypy sees pandas untyped
    run: Run,
    genotypes: GenotypeSource,
    trait: pd.DataFrame,
    covariates: pd.DataFrame | None = None,
    **options: Any,
) -> dict[str, Gwas]: ...
@takes(GwasSettings)
def gwas(
    run: Run,
    genotypes: GenotypeSource,
    trait: pd.Series | pd.DataFrame | None = None,
    covariates: pd.DataFrame | None = None,
    *,
    kinship: Kinship | None = None,
    threads: int | None = None,
    scheduler: Any = None,
    **settings: Any,
) -> Gwas | dict[str, Gwas]:
    """Test each variant against a trait, by the ancestry of its alleles.

    The model is Tractor's (Atkinson et al. 2021): the trait, or its log odds, is linear in the ALT alleles of
    each ancestry, local ancestry, global ancestry and the covariates. Relatives are allowed for.

    Parameters
    ----------
    run : Run
        Inferred or imported ancestry.
    genotypes : Study or paths
        The variants: hard calls or dosages, with or without phase. The run need not have seen them.
    trait : pandas.Series or pandas.DataFrame, optional
        One trait, or one in each column, indexed by id (default: the status in the run).
    covariates : pandas.DataFrame, optional
        Fixed effects, indexed by id. Global ancestry is always one.
    kinship : path or pandas.DataFrame, optional
        Relatives in place of the run's own: a GCTA or KING file, a square table, pairs, or "none".
    threads : int, optional
        Threads to use (default: one for each core). This never changes a result.
    scheduler : str or distributed.Client, optional
        A Dask scheduler, to run on a cluster whose workers can read the genotypes' PLINK files.

    Returns
    -------
    Gwas or dict of Gwas
        A table of traits gives a result for each that varies, by name.

    Raises
    ------
    InputError
        If a setting is bad, the genotypes share no person or place with the run, the trait is constant or
        the covariates give it away, or too few people have it.

    Examples
    --------
    >>> import admixlab as al
    >>> cohort = al.simulate(people=300, cases=0, markers=44, chromosomes=2, h2=0.5)
    >>> found = al.gwas(cohort.true_run(), cohort.study, cohort.traits["trait"])
    >>> list(found.table)[:10]
    ['chrom', 'bp', 'id', 'ref', 'alt', 'n', 'af_A', 'beta_A', 'se_A', 'p_A']
    """
    require_kind(run, "run", Run)
    chosen = GwasSettings(**settings)
    columns = named_traits(status_trait(run.people) if trait is None else trait)
    with parallel.workers(threads, scheduler):
        opening = partial(
            open_variants,
            run,
            genotypes,
            min_imputation_r2=chosen.min_imputation_r2,
            keep_filtered=chosen.keep_filtered,
        )
        variants = opening(chosen.region)
        require_variants(variants, chosen.region)
        if parallel.on_cluster() and not variants.in_place:
            log.warning(NOT_IN_PLACE)
        conditions = conditions_of(chosen.condition, variants, opening if chosen.region else None)
        genotyped = np.isin(np.arange(len(run.cohort)), variants.people)
        traits = match_each(columns, lambda own: match_to_run(run, own, covariates, conditions, genotyped))
        pairs = pairs_to_use(run, kinship)
        models = [null_models(variants, matched, pairs) for matched in traits.values()]
        each = zip(traits.items(), models, associate(variants, models, chosen.min_mac), strict=True)
    results = {name: _result(variants, name, own, model, found, chosen) for (name, own), model, found in each}
    return results if isinstance(trait, pd.DataFrame) else next(iter(results.values()))


def null_models(variants: Variants, trait: Matched, pairs: pd.DataFrame | None) -> Models:
    """For the autosomes and X, as far as the variants lie on them."""
    families, parts = families_of(variants.run, trait, pairs), {name == X for name in variants.chromosomes}
    return {x: null_model(variants.run, trait, families, x) for x in sorted(parts)}


def require_variants(variants: Variants, region: str | None) -> None:
    if not len(variants):
        lost = "".join(f" ({number:,}: {reason})" for reason, number in variants.left_out.items())
        raise InputError(
            f"No variant is left to test{lost}. Check that the genotypes are on the run's build.",
            "region" if region else "genotypes",
        )


def _result(
    variants: Variants, name: str, trait: Matched, models: Models, found: Association, chosen: GwasSettings
) -> Gwas:
    run, familial = variants.run, next(iter(models.values())).familial
    notes = [*run.caveats, *trait.notes, *variants.notes]
    notes += [WEIGHTED_NOTE] * any(model.unequal_variance for model in models.values())
    notes += [RELATIVES_NOTE] * (familial is not None)
    if found.one_step:
        notes.append(
            f"At {found.one_step:,} variants, an allele's carriers in some ancestry all share a status. "
            "That effect is the score's one-step estimate, and its p holds."
        )
    return Gwas(
        stored=found.table,
        trait=name,
        ancestries=tuple(run.ancestries),
        people=len(trait.y),
        cases=int(trait.y.sum()) if trait.binary else None,
        untested={column: dict(reasons) for column, reasons in found.untested.items()},
        left_out=dict(variants.left_out),
        build=run.provenance.build,
        settings=chosen.as_dict(),
        notes=tuple(notes),
        caveats=run.caveats,
    )
