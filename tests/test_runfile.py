from dataclasses import fields, replace
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import admixlab as al
from admixlab.ancestry.bayes_factors import log_bayes_factors
from admixlab.io import runfile


@pytest.fixture(scope="module")
def saved(run, tmp_path_factory):
    path = tmp_path_factory.mktemp("runs") / "run.nc"
    run.save(path)
    return path


def assert_equal(ours, theirs):
    if isinstance(ours, pd.DataFrame):
        pd.testing.assert_frame_equal(ours, theirs, check_dtype=False, check_index_type=False)
    elif isinstance(ours, xr.Dataset):
        xr.testing.assert_identical(ours, theirs)
    elif hasattr(ours, "__dataclass_fields__"):
        for field in fields(ours):
            assert_equal(getattr(ours, field.name), getattr(theirs, field.name))
    else:
        np.testing.assert_equal(getattr(ours, "values", ours) if hasattr(ours, "dims") else ours, theirs)


def test_a_run_opens_whole(run, saved):
    assert_equal(al.open_run(saved), run)


def test_draws_are_laid_out_for_arviz(run, saved):
    with xr.open_dataset(saved, group="posterior") as posterior:
        assert posterior["share"].dims == ("chain", "draw", "person", "ancestry")
        assert list(posterior["person"].to_numpy()) == list(run.people.index)


def test_users_text_survives(run, tmp_path):
    ids = pd.Index(["007", "Zoë/李", "NA", "=1+1", *run.people.index[4:]], name="id")
    people = run.people.set_axis(ids).assign(**{"x_a/b": 0.5})
    shares = run.shares.set_axis(ids).set_axis(["a/b", "ñ"], axis=1)
    odd = replace(run, people=people, shares=shares, shares_sd=shares, notes=("<b>é</b>",))
    odd.save(tmp_path / "odd.nc")
    assert_equal(al.open_run(tmp_path / "odd.nc"), odd)


def test_large_local_ancestry_is_read_on_demand(run, saved, tmp_path, monkeypatch):
    monkeypatch.setattr(runfile, "LARGEST_IN_MEMORY", 0)
    lazy = al.open_run(saved)
    for people, loci in [(slice(None), slice(5, 600)), (np.array([290, 3, 3, 17]), np.array([700, 2, 9]))]:
        np.testing.assert_array_equal(lazy.local.dosage(1, people, loci), run.local.dosage(1, people, loci))
    np.testing.assert_array_equal(lazy.local.thinned(4).dosage(0), run.local.thinned(4).dosage(0))
    lazy.save(tmp_path / "again.nc")
    assert_equal(al.open_run(tmp_path / "again.nc"), run)


@pytest.mark.parametrize("content", [b"", b"id\tshare\n", b"\x80\x04\x95pickle"])
def test_other_files_are_refused(tmp_path, content):
    (tmp_path / "run.nc").write_bytes(content)
    with pytest.raises(al.InputError, match=r"run\.nc is damaged, incomplete, or not an admixlab run file"):
        al.open_run(tmp_path / "run.nc")


def test_damage_is_noticed_or_harmless(run, saved, tmp_path):
    whole, path, noticed = saved.read_bytes(), tmp_path / "damaged.nc", 0
    path.write_bytes(whole[:-1000])
    with pytest.raises(al.InputError, match="damaged"):
        al.open_run(path)
    for start in np.random.default_rng(0).integers(0, len(whole) - 8, 12):
        path.write_bytes(whole[:start] + b"\x5a" * 8 + whole[start + 8 :])
        try:
            assert_equal(al.open_run(path), run)
        except al.InputError:
            noticed += 1
    assert noticed >= 6


def test_a_newer_format_asks_for_an_upgrade(saved, tmp_path):
    path = tmp_path / "newer.nc"
    path.write_bytes(saved.read_bytes())
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = runfile.FORMAT + 1
    with pytest.raises(al.InputError, match=r"newer admixlab.*Upgrade"):
        al.open_run(path)


def test_format_1_opens_and_still_works():
    run = al.open_run(Path(__file__).parent / "runs/format-1.nc")
    assert run.shares.loc["P01", "A"] == pytest.approx(0.43165236)
    assert run.people.loc["P01", "generations"] == pytest.approx(5.8231177)
    assert run.local.dosage(0).sum(dtype=float) == pytest.approx(3845.22)
    assert run.evidence.genotypes.sum() == 344
    assert np.isfinite(log_bayes_factors(run, np.arange(12), 0, np.array([[1, 2, 4.0]]))).all()
    assert al.infer(run, draws=2).posterior.sizes["draw"] == 6


@pytest.mark.parametrize("way", ["link", "external", "virtual"])
def test_a_run_cannot_read_other_files(saved, tmp_path, way):
    path = tmp_path / "prying.nc"
    path.write_bytes(saved.read_bytes())
    with h5py.File(path, "r+") as file:
        if way == "link":
            del file["local"]
            file["local"] = h5py.ExternalLink(str(saved), "local")
        elif way == "external":
            file["about"].create_dataset("more", (8,), "u1", external=[(str(saved), 0, 8)])
        else:
            layout = h5py.VirtualLayout((300,), "i1")
            layout[:] = h5py.VirtualSource(saved, "ploidy/x", (300,))
            file["about"].create_virtual_dataset("more", layout)
    with pytest.raises(al.InputError, match="refers to other files"):
        al.open_run(path)
