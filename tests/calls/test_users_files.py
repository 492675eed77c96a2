"""Calls as people really have them: joined, oddly spelt, from Recomb-Mix, and with a male's X twice."""

from dataclasses import replace

import numpy as np
import pytest

import admixlab as al


@pytest.mark.parametrize("kind", ["msp", "fb", "flare"])
@pytest.mark.parametrize("split", ["chromosome", "person"])
def test_joined_files_are_read_by_name(kind, split, calls, tmp_path):
    halves = {"chromosome": [("1",), ("2",)], "person": [(None, slice(2)), (None, slice(2, 4))]}[split]
    first, second = (calls.part(*half) for half in halves)
    path = first.write(kind, tmp_path / "a")
    path.write_bytes(path.read_bytes() + second.recoded().write(kind, tmp_path / "b").read_bytes())
    calls.assert_in(al.import_calls(path, 1))


@pytest.mark.parametrize("kind", ["msp", "fb", "flare", "tracts"])
def test_stray_spaces_do_not_make_new_names(kind, calls, tmp_path):
    spaced = {name: [f"{each} " for each in getattr(calls, name)] for name in ("people", "ancestries")}
    parts = calls.part("1"), replace(calls.part("2"), **spaced)
    run = al.import_calls([part.write(kind, tmp_path / str(n)) for n, part in enumerate(parts)], 1)
    assert run.ancestries == ("AFR", "EUR", "NAT")
    calls.assert_in(run)


def test_a_caller_run_with_one_ancestry_is_named(calls, tmp_path):
    alone = replace(calls, ancestries=["AFR"], labels=0 * calls.labels)
    with pytest.raises(al.InputError, match=r"single ancestry.*once for each reference"):
        al.import_calls(alone.write("msp", tmp_path / "a"))


def test_recomb_mix(tmp_path):
    top = "#Ancestry\nEUR\t0\nAFR\t1\n#Position\n" + "".join(f"{n}000\n" for n in range(1, 6)) + "#Result\n"
    lines = "a_1_0\t1000\t1000\t0\t2000\t2000\t-1\t3000\t3000\t0\t4000\t5000\t1\na_1_1\t1000\t5000\t1\n"
    (path := tmp_path / "calls.txt").write_text(top + lines)
    with pytest.raises(al.InputError, match="which chromosome"):
        al.import_calls(path, 1)
    rows = al.import_calls(path, 1, chrom=["7"]).tracts[["id", "chrom", "start_bp", "end_bp", "ancestry"]]
    expected = [(1000, 3500, "EUR"), (3501, 5000, "AFR"), (1000, 5000, "AFR")]
    assert rows.to_numpy().tolist() == [["a_1", "7", *row] for row in expected]
    path.write_text(top + lines[:-5])
    with pytest.raises(al.InputError, match="cut short"):
        al.import_calls(path, 1, chrom=["7"])


@pytest.mark.parametrize(
    ("kind", "name", "row"), [("msp", "s.txt", "{} M"), ("fb", "s.fam", "f {} 0 0 1 -9")]
)
def test_a_male_x_written_twice_counts_once(kind, name, row, make_calls, tmp_path):
    calls = make_calls(chromosomes=("1", "X"))
    (tmp_path / name).write_text("".join(row.format(person) + "\n" for person in calls.people[:2]))
    run = al.import_calls(calls.write(kind, tmp_path / "a"), 1, sexes=tmp_path / name)
    calls.labels[12:, :2, 1] = -1
    calls.assert_in(run)
    assert run.local.x_ploidy.tolist() == [2, 2, 1, 1]


def test_probabilities_are_kept_by_haplotype(calls, tmp_path):
    assert al.import_calls(calls.write("msp", tmp_path / "a")).haplotypes is None
    al.import_calls(calls.write("fb", tmp_path / "a")).save(tmp_path / "run.nc")
    kept = al.open_run(tmp_path / "run.nc").haplotypes
    found = kept.probabilities(loci=np.flatnonzero(kept.loci["bp"].isin(calls.bp)))
    np.testing.assert_allclose(found.transpose(3, 2, 0, 1), np.eye(3)[calls.labels[:, ::-1]], atol=1e-6)
