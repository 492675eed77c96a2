import numpy as np

from tests.support.realistic import realistic


def test_the_realistic_cohort_has_the_truth_that_it_states():
    cohort = realistic(people=300, chromosomes=8, step=20, sex_bias=0.5)
    markers, males = cohort.study.markers, (cohort.people["sex"] == "M").to_numpy()
    on_x = (markers["chrom"] == "X").to_numpy()
    copies = cohort.copies(markers, "EUR")
    assert abs(copies[:, ~on_x].mean() / 2 - cohort.shares["EUR"].mean()) < 0.02
    assert abs(copies[males][:, on_x].mean() - cohort.x_shares["EUR"][males].mean()) < 0.05
    assert not np.any(cohort.study.genotypes.counts(np.flatnonzero(on_x))[:, males] == 1)
    traits = cohort.traits(200, h2=0.8, typed=0.5)
    shares = cohort.shares.to_numpy()
    residuals = traits - shares @ np.linalg.lstsq(shares, traits, rcond=None)[0]
    first, second = (residuals.loc[cohort.siblings[side]].to_numpy() for side in ("first", "second"))
    assert abs(np.mean(first * second) - 0.4) < 0.05
