import gzip
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import admixlab as al
from admixlab.io.genotypes import open_genotypes
from tests.inputs.cohorts import (
    ANCESTRY,
    Cohort,
    assert_same,
    everything,
    make_cohort,
    needs_converters,
    run,
    study_of,
    write_bed,
    write_eigenstrat,
    write_labels,
    write_lines,
    write_vcf,
)

FORMATS = {"DP": "Integer", "GT": "String"}


def write_pgen(cohort, prefix):
    import pgenlib

    write_bed(cohort, prefix)
    alleles = (
        np.where(cohort.alleles == 3, -9, cohort.alleles).reshape(len(cohort.markers), -1).astype(np.int32)
    )
    path = prefix.with_suffix(".pgen")
    with pgenlib.PgenWriter(
        bytes(path), len(cohort.people), len(alleles), False, hardcall_phase_present=True
    ) as w:
        w.append_alleles_batch(alleles, True)
    return path


def write_bcf(cohort, prefix):
    import cyvcf2

    source = write_vcf(cohort, prefix, bar="|")
    source.write_text(source.read_text().replace("\n", "\n##contig=<ID=1>\n", 1))
    reader = cyvcf2.VCF(str(source))
    writer = cyvcf2.Writer(f"{prefix}.bcf", reader, "wb")
    for record in reader:
        writer.write_record(record)
    writer.close()
    return prefix.with_suffix(".bcf")


WRITERS = {
    "bed": write_bed,
    "pgen phased": write_pgen,
    "vcf": write_vcf,
    "vcf.gz phased": partial(write_vcf, bar="|", suffix=".vcf.gz"),
    "vcf with depths, phased": partial(write_vcf, bar="|", extra=":12"),
    "bcf phased": write_bcf,
    "eigenstrat": write_eigenstrat,
    "packed": partial(write_eigenstrat, layout="packed"),
    "ancestrymap": partial(write_eigenstrat, layout="triples"),
}


@pytest.mark.parametrize("name", WRITERS)
@given(calls=arrays(np.int8, st.tuples(st.integers(1, 6), st.integers(1, 40)), elements=st.integers(0, 4)))
def test_each_format_round_trips(tmp_path_factory, name, calls):
    calls[0, 0] %= 4
    alleles = np.array([[0, 0], [0, 1], [1, 0], [1, 1], [3, 3]], np.int8)[calls]
    rows, columns = np.arange(calls.shape[0]), np.arange(calls.shape[1])
    people = pd.DataFrame({"id": [f"00{n}" for n in columns], "sex": "F", "population": "P"})
    markers = pd.DataFrame({"chrom": "1", "id": [f"m{n}" for n in rows], "cm": 0.0, "bp": rows + 1})
    cohort = Cohort(people, markers.assign(ref="A", alt="G"), alleles)
    file = open_genotypes(WRITERS[name](cohort, tmp_path_factory.mktemp("round") / "x"))
    assert list(file.people.index) == list(people["id"])
    assert file.markers[["id", "bp", "counted"]].to_numpy().tolist() == [[f"m{n}", n + 1, "G"] for n in rows]
    assert np.array_equal(file.genotypes.counts(rows[::-1]), cohort.counts[::-1])
    if (cohort.counts == 1).any():
        assert file.genotypes.phased == ("phased" in name)
        if file.genotypes.phased:
            assert np.array_equal(file.genotypes.haplotypes(rows[::-1]), alleles[::-1])


@needs_converters
def test_a_cohort_converted_by_other_tools_gives_the_same_study(cohort, tmp_path):
    cohort = Cohort(cohort.people.assign(family=cohort.people["population"]), cohort.markers, cohort.alleles)
    expected = study_of(cohort, tmp_path, map="GRCh37")
    run("plink2 --bfile study --make-pgen --out two", tmp_path)
    run("plink2 --bfile study --export vcf bgz --out zipped", tmp_path)
    run("bcftools view zipped.vcf.gz -Ob -o binary.bcf", tmp_path)
    run("bcftools view zipped.vcf.gz -Ov -o plain.vcf", tmp_path)
    names = ["two.pgen", "zipped.vcf.gz", "binary.bcf", "plain.vcf"]
    fam = tmp_path / "study.fam"
    (tmp_path / "study.pedind").write_text(fam.read_text().replace("-9", "POP"))
    for layout in ["EIGENSTRAT", "PACKEDANCESTRYMAP", "ANCESTRYMAP"]:
        files = [
            "study.bed",
            "study.bim",
            "study.pedind",
            layout,
            *(f"{layout}.{end}" for end in ("geno", "snp", "ind")),
        ]
        keys = [
            "genotypename",
            "snpname",
            "indivname",
            "outputformat",
            "genotypeoutname",
            "snpoutname",
            "indivoutname",
        ]
        write_lines(tmp_path / "par", zip(keys, files, strict=True), ": ")
        run("convertf -p par", tmp_path)
        names.append(f"{layout}.geno")
    for name in names:
        study = al.read_study(
            tmp_path / name, labels=tmp_path / "labels.tsv", ancestry=ANCESTRY, map="GRCh37"
        )
        assert_same(study, expected)


