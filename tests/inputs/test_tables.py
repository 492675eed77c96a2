import gzip
import json
import os
import threading

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import admixlab as al
from admixlab.core.matching import match_people
from admixlab.core.traits import choose_trait
from admixlab.io.kinship import given_pairs
from admixlab.io.populations import labelled
from admixlab.io.regions import read_regions
from admixlab.io.tables import read_table
from admixlab.io.writing import json_text, table_text, write_table

IDS = ["007", "010", "3", "4"]
CLEAN = "id\theight\n007\t1.5\n010\t-2.25\n3\tNA\n4\t10\n"
FORMS = {
    "spaces": CLEAN.replace("\t", "   "),
    "commas": CLEAN.replace("\t", ", "),
    "semicolons and decimal commas": CLEAN.replace("\t", ";").replace(".", ","),
    "spaces and decimal commas": CLEAN.replace("\t", " ").replace(".", ","),
    "quoted decimal commas": 'id,height\n"007","1,5"\n"010","-2,25"\n"3",""\n"4","10"\n',
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\t\n\n"),
    "title": "Heights of the cohort, 2024\n\n" + CLEAN,
    "title of two words": "Our heights\n" + CLEAN.replace("\t", " "),
    "padded title": "Heights,,\n,,\n" + CLEAN.replace("\t", ",").replace("\n", ",\n"),
    "comments": "# made on Monday\n" + CLEAN + "# end\n",
    "PLINK 2": "#FID\tIID\theight\nf\t007\t1.5\nf\t010\t-2.25\ng\t3\t-9\ng\t4\t1e1\n",
    "GCTA": "f 007 1.5\nf 010 -2.25\ng 3 .\ng 4 10\n",
    "no header": CLEAN.partition("\n")[2],
    "R": '"","IID","height"\n"1","007",1.5\n"2","010",-2.25\n"3","3",NA\n"4","4",10\n',
    "R, spaces": '"IID" "height"\n"1" "007" 1.5\n"2" "010" -2.25\n"3" "3" NA\n"4" "4" 10\n',
    "id last": "height\tSample ID\n1.5\t007\n-2.25\t010\n\t3\n10\t4\n",
    "pasted from a page": f"```tsv\n{CLEAN}```\n",
    "joined files": CLEAN + CLEAN,
}


