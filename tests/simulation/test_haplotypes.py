from dataclasses import replace

import numpy as np
import pytest

import admixlab as al
from admixlab.core.study import GenotypeArray

ROWS = np.arange(6000)


@pytest.fixture(scope="module")
def dense():
    return al.simulate(design="dense", people=300, markers=6000, chromosomes=1, references=150)


def test_dense_snps_have_their_frequencies_and_ld_that_decays(dense):
    study = dense.study
    assert np.abs(study.reference_counts[..., 0] / 300 - dense.truth.frequencies).mean() < 0.02
    haplotypes = study.references.genotypes.haplotypes(ROWS)[:, :150].reshape(6000, -1)
    centred = haplotypes - haplotypes.mean(axis=1, keepdims=True)
    centred /= np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9
    near, far = (((centred[:-lag] * centred[lag:]).sum(axis=1) ** 2).mean() for lag in (1, 100))
    assert near > 0.08
    assert far < 0.005


def test_the_dense_cohort_follows_its_ancestry(dense):
    study, truth = dense.study, dense.truth
    of_a = truth.copies(study.markers, "A").T
    residual = study.genotypes.counts(ROWS) - 2 * truth.frequencies[:, [1]]
    expected = -of_a * np.diff(truth.frequencies)
    assert (residual * expected).sum() / (expected**2).sum() == pytest.approx(1, abs=0.03)


def test_mosaics_copy_only_donors_of_the_right_ancestry(dense):
    """Donors carry the counted allele if and only if they are of ancestry A; references, the reverse."""
    settings = {"design": "mosaic", "people": 40, "references": 100, "seed": 5}
    people = dense.study.references.people
    kept = al.simulate(dense.study, **settings).study.references.people.index
    carries = (people["ancestry"] == "A").to_numpy() ^ people.index.isin(kept)
    marked = GenotypeArray(np.tile(carries.astype(np.int8)[:, None], (6000, 1, 2)))
    source = replace(dense.study, references=replace(dense.study.references, genotypes=marked))
    mosaics = al.simulate(source, **settings)
    assert np.array_equal(mosaics.study.genotypes.counts(ROWS).T, mosaics.truth.copies(source.markers, "A"))
    assert (mosaics.study.reference_counts == [[0, 200], [200, 0]]).all()
    assert not kept.equals(al.simulate(source, **settings | {"seed": 6}).study.references.people.index)


def test_mosaics_need_phased_people_and_donors(dense):
    with pytest.raises(al.InputError, match="no donor"):
        al.simulate(dense.study, design="mosaic", references=150)
    with pytest.raises(al.InputError, match="phased"):
        al.simulate(al.simulate(people=2, markers=50).study, design="mosaic")
