import json
import pickle
import sys
from dataclasses import fields, replace
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import psutil
import pytest
import xarray as xr

import admixlab as al
from admixlab.core.calls import Calls
from admixlab.core.local_ancestry import HAPLOTYPE_DIMENSIONS, HaplotypeAncestry
from admixlab.core.provenance import AsGiven
from admixlab.core.run import FORMAT
from admixlab.runtime import netcdf
from admixlab.runtime.lazy_arrays import lazy_variable

STORED = Path(__file__).parent / "runs"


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
    elif isinstance(ours, xr.Variable):
        np.testing.assert_array_equal(ours, theirs)
    elif isinstance(ours, Calls):
        names = pd.RangeIndex(10_000), list("ABC")
        assert_equal(ours.table(*names), theirs.table(*names))
        assert ours.phased == theirs.phased
    elif hasattr(ours, "__dataclass_fields__"):
        for field in fields(ours):
            assert_equal(getattr(ours, field.name), getattr(theirs, field.name))
    else:
        np.testing.assert_equal(ours, theirs)


def test_a_run_opens_whole(run, saved):
    assert_equal(al.open_run(saved), run)


def test_draws_are_laid_out_for_arviz(run, saved):
    with xr.open_dataset(saved, group="posterior") as posterior:
        assert posterior["share"].dims == ("chain", "draw", "person", "ancestry")
        assert list(posterior["person"].to_numpy()) == list(run.people.index)


def test_users_text_survives(run, tmp_path):
    ids = pd.Index(["007", "Zoë/李", "NA", "=1+1", *run.people.index[4:]], name="id")
    odd = replace(
        run,
        cohort=run.cohort.set_axis(ids).assign(**{"site a/b": 0.5, "ancestry": "é"}),
        global_ancestry=replace(run.global_ancestry, ancestries=("a/b", "ñ")),
        provenance=replace(run.provenance, notes=("<b>é</b>",)),
        inference=None,
    )
    odd.save(tmp_path / "odd.nc")
    assert_equal(al.open_run(tmp_path / "odd.nc"), odd)


def test_xarray_opens_the_file_with_its_labels(run, saved):
    with xr.open_datatree(saved) as tree:
        proportions = tree["global_ancestry/autosomes"]["proportions"]
        assert proportions.sel(person=run.people.index[7], ancestry="B") == run.shares["B"].iloc[7]
        assert tree["local/codes"].sizes["locus"] == len(tree["local/loci/bp"])


def test_local_ancestry_comes_labelled(run):
    labelled, person = run.local_ancestry, run.people.index[7]
    rows = np.flatnonzero(run.local.loci["chrom"] == "2")
    own = labelled.sel(person=person, ancestry="B", chrom="2")
    np.testing.assert_array_equal(own["dosage"], run.local.dosage(1)[7, rows])
    np.testing.assert_array_equal(own["probability"].sel(copies=2), run.local.probabilities(1)[7, rows, 2])
    np.testing.assert_array_equal(own["bp"], run.local.loci["bp"].iloc[rows])


def test_haplotypes_kinship_and_the_input_are_kept(run, tmp_path):
    rng, ids = np.random.default_rng(0), run.people.index
    codes = rng.integers(256, size=(2, 2, len(ids), 40), dtype=np.uint8)
    given = run.cohort.assign(family="F", input_id=ids.str.lower(), input_order=rng.permutation(len(ids)))
    whole = replace(
        run,
        haplotypes=HaplotypeAncestry(run.local.loci[:40], xr.Variable(HAPLOTYPE_DIMENSIONS, codes)),
        kinship=pd.DataFrame({"first": ids[:2], "second": ids[2:4], "relatedness": [0.5, 0.25]}),
        as_given=AsGiven.of(given, {"1": "chr1"}),
    )
    whole.save(tmp_path / "whole.nc", ["admixlab", "infer", "a b.bed"])
    opened = al.open_run(tmp_path / "whole.nc")
    assert opened.provenance.command == ("admixlab", "infer", "a b.bed")
    assert_equal(replace(opened, provenance=run.provenance), whole)
    assert list(given["input_order"].iloc[opened.as_given.order]) == list(range(len(ids)))
    np.testing.assert_allclose(opened.haplotypes.probabilities(), codes / 255, rtol=1e-6)


def bytes_read(work):
    before = psutil.Process().io_counters().read_chars
    work()
    return psutil.Process().io_counters().read_chars - before


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux counts the bytes that a process reads")
def test_opening_reads_only_what_is_used(run, tmp_path, monkeypatch):
    monkeypatch.setattr(netcdf, "LARGEST_IN_MEMORY", 2**20)
    many, path = 40, tmp_path / "large.nc"
    chains = run.inference.chains
    posterior = xr.concat([chains.posterior] * many, "draw")
    loci = pd.concat([run.local.loci] * many, ignore_index=True)
    local = replace(run.local, loci=loci, codes=xr.Variable.concat([run.local.codes] * many, "locus"))
    inference = replace(run.inference, chains=replace(chains, posterior=posterior))
    tracts = np.arange(2_000_000)
    replace(run, local=local, inference=inference, calls=Calls.of({"1": {"start_bp": tracts}})).save(path)

    def look():
        opened = al.open_run(path)
        return opened.describe(), opened.notes, opened.local.dosage(0, slice(3), slice(9)), opened.details

    look()  # imports read files too
    assert min(posterior.nbytes, local.codes.nbytes, tracts.nbytes) > 14e6
    assert bytes_read(look) < 3e6


