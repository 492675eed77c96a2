"""What a run takes from the genotypes once ancestry is known: relatives, and SNPs for heritability."""

from dataclasses import replace

from admixlab.core.ancestry_kinship import CERTAIN_ENOUGH, certainty
from admixlab.core.run import Run
from admixlab.core.study import Study
from admixlab.io.relatives import with_relatives
from admixlab.io.snps import open_snps, sampled_snps, typed_snps


def with_genotype_findings(run: Run, source: Study | Run) -> Run:
    """A run that was continued keeps what it had."""
    if isinstance(source, Run):
        return replace(run, kinship=source.kinship, typed=source.typed, sampled_snps=source.sampled_snps)
    snps = open_snps(source)
    if not run.markers and certainty(run, range(len(run.ancestries))) < CERTAIN_ENOUGH:
        run = replace(run, typed=typed_snps(snps))
    return with_relatives(run if run.markers else replace(run, sampled_snps=sampled_snps(source)), snps)
