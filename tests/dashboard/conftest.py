import pytest

import admixlab as al
from admixlab.simulation.files import write_simulation
from tests.support.browser import Visit, admixlab_server, chromium


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="session")
def cohort(tmp_path_factory):
    """A folder with a small study: cohort.bed, its references, labels, traits and covariates."""
    folder = tmp_path_factory.mktemp("cohort")
    simulation = al.simulate(
        people=200, markers=300, chromosomes=4, risk_loci=["2:100:4"], references=40, seed=5
    )
    write_simulation(simulation, folder / "cohort", tracts=False)
    ids = simulation.traits.index
    rows = [f"{name}\t{20 + number * 7 % 50}\t{number * 3 % 11}\n" for number, name in enumerate(ids)]
    (folder / "covariates.tsv").write_text("id\tage\tbatch\n" + "".join(rows))
    return folder


@pytest.fixture(scope="module")
def server(cohort):
    with admixlab_server(cwd=cohort) as started:
        yield started


@pytest.fixture
def visit(browser):
    """Opens an address in a new browser. The test fails on any console error or outside request."""
    visits = []

    def open_address(address):
        visits.append(Visit(browser, address))
        return visits[-1]

    yield open_address
    for each in visits:
        each.close()
    assert not [fault for each in visits for fault in each.faults]
