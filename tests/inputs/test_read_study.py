import argparse
import os
from pathlib import Path

import numpy as np
import pytest

import admixlab as al
from admixlab.cli.study import add_study_options, par_settings, study_from
from admixlab.io.genotypes import open_genotypes
from admixlab.io.populations import list_populations, spelt
from tests.inputs.cohorts import (
    ANCESTRY,
    Cohort,
    assert_same,
    everything,
    make_cohort,
    reference_counts,
    study_of,
    write_bed,
    write_eigenstrat,
    write_labels,
    write_lines,
    write_vcf,
)


def scrambled(cohort, flips=True):
    rng = np.random.default_rng(5)
    swapped, flipped = rng.random((2, len(cohort.markers))) < 1 / 3
    cohort = cohort.swapped(swapped).flipped(flipped & flips)
    cohort = cohort.with_markers(chrom="chr" + cohort.markers["chrom"])
    return cohort.take(rng.permutation(len(cohort.markers)), rng.permutation(len(cohort.people)))


def apart(cohort, references, folder, **options):
    """The cohort and its references in different files."""
    options = {"labels": write_labels(references, folder / "labels.tsv"), "ancestry": ANCESTRY} | options
    ref = write_vcf(references.only("YRI", "CEU"), folder / "ref", bar="|")
    return al.read_study(write_bed(cohort.only("ASW"), folder / "cohort"), ref=ref, **options)


def test_genotypes_and_counts_are_those_written(cohort, tmp_path):
    study = study_of(cohort, tmp_path)
    turned = (study.markers["counted"] != cohort.markers["alt"]).to_numpy()
    expected = cohort.swapped(turned)
    assert 0 < turned.mean() < 1
    assert list(study.people.index) == [f"p{n}" for n in range(30, 45)]
    assert list(study.markers["cm"]) == list(cohort.markers["cm"])
    assert np.array_equal(everything(study.genotypes, study.markers), expected.only("ASW").counts)
    assert np.array_equal(study.reference_counts, reference_counts(expected))
    assert study.summary["markers kept"] == 180


def test_phased_references_keep_their_haplotypes(cohort, tmp_path):
    study = apart(cohort, cohort, tmp_path)
    expected = cohort.swapped((study.markers["counted"] != cohort.markers["alt"]).to_numpy())
    columns = [int(name[1:]) for name in study.references.people.index]
    assert np.array_equal(study.references.genotypes.haplotypes(np.arange(180)), expected.alleles[:, columns])


@pytest.mark.parametrize("options", [{}, {"no_references": True, "ancestry": None}])
def test_order_prefixes_swaps_and_flips_change_nothing(cohort, tmp_path, options):
    assert_same(
        study_of(scrambled(cohort), tmp_path, **options), study_of(cohort, tmp_path.parent, **options)
    )


def test_swaps_between_files_are_mended_and_no_marker_is_lost(cohort, tmp_path):
    study = apart(scrambled(cohort, flips=False), cohort, tmp_path)
    assert_same(study, study_of(cohort, tmp_path))
    assert 40 < study.summary["markers mended: alleles swapped"] < 80


def test_flips_are_mended_and_put_ambiguous_markers_in_doubt(cohort, tmp_path):
    study = apart(scrambled(cohort), cohort, tmp_path)
    assert_same(study, study_of(cohort.take(np.flatnonzero(~cohort.ambiguous)), tmp_path))
    assert study.summary["markers dropped: A/T or C/G, with the strand in doubt"] == cohort.ambiguous.sum()
    assert study.summary["markers mended: strand flipped"] > 20


def test_a_file_wholly_on_the_other_strand_loses_nothing(cohort, tmp_path):
    assert_same(apart(cohort.flipped(np.ones(180, bool)), cohort, tmp_path), study_of(cohort, tmp_path))


def test_frequencies_show_flips_of_ambiguous_markers_alone(cohort, tmp_path):
    study = apart(cohort.flipped(cohort.ambiguous), cohort, tmp_path)
    assert_same(study, study_of(cohort.take(np.flatnonzero(~cohort.ambiguous)), tmp_path))


def test_a_marker_with_one_allele_in_the_cohort_is_matched(cohort, tmp_path):
    fixed = Cohort(cohort.people, cohort.markers, cohort.alleles.copy())
    fixed.alleles[:20, 30:] = fixed.alleles[:20, :15] = 0
    unnamed = fixed.with_markers(alt=fixed.markers["alt"].mask(np.arange(180) < 20, "0"))
    assert_same(apart(unnamed, fixed, tmp_path), study_of(fixed, tmp_path))