def test_saving_holds_a_block_of_people_at_a_time(run, tmp_path, monkeypatch):
    monkeypatch.setitem(netcdf.CHUNK, "person", 16)
    codes, asked = run.local.codes, []

    def read(*wanted):
        asked.append(len(wanted[2]))
        return codes.to_numpy()[np.ix_(*wanted)]

    lazy = replace(run.local, codes=lazy_variable(codes.sizes, codes.dtype, read))
    replace(run, local=lazy).save(tmp_path / "blocks.nc")
    assert max(asked) == 64
    assert_equal(al.open_run(tmp_path / "blocks.nc"), run)


def test_an_open_run_outlives_its_file_and_pickles(run, tmp_path, monkeypatch):
    monkeypatch.setattr(netcdf, "LARGEST_IN_MEMORY", 0)
    run.save(path := tmp_path / "run.nc")
    opened = al.open_run(path)
    replace(run, inference=None).save(path)
    path.unlink()
    assert_equal(pickle.loads(pickle.dumps(opened)), run)


def test_a_file_overwritten_in_place_is_not_mistaken_for_the_one_opened(run, saved, tmp_path):
    replace(run, inference=None).save(path := tmp_path / "run.nc")
    opened = al.open_run(path)
    path.write_bytes(saved.read_bytes())
    assert_equal(al.open_run(path), run)
    with pytest.raises(al.InputError, match="changed after it was opened"):
        opened.describe()


def test_large_local_ancestry_is_read_on_demand(run, saved, tmp_path, monkeypatch):
    monkeypatch.setattr(netcdf, "LARGEST_IN_MEMORY", 0)
    lazy = al.open_run(saved)
    for people, loci in [(slice(None), slice(5, 600)), (np.array([290, 3, 3, 17]), np.array([700, 2, 9]))]:
        np.testing.assert_array_equal(lazy.local.dosage(1, people, loci), run.local.dosage(1, people, loci))
    np.testing.assert_array_equal(lazy.local.thinned(4).dosage(0), run.local.thinned(4).dosage(0))
    lazy.save(tmp_path / "again.nc")
    assert_equal(al.open_run(tmp_path / "again.nc"), run)


@pytest.mark.parametrize("content", [b"", b"id\tshare\n", b"\x80\x04\x95pickle"])
def test_other_files_are_refused(tmp_path, content):
    (tmp_path / "run.nc").write_bytes(content)
    with pytest.raises(al.InputError, match=r"run\.nc is (damaged|text).* not an admixlab run file"):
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
        file.attrs["format_version"] = FORMAT + 1
    with pytest.raises(al.InputError, match=r"newer admixlab.*Upgrade"):
        al.open_run(path)


@pytest.mark.parametrize("name", ["1-markers", "1-windows", "1-calls", "2-markers", "2-windows", "2-calls"])
def test_stored_runs_give_the_numbers_that_the_release_gave(name, tmp_path):
    """Markers with X and separate parents, three-way windows, and imported calls."""
    expected = json.loads((STORED / "format-1.json").read_text())[name[2:]]
    run = al.open_run(STORED / f"format-{name}.nc")
    assert run.shares.iloc[0].to_dict() == expected["shares"]
    assert run.shares_sd.iloc[0].to_dict() == expected["sd"]
    assert json.loads(run.people.iloc[0].to_json(double_precision=12)) == expected["person"]
    assert [run.local.dosage(k).sum(dtype=float) for k in range(len(run.ancestries))] == expected["dosage"]
    assert (run.summary, run.settings, run.details) == tuple(
        expected[key] for key in ("summary", "settings", "details")
    )
    assert set(run.notes) >= set(expected["notes"])
    scan = al.scan(run, pd.Series(1, run.people.index), ancestry=run.shares.mean().idxmin())
    assert scan.genome_lod_unadjusted == pytest.approx(expected["genome_lod"], abs=1e-4)
    run.save(tmp_path / "again.nc")
    assert_equal(al.open_run(tmp_path / "again.nc"), run)


def test_a_stored_run_has_its_snps():
    """The genotype of person p at SNP s is (s + p * p) % 3."""
    run = al.open_run(STORED / "format-2-windows.nc")
    snps = np.arange(12)
    expected = np.add.outer(snps, np.arange(len(run.cohort)) ** 2) % 3
    for kept, fraction in ((run.typed, 0.25), (run.sampled_snps, 1)):
        np.testing.assert_array_equal(kept.genotypes.counts(snps), expected)
        assert kept.loci["bp"].tolist() == (1_000_000 * (snps + 1)).tolist() and kept.fraction == fraction


@pytest.mark.parametrize("name", ["1", "1-markers", "1-windows", "2-markers"])
def test_stored_runs_continue(name):
    run = al.open_run(STORED / f"format-{name}.nc")
    draws = run.posterior.sizes["draw"]
    longer = al.infer(run, draws=3).posterior
    assert longer.sizes["draw"] == draws + 3
    xr.testing.assert_equal(
        longer[["share", "generations"]].isel(draw=slice(draws)), run.posterior[["share", "generations"]]
    )
    assert np.isfinite(longer["share"]).all()


@pytest.mark.parametrize("way", ["link", "external", "virtual"])
def test_a_run_cannot_read_other_files(saved, tmp_path, way):
    path = tmp_path / "prying.nc"
    path.write_bytes(saved.read_bytes())
    with h5py.File(path, "r+") as file:
        if way == "link":
            del file["local"]
            file["local"] = h5py.ExternalLink(str(saved), "local")
        elif way == "external":
            file["local"].create_dataset("more", (8,), "u1", external=[(str(saved), 0, 8)])
        else:
            layout = h5py.VirtualLayout((300,), "i1")
            layout[:] = h5py.VirtualSource(saved, "local/x_ploidy", (300,))
            file["local"].create_virtual_dataset("more", layout)
    with pytest.raises(al.InputError, match="refers to other files"):
        al.open_run(path)
