import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import admixlab as al
from admixlab.core.chromosomes import normalise_chromosomes
from admixlab.io.maps import read_map
from tests.inputs.cohorts import make_cohort, study_of, write_lines

SOURCE = Path("/usr/share/doc/shapeit4/examples/maps/genetic_maps.b38.tar.gz")
POINTS = [(1_000_000, 3.5, 0.0), (2_000_000, 0.25, 3.5), (4_000_000, 0.5, 4.0), (6_000_000, 0.0, 5.0)]
LAYOUTS = {
    "PLINK": (None, "7 rs{bp} {cm} {bp}"),
    "PLINK without ids": (None, "chr7 . {cm} {bp}"),
    "PLINK in Morgans": (None, "7 {bp} {morgans} {bp}"),
    "RFMix": (None, "chr7 {bp} {cm}"),
    "SHAPEIT": ("pos chr cM", "{bp} 7 {cm}"),
    "SHAPEIT, bare": (None, "{bp} 7 {cm}"),
    "Eagle": ("chr position COMBINED_rate(cM/Mb) Genetic_Map(cM)", "7 {bp} {rate} {cm}"),
    "Eagle, bare": (None, "7 {bp} {rate} {cm}"),
    "HapMap": ("Chromosome Position(bp) Rate(cM/Mb) Map(cM)", "chr7 {bp} {rate} {cm}"),
    "IMPUTE": ("position COMBINED_rate(cM/Mb) Genetic_Map(cM)", "{bp} {rate} {cm}"),
    "IMPUTE, bare": (None, "{bp} {rate} {cm}"),
    "SHAPEIT 2": ("pposition rrate gposition", "{bp} {rate} {cm}"),
    "two columns": (None, "{bp} {cm}"),
    "named Morgans": ("Morgans chrom bp", "{morgans} 7 {bp}"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_map(tmp_path, layout):
    header, line = LAYOUTS[layout]
    rows = [line.format(bp=bp, rate=rate, cm=cm, morgans=cm / 100).split() for bp, rate, cm in POINTS]
    genetic_map = read_map(
        write_lines(tmp_path / "map_chr7_b37.txt.gz", [header.split(), *rows] if header else rows, " ")
    )
    assert genetic_map.cm("7", [500_000, 1_500_000, 5_000_000, 7_000_000]).tolist() == [0, 1.75, 4.5, 6]
    assert genetic_map.bp("7", [4.5]).tolist() == [5_000_000]


@pytest.mark.parametrize("name", ["map.7.txt", "genetic_map_b37_7.txt", "7.map"])
def test_a_bare_number_in_the_name_is_the_chromosome(tmp_path, name):
    (tmp_path / name).write_text("position rate cM\n1000000 1 0\n21000000 1 20\n")
    assert read_map(tmp_path / name).cm("7", 11_000_000) == 10


def test_a_map_that_decreases_is_refused_with_its_line(tmp_path):
    path = write_lines(tmp_path / "x.map", [(7, bp, rate) for bp, rate, _ in POINTS])
    with pytest.raises(al.InputError, match=r"x\.map, line 2: the map decreases"):
        read_map(path)


def test_an_ambiguous_unit_must_be_given(tmp_path):
    path = write_lines(tmp_path / "x.map", [(1, 1_000_000, 0.0), (1, 11_000_000, 1.5)])
    with pytest.raises(al.InputError, match="Morgans or cM"):
        read_map(path)
    assert [read_map(path, unit).cm("1", 11e6) for unit in ("cM", "Morgans")] == [1.5, 150]


def test_shipped_maps_have_the_known_length():
    for build in ("GRCh37", "GRCh38"):
        genetic_map = read_map(build)
        lengths = {chrom: genetic_map.cm(chrom, genetic_map.span(chrom)[1]) for chrom in genetic_map.points}
        assert lengths.pop("X") == pytest.approx(180.8, abs=0.1)
        assert sum(lengths.values()) == pytest.approx(3546, abs=2)
        assert all(genetic_map.span(chrom)[1] < end for chrom, end in genetic_map.build.lengths.items())


@pytest.mark.skipif(not SOURCE.exists(), reason="needs shapeit4-example")
def test_thinning_kept_the_map():
    with tarfile.open(SOURCE) as archive:
        member = next(member for member in archive if member.name[3].isdigit())
        full = pd.read_csv(archive.extractfile(member), sep="\t", compression="gzip")
    assert np.abs(read_map("GRCh38").cm(str(full["chr"][0]), full["pos"]) - full["cM"]).max() < 0.0102


def test_another_build_or_part_of_a_map_is_refused(cohort, tmp_path):
    loci = pd.DataFrame({"chrom": ["17", "17", "18"], "bp": [82e6, 83e6, 80e6]})
    with pytest.raises(al.InputError, match="try `map='GRCh38'`"):
        read_map("GRCh37").place(loci)
    with pytest.raises(al.InputError, match="far outside"):
        study_of(cohort, tmp_path, map=write_lines(tmp_path / "x.map", [(1, bp, cm) for bp, _, cm in POINTS]))


def test_other_species_take_a_constant_rate(tmp_path):
    cattle = make_cohort(chromosomes=("23", "29", "LG7"), per_chromosome=20)
    study = study_of(cattle, tmp_path, map="2cM/Mb")
    assert list(study.markers["chrom"].unique()) == ["23", "29", "LG7"]
    assert np.allclose(study.markers["cm"], 2e-6 * study.markers["bp"], atol=1e-4)
    with pytest.raises(al.InputError, match="human map"):
        study_of(
            cattle.with_markers(chrom=cattle.markers["chrom"].replace("LG7", "1")), tmp_path, map="GRCh37"
        )


def test_chromosome_names():
    assert list(normalise_chromosomes(["chr1", "01", "Chr23", "x", "chrM", "NC_000002.12"])) == [
        *"11XX",
        "MT",
        "2",
    ]
    assert list(normalise_chromosomes(["23", "25"] * 9, np.full(18, 30e6))) == ["23", "25"] * 9
    assert list(normalise_chromosomes(["19", "20", "23"], autosomes=19)) == ["19", "X", "MT"]


def test_a_files_own_positions(cohort, tmp_path):
    cm = cohort.markers["cm"]
    assert list(study_of(cohort.with_markers(cm=cm / 100), tmp_path).markers["cm"]) == list(cm)
    strays = study_of(cohort.with_markers(cm=cm.mask(cm.index == 9, 0).mask(cm.index == 70, 500)), tmp_path)
    assert list(strays.markers["cm"]) == list(cm.drop([9, 70]))
    for positions, message in [(0, "no genetic positions"), (cm.to_numpy()[::-1], "do not rise")]:
        with pytest.raises(al.InputError, match=message):
            study_of(cohort.with_markers(cm=positions), tmp_path)


@pytest.mark.parametrize(
    "line",
    [
        "7 {bp} {cm} {count}",
        "7 {bp} {cm} {many}",
        "7 {bp} {cm} {end}",
        "7 {count} {cm} {bp}",
        "7 {bp} {cm} rs{count}",
        "7 {bp} {cm} {rate} x",
        "7 {bp} {rate} {cm} {count}",
        "7 rs{count} {cm} {bp} A",
        "{bp} 7 {cm} {count}",
        "#next marker\n7 {bp} {cm}  # checked",
    ],
)
def test_further_columns_and_comments_change_nothing(tmp_path, line):
    lines = [
        line.format(bp=bp, rate=rate, cm=cm, count=1 + 70 * row, many=1 + 9000 * row, end=bp + 50_000)
        for row, (bp, rate, cm) in enumerate(POINTS)
    ]
    (tmp_path / "x.map").write_text("\n".join(lines) + "\n")
    assert read_map(tmp_path / "x.map").cm("7", [1_500_000, 5_000_000]).tolist() == [1.75, 4.5]


def test_two_columns_that_could_be_the_map_ask(tmp_path):
    rows = [(7, bp, cm, 1.5 * cm, 1.25 * cm) for bp, _, cm in POINTS]
    with pytest.raises(al.InputError, match="columns 3, 4, 5 could each be"):
        read_map(write_lines(tmp_path / "x.map", rows))
    header = ("chr", "pos", "male_cM", "female_cM", "avg_cM")
    assert read_map(write_lines(tmp_path / "x.map", [header, *rows])).cm("7", 4_000_000) == 5


def test_a_dip_from_rounding_is_levelled_and_counted(tmp_path):
    rows = [(7, 10**6, 0), (7, 30 * 10**6, "3.13E+01"), (7, 30_000_500, 31.27), (7, 50 * 10**6, 55)]
    genetic_map = read_map(write_lines(tmp_path / "x.map", rows))
    assert genetic_map.cm("7", 30_000_500) == 31.3
    assert genetic_map.notes == ("Dips in the map that rounding explains were levelled: 1.",)


def test_a_row_with_a_spoilt_chromosome_is_named(tmp_path):
    rows = [(7, 10**6, 0), ("7x", 30 * 10**6, 31.5), (7, 50 * 10**6, 55)]
    (note,) = read_map(write_lines(tmp_path / "x.map", rows)).notes
    assert "single row" in note
    assert "7x" in note.lower()
