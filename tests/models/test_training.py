"""Training once and applying the model gives what reading the references beside the cohort gives."""

import json
import shutil
import stat
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

import admixlab as al
from admixlab.ancestry.training import trained
from admixlab.cli import main
from admixlab.core.model import Model
from admixlab.core.study import MISSING
from admixlab.runtime import netcdf
from admixlab.simulation.files import write_simulation
from tests.inputs.cohorts import (
    ANCESTRY,
    assert_same,
    make_cohort,
    reference_counts,
    write_bed,
    write_eigenstrat,
    write_labels,
    write_lines,
    write_vcf,
)

QUICK = {"chains": 1, "burn_in": 5, "draws": 8}
EVERYONE = make_cohort(per_chromosome=100)
REFERENCES, COHORT = EVERYONE.only("YRI", "CEU"), EVERYONE.only("ASW")
STORED = Path(__file__).with_name("format-1.nc")


@pytest.fixture(scope="module")
def references(tmp_path_factory):
    folder = tmp_path_factory.mktemp("references")
    labels = write_labels(REFERENCES, folder / "labels.tsv")
    return {"ref": write_bed(REFERENCES, folder / "ref"), "labels": labels, "ancestry": ANCESTRY}


@pytest.fixture(scope="module")
def model(references):
    path = references["ref"].with_name("model.nc")
    al.train(**references).save(path)
    return path


@pytest.mark.parametrize("evidence", ["markers", "windows", "haplotypes"])
def test_a_model_gives_the_numbers_of_its_references(evidence, tmp_path):
    simulation = al.simulate(
        design="dense", people=12, markers=3000, chromosomes=1, references=20, phased=True
    )
    files = write_simulation(simulation, tmp_path / "s", tracts=False)
    rows = Path(files["labels"]).read_text().splitlines()
    wrong = next(row for row in rows if row.endswith("\tA"))
    Path(files["labels"]).write_text("\n".join(row[:-1] + "B" if row == wrong else row for row in rows))
    direct = al.infer(al.read_study(**files), evidence=evidence, **QUICK)
    cohort = files.pop("genotypes")
    al.train(**files).save(tmp_path / "model.nc")
    for path in tmp_path.glob("s.ref*"):
        path.unlink()
    applied = al.infer(al.read_study(cohort, model=tmp_path / "model.nc"), evidence=evidence, **QUICK)
    pd.testing.assert_frame_equal(applied.shares, direct.shares, check_exact=True)
    assert applied.local.codes.equals(direct.local.codes)
    assert applied.provenance.fingerprints == direct.provenance.fingerprints
    assert list(applied.references.report.index) == wrong.split()[:1]
    pd.testing.assert_frame_equal(applied.references.report, direct.references.report, check_index_type=False)
    assert next(note for note in direct.notes if "set aside" in note) in applied.notes
    assert applied.provenance.inputs["model"] == ("model.nc",)


def test_a_cohort_may_come_in_any_form(references, model, tmp_path):
    expected = trained(al.read_study(write_bed(COHORT, tmp_path / "plain"), **references))
    where = np.random.default_rng(0).random(len(COHORT.markers)) < 0.5
    named = COHORT.with_markers(chrom="chr" + COHORT.markers["chrom"], id=".", cm=0)
    for name, cohort in {"same": COHORT, "swapped": COHORT.swapped(where), "named": named}.items():
        study = al.read_study(write_bed(cohort, tmp_path / name), model=model)
        assert_same(replace(study, markers=study.markers.assign(id=expected.markers["id"])), expected)
    flipped = al.read_study(write_vcf(COHORT.flipped(where), tmp_path / "flipped"), model=model)
    clear = expected.without(markers=COHORT.markers["id"][COHORT.ambiguous])
    assert_same(replace(flipped, people=clear.people), clear)


def test_a_cohort_may_have_fewer_and_other_snps(references, tmp_path):
    rows = np.arange(len(COHORT.markers))
    model = al.train(**references | {"ref": write_bed(REFERENCES.take(rows[rows % 3 > 0]), tmp_path / "ref")})
    study = al.read_study(write_bed(COHORT.take(rows[::2]), tmp_path / "cohort"), model=model)
    shared = COHORT.markers[(rows % 3 > 0) & (rows % 2 == 0)]
    assert study.markers[["id", "cm"]].to_numpy().tolist() == shared[["id", "cm"]].to_numpy().tolist()
    assert study.summary["markers dropped: not in the references"] == 50


def test_another_build_is_paired_by_id_or_refused(model, tmp_path):
    bp = COHORT.markers["bp"].to_numpy() + 1000
    bp[[3, 40]] = bp[[40, 3]]
    moved = COHORT.with_markers(bp=bp)
    markers = al.read_study(write_bed(moved, tmp_path / "ids"), model=model).markers
    assert set(COHORT.markers["id"]) - set(markers["id"]) == {"rs3", "rs40"}
    with pytest.raises(al.InputError, match=r"model\.nc share only 0 .* different genome builds"):
        al.read_study(write_bed(moved.with_markers(id="."), tmp_path / "none"), model=model)


