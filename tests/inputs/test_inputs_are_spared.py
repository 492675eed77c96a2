from pathlib import Path

import pytest

from admixlab.cli import main
from admixlab.runtime.outputs import check_writable

SIMULATE = "simulate --people 20 --markers 200 --format eigenstrat --out s"
PAR = "genotypename: s.geno\nsnpname: s.snp\nindivname: s.ind\n"


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(SIMULATE.split()) == 0
    assert main(["export", "s.truth.nc", "--format", "msp", "--without-phase", "--out", "s"]) == 0
    Path("s.par").write_text(PAR)
    Path("s.scan.tsv").write_bytes(Path("s.pheno.tsv").read_bytes())
    return contents()


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("infer s.geno --out s.geno", "replace an input"),
        ("infer s.geno --out ./s.ind", "replace an input"),
        ("infer --par s.par --out s.snp", "replace an input"),
        ("import s.msp.tsv --out s.msp.tsv", "replace an input"),
        ("scan s.truth.nc --pheno s.scan.tsv --out s", "replace an input"),
        ("export s.truth.nc --out ./", "only a folder"),
    ],
)
def test_no_command_writes_over_its_inputs(files, capsys, command, message):
    assert main(command.split()) == 1
    assert message in capsys.readouterr().err
    assert contents() == files
    check_writable("s.geno")  # the next command is free to


def test_an_earlier_output_is_still_replaced(files):
    assert main([*SIMULATE.split(), "--seed", "5"]) == 0
    assert contents()["s.geno"] != files["s.geno"]
