"""Each allele's ancestry, against the truth of a simulation."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import admixlab as al
from admixlab.core.local_ancestry import HAPLOTYPE_DIMENSIONS, HaplotypeAncestry
from admixlab.core.snps import CalledSnps
from admixlab.core.study import MISSING, GenotypeArray
from admixlab.variants.opening import open_variants, parse_region
from tests.support.runs import phased_here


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


def test_genotypes_on_another_build_are_refused(cohort):
    markers = cohort.study.markers.assign(id=lambda table: "rs" + table.index.astype(str))
    run = cohort.true_run()
    run = replace(run, snps=replace(run.snps, markers=markers))
    assert len(open_variants(run, replace(cohort.study, markers=markers))) == 300
    with pytest.raises(al.InputError, match="another genome build"):
        open_variants(run, replace(cohort.study, markers=markers.assign(bp=markers["bp"] + 300_000)))


def test_regions_are_read_as_people_write_them():
    assert parse_region("chr8:1.5-2Mb") == parse_region("8:1,500,000-2000000")
    with pytest.raises(al.InputError, match="is no region"):
        parse_region("8:20-10")


def test_doubt_about_ancestry_does_not_draw_frequencies_together(cohort):
    """Three calls in ten are guesses from a person's proportions, and the run never saw these variants."""
    rng, markers, shares = np.random.default_rng(3), cohort.study.markers, cohort.truth.shares.to_numpy()
    markers = markers[markers["chrom"] == "1"]
    true = cohort.truth.haplotype_ancestry(markers).swapaxes(0, 1)
    guesses = (rng.random((*true.shape, 1)) > shares.cumsum(axis=1)[:, None, :2]).sum(axis=3)
    calls = np.where(rng.random(true.shape) < 0.3, guesses, true)
    probabilities = 0.7 * (calls[:, None] == np.arange(3)[:, None, None]) + 0.3 * shares.T[..., None]
    codes = xr.Variable(HAPLOTYPE_DIMENSIONS, np.rint(255 * probabilities).astype(np.uint8))
    run = replace(cohort.true_run(), calls=None, snps=None, haplotypes=HaplotypeAncestry(markers, codes))
    found = gathered(open_variants(run, cohort.study, "1"))[2]
    true_alt, true_local = (each[: len(markers)] for each in truth(cohort))
    gaps = [
        each - each.mean(axis=1, keepdims=True)
        for each in (found, true_alt.sum(axis=2) / true_local.sum(axis=2))
    ]
    assert (gaps[0] * gaps[1]).sum() / (gaps[1] ** 2).sum() == pytest.approx(1, abs=0.03)


def test_without_phase_two_haplotypes_that_are_known_to_differ_are_kept_apart(cohort):
    run = replace(cohort.true_run(), calls=None, snps=None)
    copies = np.array([run.local.dosage(k) for k in range(3)])
    codes = xr.Variable(HAPLOTYPE_DIMENSIONS, np.rint([copies * 127.5] * 2).astype(np.uint8))
    study = regenotyped(cohort.study, cohort.study.genotypes.counts(np.arange(300)))
    either = replace(run, haplotypes=HaplotypeAncestry(run.local.loci, codes))
    np.testing.assert_array_equal(*(gathered(open_variants(each, study))[0] for each in (run, either)))


def test_a_phase_that_was_only_guessed_with_the_run_is_not_used(cohort, tmp_path):
    """A quarter of its heterozygotes are the wrong way round."""
    study = cohort.study
    alleles = study.genotypes.haplotypes(np.arange(300))
    wrong = np.random.default_rng(1).random(alleles.shape[:2]) < 0.25
    guessed = phased_here(np.where(wrong[..., None], alleles[..., ::-1], alleles))
    run = replace(cohort.true_run(0.1), snps=CalledSnps(study.markers, guessed))
    assert not open_variants(run, study).source.phased
    *tractor, table = al.export(run, tmp_path / "x", format=["tractor", "frequencies"])
    files = [pd.read_csv(path, sep="\t")[study.people.index].sum(axis=1) for path in tractor]
    true_alt, true_local = truth(cohort)
    true = true_alt.sum(axis=2) / true_local.sum(axis=2)
    for found in (
        np.divide(files[::2], files[1::2]).T,
        pd.read_csv(table, sep="\t").filter(like="af_").to_numpy(),
    ):
        gaps = [each - each.mean(axis=1, keepdims=True) for each in (found, true)]
        assert (gaps[0] * gaps[1]).sum() / (gaps[1] ** 2).sum() == pytest.approx(1, abs=0.02)


def test_dosages_of_some_people_in_another_order_are_shared_out_whole(cohort, tmp_path):
    run, rng = cohort.true_run(), np.random.default_rng(2)
    ids = rng.permutation([*run.people.index[:200], "stranger"])
    dosages, bp = rng.uniform(0, 2, (2, 201)).round(2), cohort.study.markers["bp"]
    lines = [
        "##fileformat=VCFv4.2",
        "\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *ids]),
    ]
    for place, row in zip([bp[9], bp[3]], dosages, strict=True):
        lines.append("\t".join([f"chr1\t{place}\t.\tAT\tA\t.\t.\tR2=0.9\tDS", *map(str, row)]))
    (tmp_path / "imputed.vcf").write_text("\n".join([*lines, ""]))
    variants = open_variants(run, tmp_path / "imputed.vcf")
    assert variants.table[["bp", "ref"]].to_numpy().tolist() == [[bp[3], "AT"], [bp[9], "AT"]]
    alt, local, _ = gathered(variants)
    np.testing.assert_allclose(alt.sum(axis=1), dosages[::-1, np.argsort(ids)[:200]], atol=1e-3)
    assert (alt <= local + 1e-5).all()
