"""Phased cohorts: their phase errors, their truth by haplotype, and their files."""

from dataclasses import replace

import numpy as np
import pytest

import admixlab as al
from admixlab.core.snps import CalledSnps, phase_of
from admixlab.core.study import MISSING
from admixlab.simulation.files import write_simulation
from tests.support.runs import phased_here

SMALL = {"design": "dense", "people": 40, "markers": 3000, "chromosomes": 2, "x": True, "references": 10}


def haplotypes(study):
    return study.genotypes.haplotypes(np.arange(len(study.markers)))


def test_phase_and_its_errors_change_nothing_else():
    plain = al.simulate(**SMALL, missing=0.02)
    phased = al.simulate(**SMALL, missing=0.02, phased=True, phase_errors=0.5)
    rows = np.arange(3000)
    assert np.array_equal(plain.study.genotypes.counts(rows), phased.study.genotypes.counts(rows))
    assert plain.traits.equals(phased.traits)
    ancestry = phased.truth.haplotype_ancestry(plain.study.markers)
    assert np.array_equal((ancestry == 0).sum(axis=1), plain.truth.copies(plain.study.markers, 0))


def test_alleles_and_ancestry_switch_together_at_the_rate_asked_for():
    right, wrong = (al.simulate(**SMALL, phased=True, phase_errors=rate) for rate in (0, 0.05))
    markers = right.study.markers
    before, after = phase_of(haplotypes(right.study)).T, phase_of(haplotypes(wrong.study)).T
    old, new = (each.truth.haplotype_ancestry(markers) for each in (right, wrong))
    swapped, known = before != after, before != MISSING
    assert np.array_equal(new[:, 0][known], np.where(swapped, old[:, 1], old[:, 0])[known])
    first = (markers["chrom"] == "1").to_numpy()
    switches = sum(
        np.count_nonzero(np.diff(row[seen & first])) for row, seen in zip(swapped, known, strict=True)
    )
    assert switches / 40 / 286 == pytest.approx(0.05, rel=0.15)


@pytest.mark.parametrize(("form", "phased"), [("bed", True), ("vcf", True), ("pgen", False)])
def test_files_keep_the_phase(tmp_path, form, phased):
    study = (simulation := al.simulate(**SMALL, missing=0.02, phased=phased)).study
    read = al.read_study(**write_simulation(simulation, tmp_path / "sim", format=form))
    assert read.genotypes.phased == phased
    take = haplotypes if phased else lambda each: each.genotypes.counts(np.arange(3000))[..., None]
    written, flipped = take(study), (read.markers["counted"] != study.markers["counted"]).to_numpy()
    expected = np.where(
        flipped[:, None, None] & (written != MISSING), (1 if phased else 2) - written, written
    )
    assert np.array_equal(take(read), expected)


def test_a_run_keeps_its_snps(tmp_path):
    simulation = al.simulate(**SMALL, missing=0.02, phased=True)
    pairs = haplotypes(simulation.study)
    snps = replace(CalledSnps.of_phased(simulation.study), phased=phased_here(pairs))
    replace(simulation.true_run(), snps=snps).save(tmp_path / "run.nc")
    opened = al.open_run(tmp_path / "run.nc").snps
    assert np.array_equal(opened.phased.haplotypes(np.arange(len(pairs))), pairs)
    assert np.array_equal(opened.phase(opened.sampled), phase_of(pairs[opened.sampled]))
    assert opened.markers["id"].tolist() == simulation.study.markers["id"].tolist()


def test_phase_errors_need_phase():
    with pytest.raises(al.InputError, match="Only a phased cohort"):
        al.simulate(phase_errors=0.1)
