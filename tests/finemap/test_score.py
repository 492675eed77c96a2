"""Polygenic scores and frequencies by ancestry, against sums over the true haplotypes and against PLINK 2."""

import gzip
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import admixlab as al
from admixlab.cli import main
from admixlab.core.study import GenotypeArray
from admixlab.io.summary import Summary
from admixlab.io.weight_matching import match_weights
from admixlab.io.weights import read_weights
from admixlab.simulation.files import write_simulation

MARKERS = 300
HEADER = (
    "###PGS CATALOG SCORING FILE - see the documentation\n#format_version=2.0\n##INFORMATION\n#pgs_id=PGS9\n"
)


@pytest.fixture(scope="module")
def cohort():
    settings = {"people": 80, "markers": MARKERS, "chromosomes": 2, "x": True, "shares": [0.3, 0.3, 0.4]}
    return al.simulate(**settings, references=2, phased=True)


@pytest.fixture(scope="module")
def weights(cohort):
    """Half are of REF."""
    markers, rng = cohort.study.markers, np.random.default_rng(0)
    of_alt = rng.random(MARKERS) < 0.5
    table = markers[["id", "chrom", "bp"]].set_axis(["rsID", "chr_name", "chr_position"], axis=1)
    alleles = {"effect_allele": np.where(of_alt, "A", "G"), "other_allele": np.where(of_alt, "G", "A")}
    return table.assign(**alleles, effect_weight=rng.normal(size=MARKERS))


def on_each_ancestry(cohort):
    """[ancestry, marker, person]: the ALT alleles, and all the copies."""
    ancestry = cohort.truth.haplotype_ancestry(cohort.study.markers).transpose(2, 0, 1)
    own = ancestry == np.arange(3).reshape(3, 1, 1, 1)
    return (own * cohort.study.genotypes.haplotypes(np.arange(MARKERS))).sum(axis=3), own.sum(axis=3)


def test_each_ancestrys_part_is_the_sum_over_its_haplotypes(cohort, weights):
    table = weights.assign(effect_weight_B=weights["effect_weight"] ** 2)
    found = al.score(cohort.true_run(), cohort.study, table.sample(frac=1, random_state=0)).table
    alt, copies = on_each_ancestry(cohort)
    effect = np.where(table[["effect_allele"]] == "A", alt, copies - alt) * 2 / copies.sum(axis=0)
    values = table[["effect_weight", "effect_weight_B", "effect_weight"]].to_numpy()
    expected = np.einsum("kmp,mk->pk", effect, values)
    np.testing.assert_allclose(found[["score_A", "score_B", "score_C"]], expected, atol=1e-4)
    np.testing.assert_allclose(found["score"], expected.sum(axis=1), atol=1e-4)