def saved(tmp_path, text, name="table.txt", encoding="utf-8"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return tmp_path / name


def assert_heights(table):
    assert (list(table.index), table.shape[1]) == (IDS, 1)
    assert np.array_equal(table.iloc[:, 0], [1.5, -2.25, np.nan, 10], equal_nan=True)


@pytest.mark.parametrize("ids", [None, IDS])
@pytest.mark.parametrize("form", FORMS)
def test_traits_as_people_save_them(tmp_path, form, ids):
    assert_heights(al.read_traits(saved(tmp_path, FORMS[form]), ids))


def test_workbooks_compression_and_utf16(tmp_path):
    table = pd.DataFrame({"id": IDS, "height": [1.5, -2.25, None, 10]})
    table.to_excel(tmp_path / "x.xlsx", index=False, startrow=2, startcol=1)
    (tmp_path / "x.gz").write_bytes(gzip.compress(CLEAN.encode()))
    for path in (tmp_path / "x.xlsx", tmp_path / "x.gz", saved(tmp_path, CLEAN, encoding="utf-16")):
        assert_heights(al.read_traits(path))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("site", ["é", "São Tomé", "Zürich", "Œuf d\u2019Šibenik €", "ÅÄÖ"])
def test_a_few_accents_are_never_read_in_another_code_page(tmp_path, site, encoding):
    table = al.read_covariates(saved(tmp_path, f"id,site\r\nJosé,{site}\r\n", encoding=encoding))
    assert table["site"].to_dict() == {"José": site}


@pytest.mark.parametrize("codes", ["0 1 NA 1", "1 2 -9 2", "Control CASE . case", "no yes NA yes"])
def test_status_in_any_coding(tmp_path, codes):
    text = "FID IID ill\n" + "".join(
        f"f {name} {code}\n" for name, code in zip(IDS, codes.split(), strict=True)
    )
    assert np.array_equal(al.read_traits(saved(tmp_path, text))["ill"], [0, 1, np.nan, 1], equal_nan=True)


@pytest.mark.parametrize("header", ["", "FID IID children\n"])
def test_a_count_of_0_1_or_2_keeps_its_zeros(tmp_path, header):
    counts = [0, 1, 1, 2] * 10
    text = header + "".join(f"f p{row} {count}\n" for row, count in enumerate(counts))
    assert al.read_traits(saved(tmp_path, text)).iloc[:, 0].tolist() == counts


def test_a_table_says_how_it_was_read(tmp_path, caplog):
    caplog.set_level("INFO")
    path = saved(tmp_path, "id ill y n\na 1 -9 1\nb 2 0.5 7\nc 2 3 4\n")
    matched = ("table.txt has 3 rows, of which 2 match the 3 people.",)
    missing = ("In y, -9 is read as missing, for 1 of the people.",)
    status = ("ill is read as a status: 2 is a case, and 1 a control.",)
    assert al.read_traits(path, list("abz")).attrs["notes"] == {"": matched, "ill": status, "y": missing}
    assert al.read_covariates(path).attrs["notes"] == {"": ("table.txt has 3 rows.",), "y": missing}
    assert al.read_labels(path, list("abz")).attrs["notes"] == {"": matched}
    assert not caplog.records


def test_a_short_title_may_hold_a_number(tmp_path):
    table = read_table(saved(tmp_path, "Panel 2\nm1 1 0.1 100\nm2 1 0.2 200\n"))
    assert table[0].tolist() == ["m1", "m2"]


def test_a_column_named_status_takes_0_for_missing(tmp_path):
    trait = al.read_traits(saved(tmp_path, "id,Status\na,0\nb,0\nc,1\nd,2\n"))["Status"]
    assert trait.dropna().to_dict() == {"c": 0, "d": 1}


@pytest.mark.parametrize(
    "top",
    [
        "# FID IID y\nf a 1.5\nf b 2\nf c 3",
        "Table 1\nFID IID y\nf a 1.5\nf b 2\nf c 3",
        "Exported on 12 03 2024\nid y\na 1.5\nb 2\nc 3",
        "Sample list\nid y\na 1.5\nb 2\nc 3",
        '"id" "y"\n"1" "a" 1.5\n"2" "b" 2\n"3" "c" 3',
        "y\tz\na\t1.5\t0\nb\t2\t0\nc\t3\t0",
        "y,who\n1.5,a\n2,b\n3,c",
        "barcode,name,y\na,Al,1.5\nb,Bo,2\nc,Cy,3",
    ],
)
def test_columns_keep_their_names_and_ids_are_found(tmp_path, top):
    assert al.read_traits(saved(tmp_path, top), list("abc"))["y"].to_dict() == {"a": 1.5, "b": 2, "c": 3}


@pytest.mark.parametrize("header", [False, "id", "Sample ID"])
@pytest.mark.parametrize("separator", "\t,;")
def test_ids_with_spaces(tmp_path, header, separator):
    trait = pd.Series({"A 1": 1.5, "A 2": 2.5, "B 1": 3.5}, name="y")
    path = saved(tmp_path, trait.to_csv(sep=separator, header=bool(header), index_label=header))
    assert choose_trait(al.read_traits(path, trait.index)).to_dict() == trait.to_dict()


@pytest.mark.parametrize("header", ["", "id sex group\n"])
def test_sex_is_not_taken_for_the_population(tmp_path, header):
    path = saved(tmp_path, header + "a M YRI\nb F CEU\nc U YRI\n")
    assert al.read_labels(path, list("abc")).tolist() == ["YRI", "CEU", "YRI"]


def test_people_are_matched_by_id_in_any_spelling(tmp_path):
    path = saved(tmp_path, "1 11 0.5\n2 21 1.5\n11 111 2.5\n")
    for ids in (["111", "11", "21"], ["11_111", "1_11", "2_21"], ["11:111", "1:11", "2:21"]):
        assert match_people(ids, choose_trait(al.read_traits(path, ids))).y.tolist() == [2.5, 0.5, 1.5]
    assert match_people(["b", "c", "a"], pd.Series({"a": 1.5, "b": 7, "z": 3})).positions.tolist() == [0, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,y\n7,1\n10,2\n", "no person in common.*like 7, 10"),
        ("id,y\n3,1\n3,2\n4,5\n", "repeats the ids 3"),
        ("id,y\n3,5\n4,5\n", "constant"),
        ("id;y\n3;1,234\n4;5,678\n", "'1,234' for '3', which is ambiguous"),
        ("id,y\n3,1.5\n4,<2\n", "'<2' for '4', which is not a number"),
        ("id,y\n3,1.5\n4,inf\n", "not a number"),
        ("id,y\n3,1.5\n4,2,5\n007,3\n", "line 3"),
        ("id x y\n3 1.5 1\n4 2\n007 3 1\n", "line 3"),
        ("id,y,z\n3,1,1\n4,5,2\n007,1", "ends in the middle of line 4"),
        ("id,y,z\n3,1,1\n4,5,2\n", "several traits.*y, z"),
        ("id,y,y\n3,1,1\n4,5,2\n", "two columns named y"),
        ("id\n3\n4\n", "only ids"),
        ("id,y\n", "no rows"),
        ("\n\n", "empty"),
        ("id,y\n3,\0\n", "not a text file"),
    ],
)
def test_bad_traits_get_a_message_that_names_the_file(tmp_path, text, message):
    with pytest.raises(al.InputError, match=message) as error:
        match_people(IDS, choose_trait(al.read_traits(saved(tmp_path, text, encoding="latin1"), IDS)))
    assert "table.txt" in str(error.value)