def test_every_dropped_marker_has_a_reason(cohort, tmp_path):
    odd = cohort.with_markers()
    for row, column, value in [
        (0, "chrom", "Y"), (1, "chrom", "26"), (2, "chrom", "0"), (3, "alt", "AT"), (4, "alt", "C,G"),
        (5, "bp", odd.markers["bp"][6]), (7, "chrom", "GL000191.1"), (120, "bp", 70_000), (8, "bp", 77),
        (8, "id", "new"), (9, "alt", "1"), (10, "id", "."), (11, "id", "rs12"),
    ]:  # fmt: skip
        odd.markers.loc[row, column] = value
    study = apart(odd, cohort, tmp_path, map="hg19")
    dropped = {
        key.removeprefix("markers dropped: "): n for key, n in study.summary.items() if "dropped" in key
    }
    assert dropped == {
        "on Y or MT": 2,
        "no position": 1,
        "more than two alleles": 1,
        "indel or other non-SNP": 1,
        "repeated position": 2,
        "no sound genetic position": 1,
        "pseudo-autosomal": 1,
        "not in the references": 1,
        "alleles differ from the references'": 1,
    }
    assert sum(dropped.values()) + len(study.markers) == study.summary["markers read"]
    assert list(study.markers["id"][:3]) == [f"1:{bp}" for bp in cohort.markers["bp"][10:13]]


def test_another_build_is_matched_by_id_or_refused(cohort, tmp_path):
    moved = cohort.with_markers(bp=cohort.markers["bp"] + 1234)
    study = apart(cohort, moved, tmp_path)
    assert_same(study, study_of(cohort, tmp_path))
    assert any("different genome builds" in note for note in study.notes)
    with pytest.raises(al.InputError, match=r"share only 0 .* different genome builds") as error:
        apart(cohort, moved.with_markers(id="."), tmp_path)
    assert error.value.field == "ref"


def test_references_in_a_file_for_each_population(cohort, tmp_path):
    expected = study_of(cohort.take(slice(1, None)), tmp_path)
    african = cohort.only("YRI")
    ref = [
        write_vcf(scrambled(cohort.only("CEU").take(slice(1, None)), flips=False), tmp_path / "CEU"),
        write_bed(african.take(slice(60)), tmp_path / "YRI_chr1"),
        write_bed(african.take(slice(60, None)), tmp_path / "YRI_chr2"),
    ]
    path = write_bed(cohort.only("ASW"), tmp_path / "cohort")
    assert_same(al.read_study(path, ref=ref, ancestry=ANCESTRY), expected)


def test_references_too_alike_are_refused(tmp_path):
    with pytest.raises(al.InputError, match=r"AFR and EUR .* cannot be told apart"):
        al.infer(study_of(make_cohort(fst=0.0005, per_population=40), tmp_path))


def test_sex_is_read_from_x_when_a_file_has_none(tmp_path):
    cohort = make_cohort(per_chromosome=100)
    unknown = Cohort(cohort.people.assign(sex="U"), cohort.markers, cohort.alleles)
    assert_same(study_of(unknown, tmp_path), study_of(cohort, tmp_path.parent))


def count_tables(cohort, folder):
    counts, markers = reference_counts(cohort), cohort.markers
    wide = np.column_stack([markers[["chrom", "bp", "ref", "alt"]], counts.reshape(180, 4)])
    yield write_lines(
        folder / "wide.csv",
        [["chrom", "bp", "ref", "alt", "YRI_alt", "YRI_ref", "CEU_alt", "CEU_ref"], *wide],
        ",",
    )
    long = [
        (marker.chrom, marker.id, name, marker.alt, marker.ref, 0.5, pair[0], pair.sum())
        for marker, pairs in zip(markers.itertuples(), counts, strict=True)
        for name, pair in zip(["YRI", "CEU"], pairs, strict=True)
    ]
    yield write_lines(
        folder / "x.frq.strat", [["CHR", "SNP", "CLST", "A1", "A2", "MAF", "MAC", "NCHROBS"], *long], "  "
    )
    header = ["#CHROM", "ID", "REF", "ALT", "ALT_CTS", "OBS_CT"]
    yield [
        write_lines(
            folder / f"x.{name}.acount",
            [header, *((r[0], r[1], r[4], r[3], *r[6:]) for r in long if r[2] == name)],
        )
        for name in ["CEU", "YRI"]
    ]


def test_tables_of_allele_counts_stand_for_people(cohort, tmp_path):
    expected = study_of(cohort, tmp_path)
    path = write_bed(scrambled(cohort.only("ASW"), flips=False), tmp_path / "cohort")
    for ref in count_tables(cohort, tmp_path):
        assert_same(al.read_study(path, ref=ref, ancestry=["AFR=yri", "EUR=CEU"]), expected)


