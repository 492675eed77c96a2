"""Phase is used only if it is that of the run's haplotypes. Any other would misplace half the alleles."""

from dataclasses import replace

import numpy as np

from admixlab.io.export.naming import Naming
from admixlab.io.export.sites import Sites, phase_agrees
from admixlab.runtime.arrays import Floats, spread
from admixlab.variants.alleles import PLACE, AlleleBlock, Variants
from admixlab.variants.along import has_only_hard_calls

SAMPLED_VARIANTS = 300
LEAST_CONCORDANCE, ALLOWED_ERRORS = 0.9, 3
EXPECTED_COUNTS = "so each heterozygote's ALT allele is shared between its ancestries, by their frequencies."


def with_phase(variants: Variants) -> Variants:
    """With the file's phase or none, and a note that says which."""
    run, has_phase = variants.run, variants.source.genotypes.phased
    if not (run.haplotypes or (has_only_hard_calls(run) and run.calls and run.calls.phased)):
        return _noting(variants, f"The run has no ancestry by haplotype, {EXPECTED_COUNTS}")
    if run.snps and run.snps.phased:
        # That phase is one guess, whose errors would draw the ancestries' frequencies and effects together.
        return _noting(variants, f"The cohort came without phase, {EXPECTED_COUNTS}")
    if has_phase:
        phased = replace(variants, source=replace(variants.source, phased=True))
        agrees = _as_recorded(phased)
        if agrees or (agrees is None and _concordant(phased)):
            return _noting(phased, "Each allele has the ancestry of its haplotype.")
    cause = "another phase than the run's" if has_phase else "no phase"
    return _noting(variants, f"The genotypes have {cause}, {EXPECTED_COUNTS}")


def _as_recorded(phased: Variants) -> bool | None:
    """None if the run has no record of its phase at these variants."""
    snps, source = phased.run.snps, phased.source
    if snps is None or snps.sampled is None:
        return None
    places = snps.markers["bp"].to_numpy()[snps.sampled]
    sample = phased.where(lambda block: block["bp"].isin(places)).listed.whole([*PLACE, "row"])
    if sample.empty:
        return None
    rows, naming = sample.pop("row").to_numpy(), replace(Naming.of(phased.run), people=phased.people)
    return phase_agrees(
        snps, Sites(naming, sample, lambda own: source.haplotypes(rows[own]).take(source.columns, axis=1))
    )


def _noting(variants: Variants, note: str) -> Variants:
    return replace(variants, notes=(*variants.notes, note))


def _concordant(phased: Variants) -> bool:
    """For a run that kept no record of its phase: whether alleles go where frequencies expect them.

    The slope of what phase gives each ancestry on what is expected without it, both less an even share, is 1
    for the right phase and 0 for an unrelated one.
    """
    sample = phased.subset(spread(len(phased), SAMPLED_VARIANTS))
    unphased = replace(sample, source=replace(sample.source, phased=False))
    sums = np.zeros((2, len(phased.people)))
    for given, expected in zip(sample.blocks(), unphased.blocks(), strict=True):
        without = _beyond_even_share(expected)
        sums += [np.einsum("vkp,vkp->p", each, without) for each in (_beyond_even_share(given), without)]
    shortfall = LEAST_CONCORDANCE * sums[1] - sums[0]
    return bool(shortfall.sum() <= ALLOWED_ERRORS * shortfall.std() * np.sqrt(len(shortfall)))


def _beyond_even_share(block: AlleleBlock) -> Floats:
    return block.alt - block.local * (block.alt.sum(axis=1) / block.ploidy.astype(np.float32))[:, None]