def test_row_numbers_and_family_numbers_are_not_taken_for_ids(tmp_path):
    for trait in (pd.Series([1.5, 2.5, 3.5]), pd.Series([1.5, 2.5, 3.5], [1, 2, 3])):
        with pytest.raises(al.InputError, match="id"):
            match_people(["p_1", "p_2", "p_3"], trait)
    path = saved(tmp_path, "1 2 0.5\n2 1 1.5\n3 9 2.5\n")
    assert al.read_traits(path, ["1", "2", "3"])["trait1"].to_dict() == {"2": 0.5, "1": 1.5}


def test_choosing_a_trait():
    table = pd.DataFrame({"BMI": [1], "Height": [2]})
    assert [choose_trait(table, name).name for name in ("height", "BMI", "2")] == ["Height", "BMI", "Height"]
    with pytest.raises(al.InputError, match=r"no trait 'age'.*BMI, Height"):
        choose_trait(table, "age")


def test_constant_and_collinear_covariates_are_dropped_by_name(tmp_path):
    rng = np.random.default_rng(0)
    ids, age, site = (
        [f"p{n}" for n in range(40)],
        rng.integers(20, 70, 40),
        np.resize(["Oslo", "Rome", "rome", "Lima"], 40),
    )
    table = pd.DataFrame({"IID": ids, "age": age, "born": 2020 - age, "one": 1, "site": site, "none": np.nan})
    table.assign(north=site == "Oslo", pc=[np.nan, *rng.normal(size=39)]).to_csv(
        tmp_path / "x.csv", index=False
    )
    matched = match_people(ids, pd.Series(rng.normal(size=40), ids), al.read_covariates(tmp_path / "x.csv"))
    assert matched.covariate_names == ("age", "site=oslo", "site=rome", "pc")
    assert [note.rpartition(": ")[2] for note in matched.notes[-6:]] == [
        "for pc, p0.",
        "none.",
        "age, born, one, pc.",
        "site (3), north (2).",
        "one.",
        "born, north=true.",
    ]
    assert matched.positions.tolist() == list(range(1, 40))
    assert np.allclose(matched.covariates[:, 0], (age[1:] - age[1:].mean()) / age[1:].std())


def test_cases_alone_pass_only_where_allowed():
    cases = pd.Series(1, IDS)
    assert match_people(IDS, cases, cases_only_allowed=True).binary
    with pytest.raises(al.InputError, match="constant"):
        match_people(IDS, cases)


def test_labels_take_the_population_column(tmp_path):
    path = saved(
        tmp_path, "sample\tgender\tpop\nHG1\tmale\tAfrican American\nHG2\tfemale\tGBR\nHG3\tmale\t\n"
    )
    assert al.read_labels(path).to_dict() == {"HG1": "African American", "HG2": "GBR"}


