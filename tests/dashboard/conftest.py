from types import SimpleNamespace

import numpy as np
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


@pytest.fixture(scope="session")
def caused(cohort, tmp_path_factory):
    """A trait with one cause, the marker `id`; and files of its `traits`, `genes` and `weights`."""
    folder = tmp_path_factory.mktemp("caused")
    study = al.read_study(cohort / "cohort.bed", no_references=True)
    run, counts = al.open_run(cohort / "cohort.truth.nc"), study.genotypes.counts(np.arange(85, 140))
    local = run.local_ancestry["dosage"].sel(ancestry="A", chrom="2").to_numpy()
    row = np.abs(np.corrcoef(counts, local.T)[: len(counts), len(counts) :]).max(axis=1).argmax()
    marker, noise = study.markers.iloc[85 + row], np.random.default_rng(1).normal(size=len(study.people))
    files = {name: folder / f"{name}.tsv" for name in ("traits", "genes", "weights")}
    study.people.assign(caused=3 * counts[row] + noise)["caused"].to_csv(files["traits"], sep="\t")
    genes = {"CAUSE": marker.bp - 1000, "OTHER": marker.bp + 50_000}
    files["genes"].write_text("".join(f"2\t{bp}\t{bp + 9000}\t{name}\n" for name, bp in genes.items()))
    columns = {"chrom": "chr_name", "bp": "chr_position", "counted": "effect_allele"}
    weights = study.markers[list(columns)].rename(columns=columns).assign(effect_weight=0.1)
    weights.to_csv(files["weights"], sep="\t", index=False)
    return SimpleNamespace(id=marker["id"], **files)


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
