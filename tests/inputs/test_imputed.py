"""Dosages, filters and regions, and the files that PLINK 2, bcftools and convertf really write."""

import io
import os
from functools import partial

import numpy as np
import pandas as pd
import pytest

import admixlab as al
from admixlab.io.conditions import conditioning
from admixlab.io.genotypes import open_genotypes, read_people
from admixlab.io.genotypes.choice import Choice, Region
from admixlab.io.snps import open_snps
from admixlab.io.text import read_text
from admixlab.stats.lmm.grm import relationships
from tests.inputs.cohorts import (
    ANCESTRY,
    assert_same,
    everything,
    make_cohort,
    needs_converters,
    reference_counts,
    run,
    study_of,
    write_bed,
    write_eigenstrat,
    write_labels,
    write_lines,
    write_vcf,
)

DOSAGES = Choice(dosages=True)
HEADER = [
    "##fileformat=VCFv4.3",
    '##FILTER=<ID=low,Description="">',
    '##FILTER=<ID=GENOTYPED,Description="">',
    *(f'##INFO=<ID={key},Number=1,Type=Float,Description="">' for key in ("AF", "R2", "DR2", "ER2")),
    '##FORMAT=<ID=GT,Number=1,Type=String,Description="">',
    *(f'##FORMAT=<ID={key},Number=1,Type=Integer,Description="">' for key in ("DP", "PS")),
    *(f'##FORMAT=<ID={key},Number=.,Type=Float,Description="">' for key in ("DS", "HDS", "GP")),
    *(f"##contig=<ID=chr{name}>" for name in "12XM"),
]


