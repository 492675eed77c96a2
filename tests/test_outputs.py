"""Outputs on a shared machine: permissions, links, interruptions, and a read-only install."""

import os
import signal

import pandas as pd
import pytest
from numba.core import caching

import admixlab as al
from admixlab import cli
from admixlab.io.writing import write_results
from admixlab.runtime import compiling
from admixlab.runtime.outputs import replacing
from admixlab.simulation.files import write_simulation


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture(scope="module")
def small():
    return al.simulate(people=5, markers=100)


def mode(path):
    return path.stat().st_mode & 0o777


def test_new_genotypes_are_private_and_results_are_not(small, tmp_path):
    small.true_run().save(tmp_path / "run.nc")
    al.export(small.true_run(), tmp_path / "export")
    for name in ("pgen", "vcf", "eigenstrat"):
        write_simulation(small, tmp_path / name, format=name)
    assert {mode(path) for path in tmp_path.iterdir()} == {0o600}
    with replacing(tmp_path / "new", private=True) as (draft,):
        assert (mode(draft), draft.stat().st_size) == (0o600, 0)
    assert mode(write_results(tmp_path / "x", {".tsv": pd.DataFrame({"a": [1]})})[0]) == 0o644


@pytest.mark.parametrize("kept", [0o600, 0o640, 0o444])
def test_rewriting_keeps_permissions_and_links(small, tmp_path, kept):
    (tmp_path / "store").mkdir()
    for name in ("run.nc", "x.json"):
        (tmp_path / "store" / name).touch(kept)
        os.utime(tmp_path / "store" / name, (0, 0))
        (tmp_path / name).symlink_to(f"store/{name}")
    small.true_run().save(tmp_path / "run.nc")
    write_results(tmp_path / "x", {".json": 1})
    for real in (tmp_path / "store").iterdir():
        assert (tmp_path / real.name).is_symlink()
        assert mode(real) == kept
        assert real.stat().st_size and real.stat().st_mtime


def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "x.json")
    with pytest.raises(al.InputError, match="pipe or a device"):
        write_results(tmp_path / "x", {".json": 1})


def test_an_interruption_names_what_was_rewritten(tmp_path, monkeypatch, capsys):
    def run(args):
        write_results(args.out, {".json": 1})
        signal.raise_signal(signal.SIGTERM)

    (tmp_path / "x.json").touch()
    monkeypatch.setattr("admixlab.cli.simulate.run", run)
    assert cli.main(["simulate", "--out", str(tmp_path / "x")]) == 143
    assert f"Already rewritten, whole: {tmp_path}/x.json." in capsys.readouterr().err


def test_kernels_compile_where_no_cache_can_be_written(monkeypatch):
    def read_only(_):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", read_only)
    monkeypatch.setattr(compiling.announce_compiling(), "message", compiling.MESSAGE)
    assert compiling.njit(cache=True)(lambda x: x + 1)(1) == 2


def test_a_file_in_anothers_place_is_named(small, tmp_path):
    small.true_run().save(run := tmp_path / "run.nc")
    write_simulation(small, tmp_path / "x", format="vcf")
    write_simulation(small, tmp_path / "x", format="pgen")
    for read in (al.read_study, al.import_calls, al.read_labels, lambda path: al.read_traits(path, ["a"])):
        with pytest.raises(al.InputError, match=r"run\.nc is a run file"):
            read(run)
    for name, kind in {"x.vcf.gz": "a VCF", "x.pgen": "a genotype file", "x.pheno.tsv": "text"}.items():
        with pytest.raises(al.InputError, match=f"{name} is {kind}.*not an admixlab run"):
            al.open_run(tmp_path / name)