def test_labels_whose_ids_come_last(tmp_path):
    path = saved(tmp_path, "sex,population,id\nM,YRI,a\nF,CEU,b\n")
    assert al.read_labels(path).to_dict() == {"a": "YRI", "b": "CEU"}


def test_a_header_is_seen_above_numbers_with_spaced_thousands(tmp_path):
    assert list(read_table(saved(tmp_path, "snp;bp\nrs1;1\xa0000\nrs2;2 000 000\n"))) == ["snp", "bp"]


def test_a_spoilt_first_row_is_not_taken_for_the_header(tmp_path):
    table = read_table(saved(tmp_path, "ID1,ID2,Kinship\np1,p2,#DIV/0!\n" + "p3,p4,0.25\n" * 3))
    assert (list(table), len(table)) == (["ID1", "ID2", "Kinship"], 4)


@pytest.mark.parametrize(
    "text",
    [
        'browser position chr1\ntrack name="a b"\nchr1\t1000\t5000\tone\nchr2\t0\t9\n',
        "chr1 1000 5000 one\nchr2 0 9\n",
        'Our regions\n\n"chrom";"start";"end";"name"\n"1";"1\xa0000";"5000";"one"\n2;0;9;\n',
        "name,end,start,chr\none,5000,1000,1\n,9,0,2\n",
    ],
)
def test_regions_as_people_save_them(tmp_path, text):
    assert read_regions(saved(tmp_path, text)).to_numpy().tolist() == [
        ["1", 1001, 5000, "one"],
        ["2", 1, 9, "2:0-9"],
    ]


def test_regions_in_a_workbook(tmp_path):
    table = pd.DataFrame({"gene": ["one", None], "chrom": [1, 2], "start": [1000, 0], "end": [5000, 9]})
    table.to_excel(tmp_path / "regions.xlsx", index=False)
    expected = [["1", 1001, 5000, "one"], ["2", 1, 9, "2:0-9"]]
    assert read_regions(tmp_path / "regions.xlsx").to_numpy().tolist() == expected


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("FID ID1 ID2 N_SNP Z0 Phi HetHet IBS0 Kinship Error", "f 007 3 900 1.000 0.0000 0.2 0.001 0.25 1"),
        ("FID1 ID1 FID2 ID2 N_SNP HetHet IBS0 Kinship", "f 007 g 3 900 0.2 0.001 0.25"),
        ("first second relatedness", "007 3 0.5"),
        ("relatedness first second note", "0.5 007 3 sisters"),
    ],
)
def test_pairs_of_relatives_or_a_header_with_none(tmp_path, header, row):
    pairs = given_pairs(saved(tmp_path, f"{header}\n{row}\n"), pd.Index(IDS))
    assert pairs.to_numpy().tolist() == [["007", "3", 0.5]]
    assert given_pairs(saved(tmp_path, f"{header}\n"), pd.Index(IDS)) is None


def test_a_spoilt_first_region_is_not_taken_for_a_header(tmp_path):
    with pytest.raises(al.InputError, match="line 1: the position '#REF!'"):
        read_regions(saved(tmp_path, "1,#REF!,5000\n2,0,9\n"))


def test_written_text_stays_text():
    table = pd.DataFrame({"=id": ["=1+1", "a\tb", None], "x": [-0.5, np.nan, 1e-9], "n": [1, -2, 3]})
    assert table_text(table) == "'=id\tx\tn\n'=1+1\t-0.5\t1\na b\tNA\t-2\nNA\t1e-09\t3\n"
    assert json.loads(json_text({"a": np.array([np.nan, 1]), "b": np.bool_(True)})) == {
        "a": [None, 1],
        "b": True,
    }


@given(
    ids=st.lists(st.text('ab0=+-@",;é ', min_size=1).map(str.strip).filter(bool), min_size=1, max_size=8),
    value=st.floats(-1e9, 1e9),
)
def test_written_tables_read_back(tmp_path_factory, ids, value):
    path = tmp_path_factory.mktemp("table") / "x.tsv.gz"
    write_table(pd.DataFrame({"id": ids, "x": value}), path)
    table = read_table(path)
    assert table["id"].tolist() == ids
    assert table["x"].astype(float).to_numpy() == pytest.approx(value, rel=1e-7)