def test_counts_alone_make_a_model(tmp_path):
    counts = reference_counts(REFERENCES)
    table = COHORT.markers[["id", "chrom", "bp", "ref", "alt"]].join(
        pd.DataFrame(counts.reshape(-1, 4), columns=["AFR_alt", "AFR_ref", "EUR_alt", "EUR_ref"])
    )
    path = write_lines(tmp_path / "counts.tsv", [table.columns, *table.to_numpy()])
    al.train(path, map=1.25).save(tmp_path / "model.nc")
    model, cohort = al.open_model(tmp_path / "model.nc"), write_vcf(COHORT, tmp_path / "cohort")
    assert (model.references, model.holds) == (None, "allele counts")
    assert_same(al.read_study(cohort, model=model), al.read_study(cohort, ref=path, map=1.25))
    write_eigenstrat(COHORT, tmp_path / "old", reference_counts=counts)
    assert np.array_equal(al.train(tmp_path / "old.snp").allele_counts, model.allele_counts)
    table = table.drop(columns=["chrom", "bp"])
    with pytest.raises(al.InputError, match="gives no positions"):
        al.train(write_lines(path, [table.columns, *table.to_numpy()]), map=1.25)


class Patchy:
    """Every kind of call: phased, missing on either haplotype, and heterozygous without phase."""

    phased = True

    def __init__(self, markers, people):
        rng = np.random.default_rng(0)
        self.alleles = rng.choice(np.int8([0, 1, MISSING]), (markers, people, 2))
        self.unphased = (self.alleles == MISSING).all(axis=2) & (rng.random((markers, people)) < 0.5)

    def haplotypes(self, markers):
        return self.alleles[markers]

    def counts(self, markers):
        return np.where(self.unphased, 1, self.alleles.sum(axis=2).clip(max=MISSING)).astype(np.int8)[markers]


@pytest.mark.parametrize("in_memory", [0, 2**28])
def test_every_call_and_the_report_are_stored(in_memory, tmp_path, monkeypatch):
    monkeypatch.setattr(netcdf, "LARGEST_IN_MEMORY", in_memory)
    study = al.simulate(design="dense", people=2, markers=5000, chromosomes=1, references=7).study
    people, genotypes = study.references.people, Patchy(len(study.markers), 14)
    report = people[["ancestry"]].assign(foreign=0.25).iloc[:3].rename_axis("id")
    study = replace(study, references=replace(study.references, genotypes=genotypes, report=report))
    Model.of(study, study).save(tmp_path / "model.nc")
    model, rows = al.open_model(tmp_path / "model.nc"), np.random.default_rng(1).permutation(5000)[:900]
    assert np.array_equal(model.references.haplotypes(rows), genotypes.haplotypes(rows))
    assert np.array_equal(model.references.counts(rows), genotypes.counts(rows))
    assert model.references.counts(rows[:0]).shape == (0, 14)
    pd.testing.assert_frame_equal(model.report, report)


def test_the_file_is_private_and_says_what_it_holds(model):
    assert stat.S_IMODE(model.stat().st_mode) == 0o600
    with h5py.File(model) as file:
        assert "reference people's genotypes" in str(file.attrs["comment"]).replace("\\", "")


def test_the_stored_model_opens(tmp_path):
    """It was trained on REFERENCES as a phased VCF."""
    model = al.open_model(STORED)
    study = al.read_study(write_bed(COHORT, tmp_path / "cohort"), model=model)
    assert (model.holds, model.ancestries) == ("haplotypes", ("AFR", "EUR"))
    assert np.array_equal(np.sort(study.reference_counts), np.sort(reference_counts(REFERENCES)))
    rows = REFERENCES.people.reset_index().set_index("id")["index"][study.references.people.index]
    alt = study.references.genotypes.counts(np.arange(200))
    alt = np.where(study.markers["counts_alt"].to_numpy()[:200, None] | (alt == MISSING), alt, 2 - alt)
    assert np.array_equal(alt, REFERENCES.counts[:200, rows])


def test_wrong_files_and_options_are_named(references, model, tmp_path):
    cohort = write_bed(COHORT, tmp_path / "cohort")
    al.simulate(people=5, markers=100).true_run().save(tmp_path / "run.nc")
    with h5py.File(shutil.copy(model, tmp_path / "newer.nc"), "r+") as file:
        file.attrs["model_format"] = 99
    (tmp_path / "cut.nc").write_bytes(model.read_bytes()[:3000])
    for options, message in [
        ({"model": tmp_path / "run.nc"}, "is a run, not a model"),
        ({"model": tmp_path / "newer.nc"}, "newer admixlab"),
        ({"model": tmp_path / "cut.nc"}, "damaged"),
        ({"model": cohort}, "is a genotype file, not an admixlab model"),
        ({"model": model, "map": "GRCh37"}, "Leave out `map`"),
        ({"model": model, "ref": references["ref"]}, "Leave out `ref`"),
        ({"ref": model}, "is a run file or a model"),
    ]:
        with pytest.raises(al.InputError, match=message):
            al.read_study(cohort, **options)
    with pytest.raises(al.InputError, match="is a model, not a run"):
        al.open_run(model)


def test_the_commands(references, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    given = f"--ref {references['ref']} --labels {references['labels']} --ancestry AFR=YRI --ancestry EUR=CEU"
    assert main(f"train {given} --out model.nc".split()) == 0
    assert "holds the reference people's genotypes" in capsys.readouterr().out
    write_bed(EVERYONE, "all")
    assert main(["infer", "all.bed", "--model", "model.nc", "--draws", "8", "--out", "run.nc"]) == 0
    summary = json.loads(Path("run.infer.json").read_text())
    assert (summary["people"], summary["model"]) == (15, al.open_model("model.nc").fingerprint)
    assert main(["infer", "all.bed", "--model", "model.nc", "--out", "model.nc"]) == 1
    assert al.open_model("model.nc").provenance.command[1] == "train"