def test_files_per_chromosome_may_differ_in_format_and_order_of_people(cohort, tmp_path):
    expected = study_of(cohort, tmp_path, map=1)
    writers = {"X": write_vcf, "1": write_bed, "2": write_eigenstrat}
    paths = []
    for chrom, write in writers.items():
        order = np.random.default_rng(len(paths)).permutation(len(cohort.people))
        paths.append(
            write(cohort.take(np.flatnonzero(cohort.markers["chrom"] == chrom), order), tmp_path / chrom)
        )
    assert_same(al.read_study(paths, labels=tmp_path / "labels.tsv", ancestry=ANCESTRY, map=1), expected)


def test_vcf_calls_of_every_kind(tmp_path):
    header = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *"abcde"]
    rows = [
        ["chr1", 5, ".", "a", "g", ".", ".", "X=" + "y" * 900, "GT:DS", "0/1:1", "./1:.", ".", "1|.", "1/1"],
        ["chr1", 6, ".", "A", "G,T", ".", ".", ".", "GT", "0/2", "10/1", "0/0", "./.", "|0|1"],
        ["chrX", 7, ".", "A", "G", ".", ".", ".", "GT", "0", "1", ".", "0/1", "1/1"],
    ]
    file = open_genotypes(write_lines(tmp_path / "x.vcf", [header, *rows]))
    assert everything(file.genotypes, rows).tolist() == [[1, 3, 3, 3, 2], [1, 2, 0, 3, 1], [0, 2, 3, 1, 2]]
    assert list(file.people["sex"]) == list("MMUFU")
    assert list(file.markers["counted"]) == ["G", "G,T", "G"]


@needs_converters
@pytest.mark.parametrize("kind", "bu")
def test_bcf_records_of_every_kind_read_as_their_vcf_does(tmp_path, kind):
    declared = [
        "fileformat=VCFv4.2",
        'INFO=<ID=DP,Number=1,Type=Integer,Description="ID=GT">',
        'FILTER=<ID=low,Description="">',
        *(f'FORMAT=<ID={name},Number=1,Type={of},Description="">' for name, of in FORMATS.items()),
        *(f"contig=<ID={name}>" for name in ("chr2", "chr1", "chrX")),
    ]
    many = ",".join("A" + "C" * n for n in range(1, 80))
    rows = [
        ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *"abcd"],
        ["chr1", 5, "r" * 300, "A", "G", 3, "PASS", "DP=9", "GT:DP", "0/1:1", "./1:.", ".", "1|.:700"],
        ["chr1", 6, ".", "A", many, ".", ".", ".", "GT", "0|79", "70/1", "0", "./."],
        ["chr1", 7, "a;b", "A", ".", ".", ".", ".", "GT", "0/0", "0|0", "0/0", "./."],
        ["chrX", 7, ".", "A", "G", ".", ".", ".", "GT", "0", "1", ".", "1"],
        ["chrX", 8, ".", "A", "G", ".", ".", ".", "GT", "0", "1", "1|0", "0|1"],
    ]
    write_lines(tmp_path / "x.vcf", [[f"##{line}"] for line in declared] + rows)
    run(f"bcftools annotate x.vcf -x FILTER/low -O{kind} -o x", tmp_path)  # leaves a gap in the numbering
    text, binary = (
        open_genotypes(tmp_path / "x.vcf"),
        open_genotypes((tmp_path / "x").rename(tmp_path / "x.bcf")),
    )
    pd.testing.assert_frame_equal(binary.markers, text.markers)
    pd.testing.assert_frame_equal(binary.people, text.people)
    assert np.array_equal(
        everything(binary.genotypes, text.markers), everything(text.genotypes, text.markers)
    )
    run("bcftools annotate x.vcf -x FORMAT/GT -Ob -o none.bcf", tmp_path)
    with pytest.raises(al.InputError, match="dropped: no genotypes or dosages"):
        open_genotypes(tmp_path / "none.bcf")


@settings(max_examples=60)
@given(place=st.integers(3, 700), byte=st.integers(0, 255))
def test_a_damaged_bcf_gives_genotypes_or_a_message(tmp_path_factory, place, byte):
    path = write_bcf(
        make_cohort(per_population=2, per_chromosome=8).take(slice(8)), tmp_path_factory.mktemp("b") / "x"
    )
    data = bytearray(gzip.decompress(path.read_bytes()))
    data[-place % len(data)] = byte
    path.write_bytes(data)
    with suppress(al.InputError):
        file = open_genotypes(path)
        assert np.isin(everything(file.genotypes, file.markers), range(4)).all()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("rs1x p1 0", "marker that is not in"),
        ("rs1 p 0", "person who is not in"),
        ("rs1 p1 3", "no count"),
        ("rs1 p1", "no count"),
        ("rs1 p1 0 0", "more than"),
        ("rs1 p0 2", "contradicts"),
    ],
)
def test_a_bad_line_of_ancestrymap_is_named(cohort, tmp_path, line, message):
    path = write_eigenstrat(cohort, tmp_path / "x", "triples")
    path.write_text(f'  # a note\n  rs1\tp0  1 \n\n"rs1" "p2" -1\n{line}\n')
    with pytest.raises(al.InputError, match=f"line 5 .*{message}"):
        open_genotypes(path)


