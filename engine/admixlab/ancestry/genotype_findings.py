"""What a run takes from the genotypes once ancestry is known: misfits, relatives, and SNPs for h2."""

import logging
from dataclasses import replace

import numpy as np

from admixlab.ancestry.misfit import FLAG, misfit
from admixlab.core.ancestry_kinship import CERTAIN_ENOUGH, certainty
from admixlab.core.run import Run
from admixlab.core.study import Study
from admixlab.io.relatives import with_relatives
from admixlab.io.snps import open_snps, sampled_snps, typed_snps


def with_flags(run: Run, study: Study) -> Run:
    fit = misfit(study, run.global_ancestry.autosomes.proportions)
    for note in fit.notes:
        logging.getLogger(__name__).info(note)
    flags = np.select([run.cohort["missing"] == 1, fit.flagged], ["no genotypes", FLAG], "")
    provenance = replace(run.provenance, notes=run.provenance.notes + fit.notes)
    return replace(run, cohort=run.cohort.assign(flag=flags), provenance=provenance)


def with_genotype_findings(run: Run, source: Study | Run) -> Run:
    """A run that was continued keeps what it had."""
    if isinstance(source, Run):
        return replace(run, kinship=source.kinship, typed=source.typed, sampled_snps=source.sampled_snps)
    snps = open_snps(source)
    if not run.markers and certainty(run, range(len(run.ancestries))) < CERTAIN_ENOUGH:
        run = replace(run, typed=typed_snps(snps))
    run = with_relatives(run, snps)
    return run if run.markers else replace(run, sampled_snps=sampled_snps(source))