def test_a_marker_file_with_counts_needs_no_reference(cohort, tmp_path):
    counts = reference_counts(cohort)
    path = write_eigenstrat(cohort.only("ASW"), tmp_path / "x", reference_counts=counts)
    assert al.read_study(path).ancestries == ("A", "B")
    assert_same(al.read_study(path, ancestry=["AFR", "EUR"]), study_of(cohort, tmp_path))
    write_eigenstrat(cohort.only("ASW"), tmp_path / "x", reference_counts=counts[..., ::-1])
    with pytest.raises(al.InputError, match="count different alleles"):
        al.read_study(path)


def test_a_parameter_file_runs_as_it_is(cohort, tmp_path):
    cases = cohort.only("ASW")
    cases.people["population"] = ["Case", "Control", "Ignore"] * 5
    write_eigenstrat(cases, tmp_path / "x", "triples", reference_counts(cohort))
    write_lines(tmp_path / "bad", [["rs1", "Ignore"], ["rs2", "Ignore"]])
    lines = [
        "DIR: x",
        "genotypename: DIR.geno  # as ever",
        "snpname: DIR.snp",
        "indivname: x.ind",
        "badsnpname: bad",
    ]
    lines += ["risk: 0.5 1.5", "numburn: 7", "numiters: 9", "seed: 3", "checkit: YES", "tlreest: YES"]
    parser = argparse.ArgumentParser()
    add_study_options(parser)
    args = parser.parse_args(["--par", str(write_lines(tmp_path / "par", [[line] for line in lines]))])
    study = study_from(args)
    assert (par_settings(args), study.risks) == ({"burn_in": 7, "draws": 9, "seed": 3}, (0.5, 1.5))
    assert list(study.people["status"]) == [1, 0] * 5
    assert list(study.markers["id"][:2]) == ["rs0", "rs3"]
    assert "These parameters have no effect here: checkit, tlreest." in study.notes


def test_keep_filters_the_cohort_and_exclude_drops_anyone(cohort, tmp_path):
    keep = write_lines(tmp_path / "keep", [("p31", "p31"), ("p32", "p32"), ("p33", "p33"), ("p1", "p1")])
    rows = [
        ("kind", "id", "reason"),
        ("person", "p32", "a twin"),
        ("person", "p0", ""),
        ("marker", "rs0", ""),
    ]
    study = study_of(cohort, tmp_path, keep=keep, exclude=write_lines(tmp_path / "exclude", rows))
    assert list(study.people.index) == ["p31", "p33"]
    assert (len(study.references.people), study.markers["id"][0]) == (29, "rs1")
    assert len(study_of(cohort, tmp_path, exclude=write_lines(tmp_path / "none", rows[:1])).markers) == 180


def test_each_label_of_the_references_is_an_ancestry(cohort, tmp_path):
    assert apart(cohort, cohort, tmp_path, ancestry=None).ancestries == ("CEU", "YRI")
    assert list_populations(tmp_path / "ref.vcf", tmp_path / "labels.tsv") == {"CEU": 15, "YRI": 15}
    assert list_populations(labels=tmp_path / "labels.tsv") == {"ASW": 15, "CEU": 15, "YRI": 15}
    assert list_populations(write_eigenstrat(cohort.only("ASW"), tmp_path / "x")) == {"ASW": 15}


def test_references_alone_or_none_must_be_asked_for(cohort, tmp_path):
    study = study_of(cohort, tmp_path, ancestry=None, no_references=True)
    assert (study.ancestries, len(study.people), study.reference_counts.any()) == (("A", "B"), 45, False)
    assert study_of(cohort.only("YRI", "CEU"), tmp_path, cohort_needed=False).people.empty


@pytest.mark.parametrize(
    ("options", "field", "message"),
    [
        ({"labels": None, "ancestry": None}, "labels", "`no_references=True`"),
        ({"labels": None}, "ancestry", "with `labels`"),
        ({"ancestry": None}, "ancestry", "choosing from ASW, CEU, YRI"),
        ({"ancestry": ["AFR=YRI", "EUR=GBR"]}, "ancestry", "'GBR'. Choose from: ASW, CEU, YRI"),
        ({"ancestry": ["AFR=YRI"]}, "ancestry", "2 to 24"),
        ({"ancestry": ["AFR=YRI", "EUR=YRI,CEU"]}, "ancestry", "YRI is in two"),
        ({"ancestry": ["YRI", "CEU", "ASW"]}, "cohort", "left for the cohort"),
        ({"cohort": "PUR"}, "cohort", "'PUR'"),
        ({"labels": "absent.tsv"}, "labels", "absent.tsv"),
        ({"keep": "absent.tsv"}, "keep", "absent.tsv"),
        ({"ref": "absent.bed"}, "ref", "absent.bed"),
        ({"map": "GRCh36"}, "map", "no map GRCh36"),
        ({"write": write_vcf}, "map", "no genetic positions"),
        ({"no_references": True}, "no_references", "Leave one out"),
    ],
)
def test_mistakes_name_their_argument(cohort, tmp_path, options, field, message):
    with pytest.raises(al.InputError, match=message) as error:
        study_of(cohort, tmp_path, **options)
    assert error.value.field == field


