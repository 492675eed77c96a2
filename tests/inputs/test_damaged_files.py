"""Whatever a file holds, reading it ends in a sound result or in one InputError."""

import gzip
import re
from contextlib import suppress
from functools import partial

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import admixlab as al
from admixlab.core.matching import match_people
from admixlab.core.traits import choose_trait
from admixlab.io.genotypes import open_genotypes
from admixlab.io.parameter_file import read_parameter_file
from tests.inputs.cohorts import (
    ANCESTRY,
    everything,
    make_cohort,
    write_bed,
    write_eigenstrat,
    write_labels,
    write_lines,
    write_vcf,
)

ODD_CELLS = b'  \t \n , ; " # . -1 0 1e400 1e18 nan 1,234 \xff \0 \xc2\xb2 X | / : IID'.split(b" ")
EDITS = st.lists(
    st.tuples(st.floats(0, 1, exclude_max=True), st.sampled_from(ODD_CELLS)), min_size=1, max_size=3
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, cohort = tmp_path_factory.mktemp("damaged"), make_cohort(per_population=5, per_chromosome=8)
    for write in (write_bed, write_vcf, write_eigenstrat):
        write(cohort, folder / "x")
    write_eigenstrat(cohort, folder / "y", "triples")
    write_labels(cohort, folder / "labels")
    write_lines(folder / "map", cohort.markers[["chrom", "bp", "cm"]].to_numpy())
    write_lines(
        folder / "traits", [("id", "y", "site"), *((f"p{n}", n / 3, "ab"[n % 2]) for n in range(15))], ","
    )
    keys = {"genotypename": "y.geno", "snpname": "y.snp", "indivname": "y.ind", "risk": "1.5 2", "seed": 1}
    write_lines(folder / "par", keys.items(), ": ")
    return folder


def use(folder, name):
    if name == "traits":
        ids = [f"p{n}" for n in range(15)]
        trait = choose_trait(al.read_traits(folder / name, ids), "y")
        matched = match_people(ids, trait, al.read_covariates(folder / name, ids))
        assert np.isfinite(matched.y).all() and np.isfinite(matched.covariates).all()
        return
    main = {"x.vcf": "x.vcf", "x.geno": "x.geno", "x.snp": "x.geno", "x.ind": "x.geno", "y.geno": "y.geno"}
    genotypes = read_parameter_file(folder / name) if name == "par" else folder / main.get(name, "x.bed")
    study = al.read_study(genotypes, labels=folder / "labels", ancestry=ANCESTRY, map=folder / "map")
    assert np.isin(everything(study.genotypes, study.markers), range(4)).all()
    assert (study.markers.groupby("chrom")["cm"].diff().fillna(0) >= 0).all()


@pytest.mark.parametrize(
    "name",
    ["x.bim", "x.fam", "x.vcf", "x.geno", "x.snp", "x.ind", "y.geno", "labels", "map", "traits", "par"],
)
@settings(max_examples=12)
@given(edits=EDITS, cut=st.booleans())
def test_damage_never_crashes_a_parser(folder, name, edits, cut):
    sound = (folder / name).read_bytes()
    pieces = re.split(rb"([\s,])", sound)
    for place, cell in edits:
        pieces[int(place * len(pieces))] = cell
    (folder / name).write_bytes(b"".join(pieces)[: len(sound) * 2 // 3 if cut else None])
    try:
        with suppress(al.InputError):
            use(folder, name)
    finally:
        (folder / name).write_bytes(sound)


@pytest.mark.parametrize(
    ("name", "unit", "message"),
    [
        ("labels.gz", b"a b\n", r"expands to over \d\d\d? MB"),
        ("z.vcf.gz", b"\n", "no #CHROM"),
        ("x.geno.gz", b"0" * 15 + b"\n", "over 24 lines"),
        ("x.geno.gz", b"0", "a line of over"),
        ("y.geno.gz", b"rs1 p1 0\n", "360 at most"),
    ],
)
def test_small_files_that_expand_hugely_are_refused(folder, name, unit, message, monkeypatch):
    monkeypatch.setattr("admixlab.io.text.LONGEST_LINE", 10**7)
    member = gzip.compress(unit * (10**6 // len(unit)))
    (folder / name).write_bytes(member * 5000)
    with pytest.raises(al.InputError, match=message):
        (al.read_labels if "labels" in name else open_genotypes)(folder / name)


def test_tables_that_are_vast_only_once_padded_are_refused(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active["XFD1"] = 1
    for row in range(2, 3000):
        workbook.active.cell(row, 1, 1)
    workbook.save(tmp_path / "x.xlsx")
    (tmp_path / "x.csv").write_text("a," * 50_000 + "\n" * 100_000)
    for name in ("x.xlsx", "x.csv"):
        with pytest.raises(al.InputError, match="expands to over"):
            al.read_traits(tmp_path / name)


def test_input_that_cannot_fit_is_refused_with_the_figure(folder, tmp_path, monkeypatch):
    monkeypatch.setattr("admixlab.runtime.memory.available_memory", partial(int, 100))
    (tmp_path / "big").write_text("id y\n" * 2_000_000)
    vcf = "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a\n" + "1 5 . A G . . . GT 0/1\n" * 1000
    (tmp_path / "z.vcf").write_text(vcf.replace(" ", "\t"))
    genotypes = [(open_genotypes, path) for path in (folder / "y.geno", tmp_path / "z.vcf")]
    for read, path in [(al.read_traits, tmp_path / "big"), *genotypes]:
        with pytest.raises(al.InputError, match=r"needs .* GB of memory.* free\. \w"):
            read(path)
