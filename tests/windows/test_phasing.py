import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from admixlab.ancestry.references.phasing import phase
from admixlab.core.study import MISSING


@given(st.integers(1, 60), st.integers(1, 20), st.integers(0, 10**6))
def test_haplotypes_add_up_to_the_genotypes(markers, people, seed):
    genotypes = np.random.default_rng(seed).integers(4, size=(markers, people), dtype=np.int8)
    haplotypes = phase(genotypes)
    assert np.isin(haplotypes, [0, 1]).all()
    assert (haplotypes.sum(axis=2) == genotypes)[genotypes != MISSING].all()


def test_phase_and_missing_calls_are_recovered_from_a_few_founders():
    rng = np.random.default_rng(1)
    truth = rng.integers(2, size=(400, 6), dtype=np.int8)[:, rng.integers(6, size=(60, 2))]
    counts = truth.sum(axis=2, dtype=np.int8)
    hidden = rng.random(counts.shape) < 0.03
    haplotypes = phase(np.where(hidden, np.int8(MISSING), counts))
    assert (haplotypes.sum(axis=2) == counts)[hidden].mean() > 0.9
    flipped = (haplotypes != truth)[..., 0]
    switches = [np.diff(flipped[(counts[:, i] == 1) & ~hidden[:, i], i]) for i in range(60)]
    assert np.concatenate(switches).mean() < 0.02