def test_real_cohorts(data):
    ancestry = {"AFR": ["YRI", "ESN"], "EUR": ["CEU", "GBR"]}
    options = {"labels": data / "kg3/labels.tsv", "cohort": "ASW", "ancestry": ancestry}
    study = al.read_study(data / "kg3/kg3.bed", map="GRCh37", **options)
    assert (len(study.people), len(study.markers)) == (61, 23_770)
    with pytest.raises(al.InputError, match="try `map='GRCh37'`"):
        al.read_study(data / "kg3/kg3.bed", map="GRCh38", **options)
    alike = al.read_study(data / "kg3/kg3.bed", map="GRCh37", **options | {"ancestry": ["CEU", "GBR"]})
    with pytest.raises(al.InputError, match="cannot be told apart"):
        al.infer(alike, missing_ancestry="ignore")
    with pytest.raises(al.InputError, match="do not rise"):
        al.read_study(data / "gcta/test.bed", no_references=True)
    panel = al.read_study(data / "panel/study.geno")
    assert panel.markers.set_index("id").loc["m702", "cm"] == pytest.approx(83.65, abs=0.01)


def test_labels_as_people_type_them(cohort, tmp_path):
    rows = cohort.people[["population", "id"]].to_numpy()
    rows[1], rows[2] = ["yri", "P1"], ["YRI.", "p2"]
    typed = study_of(cohort, tmp_path, labels=write_lines(tmp_path / "typed", rows, ";"))
    assert_same(typed, study_of(cohort, tmp_path))


def test_a_study_keeps_what_the_input_said(cohort, tmp_path):
    cohort = cohort.take(people=slice(None, None, -1))
    cohort = cohort.with_markers(chrom=cohort.markers["chrom"].replace({"1": "chr1", "X": "23"}))
    cohort.people["family"] = "f" + cohort.people["id"]
    study = study_of(cohort, tmp_path, map="hg19")
    assert study.people.loc["p40", ["family", "input_id", "input_order"]].tolist() == ["fp40", "p40", 4]
    assert study.chromosome_names == {"1": "chr1", "2": "2", "X": "23"}
    assert study.inputs == {"genotypes": ("study.bed",), "labels": ("labels.tsv",), "map": ("GRCh37",)}
    assert (study.populations, study.build) == ({"AFR": ("YRI",), "EUR": ("CEU",)}, "GRCh37")
    assert study_of(cohort, tmp_path).build is None


def test_the_files_own_ref_and_alt_can_be_recovered(cohort, tmp_path):
    rng = np.random.default_rng(1)
    swapped, flipped = rng.random((2, len(cohort.markers))) < 0.5
    ref = write_bed(cohort.only("YRI", "CEU").swapped(swapped).flipped(flipped), tmp_path / "ref")
    labels = write_labels(cohort, tmp_path / "all.tsv")
    markers = study_of(cohort.only("ASW"), tmp_path, ref=ref, labels=labels).markers
    own = cohort.markers.set_index("id").loc[markers["id"]]
    assert 0.2 < markers["counts_alt"].mean() < 0.8
    assert list(markers["counted"].where(markers["counts_alt"], markers["other"])) == list(own["alt"])
    assert list(markers["other"].where(markers["counts_alt"], markers["counted"])) == list(own["ref"])


@pytest.mark.skipif(not Path("/dev/fd").exists(), reason="needs process substitution")
def test_a_vcf_may_come_through_a_pipe():
    lines = [
        "##fileformat=VCFv4.2",
        "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b",
        "1 5 m A G . . . GT 0/1 1/1",
    ]
    reader, writer = os.pipe()
    os.write(writer, "\n".join([*lines, ""]).replace(" ", "\t").encode())
    os.close(writer)
    file = open_genotypes(f"/dev/fd/{reader}")
    os.close(reader)
    assert (list(file.people.index), list(file.markers["id"])) == (["a", "b"], ["m"])


def test_a_population_may_have_a_comma_in_its_name(cohort, tmp_path):
    renamed = {"YRI": "Yoruba, Ibadan", "ASW": "Southwest,USA"}
    labels = write_lines(
        tmp_path / "commas.tsv", cohort.people[["id", "population"]].replace(renamed).to_numpy()
    )
    named = {"labels": labels, "ancestry": ["AFR=Yoruba, Ibadan", "EUR=CEU"], "cohort": ["Southwest,USA"]}
    assert_same(study_of(cohort, tmp_path, **named), study_of(cohort, tmp_path))
    with pytest.raises(al.InputError, match="one population, and a list of others"):
        spelt(["A", "B"], ["A", "B", "A, B"], labels, "cohort")
