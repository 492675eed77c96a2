"""Calls that cannot be used are refused, with the file and the cause."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import admixlab as al
from admixlab.io import text
from tests.support.call_files import KINDS, RATE, TRACT_HEADER, edit, tracts_run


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