@pytest.mark.parametrize(
    "header",
    [
        "Family ID,Individual ID",
        "famid,subjid",
        "ID_1,ID_2",
        "pedigree,person",
        "sample_id,subject_id",
        "ID1,ID2",
    ],
)
def test_two_id_columns_by_any_usual_name(tmp_path, header):
    path = saved(tmp_path, f"{header}, body  mass \nx1,a,1.5\nx2,b ,2.5\n")
    assert al.read_traits(path, ["b", "a"]).to_dict() == {"body mass": {"a": 1.5, "b": 2.5}}


@pytest.mark.parametrize("name", ["", "Unnamed: 0", "X"])
def test_saved_row_numbers_are_not_numeric_ids(tmp_path, name):
    ids = ["1", "2", "3"]
    path = saved(tmp_path, f"{name},tag,y\n1,3,0.5\n2,1,1.5\n3,2,2.5\n")
    assert al.read_traits(path, ids).to_dict() == {"y": {"3": 0.5, "1": 1.5, "2": 2.5}}
    with pytest.raises(al.InputError, match="Row numbers are not ids"):
        al.read_traits(saved(tmp_path, f"{name},y\n1,0.5\n2,1.5\n3,2.5\n"), ids)
    with pytest.raises(al.InputError, match="row number"):
        match_people(ids, pd.Series([np.nan, 1.5, 2.5, 3.5]).dropna())


SHEETS = {
    "sample\tpop\tsuper_pop\tgender\t\t": "{id}\t{pop}\t{region}\tmale",
    "FamilyID SampleID FatherID MotherID Sex Population Superpopulation": "f {id} 0 0 1 {pop} {region}",
    "Sample name\tSex\tBiosample ID\tPopulation code\tPopulation name\tSuperpopulation code\tData": (
        "{id}\tmale\t\t{pop}\tSome people\t{region}\tPhase 3,High coverage"
    ),
    "s\tqc.depth\thgdp_tgp_meta.Project\thgdp_tgp_meta.Population\thgdp_tgp_meta.Genetic.region": (
        "{id}\t31.5\t1000 Genomes\t{pop}\t{region}"
    ),
}
PEOPLE = pd.DataFrame({"family": "", "population": "", "sex": "U"}, pd.Index(list("abcd"), name="id"))


@pytest.mark.parametrize("header", SHEETS)
def test_a_name_may_come_from_any_column_of_a_label_sheet(tmp_path, header):
    people = zip("abcd", ["YRI", "ASW", "CEU", "TSI"], ["AFR", "AFR", "EUR", "EUR"], strict=True)
    lines = [SHEETS[header].format(id=name, pop=pop, region=region) for name, pop, region in people]
    path = saved(tmp_path, "\n".join([header, *lines, ""]))
    assert al.read_labels(path).to_dict() == {"a": "YRI", "b": "ASW", "c": "CEU", "d": "TSI"}
    found = labelled([PEOPLE], path, [], ["ASW", "afr", "EUR"], [])[0]
    assert found["population"].tolist() == ["AFR", "ASW", "EUR", "EUR"]


def test_columns_that_disagree_on_a_name_ask(tmp_path):
    path = saved(tmp_path, "id pop said found\na P X X\nb P X Y\nc Q Y Y\n")
    with pytest.raises(al.InputError, match=r"said, found differ on who is 'X'.*label_columns"):
        labelled([PEOPLE], path, [], ["X", "Y"], [])
    assert labelled([PEOPLE], path, ["found"], ["X", "Y"], [])[0]["population"].tolist() == [*"XYY", ""]
    assert al.read_labels(path, column="said").tolist() == list("XXY")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_read_as_often_as_needed_and_can_be_used_again(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    for data, value in [(b"id y\na 1.5\n", 1.5), (gzip.compress(b"id y\na 2.5\n"), 2.5)]:
        reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
        writer = os.open(pipe, os.O_WRONLY)
        os.write(writer, data)
        threading.Timer(0.2, os.close, [writer]).start()
        assert [al.read_traits(pipe)["y"].item() for _ in range(2)] == [value, value]
        os.close(reader)
