"""Exports by haplotype: the input's order and names, and alleles that stay with their ancestry."""

import gzip
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import admixlab as al
from admixlab.core.snps import CalledSnps
from admixlab.core.study import GenotypeArray
from admixlab.simulation.files import write_simulation
from tests.support.runs import phased_here

SMALL = {"design": "dense", "people": 12, "markers": 600, "chromosomes": 2, "x": True, "references": 4}


@pytest.fixture(scope="module")
def phased():
    return al.simulate(**SMALL, phased=True, phase_errors=0.02, shares=[0.3, 0.3, 0.4])


def vcf_cells(path):
    rows = [line.split("\t") for line in gzip.decompress(path.read_bytes()).decode().splitlines()]
    return np.array(
        [[cell.replace("|", ":").split(":") for cell in row[9:]] for row in rows if row[0][0] != "#"]
    )


def calls_in_order(path, places):
    """As a reader that never goes back finds them: the next window with spos <= bp < epos, or the last."""
    windows = (line.split("\t") for line in path.read_text().splitlines()[2:])
    window = next(windows)
    for chrom, bp in places:
        while window[0] != chrom or bp >= int(window[2]):
            if (following := next(windows, None)) is None:
                break
            window = following
        yield list(map(int, window[6:])) if int(window[1]) <= bp else None


def test_import_then_export_keeps_order_names_and_calls(make_calls, tmp_path):
    calls = make_calls(chromosomes=("chr10", "chr2", "chr3"))
    run = al.import_calls(calls.write("fb", tmp_path / "in"))
    msp, table, *_ = al.export(run, tmp_path / "x", format=["msp", "tsv"])
    assert msp.read_text().splitlines()[1].split("\t")[6::2] == [f"{name}.0" for name in calls.people]
    assert pd.read_csv(table, sep="\t", dtype=str)["id"].tolist() == calls.people
    places = list(zip(calls.chromosomes, calls.bp, strict=True))
    found = list(calls_in_order(msp, [*places[:12], ("chr10", 99_000_000), *places[12:]]))
    assert found.pop(12) is None  # a SNP past the last call spoils no later chromosome
    assert found == calls.labels.reshape(36, -1).tolist()
    assert al.import_calls(msp).tracts.equals(run.tracts)


def test_gcta_files_keep_families_and_order(calls, tmp_path):
    path = calls.write("lanc", tmp_path / "in")
    people = [f"F{name}\t{name}" for name in calls.people]
    path.with_suffix(".psam").write_text("\n".join(["#FID\tIID", *people, ""]))
    run = al.import_calls(path, 1)
    values, _, ids, _ = al.export(run, tmp_path / "x", format="grm", ancestry="0")
    assert ids.read_text().splitlines() == people
    theta = run.shares["0"].mean()
    centred = run.grid.dosage(0)[::-1] - 2 * theta
    expected = centred @ centred.T / (2 * theta * (1 - theta) * centred.shape[1])
    np.testing.assert_allclose(np.fromfile(values, "<f4"), expected[np.tril_indices(4)], atol=1e-4)


def test_every_format_holds_the_truth_and_comes_back(phased, tmp_path):
    reading, run = write_simulation(phased, tmp_path / "in", format="vcf"), phased.true_run()
    msp, flare, lanc, *_ = al.export(
        run, tmp_path / "x", genotypes=reading["genotypes"], format=["msp", "flare", "lanc"]
    )
    cells, truth = vcf_cells(flare), phased.truth.haplotype_ancestry(phased.study.markers).transpose(2, 0, 1)
    assert np.array_equal(cells[..., :2].astype(int), phased.study.genotypes.haplotypes(np.arange(600)))
    assert np.array_equal(np.where(cells[..., 2:] == ".", "-1", cells[..., 2:]).astype(int), truth)
    for path in (msp, flare, lanc):
        again = al.import_calls(path, reading["map"], ancestry=list(run.ancestries))
        (written,) = al.export(again, tmp_path / "y", genotypes=tmp_path / "x.pgen", format="flare")
        assert np.array_equal(vcf_cells(written), cells)


