"""Each ALT allele of a record gets its own row, in every format that can say which is which."""

import numpy as np
import pysam
import pytest
from bgen import BgenWriter
from pgenlib import PgenWriter

from admixlab.io.genotypes import open_genotypes
from admixlab.io.genotypes.choice import Choice

ALTS = ["C", "C,GT,T", "G,T"]
CODES = np.array(
    [np.random.default_rng(row).integers(alt.count(",") + 2, size=(9, 2)) for row, alt in enumerate(ALTS)]
)
IDS = [f"p{number}" for number in range(9)]
EXPECTED = np.array(
    [CODES[row] == allele for row, allele in [(0, 1), (1, 1), (1, 2), (1, 3), (2, 1), (2, 2)]]
)


def write_vcf(path):
    """The last record has dosages, and its second ALT is poorly imputed."""
    lines = ["##fileformat=VCFv4.2", "##contig=<ID=1>", '##INFO=<ID=DR2,Number=A,Type=Float,Description="">']
    lines += [
        f'##FORMAT=<ID={key},Description="">' for key in ("GT,Number=1,Type=String", "DS,Number=A,Type=Float")
    ]
    lines.append("\t".join(["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *IDS]))
    for row, alt in enumerate(ALTS):
        cells, rest = [f"{a}|{b}" for a, b in CODES[row]], ".\tGT"
        if row == 2:
            dosages, rest = 0.96 * EXPECTED[4:].sum(axis=2).T, "DR2=0.9,0.3\tGT:DS"
            cells = [
                f"{cell}:{first:g},{second:g}" for cell, (first, second) in zip(cells, dosages, strict=True)
            ]
        lines.append("\t".join([f"1\t{row + 1}00\tv{row}\tA\t{alt}\t.\tPASS", rest, *cells]))
    path.write_text("\n".join([*lines, ""]))
    return path


def write_bcf(path):
    text = pysam.VariantFile(str(write_vcf(path.with_suffix(".vcf"))))
    with text, pysam.VariantFile(str(path), "wb", header=text.header) as binary:
        for record in text:
            binary.write(record)
    return path


def write_pgen(path):
    rows = "".join(f"1\t{row + 1}00\tv{row}\tA\t{alt}\n" for row, alt in enumerate(ALTS))
    path.with_suffix(".pvar").write_text(f"#CHROM\tPOS\tID\tREF\tALT\n{rows}")
    path.with_suffix(".psam").write_text("\n".join(["#IID", *IDS, ""]))
    with PgenWriter(bytes(path), 9, 3, False, allele_ct_limit=4, hardcall_phase_present=True) as writer:
        for codes, alt in zip(CODES, ALTS, strict=True):
            writer.append_alleles(codes.ravel().astype(np.int32), True, alt.count(",") + 2)
    return path


@pytest.mark.parametrize("phased", [True, False])
def test_bgen_is_split_too(tmp_path, phased):
    """The first person is haploid."""
    with BgenWriter(path := tmp_path / "in.bgen", n_samples=9, samples=IDS) as writer:
        for row, (codes, alt) in enumerate(zip(CODES, ALTS, strict=True)):
            count, (low, high) = alt.count(",") + 2, np.sort(codes).T
            values = np.eye(count * (count + 1) // 2)[high * (high + 1) // 2 + low]
            values = np.eye(count)[codes].reshape(9, -1) if phased else values
            values[0, :count], values[0, count:] = np.eye(count)[codes[0, 0]], np.nan
            ploidy = np.array([1] + [2] * 8, np.uint8)
            writer.add_variant(".", f"v{row}", "1", row + 1, ["A", *alt.split(",")], values, ploidy, phased)
    file, expected = open_genotypes(path, Choice(dosages=True, split=True)), EXPECTED.copy()
    expected[:, 0, 1] = expected[:, 0, 0]
    assert file.markers["counted"].tolist() == ["C", "C", "GT", "T", "G", "T"]
    np.testing.assert_allclose(file.dosages(np.arange(6)), expected.sum(axis=2), atol=1e-3)


@pytest.mark.parametrize("kind", ["vcf", "bcf", "pgen"])
def test_each_alt_allele_has_its_row(tmp_path, kind):
    path = {"vcf": write_vcf, "bcf": write_bcf, "pgen": write_pgen}[kind](tmp_path / f"in.{kind}")
    file, rows = open_genotypes(path, Choice(min_imputation_r2=0, dosages=True, split=True)), np.arange(6)
    assert file.markers["counted"].tolist() == ["C", "C", "GT", "T", "G", "T"]
    np.testing.assert_array_equal(file.genotypes.haplotypes(rows), EXPECTED)
    np.testing.assert_array_equal(file.genotypes.counts(rows), EXPECTED.sum(axis=2))
    scale = np.where((rows >= 4) & (kind != "pgen"), 0.96, 1)[:, None]
    np.testing.assert_allclose(file.dosages(rows), EXPECTED.sum(axis=2) * scale, atol=1e-3)
    assert len(open_genotypes(path, Choice(split=True)).markers) == (6 if kind == "pgen" else 5)
    np.testing.assert_array_equal(
        open_genotypes(path).genotypes.counts(rows[:2]), (CODES[:2] > 0).sum(axis=2)
    )
