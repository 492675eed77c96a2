"""Calls that are too many for memory are read in blocks, and wait on disk."""

import gzip
import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import admixlab as al
from admixlab.io import text
from admixlab.io.calls.tables import TractFile
from admixlab.io.export import variant_files
from admixlab.runtime import netcdf, pieces
from admixlab.runtime.pieces import Store
from tests.support.call_files import KINDS, RATE


@pytest.mark.parametrize("kind", KINDS)
def test_block_size_changes_nothing(kind, calls, tmp_path, monkeypatch):
    calls = replace(calls, ancestries=list("012"))
    path = calls.write(kind, tmp_path / "in")
    whole = al.import_calls(path, "1.3cM/Mb")
    monkeypatch.setattr(text, "BLOCK_BYTES", 150)
    monkeypatch.setattr("admixlab.io.calls.lanc.BLOCK_PEOPLE", 3)
    in_blocks = al.import_calls(path, "1.3cM/Mb")
    np.testing.assert_array_equal(in_blocks.local.codes, whole.local.codes)
    pd.testing.assert_frame_equal(in_blocks.tracts, whole.tracts)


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


@pytest.mark.parametrize("kind", ["fb", "tracts"])
def test_what_waits_on_disk_is_the_same(kind, make_calls, tmp_path, monkeypatch):
    calls = make_calls(5, 3, 9, seed=1)
    files = calls.write(kind, tmp_path / "in")
    held = al.import_calls(files, RATE)
    monkeypatch.setattr(netcdf, "LARGEST_IN_MEMORY", 0)
    monkeypatch.setattr(netcdf, "PIECE_ROWS", 7)
    monkeypatch.setattr(pieces, "BYTES_IN_MEMORY", 0)
    monkeypatch.setattr(pieces, "FEWEST_BYTES", 0)
    (waiting := al.import_calls(files, RATE)).save(tmp_path / "run.nc")
    loci = np.array([len(held.local.loci) - 1, 0, 2])
    for run in (waiting, al.open_run(tmp_path / "run.nc")):
        calls.assert_in(run)
        np.testing.assert_array_equal(run.local.codes, held.local.codes)
        np.testing.assert_array_equal(run.local.dosage(1, [4, 1], loci), held.local.dosage(1, [4, 1], loci))
        pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(run)).tracts, held.tracts)
        own = held.tracts[(held.tracts["id"] == held.cohort.index[3]) & (held.tracts["chrom"] == "2")]
        assert run.calls.of_person(3)["2"]["end_bp"].tolist() == own["end_bp"].tolist()
        assert (held.haplotypes is None) == (kind == "tracts")
        if held.haplotypes:
            np.testing.assert_array_equal(run.haplotypes.codes, held.haplotypes.codes)


def test_exports_at_snps_are_the_same_in_small_spans(calls, tmp_path, monkeypatch):
    run, genotypes = (
        al.import_calls(calls.write("fb", tmp_path / "in"), 1.3),
        calls.write("flare", tmp_path / "g"),
    )

    def exported(name):
        vcf, lanc, *_ = al.export(run, tmp_path / name, genotypes=genotypes, format=["flare", "lanc"])
        return gzip.decompress(vcf.read_bytes()), lanc.read_text()

    whole = exported("whole")
    monkeypatch.setattr(variant_files, "HELD_CODES", 50)
    monkeypatch.setattr(variant_files, "HELD_SWITCHES", 20)
    assert exported("spans") == whole and b"ANP1" in whole[0]
