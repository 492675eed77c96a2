"""Merged batches against one run. validation/validate_merge.py has the long versions."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import admixlab as al
from admixlab.cli import main
from admixlab.core.genome import nearest_loci
from admixlab.core.snps import CalledSnps, PackedCounts
from admixlab.core.study import MISSING, GenotypeArray
from admixlab.runtime import netcdf
from tests.support.batches import by_chromosomes, by_people, local_r2
from tests.support.phased_sources import without_phase
from tests.support.poor_references import with_small_reference

QUICK = {"chains": 2, "burn_in": 20, "draws": 50}
BRIEF = {"chains": 1, "burn_in": 15, "draws": 25}


def with_genotypes(study, change):
    rows = np.arange(len(study.markers))
    values = study.genotypes.haplotypes(rows) if study.genotypes.phased else study.genotypes.counts(rows)
    change(values := values.copy())
    return replace(study, genotypes=GenotypeArray(values))


@pytest.fixture(scope="module")
def batches(simulation):
    return [al.infer(study, **QUICK) for study in by_people(simulation.study, 2)]


@pytest.fixture(scope="module")
def dense():
    """Its first two people, who fall in different batches, are twins."""
    settings = {"people": 60, "markers": 9000, "chromosomes": 3, "references": 30, "phased": True}
    simulation = al.simulate(design="dense", **settings)
    study = with_genotypes(simulation.study, lambda values: np.copyto(values[:, 1], values[:, 0]))
    return replace(simulation, study=study)


@pytest.fixture(scope="module")
def dense_run(dense):
    return al.infer(dense.study, evidence="haplotypes", **BRIEF)


@pytest.fixture(scope="module")
def dense_batches(dense):
    return [al.infer(study, evidence="haplotypes", **BRIEF) for study in by_people(dense.study, 2)]


def test_batches_are_as_accurate_as_one_run_and_give_its_peaks(simulation, run, batches, tmp_path):
    al.merge(batches).save(tmp_path / "merged.nc")
    merged = al.open_run(tmp_path / "merged.nc")
    assert local_r2(merged, simulation) > local_r2(run, simulation) - 0.005
    assert (merged.shares - run.shares).abs().max(axis=None) < 0.04
    ours, theirs = al.scan(merged).peaks, al.scan(run).peaks
    assert list(ours["chrom"]) == list(theirs["chrom"]) == ["2"]
    assert ours["cm"].iloc[0] == pytest.approx(theirs["cm"].iloc[0], abs=3)
    for score in ("lod", "lod_without_marker"):
        assert ours[score].iloc[0] == pytest.approx(theirs[score].iloc[0], rel=0.1)
    trait = simulation.traits["trait"]
    assert al.heritability(merged, trait).h2 == pytest.approx(al.heritability(run, trait).h2, abs=0.1)
    assert al.check(merged).flags.empty


def test_people_keep_their_own_numbers_and_order_from_files_on_disk(batches, tmp_path, monkeypatch):
    monkeypatch.setattr(netcdf, "LARGEST_IN_MEMORY", 0)
    monkeypatch.chdir(tmp_path)
    backwards = replace(batches[1].as_given, place=batches[1].as_given.place[::-1] * 3)
    replace(batches[1], as_given=backwards).save("b.nc")
    batches[0].save("a.nc")
    assert main(["merge", "b.nc", "a.nc", "--out", "both.nc"]) == 0
    summary = json.loads(Path("both.infer.json").read_text())
    (stated,) = (note for note in summary["notes"] if "Accuracy to expect" in note)
    assert f"A {summary['expected_r2']['A']:.2f}" in stated
    assert main(["merge", "b.nc", "a.nc", "--out", "a.nc"]) == 1
    merged = al.open_run("both.nc")
    assert merged.cohort.index.is_monotonic_increasing
    given = [*batches[1].cohort.index[::-1], *batches[0].cohort.index]
    assert list(merged.cohort.index[merged.as_given.order]) == given
    for batch in batches:
        rows = merged.cohort.index.get_indexer(batch.cohort.index)
        assert np.array_equal(merged.local.dosage(0, rows), batch.local.dosage(0))
        assert np.array_equal(merged.shares.iloc[rows], batch.shares)


@pytest.mark.parametrize("people", [1, 2])
def test_chromosomes_of_single_markers_are_fitted_as_one_genome(people, simulation, run):
    studies = [part for study in by_people(simulation.study, people) for part in by_chromosomes(study, 3)]
    merged = al.merge([al.infer(study, **BRIEF) for study in studies])
    assert (merged.shares - run.shares).abs().max(axis=None) < 0.04
    assert merged.mean_generations.mean == pytest.approx(run.mean_generations.mean, rel=0.05)
    assert local_r2(merged, simulation) > local_r2(run, simulation) - 0.005


def test_chromosomes_of_haplotypes_give_whole_genome_proportions(dense, dense_run):
    parts = [al.infer(study, evidence="haplotypes", **BRIEF) for study in by_chromosomes(dense.study, 3)]
    merged = al.merge(parts[::-1])
    assert list(merged.local.loci["chrom"].unique()) == ["1", "2", "3"]
    whole = dense_run.grid.dosage(0).mean(axis=1) / 2
    assert np.abs(merged.shares["A"] - whole).max() < 0.02
    assert merged.mean_generations.mean == pytest.approx(dense_run.mean_generations.mean, rel=0.15)
    ours, theirs = (
        run.people["generations"] - dense.truth.people["generations"] for run in (merged, dense_run)
    )
    assert ours.std() < 1.15 * theirs.std()
    assert len(merged.tracts) == sum(len(part.tracts) for part in parts)


def test_calls_and_relatives_across_batches_are_kept(dense, dense_batches, tmp_path):
    al.merge(dense_batches).save(tmp_path / "merged.nc")
    merged = al.open_run(tmp_path / "merged.nc")
    assert merged.kinship[["first", "second"]].to_numpy().tolist() == [list(dense.study.people.index[:2])]
    assert merged.details["evidence"] == "haplotypes"
    for batch in dense_batches:
        own = merged.tracts[merged.tracts["id"].isin(batch.cohort.index)]
        assert own.to_numpy().tolist() == batch.tracts.to_numpy().tolist()
    for form in ("msp", "flare", "lanc"):
        assert al.export(merged, tmp_path / form, format=form, genotypes=dense.study)
    rephased = with_genotypes(dense.study, lambda values: np.copyto(values[:, 3], values[:, 3, ::-1].copy()))
    with pytest.raises(al.InputError, match="another phase"):
        al.export(merged, tmp_path / "wrong", format="flare", genotypes=rephased)


def test_batches_that_share_no_snp_of_recorded_phase_are_saved(dense_batches, tmp_path):
    first, second = dense_batches
    others = np.setdiff1d(np.arange(len(second.snps.markers)), first.snps.sampled)
    markers = second.snps.markers.iloc[others].reset_index(drop=True)
    nowhere = np.arange(0)
    phase = PackedCounts.of(second.snps.phase, nowhere, len(second.cohort))
    bare = replace(second, snps=CalledSnps(markers, sampled=nowhere, sampled_phase=phase))
    al.merge([first, bare]).save(tmp_path / "merged.nc")
    snps = al.open_run(tmp_path / "merged.nc").snps
    assert (len(snps.markers), len(snps.sampled)) == (len(markers), 0)
    assert (snps.phase(np.arange(3)) == MISSING).all()


def test_batches_that_were_phased_here_keep_their_haplotypes(dense, tmp_path):
    study = by_chromosomes(without_phase(dense).study, 3)[0]
    runs = [al.infer(part, evidence="haplotypes", **BRIEF) for part in by_people(study, 2)]
    al.merge(runs).save(tmp_path / "merged.nc")
    merged = al.open_run(tmp_path / "merged.nc").snps.phased
    for start, own in enumerate(run.snps.phased for run in runs):
        assert np.array_equal(merged.haplotypes(merged.rows)[:, start::2], own.haplotypes(own.rows))


def test_phased_and_unphased_batches_are_exported_apart(dense, dense_batches, tmp_path):
    unphased = without_phase(dense).study
    second = al.infer(by_people(unphased, 2)[1], evidence="haplotypes", **BRIEF)
    with pytest.raises(al.InputError, match="export each run apart"):
        al.export(al.merge([dense_batches[0], second]), tmp_path / "both", format="flare", genotypes=unphased)
    assert al.export(second, tmp_path / "second", format="flare", genotypes=unphased)


def test_alleles_that_batches_count_differently_are_aligned(batches):
    markers, turned = batches[1].markers, np.arange(len(batches[1].markers.loci)) % 2 == 0
    loci = markers.loci.assign(
        counted=markers.loci["counted"].mask(turned, markers.loci["other"]),
        other=markers.loci["other"].mask(turned, markers.loci["counted"]),
    )
    genotypes = np.where(turned[:, None], 2 - markers.genotypes, markers.genotypes)
    inference = replace(batches[1].inference, evidence=replace(markers, loci=loci, genotypes=genotypes))
    merged = al.merge([batches[0], replace(batches[1], inference=inference)])
    assert np.array_equal(merged.markers.genotypes, al.merge(batches).markers.genotypes)


def test_batches_on_other_snps_and_grids_share_the_coarsest(dense, tmp_path):
    al.train(dense.study).save(tmp_path / "model.nc")
    first, second = by_people(
        replace(dense.study, fingerprints=al.open_model(tmp_path / "model.nc").fingerprints), 2
    )
    fine = al.infer(first, evidence="haplotypes", **BRIEF)
    ids = second.markers["id"]
    coarse = al.infer(second.without(markers=[*ids[:400], *ids[::2]]), evidence="markers", **BRIEF)
    merged = al.merge([fine, coarse])
    pd.testing.assert_frame_equal(merged.local.loci, coarse.local.loci, check_dtype=False)
    rows = merged.cohort.index.get_indexer(fine.cohort.index)
    expected = fine.local.dosage(0)[:, nearest_loci(fine.local.loci, merged.local.loci)]
    assert np.array_equal(merged.local.dosage(0, rows), expected)
    for said in ("every 1 cM", "was left out", "Calls by haplotype were left out", "haplotypes and markers"):
        assert said in " ".join(merged.notes)
    assert merged.caveats[-1] in al.scan(merged).notes


def test_a_reference_that_only_some_runs_learnt_is_a_caveat(dense):
    study = with_small_reference(dense.study, "B", 8)
    ids = study.people.index
    large, small = (
        al.infer(study.without(people=others), evidence="windows", chains=1, burn_in=0, draws=1)
        for others in (ids[:12], ids[12:])
    )
    key = "reference people for B spliced from the cohort"
    assert key in large.summary and key not in small.summary
    merged = al.merge([large, small])
    assert "the reference for B from their own people, but run 2 did not" in merged.caveats[-1]
    alike = al.merge([large, replace(small, provenance=large.provenance)])
    assert alike.summary[key] == large.summary[key] and "did not" not in " ".join(alike.caveats)


def test_imported_calls_merge_to_what_one_import_gives(tmp_path):
    simulation = al.simulate(people=40, markers=400, chromosomes=3, x=True)
    simulation.truth.tracts().to_csv(path := tmp_path / "all.tsv", sep="\t", index=False)
    tracts, runs = pd.read_csv(path, sep="\t", dtype=str), []
    for key, part in tracts.groupby([tracts["id"].factorize()[0] % 2, "chrom"]):
        part.to_csv(file := tmp_path / f"{key[0]}.{key[1]}.tsv", sep="\t", index=False)
        runs.append(al.import_calls(file, map="GRCh37"))
    merged, whole = al.merge(runs), al.import_calls(path, map="GRCh37")
    assert merged.local.codes.equals(whole.local.codes)
    assert np.allclose(merged.shares, whole.shares, atol=0.005)
    assert np.allclose(merged.people["x_A"], whole.people["x_A"])
    assert np.allclose(merged.people["generations"], whole.people["generations"], rtol=0.15)
    assert merged.tracts.to_numpy().tolist() == whole.tracts.to_numpy().tolist()
    with pytest.raises(al.InputError, match="different genetic maps"):
        al.merge([runs[0], al.import_calls(tmp_path / "1.1.tsv", map=3)])
    with pytest.raises(al.InputError, match="has chromosome X, and no run has it for"):
        al.merge(runs[:-1])


def test_runs_that_do_not_belong_together_are_refused(simulation, run, batches):
    second = by_people(simulation.study, 2)[1]
    counts = second.reference_counts + 1
    renamed = replace(second, ancestries=("C", "D"), references=None)
    for other, message in [
        (run, "overlap: both hold chromosome"),
        (
            al.infer(replace(second, reference_counts=counts), **BRIEF),
            "different models: their references differ",
        ),
        (
            al.infer(replace(second, references=None), **BRIEF),
            "different models, with other reference people",
        ),
        (al.infer(renamed, **BRIEF), "different models: their ancestries"),
        (al.infer(by_chromosomes(second, 2)[0], **BRIEF), "no run has it for"),
        (simulation.true_run(), "one was inferred and one imported"),
    ]:
        with pytest.raises(al.InputError, match=message):
            al.merge([batches[0], other])
    with pytest.raises(al.InputError, match="two or more"):
        al.merge([run])


def test_a_merged_run_takes_more_people_and_keeps_caveats(simulation):
    runs = [
        al.infer(study, chains=2, burn_in=5, draws=4 + n)
        for n, study in enumerate(by_people(simulation.study, 3))
    ]
    stepwise, at_once = al.merge([al.merge(runs[:2]), runs[2]]), al.merge(runs)
    assert stepwise.local.codes.equals(at_once.local.codes)
    assert np.array_equal(stepwise.as_given.place, at_once.as_given.place)
    assert stepwise.caveats == at_once.caveats == runs[0].caveats != ()
