import pytest

from tests.inputs.cohorts import make_cohort


@pytest.fixture(scope="module")
def cohort():
    return make_cohort()
