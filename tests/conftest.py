import os
from pathlib import Path

import pytest
from hypothesis import settings

import admixlab as al

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real and simulated cohorts with answer keys."""
    if "ADMIXLAB_TEST_DATA" not in os.environ:
        pytest.skip("ADMIXLAB_TEST_DATA is not set")
    return Path(os.environ["ADMIXLAB_TEST_DATA"])


@pytest.fixture(scope="session")
def simulation():
    """300 people, half of them cases, with a strong risk locus on chromosome 2."""
    return al.simulate(people=300, markers=900, chromosomes=6, risk_loci=["2:100:3"], seed=11)


@pytest.fixture(scope="session")
def run(simulation):
    return al.infer(simulation.study, chains=2, burn_in=20, draws=50)
