"""Each allele's ancestry, against the truth of a simulation."""

from dataclasses import replace

import numpy as np
import pytest

import admixlab as al
from admixlab.core.study import MISSING, GenotypeArray
from admixlab.variants.opening import open_variants, parse_region


@pytest.fixture(scope="module")
def cohort():
    return al.simulate(
        people=700, cases=0, markers=300, chromosomes=2, x=True, phased=True, shares=[0.2, 0.5, 0.3]
    )


def gathered(variants):
    blocks = list(variants.blocks())
    return [
        np.concatenate([getattr(each, name) for each in blocks]) for name in ("alt", "local", "frequencies")
    ]


def truth(cohort):
    """ALT copies and all copies, [variant, ancestry, person]."""
    study = cohort.study
    ancestry = cohort.truth.haplotype_ancestry(study.markers).transpose(2, 0, 1)
    held = ancestry[:, None] == np.arange(3)[:, None, None]
    return (held * study.genotypes.haplotypes(np.arange(len(study.markers)))[:, None]).sum(axis=3), held.sum(
        axis=3
    )


def regenotyped(study, values):
    return replace(study, genotypes=GenotypeArray(values))


def test_with_phase_each_allele_has_the_ancestry_of_its_haplotype(cohort):
    alt, local, _ = gathered(open_variants(cohort.true_run(), cohort.study))
    np.testing.assert_array_equal([alt, local], truth(cohort))


@pytest.mark.parametrize("lost", ["phase", "haplotypes", "record of phase"])
def test_without_the_right_phase_frequencies_are_unbiased(cohort, lost):
    run, study = cohort.true_run(0.1), cohort.study
    alleles = study.genotypes.haplotypes(np.arange(len(study.markers)))
    swapped = np.random.default_rng(1).random(alleles.shape[:2]) < 0.5
    study = regenotyped(study, np.where(swapped[..., None], alleles[..., ::-1], alleles))
    run = {"phase": run, "haplotypes": replace(run, calls=None, snps=None)}.get(lost, replace(run, snps=None))
    variants = open_variants(run, study)
    assert "is shared between" in variants.notes[-1]
    alt, local, found = gathered(variants)
    true_alt, true_local = truth(cohort)
    np.testing.assert_allclose(alt.sum(axis=1), true_alt.sum(axis=1), atol=2e-3)
    assert np.abs(local - true_local).mean() < 0.005
    true = true_alt.sum(axis=2) / true_local.sum(axis=2)
    gaps = [each - each.mean(axis=1, keepdims=True) for each in (found, true)]
    assert (gaps[0] * gaps[1]).sum() / (gaps[1] ** 2).sum() == pytest.approx(1, abs=0.02)


def test_the_right_phase_is_known_without_a_record_of_it(cohort):
    variants = open_variants(replace(cohort.true_run(), snps=None), cohort.study)
    np.testing.assert_array_equal(gathered(variants)[0], truth(cohort)[0])


def test_a_missing_genotype_takes_its_ancestries_frequencies(cohort):
    alleles = cohort.study.genotypes.haplotypes(np.arange(300)).copy()
    alleles[:, :50] = MISSING
    variants = open_variants(cohort.true_run(), regenotyped(cohort.study, alleles), "1")
    alt, local, frequencies = gathered(variants)
    assert set(variants.table["chrom"]) == {"1"}
    assert all((block.called == 650).all() for block in variants.blocks())
    np.testing.assert_allclose(alt[..., :50], local[..., :50] * frequencies[..., None], atol=0.02)


def test_regions_are_read_as_people_write_them():
    assert parse_region("chr8:1.5-2Mb") == parse_region("8:1,500,000-2000000")
    with pytest.raises(al.InputError, match="is no region"):
        parse_region("8:20-10")