def vcf(folder, records, people="abcd", binary=False):
    """`records` are lines from CHROM on, with spaces between columns."""
    names = "\t".join(["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *people])
    path = write_lines(folder / "x.vcf", [[line] for line in [*HEADER, names]] + [r.split() for r in records])
    if binary:
        import pysam

        with (
            pysam.VariantFile(path) as source,
            pysam.VariantFile(folder / "x.bcf", "wb", header=source.header) as out,
        ):
            for record in source:
                out.write(record)
    return folder / ("x.bcf" if binary else "x.vcf")


def all_dosages(file):
    return file.dosages(np.arange(len(file.markers)))


@pytest.fixture(params=[False, True], ids=["vcf", "bcf"])
def write(request, tmp_path):
    return partial(vcf, tmp_path, binary=request.param)


def test_only_sure_dosages_make_calls(write):
    records = [
        "chr1 1 a A G . . R2=1 GT:DP:DS 0|1:3:0.95 0|1:3:0.6 ./.:3:1.92 1|1",
        "chr1 2 b A G . . R2=1 DS 5e-2 1 . 1.5",
        "chr1 3 c A G . . R2=1 GT:GP 0/1:0.25,0.5,0.25 0/1:0,1,0 1/1:40,20,0 0/0:0.95,0.05,0",
        "chr1 4 d A G . . R2=1 HDS 0.98,0.01 0.5,0.4 1,1 .",
        "chr1 5 e A G . . . GT 0/0 0/1 1/1 ./.",
        "chrX 6 f A G . . R2=1 GT:DS 1:0.98 0:0.3 0|1:1 0:0",
    ]
    file = open_genotypes(write(records), DOSAGES)
    calls = [[1, 3, 2, 2], [0, 1, 3, 3], [3, 1, 2, 0], [1, 1, 2, 3], [0, 1, 2, 3], [2, 3, 1, 0]]
    assert everything(file.genotypes, records).tolist() == calls
    n = np.nan
    expected = [[0.95, 0.6, 1.92, 2], [0.05, 1, n, 1.5], [1, 1, 2, 0.05], [0.99, 0.9, 2, n], [0, 1, 2, n]]
    np.testing.assert_allclose(all_dosages(file), [*expected, [1.96, 0.6, 1, 0]], atol=1e-4)
    with pytest.raises(al.InputError, match="dosage"):
        open_genotypes(write(["chr1 1 a A G . . . DS 0 1 2 3"]))


def test_unsound_records_are_left_out_and_counted(write):
    calls = "GT 0/0 0/1 1/1 0/1"
    records = [
        f"chr1 1 kept A G . PASS AF=0.1;ER2=0.1;R2=0.9 {calls}",
        f"chr1 2 typed A G . GENOTYPED . {calls}",
        f"chr1 3 filtered A G . low . {calls}",
        f"chr1 4 minimac A G . PASS AF=0.9;R2=0.2 {calls}",
        f"chr1 5 beagle A G . . DR2=0 {calls}",
        "chr1 6 vague A G . . . DS 0.4 0.5 0.6 0.5",
        "chr1 7 depths A G . . . DP 1 2 3 4",
        "chrX 8 unscaled A G . . . DS 0 1 1 2",
        "chrM 9 triploid A G . . . GT 0/1/1 0/0/0 0/0/1 .",
        "chrM 10 mixed A G,T . . . GT 0/1/2 0 1 0/0",
    ]
    file = open_genotypes(path := write(records))
    assert list(file.markers["id"]) == ["kept", "typed", "mixed"]
    assert file.genotypes.counts(np.array([2])).tolist() == [[3, 0, 2, 0]]
    assert list(file.left_out.values()) == [1, 3, 1, 1, 1]
    assert len(open_genotypes(path, Choice(min_imputation_r2=0, keep_filtered=True)).markers) == 7
    with pytest.raises(al.InputError, match=r"1 markers dropped: failed FILTER.*keep_filtered"):
        open_genotypes(write(records[2:3]))


def test_a_haploid_deletion_makes_no_man_a_woman(cohort, tmp_path):
    expected = study_of(cohort, tmp_path, map=1)
    twice = type(cohort)(cohort.people.assign(sex="F"), cohort.markers, cohort.alleles)
    with (path := write_vcf(twice, tmp_path / "x")).open("a") as handle:
        handle.write("X\t9\t.\tA\t<DEL>\t.\t.\t.\tGT\t1" + "\t0/0" * (len(cohort.people) - 1) + "\n")
    assert_same(al.read_study(path, labels=tmp_path / "labels.tsv", ancestry=ANCESTRY, map=1), expected)


def test_scattered_calls_may_lack_phase_but_not_a_person_or_chromosome(write):
    def phased(unphased, keys="GT"):
        calls = np.where(unphased, "0/1", "0|1")
        records = [
            f"chr{1 + n // 380} {n + 1} . A G . . . {keys} {' '.join(row)}" for n, row in enumerate(calls)
        ]
        return open_genotypes(write(records, [f"p{n}" for n in range(30)])).genotypes.phased

    rows, columns = np.indices((400, 30))
    assert phased(np.random.default_rng(1).random(rows.shape) < 0.05)
    assert not phased(columns == 0)
    assert not phased(rows >= 380)
    assert not phased(rows < 0, "GT:PS")


@pytest.fixture(scope="module")
def imputed(tmp_path_factory):
    """A phased cohort as an imputation server writes it, whose every tenth marker is poor."""
    cohort, rng = make_cohort(chromosomes=("1", "2")), np.random.default_rng(1)
    alleles = cohort.alleles % 3
    doubt = np.where(rng.random(alleles.shape) < 0.03, 0.25, 0.0)
    doubt[::10] = 0.45
    alleles[:, :6], alleles[:, 15:21] = 0, 1  # so that every marker varies
    haplotypes = np.abs(alleles - doubt)
    records = [
        f"chr{marker.chrom} {marker.bp} {marker.id} {marker.ref} {marker.alt} . PASS . GT:DS "
        + " ".join(f"{a}|{b}:{dose:.2f}" for (a, b), dose in zip(pairs, doses.sum(axis=1), strict=True))
        for marker, pairs, doses in zip(cohort.markers.itertuples(), alleles, haplotypes, strict=True)
    ]
    path = vcf(tmp_path_factory.mktemp("imputed"), records, cohort.people["id"])
    good = np.arange(len(alleles)) % 10 > 0
    return path, write_labels(cohort, path.with_name("labels.tsv")), haplotypes.sum(axis=2)[good]


def test_infer_condition_and_kinship_from_dosages(imputed):
    path, labels, dosages = imputed
    study = al.read_study(path, labels=labels, ancestry=ANCESTRY, map=1)
    assert study.genotypes.phased
    assert (study.summary["markers read"], study.summary["markers dropped: imputation r2 under 0.8"]) == (
        120,
        12,
    )
    fitted = al.infer(study, chains=1, burn_in=5, draws=5, evidence="markers")
    covariates = conditioning(fitted, ["rs1", "rs0"], open_snps(path, every_record=True))[0]
    np.testing.assert_allclose(covariates.loc[[f"p{n}" for n in range(30, 45)], "rs1"], dosages[0, 30:])
    p = dosages.mean(axis=1, keepdims=True) / 2
    scaled = ((dosages - 2 * p) / np.sqrt(2 * p * (1 - p) + 1e-12))[(p[:, 0] > 0) & (p[:, 0] < 1)]
    matrix = relationships(open_snps(path)).matrix
    np.testing.assert_allclose(matrix, scaled.T @ scaled / len(scaled), atol=1e-4)


@needs_converters
def test_every_format_gives_the_same_dosages_study_and_region(imputed):
    path, labels, dosages = imputed
    for command in [
        "plink2 --vcf x.vcf dosage=DS --make-pgen vzs --out two",
        "plink2 --pfile two vzs --export bgen-1.2 ref-first bits=16 --out oxford",
        "plink2 --pfile two vzs --export vcf bgz vcf-dosage=DS-only --out alone",
        "bcftools view x.vcf -Oz -o z.vcf.gz",
        "bcftools view x.vcf -Ob -o b.bcf",
        "bcftools index -t z.vcf.gz",
        "bcftools index b.bcf",
    ]:
        run(command, path.parent)
    expected = al.read_study(path, labels=labels, ancestry=ANCESTRY, map=1)
    names = ["x.vcf", "two.pgen", "oxford.bgen", "alone.vcf.gz", "z.vcf.gz", "b.bcf"]
    for other in map(path.with_name, names):
        whole = open_genotypes(other, DOSAGES)
        np.testing.assert_allclose(all_dosages(whole), dosages, atol=1e-3)
        study = al.read_study(other, labels=labels, ancestry=ANCESTRY, map=1)
        assert_same(study, expected)
        start, end = whole.markers["bp"].iloc[[60, 70]]
        part = open_genotypes(other, Choice(region=Region("2", start, end), dosages=True))
        pd.testing.assert_frame_equal(part.markers, whole.markers[60:71].reset_index(drop=True))
        np.testing.assert_array_equal(all_dosages(part), all_dosages(whole)[60:71])
        nothing = open_genotypes(
            [other, path] if other != path else path, Choice(region=Region("7"), dosages=True)
        )
        assert all_dosages(nothing).shape == (0, 45)


def test_bgen_with_its_index_phase_and_sample_file(tmp_path):
    from bgen import BgenWriter

    with BgenWriter(path := tmp_path / "x.bgen", n_samples=2) as writer:
        for bp, chrom in enumerate(["01", "02", "02"], 1):
            haplotypes = np.array([[1, 0, 0, 1], [0, 1, 0.04, 0.96]])
            writer.add_variant(".", f"rs{bp}", chrom, bp, ["A", "G"], haplotypes, phased=True, bit_depth=16)
    with pytest.raises(al.InputError, match=r"needs .*x\.sample"):
        open_genotypes(path)
    (tmp_path / "x.sample").write_text("ID_1 ID_2 missing sex\n0 0 0 D\nf a 0 1\nf b 0 2\n")
    os.utime(path, (0, 0))
    file = open_genotypes(path, Choice(region=Region("2", 3, 3), dosages=True))
    assert (list(file.markers["id"]), file.people["sex"].to_dict()) == (["rs3"], {"a": "M", "b": "F"})
    assert file.genotypes.haplotypes(np.array([0])).tolist() == [[[0, 1], [1, 1]]]
    np.testing.assert_allclose(all_dosages(file), [[1, 1.96]], atol=1e-3)
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(al.InputError, match="damaged"):
        open_genotypes(path)


@needs_converters
def test_plink_2_files_as_they_come(cohort, tmp_path):
    expected = study_of(cohort, tmp_path, map=1)
    read = partial(al.read_study, labels=tmp_path / "labels.tsv", ancestry=ANCESTRY, map=1)
    run("plink2 --bfile study --make-pgen vzs --output-chr 0M --out x", tmp_path)
    run("plink2 --bfile study --maj-ref force --make-bed --out x", tmp_path)
    assert_same(read(tmp_path / "x.pgen"), expected)
    (tmp_path / "x.pvar").write_text((tmp_path / "x.bim").read_text())
    with pytest.raises(al.InputError, match=r"x\.pvar and .*x\.pvar\.zst differ"):
        read(tmp_path / "x.pgen")
    for name in ("x.pvar", "x.pvar.zst"):
        (tmp_path / name).unlink()
    with pytest.raises(al.InputError, match=r"x\.bim belongs to .*x\.bed"):
        read(tmp_path / "x.pgen")
    run("plink2 --bfile study --make-bpgen --out hybrid", tmp_path)
    assert_same(read(tmp_path / "hybrid.pgen"), expected)


def test_a_psam_may_have_no_controls_and_no_population(tmp_path):
    (tmp_path / "x.pgen").touch()
    (tmp_path / "x.psam").write_text("#IID\tPHENO1\tPOP\na\t2\tNONE\nb\t0\tYRI\n")
    people = read_people(tmp_path / "x.pgen")
    assert list(people["population"]) == ["", "YRI"]
    np.testing.assert_array_equal(people["status"], [1, np.nan])


@needs_converters
def test_plink_2_counts_as_they_come(cohort, tmp_path):
    cohort = cohort.take(np.arange(120))
    for name in ("YRI", "CEU"):
        with write_vcf(cohort.only(name), tmp_path / name).open("a") as handle:
            handle.write("3\t1\tseveral\tA\tG,T\t.\t.\t.\tGT" + "\t1/2" * 15 + "\n")
            for bp in (2, 3):
                handle.write(f"3\t{bp}\t.\tA\tG\t.\t.\t.\tGT\t" + "\t".join(["0/1"] * 15) + "\n")
        run(f"plink2 --vcf {name}.vcf --freq counts zs --out ref.{name}", tmp_path)
    files = [tmp_path / f"ref.{name}.acount.zst" for name in ("YRI", "CEU")]
    study = al.read_study(bed := write_bed(cohort.only("ASW"), tmp_path / "x"), ref=files)
    expected = reference_counts(cohort)[study.markers["id"].str[2:].astype(int)]
    turned = ~study.markers["counts_alt"].to_numpy()[:, None, None]
    assert np.array_equal(study.reference_counts, np.where(turned, expected[..., ::-1], expected))
    table = pd.read_csv(io.StringIO(read_text(files[0])), sep="\t")[:120]
    table["ALT_CTS"] = (table["ALT_CTS"].astype(int) - 0.23).clip(0)
    table.to_csv(fractional := tmp_path / "dosed.YRI.acount", sep="\t", index=False)
    assert_same(al.read_study(bed, ref=[fractional, files[1]]), study)


@needs_converters
@pytest.mark.parametrize("layout", ["PACKEDANCESTRYMAP", "ANCESTRYMAP"])
def test_convertf_output_with_doubled_ids_and_hashes(cohort, tmp_path, layout):
    expected = study_of(cohort, tmp_path, map=1)
    (tmp_path / "study.pedind").write_text((tmp_path / "study.fam").read_text().replace("-9", "POP"))
    names = {"genotypename": "study.bed", "snpname": "study.bim", "indivname": "study.pedind"}
    names |= {"genotypeoutname": "x.geno", "snpoutname": "x.snp", "indivoutname": "x.ind"}
    write_lines(tmp_path / "par", [*names.items(), ("outputformat", layout)], ": ")
    run("convertf -p par", tmp_path)
    read = partial(al.read_study, tmp_path / "x.geno", None, tmp_path / "labels.tsv", ANCESTRY, map=1)
    assert_same(read(), expected)
    for name in ("x.snp", "x.ind") if layout.startswith("PACKED") else ():
        first, second, *rest = (tmp_path / name).read_text().splitlines(keepends=True)
        (tmp_path / name).write_text("".join([second, first, *rest]))
        with pytest.raises(al.InputError, match=f"other ids than those of .*{name}"):
            read()


def test_transposed_eigenstrat(cohort, tmp_path):
    cohort = cohort.take(np.arange(119))
    write_eigenstrat(cohort, tmp_path / "x")
    bits = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], np.uint8)[cohort.counts.T].reshape(45, -1)
    header = f"TGENO {45:7} {119:7} 0 0".encode().ljust(48, b"\0")
    (tmp_path / "x.tgeno").write_bytes(header + np.packbits(bits, axis=1).tobytes())
    rows = np.random.default_rng(1).permutation(119)
    assert np.array_equal(open_genotypes(tmp_path / "x.tgeno").genotypes.counts(rows), cohort.counts[rows])