def test_probabilities_come_back(calls, tmp_path):
    path = calls.write("fb", tmp_path / "in")
    path.write_text(path.read_text().replace("\t1.0\t0.0\t0.0", "\t0.7\t0.25\t0.05", 1))
    run = al.import_calls(path, 1)
    paths = al.export(run, tmp_path / "x", genotypes=calls.write("flare", tmp_path / "in"), format="flare")
    assert vcf_cells(paths[0])[0, 0, 4] == "0.70,0.25,0.05"
    np.testing.assert_allclose(
        al.import_calls(paths, 1).haplotypes.probabilities(), run.haplotypes.probabilities(), atol=0.011
    )


@pytest.mark.parametrize(("other", "cause"), [({}, "no phase"), ({"phased": True}, "another phase")])
def test_calls_are_never_paired_with_another_phase(phased, other, cause, tmp_path):
    study, run = al.simulate(**SMALL, **other, shares=[0.3, 0.3, 0.4]).study, phased.true_run()
    with pytest.raises(al.InputError, match=cause):
        al.export(run, tmp_path / "x", genotypes=study, format="msp")
    pairs = phased.study.genotypes.haplotypes(np.arange(600))
    run = replace(run, snps=CalledSnps(study.markers, phased_here(pairs)))
    turned = study.markers.assign(counted="G", other="A")
    values = study.genotypes.values
    study = replace(study, markers=turned, genotypes=GenotypeArray((1 if other else 2) - values))
    for genotypes, expected in [(None, pairs), (study, 1 - pairs)]:
        _, vcf = al.export(run, tmp_path / "x", genotypes=genotypes, format="msp")
        assert np.array_equal(vcf_cells(vcf).astype(int), expected)


def test_calls_without_phase_promise_no_haplotypes(tmp_path):
    run = al.simulate(people=5, markers=100).true_run()
    (bed,) = al.export(run, tmp_path / "x", format="bed")
    assert "haplotype" not in bed.read_text()
    for each in (run, al.import_calls(bed)):
        for name in ("msp", "flare", "lanc"):
            with pytest.raises(al.InputError, match="no phase"):
                al.export(each, tmp_path / "x", format=name)


def test_lanc_spares_the_genotypes(phased, tmp_path):
    reading = write_simulation(phased, tmp_path / "in")
    with pytest.raises(al.InputError, match="replace an input"):
        al.export(phased.true_run(), tmp_path / "in", genotypes=reading["genotypes"], format="lanc")


def test_tractors_files_count_each_ancestrys_alleles(tmp_path):
    cohort = al.simulate(**SMALL, phased=True, missing=0.05, shares=[0.3, 0.3, 0.4])
    paths = al.export(cohort.true_run(), tmp_path / "x", format="tractor", genotypes=cohort.study)
    assert [path.name for path in paths[:2]] == ["x.anc0.dosage.txt", "x.anc0.hapcount.txt"]
    ancestry = cohort.truth.haplotype_ancestry(cohort.study.markers).transpose(2, 0, 1)
    alleles = np.array([0, 1, 2, np.nan])[cohort.study.genotypes.haplotypes(np.arange(600))]
    for k in range(3):
        dosage, copies = (pd.read_csv(path, sep="\t") for path in paths[2 * k : 2 * k + 2])
        assert list(dosage) == ["CHROM", "POS", "ID", "REF", "ALT", *cohort.study.people.index]
        np.testing.assert_array_equal(dosage.iloc[:, 5:], np.where(ancestry == k, alleles, 0).sum(axis=2))
        np.testing.assert_array_equal(copies.iloc[:, 5:], (ancestry == k).sum(axis=2))
    with pytest.raises(al.InputError, match="keeps no genotypes"):
        al.export(cohort.true_run(), tmp_path / "y", format="tractor")
