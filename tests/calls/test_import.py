import gzip
import re
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import admixlab as al
from admixlab.cli import main
from admixlab.io import text
from admixlab.io.calls.tables import TractFile
from admixlab.runtime.pieces import Store

KINDS = ["msp", "fb", "flare", "lanc", "tracts"]
RATE = "1cM/Mb"
TRACT_HEADER = "id haplotype chrom start_bp end_bp ancestry\n"


def tracts_run(folder, rows, **settings):
    (folder / "t.txt").write_text(TRACT_HEADER + rows)
    return al.import_calls(folder / "t.txt", RATE, **settings)


def edit(path, change):
    packed = path.suffix == ".gz"
    data = gzip.decompress(path.read_bytes()) if packed else path.read_bytes()
    data = change(data.decode()).encode()
    path.write_bytes(gzip.compress(data) if packed else data)
    return path


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=6)
@given(
    people=st.integers(1, 5), ancestries=st.integers(2, 5), markers=st.integers(3, 9), seed=st.integers(0, 99)
)
def test_every_format_round_trips(kind, make_calls, tmp_path_factory, people, ancestries, markers, seed):
    folder = tmp_path_factory.mktemp(kind)
    calls = make_calls(people, ancestries, markers, seed=seed)
    run = al.import_calls(calls.write(kind, folder / "in"), RATE)
    calls.assert_in(run)
    for path in al.export(run, folder / "out", format=["msp", "bed"]):
        again = al.import_calls(path, RATE)
        calls.assert_in(again)
        np.testing.assert_allclose(again.shares, run.shares, atol=0.03 if kind == "tracts" else 1e-6)


def test_more_than_ten_ancestries(make_calls, tmp_path):
    calls = make_calls(ancestries=12)
    run = al.import_calls(calls.write("flare", tmp_path / "in"), RATE)
    calls.assert_in(al.import_calls(al.export(run, tmp_path / "out", format="msp")))


@pytest.mark.parametrize("kind", ["msp", "fb", "flare", "tracts"])
def test_files_split_by_chromosome_and_person_with_different_codes(kind, calls, tmp_path):
    pieces = [calls.part("2"), calls.part("1", slice(1)).recoded(), calls.part("1", slice(1, 4))]
    paths = [piece.write(kind, tmp_path / f"p{number}") for number, piece in enumerate(pieces)]
    run, whole = al.import_calls(paths, RATE), al.import_calls(calls.write(kind, tmp_path / "all"), RATE)
    calls.assert_in(run)
    pd.testing.assert_frame_equal(run.shares, whole.shares)
    pd.testing.assert_frame_equal(run.tracts, whole.tracts)


@pytest.mark.parametrize("kind", KINDS)
def test_block_size_changes_nothing(kind, calls, tmp_path, monkeypatch):
    calls = replace(calls, ancestries=list("012"))
    path = calls.write(kind, tmp_path / "in")
    whole = al.import_calls(path, "1.3cM/Mb")
    monkeypatch.setattr(text, "BLOCK_BYTES", 150)
    pieces = al.import_calls(path, "1.3cM/Mb")
    np.testing.assert_array_equal(pieces.local.codes, whole.local.codes)
    pd.testing.assert_frame_equal(pieces.tracts, whole.tracts)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a A 1 x 9 P", "the start_bp 'x'"),
        ("a A 1 1 9", "does not have the 6"),
        ("a A 1 9 1 P", "after its end"),
        ("a A 1 1 9 P x y", "too many values"),
        ('a A 1 1 9 "P', "open quote"),
    ],
)
def test_a_fault_in_a_later_block_is_named_by_its_line(line, message, tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 200)
    rows = "".join(f"p{n} A 1 1 9000000 {'PQ'[n % 2]}\n\n" for n in range(50))
    assert len(tracts_run(tmp_path, rows + TRACT_HEADER + rows.replace("p", "q")).people) == 100
    with pytest.raises(al.InputError, match=f"line 102.*{message}"):
        tracts_run(tmp_path, f"{rows}{line}\n")