def test_ancestrymap_lines_from_a_spreadsheet(cohort, tmp_path):
    path = write_eigenstrat(cohort, tmp_path / "x", "triples")
    write_lines(
        path, [[*(f'"{cell}"' for cell in line.split()), ""] for line in path.read_text().splitlines()], ";"
    )
    assert np.array_equal(everything(open_genotypes(path).genotypes, cohort.markers), cohort.counts)


def test_lines_that_straddle_blocks(cohort, tmp_path, monkeypatch):
    monkeypatch.setattr("admixlab.io.text.BLOCK_BYTES", 1000)
    for write in (write_vcf, write_eigenstrat, WRITERS["ancestrymap"]):
        path = write(cohort, tmp_path / "x")
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
        assert np.array_equal(everything(open_genotypes(path).genotypes, cohort.markers), cohort.counts)


def test_male_x_coded_once(cohort, tmp_path):
    once = Cohort(cohort.people, cohort.markers, cohort.alleles.copy())
    once.alleles[np.outer(cohort.markers["chrom"] == "X", cohort.people["sex"] == "M"), 1] = 0
    file = open_genotypes(write_eigenstrat(once, tmp_path / "x"))
    assert np.array_equal(everything(file.genotypes, cohort.markers), cohort.counts)


def test_ids_unique_only_with_the_family(cohort, tmp_path):
    people = cohort.people.assign(family=cohort.people["id"], id="1")
    path = write_bed(Cohort(people, cohort.markers, cohort.alleles), tmp_path / "x")
    labels = write_lines(tmp_path / "labels", people[["family", "id", "population"]].to_numpy())
    assert list(al.read_study(path, labels=labels, ancestry=ANCESTRY).people.index[:2]) == ["p30_1", "p31_1"]


@pytest.mark.parametrize("name", [name for name in WRITERS if name != "ancestrymap"])
def test_truncated_files_are_refused(cohort, tmp_path, name, capfd):
    path = WRITERS[name](cohort.take(slice(60)), tmp_path / "x")
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(al.InputError, match=f"{path.name}.*truncated"):
        open_genotypes(path)
    assert not capfd.readouterr().err


@needs_converters
def test_bgzip_cut_between_blocks_is_refused(cohort, tmp_path):
    write_vcf(cohort, tmp_path / "x")
    run("bcftools view x.vcf -Oz -o x.vcf.gz", tmp_path)
    path = tmp_path / "x.vcf.gz"
    path.write_bytes(path.read_bytes()[:-28])
    assert gzip.decompress(path.read_bytes()).endswith(b"\n")
    with pytest.raises(al.InputError, match="truncated"):
        open_genotypes(path)


@pytest.mark.parametrize(
    ("write", "suffix"),
    [(write_bed, ".bim"), (write_bed, ".fam"), (write_pgen, ".bim"), (write_pgen, ".fam")]
    + [(WRITERS[name], end) for name in ("eigenstrat", "packed", "ancestrymap") for end in (".snp", ".ind")],
)
def test_companions_of_another_data_set_are_refused(cohort, tmp_path, write, suffix):
    path = write(cohort, tmp_path / "x")
    lines = path.with_suffix(suffix).read_text().splitlines(keepends=True)
    path.with_suffix(suffix).write_text("".join(lines[:-1]))
    with pytest.raises(al.InputError, match="belong"):
        open_genotypes(path)


@pytest.mark.parametrize("listed", [42, 44])
def test_a_fam_that_is_one_person_out_is_seen_in_the_padding(cohort, tmp_path, listed):
    path = write_bed(cohort.take(people=slice(43)), tmp_path / "x")
    write_bed(cohort.take(people=slice(listed)), tmp_path / "y").with_suffix(".fam").replace(
        path.with_suffix(".fam")
    )
    with pytest.raises(al.InputError, match="belong"):
        open_genotypes(path)


def test_wrong_names_say_what_to_give(cohort, tmp_path):
    path = write_bed(cohort, tmp_path / "x")
    other = write_bed(cohort.take(people=slice(9)), tmp_path / "y")
    cases = [
        (tmp_path / "x", "Give the genotype file itself"),
        (tmp_path / "x.bim", r"Give the \.bed"),
        (write_labels(cohort, tmp_path / "x.ped"), "plink2 --make-pgen"),
        ([path, path], "twice"),
        ([path, other], "different people"),
        (write_vcf(cohort.take(people=[0, 1, 0]), tmp_path / "z"), "repeats the ids p0"),
    ]
    for paths, message in cases:
        with pytest.raises(al.InputError, match=message):
            open_genotypes(paths)
    path.with_suffix(".fam").unlink()
    with pytest.raises(al.InputError, match=r"needs .*x\.fam beside it"):
        open_genotypes(path)
