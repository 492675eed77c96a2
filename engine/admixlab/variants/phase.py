"""Phase is used only if it is that of the run's haplotypes. Any other would misplace half the alleles."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from admixlab.core.study import Study
from admixlab.io.export.sites import Sites, as_variants, phase_agrees, turned_over
from admixlab.io.genotypes.file import GenotypeFile
from admixlab.runtime.arrays import Array, Floats, Integers, spread
from admixlab.variants.alleles import AlleleBlock, Variants
from admixlab.variants.along import has_only_hard_calls

SAMPLED_VARIANTS = 300
LEAST_CONCORDANCE, ALLOWED_ERRORS = 0.9, 3
EXPECTED_COUNTS = "so each heterozygote's ALT allele is shared between its ancestries, by their frequencies."


def with_phase(variants: Variants, file: Study | GenotypeFile, sites: Sites) -> Variants:
    """With the file's phase or none, and a note that says which."""
    run, turned = variants.run, as_variants(file.markers)[1]
    if not (run.haplotypes or (has_only_hard_calls(run) and run.calls and run.calls.phased)):
        return _noting(variants, f"The run has no ancestry by haplotype, {EXPECTED_COUNTS}")
    if run.snps and run.snps.phased:
        # That phase is one guess, whose errors would draw the ancestries' frequencies and effects together.
        return _noting(variants, f"The cohort came without phase, {EXPECTED_COUNTS}")
    if file.genotypes.phased:

        def haplotypes(rows: Integers) -> Array:
            alleles = file.genotypes.haplotypes(rows)
            return turned_over(alleles, turned[rows]) if turned[rows].any() else alleles

        phased = _reading(variants, haplotypes)
        agrees = phase_agrees(run.snps, sites) if run.snps else None
        if agrees or (agrees is None and _concordant(phased)):
            return _noting(phased, "Each allele has the ancestry of its haplotype.")
    cause = "another phase than the run's" if file.genotypes.phased else "no phase"
    return _noting(variants, f"The genotypes have {cause}, {EXPECTED_COUNTS}")


def _reading(variants: Variants, haplotypes: Callable[[Integers], Array] | None) -> Variants:
    return replace(variants, source=replace(variants.source, haplotypes=haplotypes))


def _noting(variants: Variants, note: str) -> Variants:
    return replace(variants, notes=(*variants.notes, note))


def _concordant(phased: Variants) -> bool:
    """For a run that kept no record of its phase: whether alleles go where frequencies expect them.

    The slope of what phase gives each ancestry on what is expected without it, both less an even share, is 1
    for the right phase and 0 for an unrelated one.
    """
    sample = phased.subset(spread(len(phased.table), SAMPLED_VARIANTS))
    sums = np.zeros((2, len(phased.people)))
    for given, expected in zip(sample.blocks(), _reading(sample, None).blocks(), strict=True):
        without = _beyond_even_share(expected)
        sums += [np.einsum("vkp,vkp->p", each, without) for each in (_beyond_even_share(given), without)]
    shortfall = LEAST_CONCORDANCE * sums[1] - sums[0]
    return bool(shortfall.sum() <= ALLOWED_ERRORS * shortfall.std() * np.sqrt(len(shortfall)))


def _beyond_even_share(block: AlleleBlock) -> Floats:
    return block.alt - block.local * (block.alt.sum(axis=1) / block.ploidy.astype(np.float32))[:, None]