def test_a_tract_table_may_come_from_a_spreadsheet(calls, tmp_path):
    tracts = al.simulate(people=5, markers=44).truth.tracts()
    tracts.to_csv(tmp_path / "plain.txt", sep="\t", index=False)
    tracts.to_csv(tmp_path / "unicode.txt", sep="\t", index=False, encoding="utf-16")
    tracts.to_excel(tmp_path / "book.xlsx", index=False)
    plain = al.import_calls(tmp_path / "plain.txt", RATE).tracts
    for name in ("unicode.txt", "book.xlsx"):
        pd.testing.assert_frame_equal(al.import_calls(tmp_path / name, RATE).tracts, plain)
    (tmp_path / "x.msp").write_text(calls.write("msp", tmp_path / "in").read_text(), "utf-16")
    with pytest.raises(al.InputError, match="not as UTF-16"):
        al.import_calls(tmp_path / "x.msp", RATE)


def test_a_tract_table_is_never_held_as_text(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 100_000)
    path = tmp_path / "t.tsv"
    tracts = al.simulate(people=500, markers=44).truth.tracts()
    tracts.to_csv(path, sep="\t", index=False)
    tracemalloc.start()
    TractFile(Store(), path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150 * len(tracts)  # as text, a row takes over 400 bytes
    monkeypatch.setattr("admixlab.runtime.memory.available_memory", lambda: 5 * len(tracts))
    with pytest.raises(al.InputError, match=r"Importing .*t\.tsv needs about .* GB"):
        al.import_calls(path)


def test_no_call_is_carried_across_a_chromosome_end(tmp_path):
    run = tracts_run(
        tmp_path,
        "a A 1 1 9000000 X\na B 1 1 9000000 X\na A 2 5000000 9000000 Y\na B 2 5000000 9000000 Y\n"
        "b A 1 1 9000000 Y\nb B 1 1 9000000 Y\nb A 2 1 9000000 X\nb B 2 1 9000000 X\n",
    )
    on_second = run.local.dosage(1)[0, run.local.loci["chrom"] == "2"]
    assert on_second[-1] == 2
    assert 2 * run.shares.loc["a", "Y"] < on_second[0] < 2  # between the average and the first call
    assert (np.diff(on_second) >= 0).all()


def test_a_missing_chromosome_gets_the_persons_average_and_a_note(calls, tmp_path):
    paths = [
        calls.part("1").write("msp", tmp_path / "a"),
        calls.part("2", slice(3)).write("msp", tmp_path / "b"),
    ]
    run, person = al.import_calls(paths), calls.people[3]
    dosage = run.local.dosage(0)[run.people.index.get_loc(person), run.local.loci["chrom"] == "2"]
    np.testing.assert_allclose(dosage, 2 * run.shares.loc[person, "AFR"], atol=0.01)
    assert run.people.loc[person, "missing"] == pytest.approx(0.5, abs=0.02)
    assert person in run.notes[0]
    again = al.import_calls(al.export(run, tmp_path / "out", format="msp"))
    pd.testing.assert_series_equal(again.people["missing"], run.people["missing"], atol=0.03)


@pytest.mark.parametrize("kind", KINDS)
def test_a_run_keeps_what_the_input_said(kind, calls, tmp_path):
    names = [f"chr{name}" for name in calls.chromosomes]
    calls = replace(calls, people=["d", "b", "c", "a"], chromosomes=names)
    path = calls.write(kind, tmp_path / "in")
    al.import_calls(path, "hg38").save(tmp_path / "run.nc")
    run = al.open_run(tmp_path / "run.nc")
    assert list(run.as_given.ids[run.as_given.order]) == calls.people
    assert run.as_given.chromosomes == {"1": "chr1", "2": "chr2"}
    assert {key: list(files) for key, files in run.provenance.inputs.items()} == {
        "calls": [path.name],
        "map": ["GRCh38"],
    }
    assert run.provenance.build == "GRCh38"


def test_family_ids_and_sexes_come_from_the_files_that_have_them(make_calls, tmp_path):
    calls = replace(make_calls(), people=list("abcd"), ancestries=["0", "1"])
    paths = [
        calls.part("1").write("msp", tmp_path / "x"),
        calls.part("2", slice(2)).write("lanc", tmp_path / "y"),
    ]
    paths[1].with_suffix(".psam").write_text("#FID IID SEX\nf a 1\ng b NA\n")
    run = al.import_calls(paths, RATE)
    assert list(run.as_given.families) == ["f", "g", "", ""]
    assert list(run.people["sex"]) == list("MUUU")


def test_flare_run_on_its_own_output_means_the_last_ancestry_line(calls, tmp_path):
    path = calls.write("flare", tmp_path / "in")
    edit(path, lambda old: old.replace("##ANCESTRY", "##ANCESTRY=<EUR=0,NAT=1,AFR=2>\n##ANCESTRY"))
    calls.assert_in(al.import_calls(path, RATE))


def test_gnomix_positions_with_decimal_points(tmp_path):
    (tmp_path / "query_results.msp").write_text(
        "#Subpopulation order/codes: East Asian=0\tEUR=1\n#chm\tspos\tepos\tsgpos\tegpos\tn"
        " snps\ta.b.0\ta.b.1\n"
        "chr22\t0.0\t1999999.0\t0.0\t2.0\t30.0\t0.0\t1.0\nchr22\t2000000.0\t4000000.0\t2.0\t4.0\t10.0\t1.0\t1.0\n"
    )
    run = al.import_calls(tmp_path / "query_results.msp")
    assert run.shares.to_dict() == {"East Asian": {"a.b": 0.375}, "EUR": {"a.b": 0.625}}
    assert set(run.local.loci["chrom"]) == {"22"}


def test_flare_probabilities_are_preferred_to_its_calls(calls, tmp_path):
    path = replace(calls, labels=calls.labels * 0).write("flare", tmp_path / "in")
    edit(
        path,
        lambda old: old.replace("AN2\t", "AN2:ANP1:ANP2\t").replace(":0:0", ":0:0:0.6,0.4,0:.5,2e-1,0.3"),
    )
    run = al.import_calls(path, RATE)
    np.testing.assert_allclose(run.local.probabilities(1)[0, 5], [0.48, 0.44, 0.08], atol=0.004)
    np.testing.assert_allclose(run.shares.iloc[0], [0.55, 0.3, 0.15], atol=1e-6)


def test_one_haplotype_on_x_is_a_male(tmp_path):
    rows = [f"{name} {copy} 1 1 9000000 {label}" for name in "fm" for copy, label in ["AP", "BQ"]]
    rows += ["f A 23 1 5000000 Q", "f B 23 1 5000000 Q", "m A 23 1 5000000 Q", "m A Y 1 500 P"]
    run = tracts_run(tmp_path, "\n".join(rows))
    for each in (run, al.import_calls(al.export(run, tmp_path / "out", format="msp"))):
        assert each.local.dosage(1)[:, -1].tolist() == [2, 1]
        assert each.people["sex"].tolist() == ["U", "M"]
        assert each.shares["Q"].tolist() == [0.5, 0.5]
    assert run.summary["tracts dropped: not on an autosome or X"] == 1


def test_shares_and_generations_recover_the_truth(tmp_path):
    truth = al.simulate(people=300, markers=44, seed=2).truth
    truth.tracts().to_csv(tmp_path / "truth.csv", index=False)
    run = al.import_calls(tmp_path / "truth.csv")
    errors = [
        (run.people["generations"] - truth.people["generations"]) / run.people["generations_sd"],
        ((run.shares - truth.shares) / run.shares_sd).iloc[:, 0][run.shares.iloc[:, 0] > 0.02],
    ]
    for error in errors:
        assert abs(error.mean()) < 0.3
        assert 0.8 < error.std() < 1.3


def test_spellings_of_one_ancestry_are_merged(tmp_path):
    run = tracts_run(
        tmp_path, "a A 1 1 9000000 afr.\na B 1 1 9000000 AFR\nb A 1 1 9000000 EUR\nb B 1 1 9000000 afr\n"
    )
    assert run.shares.to_dict("list") == {"AFR": [1, 0.5], "EUR": [0, 0.5]}


def test_local_ancestry_that_waits_on_disk_is_the_same(make_calls, tmp_path, monkeypatch):
    files = make_calls(5, 3, 9, seed=1).write("fb", tmp_path / "in")
    held = al.import_calls(files, RATE).local
    monkeypatch.setattr("admixlab.runtime.netcdf.LARGEST_IN_MEMORY", 0)
    waiting, loci = al.import_calls(files, RATE).local, np.array([len(held.loci) - 1, 0, 2])
    np.testing.assert_array_equal(waiting.codes, held.codes)
    np.testing.assert_array_equal(waiting.dosage(1, [4, 1], loci), held.dosage(1, [4, 1], loci))


def test_scan_and_heritability_work_on_imported_calls(simulation, tmp_path):
    exact = simulation.true_run()
    run = al.import_calls(al.export(exact, tmp_path / "out", format="msp", without_phase=True))
    peak = al.scan(run, simulation.traits["status"]).peaks.iloc[0]
    assert peak["chrom"] == "2"
    assert abs(peak["cm"] - 100) < 10
    # A simulation's proportions are parameters, not averages.
    exact = replace(exact, global_ancestry=run.global_ancestry)
    ours, theirs = (al.heritability(each, simulation.traits["trait"]) for each in (run, exact))
    assert ours.h2 is None
    assert ours.h2_local == pytest.approx(theirs.h2_local, abs=1e-3)


def test_phase_errors_are_not_switches(tmp_path):
    traded = "a A 1 1 50000000 P\na A 1 50000001 99000000 Q\na B 1 1 50100000 Q\na B 1 50100001 99000000 P\n"
    run = tracts_run(tmp_path, traded + "b A 1 1 99000000 P\nb B 1 1 99000000 Q\n")
    assert run.people["generations"].iloc[0] == pytest.approx(run.people["generations"].iloc[1], rel=1e-3)


SAVED_AS = {
    "semicolons and decimal commas": lambda old: re.sub(
        r"(?<=;)(\d+)\.(\d)(?=[;\n])", r"\1,\2", old.replace("\t", ";")
    ),
    "commas": lambda old: old.replace("\t", ","),
    "spaces": lambda old: old.replace("\t", "  "),
    "quotes": lambda old: re.sub(r"[^\t\n]+", r'"\g<0>"', old),
    "windows": lambda old: "\ufeff" + old.replace("\n", "\r\n"),
    "title and blank rows": lambda old: "My calls\n\n" + old.replace("\n", "\n\n"),
    "spaced thousands": lambda old: old.replace("000000\t", "\xa0000\xa0000\t"),
    "lower case": str.lower,
    "padded cells": lambda old: old.replace("\t", " \t "),
}


@pytest.mark.parametrize("kind", ["msp", "fb", "tracts"])
@pytest.mark.parametrize("way", SAVED_AS)
def test_other_ways_of_saving(kind, way, calls, tmp_path):
    calls = replace(calls, people=["a", "b", "c", "d"])
    calls.assert_in(al.import_calls(edit(calls.write(kind, tmp_path / "in"), SAVED_AS[way]), RATE))


@pytest.mark.parametrize(
    ("kind", "change", "message"),
    [
        ("msp", lambda old: old[:-5], "line 26.*cut short"),
        ("msp", lambda old: old[:-1] + "\t1\n", "line 26"),
        ("msp", lambda old: old[:-2] + "7\n", "line 26.*code 7"),
        ("msp", lambda old: old.replace("003.1.", "004.1."), "repeated columns for '004.1'"),
        ("msp", lambda old: old.split("\n", 1)[1], "which code is which"),
        ("msp", lambda old: old.replace("1\t5000000", "1\t500"), "backward"),
        ("msp", lambda old: "\n".join(old.split("\n")[:2]), "holds no calls"),
        ("fb", lambda old: old[:-4] + "0.5\n", "do not sum to 1"),
        ("flare", lambda old: old[:-9], "cut short"),
        ("flare", lambda old: old.replace("##ANCESTRY", "##OTHER"), "admixlab infer"),
        ("flare", lambda old: old.replace("003.1", "004.1"), "repeats the ids 004.1"),
        ("lanc", lambda old: old.rsplit("\n", 2)[0], "lines for 3"),
        ("lanc", lambda old: old.replace("24:", "25:"), "line 2"),
        ("tracts", lambda old: old.replace("end_bp", "length"), "lacks the column.*end_bp"),
        ("tracts", lambda old: old + old.split("\n")[1], "called twice"),
        ("tracts", lambda old: old.replace("\tB\t", "\tC\t", 1), "haplotypes A, C, B"),
        ("tracts", lambda old: re.sub("EUR|NAT", "AFR", old), "1 ancestries"),
        ("tracts", lambda old: "", "empty"),
        ("tracts", lambda old: "l\x1b\x01", "PLINK genotypes"),
    ],
)
def test_bad_input_names_the_file_and_the_cause(kind, change, message, calls, tmp_path):
    path = edit(calls.write(kind, tmp_path / "in"), change)
    with pytest.raises(al.InputError, match=f"{path.name}.*{message}|{message}.*{path.name}"):
        al.import_calls(path, RATE)


def test_genetic_positions_must_be_usable(calls, tmp_path):
    with pytest.raises(al.InputError, match=r"no genetic positions.*`map="):
        al.import_calls(calls.write("flare", tmp_path / "in"))
    path = edit(calls.write("msp", tmp_path / "in"), lambda old: old.replace("\t7.0\t", "\t0.3\t"))
    with pytest.raises(al.InputError, match="decrease at 1:7000000"):
        al.import_calls(path)
    path = edit(
        calls.write("msp", tmp_path / "in"), lambda old: re.sub(r"\t(\d+\.\d)(?=\t)", r"\t\1e-2", old)
    )
    with pytest.raises(al.InputError, match="not cM"):
        al.import_calls(path)


@pytest.mark.parametrize("kind", KINDS)
@given(
    edits=st.lists(
        st.tuples(st.floats(0, 1), st.integers(0, 9), st.text('019.,:-e\t\n "#N\0é', max_size=12)), max_size=3
    )
)
def test_damaged_files_give_a_sound_run_or_a_message(kind, make_calls, tmp_path_factory, edits):
    def damage(old):
        for place, removed, inserted in edits:
            at = int(place * len(old))
            old = old[:at] + inserted + old[at + removed :]
        return old

    path = edit(make_calls(2, 2, 4).write(kind, tmp_path_factory.mktemp(kind) / "in"), damage)
    try:
        run = al.import_calls(path, RATE)
    except al.InputError:
        return
    np.testing.assert_allclose(run.shares.sum(axis=1), 1)
    assert np.isfinite(run.people[["generations", "generations_sd", "missing"]].to_numpy()).all()


def test_command_names_ancestries_and_keeps_an_earlier_run(make_calls, tmp_path, capsys):
    calls, out = make_calls(), str(tmp_path / "run.nc")
    words = [
        "import",
        str(calls.write("lanc", tmp_path / "in")),
        "--map",
        RATE,
        "--out",
        out,
        "--ancestry",
        "EUR",
    ]
    assert main([*words, "--ancestry", "AFR"]) == 0
    assert "4  people" in capsys.readouterr().out
    assert main(words) == 1
    replace(calls, ancestries=["EUR", "AFR"]).assert_in(al.open_run(out))


@pytest.mark.parametrize(
    ("name", "summary", "tolerance"),
    [
        ("rfmix.msp.tsv", "rfmix.rfmix.Q", 0.001),
        ("rfmix.fb.tsv", "rfmix.rfmix.Q", 0.01),
        ("flare.anc.vcf.gz", "flare.global.anc.gz", 0.001),
    ],
)
def test_shares_agree_with_the_programs_own(name, summary, tolerance, data):
    run = al.import_calls(data / "calls" / name, data / "chr2/chr2.map")
    theirs = pd.read_csv(data / "calls" / summary, sep="\t", index_col=0, skiprows=int("rfmix" in name))
    np.testing.assert_allclose(run.shares, theirs.loc[run.people.index, run.shares.columns], atol=tolerance)


def test_rfmix_file_comes_back_as_it_was(data, tmp_path):
    path = data / "calls/rfmix.msp.tsv"
    (written,) = al.export(al.import_calls(path), tmp_path / "out", format="msp")
    theirs, ours = (pd.read_csv(each, sep="\t", skiprows=1) for each in (path, written))
    covering = ours.iloc[np.searchsorted(ours["spos"], theirs["spos"], "right") - 1]  # equal rows are merged
    np.testing.assert_array_equal(covering[theirs.columns[6:]], theirs.iloc[:, 6:])
    assert (ours["epos"].max(), ours["n snps"].sum()) == (theirs["epos"].max(), theirs["n snps"].sum())


@pytest.mark.parametrize(
    ("name", "people"),
    [
        ("calls/toy-admix.lanc", 61),
        ("kg3/key.tracts.ASW.tsv", 20),
        ("kg3/key.tracts.PUR.tsv", 64),
        ("chr2/asw.key.tsv", 20),
    ],
)
def test_real_calls_round_trip_through_bed(name, people, data, tmp_path):
    genetic_map = data / "chr2/chr2.map" if "chr2" in name else "GRCh37"
    run = al.import_calls(data / name, genetic_map)
    again = al.import_calls(al.export(run, tmp_path / "out", format="bed"), genetic_map)
    assert len(run.people) == people
    pd.testing.assert_frame_equal(again.tracts, run.tracts)
    np.testing.assert_array_equal(again.local.codes, run.local.codes)
