"""Reading each format of calls."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import admixlab as al
from admixlab.cli import main
from tests.support.call_files import KINDS, RATE, edit, tracts_run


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


def test_spellings_of_one_ancestry_are_merged(tmp_path):
    run = tracts_run(
        tmp_path, "a A 1 1 9000000 afr.\na B 1 1 9000000 AFR\nb A 1 1 9000000 EUR\nb B 1 1 9000000 afr\n"
    )
    assert run.shares.to_dict("list") == {"AFR": [1, 0.5], "EUR": [0, 0.5]}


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
