"""Numbers are written as %g writes them."""

import numpy as np
import pytest

from admixlab.io.number_text import number_lines


@pytest.mark.parametrize(("kind", "digits", "reach"), [(np.float64, 8, 305), (np.float32, 6, 37)])
def test_every_size_of_number(kind, digits, reach):
    rng = np.random.default_rng(1)
    exponents = np.r_[rng.integers(-reach, reach, 3000), rng.integers(-6, 10, 3000)]
    edges = [
        0,
        -0.0,
        np.nan,
        np.inf,
        -np.inf,
        5e-324,
        1,
        100,
        1e-4,
        9.99999999e-5,
        999999.96,
        99999999.7,
        1e8,
    ]
    values = np.r_[rng.normal(size=6000) * 10.0**exponents, rng.normal(0, 100, 999).round(1), edges].astype(
        kind
    )
    cells = [f"{value:.{digits}g}".replace("nan", "NA") for value in values.tolist()]
    assert number_lines([values, values[::-1]]) == list(map("\t".join, zip(cells, cells[::-1], strict=True)))
    assert number_lines([values[:0]]) == []
