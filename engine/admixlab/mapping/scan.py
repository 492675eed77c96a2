"""Scanning the genome for loci where ancestry goes with a trait."""

from typing import Any, overload

import numpy as np
import pandas as pd

from admixlab.ancestry.null_models import match_to_run
from admixlab.core.kinds import require_kind
from admixlab.core.matching import match_each
from admixlab.core.run import Run
from admixlab.core.settings.scan import ScanSettings
from admixlab.core.traits import named_traits, status_trait
from admixlab.io.conditions import conditioning
from admixlab.io.genes import genes_for, stated_build
from admixlab.io.kinship import Kinship, pairs_to_use
from admixlab.io.snps import GenotypeSource, open_snps
from admixlab.mapping.analysis import Analysis
from admixlab.mapping.excess import Excess
from admixlab.mapping.memory import require_room
from admixlab.mapping.regression import regress
from admixlab.mapping.result import Scan
from admixlab.mapping.risks import RiskModels
from admixlab.mapping.thresholds import simulated_threshold
from admixlab.runtime import parallel
from admixlab.runtime.keywords import takes
from admixlab.runtime.outputs import FilePath


@overload
def scan(
    run: Run, trait: pd.Series | None = None, covariates: pd.DataFrame | None = None, **options: Any
) -> Scan: ...
@overload
def scan(  # type: ignore[overload-cannot-match]  # mypy sees pandas untyped
    run: Run, trait: pd.DataFrame, covariates: pd.DataFrame | None = None, **options: Any
) -> dict[str, Scan]: ...
@takes(ScanSettings)
def scan(
    run: Run,
    trait: pd.Series | pd.DataFrame | None = None,
    covariates: pd.DataFrame | None = None,
    *,
    kinship: Kinship | None = None,
    snps: GenotypeSource | None = None,
    genes: FilePath | None = None,
    threads: int | None = None,
    scheduler: Any = None,
    **settings: Any,
) -> Scan | dict[str, Scan]:
    """Admixture mapping: test local ancestry against a trait at every cM.

    Cases get the locus-genome LOD of Patterson et al. (2004; equations C2 and C3), with an allowance for
    bias in local ancestry. A trait that varies gets linear or logistic regression in a linear mixed model.
    With three or more ancestries and no `ancestry`, all are tested jointly, and each peak names its own.

    Parameters
    ----------
    run : Run
        Inferred or imported ancestry.
    trait : pandas.Series or pandas.DataFrame, optional
        One trait, or one in each column, indexed by id (default: the status that came with the genotypes).
    covariates : pandas.DataFrame, optional
        Fixed effects, indexed by id. Global ancestry is always one.
    kinship : path or pandas.DataFrame, optional
        Relatives in place of the run's own: a GCTA or KING file, a square table, pairs, or "none".
    snps : Study or paths, optional
        Genotypes of the SNPs in `condition` that the run lacks.
    genes : path, optional
        A GTF, GFF3 or BED file of the genes to list under each peak (default: Ensembl's, for a human build).
    threads : int, optional
        Threads to use (default: one for each core). This never changes a result.
    scheduler : str or distributed.Client, optional
        A Dask scheduler, to run on a cluster.

    Returns
    -------
    Scan or dict of Scan
        A table of traits gives a scan for each that varies, by name.

    Raises
    ------
    InputError
        If a setting is bad, the trait is constant or the covariates give it away, or too few of the
        run's people have it.

    Examples
    --------
    >>> import admixlab as al
    >>> cohort = al.simulate(people=300, cases=0, markers=44, chromosomes=2, h2=0.5)
    >>> scan = al.scan(cohort.true_run(), cohort.traits["trait"])
    >>> scan.people, list(scan.table)[:8]
    (300, ['chrom', 'bp', 'cm', 'lod', 'beta', 'se', 'z', 'p'])
    """
    require_kind(run, "run", Run)
    if run.provenance.risks:  # from the parameter file that the run was made with
        settings = {"risk": run.provenance.risks} | settings
    chosen = ScanSettings(**settings)
    RiskModels.from_settings(chosen)
    build = stated_build(run.provenance.build, chosen.build)
    known = genes_for(build, genes, run.grid.loci["chrom"].unique())
    ancestry, excess = run.ancestry_index(chosen.ancestry), Excess(run)
    conditions, conditioned = conditioning(
        run, chosen.condition, open_snps(snps, every_record=True) if snps else None
    )
    columns = named_traits(status_trait(run.people, cases_only_allowed=True) if trait is None else trait)
    pairs = pairs_to_use(run, kinship)
    traits = match_each(columns, lambda column: match_to_run(run, column, covariates, conditions))
    joint = chosen.ancestry is None and len(run.ancestries) > 2
    varying = {name: matched for name, matched in traits.items() if np.ptp(matched.y)}
    with parallel.workers(threads, scheduler):
        require_room(excess, traits.values(), chosen)
        fits = regress(excess, list(varying.values()), ancestry, pairs, chosen.polygenic)
        regressions = dict(zip(varying, fits, strict=True))
        simulated = None
        if varying and chosen.simulations:
            people = np.unique(np.concatenate([matched.positions for matched in varying.values()]))
            simulated = simulated_threshold(excess, ancestry, people, chosen.simulations, chosen.seed)
        scans = {
            name: Analysis(
                excess,
                name,
                matched,
                ancestry,
                joint,
                regressions.get(name),
                simulated,
                conditioned,
                build,
                known,
            ).scan(chosen)
            for name, matched in traits.items()
        }
    return scans if isinstance(trait, pd.DataFrame) else next(iter(scans.values()))
