import pytest

import admixlab as al


@pytest.fixture(autouse=True)
def one_thread():
    """BLAS threads only slow these small matrices down."""
    with al.workers(1):
        yield


@pytest.fixture(scope="package")
def cohort():
    """600 people on four chromosomes and X, with ancestries so different that h2 is well measured."""
    settings = {"people": 600, "cases": 0, "markers": 3000, "chromosomes": 4, "x": True, "shares": [0.4]}
    return al.simulate(design="unselected", fst=0.5, h2=0.7, seed=3, **settings)


@pytest.fixture(scope="package")
def true_run(cohort):
    return cohort.true_run()


@pytest.fixture(scope="package")
def trait(cohort):
    return cohort.traits["trait"]
