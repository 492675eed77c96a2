import numpy as np
import pytest

import admixlab as al
from admixlab.io.genotypes.plink_tables import read_plink_markers, read_plink_people

BIM = "1\t007\t0.5\t100\tG\tA\nX\tNA\t1.5\t2000\tT\tC\n"


def read(folder, suffix, text):
    (folder / f"x{suffix}").write_text(text, "cp1252")
    return (read_plink_markers if suffix in (".bim", ".pvar") else read_plink_people)(folder / "x.bed")


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        (".bim", BIM),
        (".bim", "\n" + BIM.replace("\t", "  ", 3).replace("\n", "\r\n\r\n")),
        (".pvar", BIM),
        (
            ".pvar",
            '##INFO=<ID=A,Description="a b>\n#CHROM\tPOS\tID\tREF\tALT\tINFO\tCM\n'
            "1\t100\t007\tA\tG\tA=b c\t0.5\nX\t2000\tNA\tC\tT\t.\t1.5\n",
        ),
    ],
)
def test_markers(tmp_path, suffix, text):
    expected = [["007", "1", 100, 0.5, "G", "A"], ["NA", "X", 2000, 1.5, "T", "C"]]
    assert read(tmp_path, suffix, text).iloc[:, :6].to_numpy().tolist() == expected


def test_ids_with_spaces_do_not_shift_the_columns(tmp_path):
    people = read(tmp_path, ".fam", "f\tA 1\t0\t0\t2\t1\nf\tA 2\t0\t0\t1\t2\n")
    assert people[["sex", "status"]].T.to_dict("list") == {"A 1": ["F", 0], "A 2": ["M", 1]}


def test_a_bim_may_lack_genetic_positions(tmp_path):
    markers = read(tmp_path, ".bim", "1 a 100 2 1\n")
    assert markers.iloc[:, :6].to_numpy().tolist() == [["a", "1", 100, 0, "2", "1"]]


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        (".fam", "01 007 0 0 1 2\n01 José 0 0 2 -9\n"),
        (".fam", "01 007 0 0 1 2 0.5\n01 José 0 0 2 NA 0.7"),
        (".psam", "#FID\tIID\tPHENO1\tSEX\tnote\n01\t007\t2\t1\ta b\n01\tJosé\t\t2\t\n"),
    ],
)
def test_people(tmp_path, suffix, text):
    people = read(tmp_path, suffix, text)
    assert people[["family", "sex"]].T.to_dict("list") == {"007": ["01", "M"], "José": ["01", "F"]}
    assert np.array_equal(people["status"], [1, np.nan], equal_nan=True)


@pytest.mark.parametrize(
    ("suffix", "text", "message"),
    [
        (".bim", BIM + "\n2 c 0 x G A\n", "line 4: the position 'x'"),
        (".bim", BIM + "2 c inf 5 G A\n", "line 3: the genetic position 'inf'"),
        (".bim", BIM + "2 c 0 5 G", "line 3, lacks"),
        (".bim", BIM + "2 c d 0 5 G A\n", "line 3 has too many"),
        (".bim", BIM.replace("\t", ","), "lacks the columns"),
        (".bim", "", "lacks the columns"),
        (".pvar", "##a\n#CHROM\tPOS\tID\tREF\tALT\n1\t5\ta\tA\tG\n1\t6.5\tb\tA\tG\n", "line 4: the position"),
        (".pvar", "##a\n#CHROM\tPOS\tID\tREF\tALT\n1\t5\ta\n", "line 3, lacks"),
        (".pvar", "#CHROM\tPOS\tID\tREF\tALT\n", "no markers"),
        (".fam", "f a 0 0 1 1\nf b c 0 0 1 1\n", "line 2 has too many"),
        (".psam", "#FID\tSEX\nf\t1\n", "lacks the columns IID"),
        (".psam", "#IID\n", "no people"),
    ],
)
def test_a_fault_is_named_by_file_and_line(tmp_path, suffix, text, message):
    with pytest.raises(al.InputError, match=f"x{suffix}.*{message}"):
        read(tmp_path, suffix, text)