@pytest.fixture
def scored(cohort, weights, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_simulation(cohort, "c", format="pgen", tracts=False)
    (tmp_path / "w.txt.gz").write_bytes(
        gzip.compress((HEADER + weights.to_csv(sep="\t", index=False)).encode())
    )
    assert main(["score", "c.truth.nc", "--genotypes", "c.pgen", "--weights", "w.txt.gz", "--out", "x"]) == 0
    return al.open_result("x.score.json")


def test_a_third_allele_is_not_counted_as_ref(cohort, weights):
    codes = np.random.default_rng(1).integers(3, size=(80, 2))
    markers = cohort.study.markers.iloc[[0, 0]].assign(counted=["A", "T"]).reset_index(drop=True)
    alleles = GenotypeArray(np.array([codes == 1, codes == 2], np.int8))
    weight = weights[:1].assign(effect_allele="G", other_allele="A", effect_weight=1.0)
    found = al.score(cohort.true_run(), replace(cohort.study, markers=markers, genotypes=alleles), weight)
    np.testing.assert_allclose(found.table["score"], (codes == 0).sum(axis=1), atol=1e-3)


def test_the_command_writes_what_reopens(cohort, weights, scored):
    assert (scored.name, scored.counts) == ("PGS9", {"weights read": MARKERS, "weights used": MARKERS})
    np.testing.assert_allclose(
        scored.table, al.score(cohort.true_run(), cohort.study, weights).table, atol=1e-5
    )


@pytest.mark.skipif(not shutil.which("plink2"), reason="needs plink2")
def test_the_whole_score_is_plinks(weights, scored):
    weights[["rsID", "effect_allele", "effect_weight"]].to_csv("w.tsv", sep="\t", index=False, header=False)
    command = "plink2 --pfile c --score w.tsv cols=scoresums --threads 1 --memory 640 --out p"
    subprocess.run(command.split(), check=True, capture_output=True)
    theirs = pd.read_csv("p.sscore", sep="\t", index_col=0)["SCORE1_SUM"]
    np.testing.assert_allclose(scored.table["score"], theirs[scored.table.index], atol=2e-4)


def matched(variants, rows, ambiguous="auto"):
    variants = pd.DataFrame([each.split() for each in variants], columns=["bp", "ref", "alt"]).astype(
        {"bp": int}
    )
    columns = ["chr_position", "effect_allele", "other_allele", "is_dominant"]
    table = pd.DataFrame([[*each.split(), "", ""][:4] for each in rows], columns=columns)
    given, summary = read_weights(table.assign(chr_name="chr1", effect_weight=1), ["A"]), Summary()
    pairs = match_weights(given, variants.assign(chrom="1", id="."), ambiguous, summary)
    return pairs[["variant", "of_alt"]].to_numpy().tolist(), summary.losses()


@pytest.mark.parametrize(
    ("variants", "rows", "expected", "reason"),
    [
        (["5 A G"], ["5 g a"], [[0, True]], ""),
        (["5 A G"], ["5 T C"], [[0, False]], ""),
        (["5 A G"], ["5 A"], [[0, False]], ""),
        (["5 A G"], ["5 C"], [], "alleles differ"),
        (["5 A G"], ["5 A C"], [], "alleles differ"),
        (["5 A G"], ["6 A G"], [], "not in the genotypes"),
        (["5 A G"], ["5 A G TRUE"], [], "not the additive"),
        (["5 A G"], ["5 A G", "5 G A"], [], "a variant has several"),
        (["5 A T"], ["5 A T"], [], "unknown strand"),
        (["5 A G", "5 A C"], ["5 C A"], [[1, True]], ""),
        (["5 A G", "5 A C"], ["5 A"], [], "several variants fit"),
        (["5 A AT"], ["5 AT A"], [[0, True]], ""),
        (["5 A AT", "5 AT A"], ["5 AT A"], [], "several variants fit"),
    ],
)
def test_alleles_are_matched_with_care(variants, rows, expected, reason):
    pairs, losses = matched(variants, rows)
    assert pairs == expected and reason in losses and bool(reason) == bool(losses)


def test_ambiguous_snps_are_kept_if_the_others_show_one_strand():
    variants = [*(f"{bp} A G" for bp in range(1, 31)), "40 A T"]
    assert len(matched(variants, variants)[0]) == 31
    assert len(matched(variants, ["1 T C", *variants[1:]])[0]) == 30
    assert len(matched(variants, variants, "drop")[0]) == 30
    assert len(matched(variants, variants[-1:], "keep")[0]) == 1


def test_harmonised_positions_and_ids_are_used(cohort, weights):
    run = cohort.true_run()
    harmonised = weights.assign(
        hm_chr=weights["chr_name"], hm_pos=weights["chr_position"], chr_position=7, rsID=""
    )
    for table in (harmonised, weights.drop(columns=["chr_name", "chr_position"])):
        assert al.score(run, cohort.study, table).table.equals(al.score(run, cohort.study, weights).table)


@pytest.mark.parametrize(
    ("header", "change", "message"),
    [
        ("#genome_build=GRCh38\n", {}, "are on GRCh38"),
        ("#variants_number=14000\n", {}, "header says 14,000"),
        ("#weight_type=OR\n", {"effect_weight": 1.2}, "ratios"),
        ("", {"effect_weight_AFR": 1}, "effect_weight_A, effect_weight_B"),
        ("", {"effect_weight": "big"}, "line 6"),
        ("", {"chr_position": 7}, "Only 0 of"),
    ],
)
def test_bad_weights_are_refused(tmp_path, header, change, message):
    run = (cohort := al.simulate(people=5, markers=44)).true_run()
    object.__setattr__(run.provenance, "build", "GRCh37")
    table = cohort.study.markers.rename(
        columns={"chrom": "chr_name", "bp": "chr_position", "counted": "effect_allele"}
    )
    text = table.assign(**{"effect_weight": 0.1} | change).to_csv(sep="\t", index=False)
    (tmp_path / "w.txt").write_text(HEADER + header + text)
    with pytest.raises(al.InputError, match=message):
        al.score(run, cohort.study, tmp_path / "w.txt")


def test_exported_frequencies_are_those_of_each_ancestrys_haplotypes(cohort, tmp_path):
    (path,) = al.export(cohort.true_run(), tmp_path / "x", format="frequencies", genotypes=cohort.study)
    table, (alt, copies) = pd.read_csv(path, sep="\t"), on_each_ancestry(cohort)
    np.testing.assert_allclose(
        table[["af_A", "af_B", "af_C"]].T, alt.sum(axis=2) / copies.sum(axis=2), atol=1e-5
    )
    np.testing.assert_array_equal(table[["copies_A", "copies_B", "copies_C"]].T, copies.sum(axis=2))
    with pytest.raises(al.InputError, match="genotypes"):
        al.export(cohort.true_run(), tmp_path / "x", format="frequencies")
