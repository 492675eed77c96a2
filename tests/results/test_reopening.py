"""Results are plain data: they pickle, and reopen from their files."""

import gc
import json
import pickle
import shutil
import weakref
from pathlib import Path

import pandas as pd
import pytest

import admixlab as al

RELEASED = Path(__file__).parent / "version-0.1"


@pytest.fixture(scope="module")
def cohort():
    settings = {"people": 400, "cases": 0, "markers": 1500, "chromosomes": 3, "x": True, "shares": [0.4]}
    return al.simulate(design="unselected", fst=0.4, h2=0.7, seed=3, **settings)


@pytest.fixture(scope="module")
def results(cohort):
    run = cohort.true_run()
    trait = cohort.traits["trait"] + 2 * cohort.traits["trait"].std() * run.grid.dosage(0)[:, 50]
    ill = (trait > trait.median()).astype(float).rename("007")
    found = {
        "scan": al.scan(run, ill),
        "driven": al.heritability(run, trait, joint=True, fstc_x=0.3),
        "liability": al.heritability(run, ill, snps=cohort.study, prevalence=0.05, method="he"),
        "snps alone": al.heritability(None, ill, snps=cohort.study, prevalence=0.05),
        "many": al.heritability(run, pd.concat([trait, ill], axis=1), method="he"),
    }
    found["meta"] = al.meta([found["driven"], found["many"]])
    found["meta of scans"] = al.meta([al.scan(run, ill[:200]), al.scan(run, ill[200:])])
    assert len(found["scan"].peaks) and found["driven"].driver
    return found


def content(path):
    if path.suffix == ".tsv":
        return pd.read_csv(path, sep="\t").stack().dropna().to_dict()
    return flat(json.loads(path.read_text()))


def about(values):
    return {
        key: pytest.approx(v, rel=1e-5, abs=1e-7) if isinstance(v, float) else v for key, v in values.items()
    }


def flat(value, key=""):
    if not isinstance(value, dict | list):
        return {key: value}
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    return {inner: leaf for name, part in parts for inner, leaf in flat(part, f"{key}/{name}").items()}


@pytest.mark.parametrize(
    "kind", ["scan", "driven", "liability", "snps alone", "many", "meta", "meta of scans"]
)
def test_a_reopened_or_unpickled_result_saves_the_same_files(results, kind, tmp_path):
    result = results[kind]
    first = result.save(tmp_path / "first")
    summary = next(path for path in first if path.suffix == ".json")
    for copy in (al.open_result(summary), pickle.loads(pickle.dumps(result))):
        assert type(copy) is type(result) and copy.describe() == result.describe()
        for before, after in zip(first, copy.save(tmp_path / "second"), strict=True):
            assert content(after) == about(content(before))


def test_a_reopened_estimate_converts_as_the_fresh_one_does(results, tmp_path):
    fresh = results["liability"]
    reopened = al.open_result(fresh.save(tmp_path / "a")[0])
    assert flat(reopened.at(0.2, 0.01).summary()) == about(flat(fresh.at(0.2, 0.01).summary()))


@pytest.mark.parametrize("name", ["ill.scan.json", "ill.h2.json", "both.meta.json"])
def test_files_of_the_first_release_open_whole(name, tmp_path):
    paths = al.open_result(RELEASED / name).save(tmp_path / name.split(".")[0])
    assert len(paths) == (4 if "h2" in name else 2)
    for path in paths:
        released, again = content(RELEASED / path.name), content(path)
        # A note that follows from the numbers is worded afresh, but none is lost or doubled.
        released = {key: again[key] if "/notes" in str(key) else value for key, value in released.items()}
        assert {key: again[key] for key in released} == about(released)


def test_meta_needs_only_each_cohorts_json(results, tmp_path):
    shared = shutil.copy(RELEASED / "ill.h2.json", tmp_path)
    cohorts = al.meta([shared, results["liability"]], same_trait=True).cohorts
    assert cohorts["value"][0] == json.loads(Path(shared).read_text())["h2"]


def test_a_run_lives_only_as_long_as_its_fresh_results(cohort):
    run, trait = cohort.true_run(), cohort.traits["trait"]
    scan, estimate, alive = al.scan(run, trait), al.heritability(run, trait).at(0.2), weakref.ref(run)
    del run
    assert len(scan.drivers("1", 50)) == 400 and estimate.pair_bins()["pairs"].sum() == 400 * 399 // 2
    scan, estimate = pickle.loads(pickle.dumps((scan, estimate)))
    gc.collect()
    assert alive() is None
    for needs_the_run in (
        lambda: scan.drivers("1", 50),
        lambda: scan.with_risks(risk=[2]),
        estimate.pair_bins,
    ):
        with pytest.raises(al.InputError, match="holds no"):
            needs_the_run()


def test_notes_say_how_tables_were_read_and_who_was_left_out(cohort):
    table = cohort.traits[["trait"]].iloc[10:].assign(other=1.0)
    table.attrs["notes"] = {"": ("Whole.",), "trait": ("Own.",), "other": ("Unused.",)}
    for analyse in (al.scan, al.heritability):
        notes = "\n".join(analyse(cohort.true_run(), table["trait"]).notes)
        assert "Whole.\nOwn.\n" in notes and "390 of 400 people" in notes and "Unused." not in notes


@pytest.mark.parametrize(
    "text", ["{", "[]", '{"notes": 3}', '{"traits": [1]}', '{"traits": []}', '{"combined": []}']
)
def test_a_damaged_file_is_named(text, tmp_path):
    (tmp_path / "a.h2.json").write_text(text)
    with pytest.raises(al.InputError, match=r"a\.h2\.json"):
        al.open_result(tmp_path / "a.h2.json")


def test_doubt_about_a_run_reaches_every_result_and_their_meta_analysis(cohort, monkeypatch, tmp_path):
    monkeypatch.setattr(al.Run, "caveats", ("The chains disagree.",))
    run, trait = cohort.true_run(), cohort.traits["trait"]
    for analyse in (al.scan, al.heritability):
        halves = [analyse(run, half) for half in (trait[:200], trait[200:])]
        reopened = [al.open_result(half.save(tmp_path / "half")[0]) for half in halves]
        assert [half.notes.count("The chains disagree.") for half in halves + reopened] == [1] * 4
        assert "cohort 2: The chains disagree." in al.meta(reopened).notes
        named = al.meta([halves[0], halves[1].save(tmp_path / "south")[0]]).notes
        assert any("south" in note and note.endswith(": The chains disagree.") for note in named)


@pytest.mark.parametrize("analyse", [al.scan, al.heritability])
def test_saved_results_name_no_person_and_no_value(cohort, analyse, tmp_path):
    trait = cohort.traits["trait"].copy()
    trait.iloc[:2] = [4321.5, float("nan")]
    result = analyse(cohort.true_run(), trait)
    saved = "".join(path.read_text() for path in result.save(tmp_path / "out"))
    for private in ["4321.5", *trait.index[:2]]:
        assert private in result.describe()
        assert private not in saved
    assert "1 of the values cannot belong" in saved
