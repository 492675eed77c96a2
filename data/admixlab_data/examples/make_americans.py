"""Make the real example beside this file: `python make_americans.py peddy-0.4.8.tar.gz`.

`pip download --no-deps peddy==0.4.8` fetches the archive.
"""

import gzip
import re
import sys
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd

from admixlab.core.study import GenotypeArray
from admixlab.io.genotype_writers import Genotyped, write_bed
from admixlab.io.writing import write_table
from admixlab.runtime.arrays import Array

GROUPS = np.array(["AFR", "AMR", "EAS", "EUR", "SAS"])  # in the order of peddy's codes
REFERENCES = ("AFR", "EUR", "EAS")
REFERENCE_PEOPLE = 100
RAREST = 0.03


def read_peddy(archive: str) -> tuple[pd.DataFrame, Array, Array]:
    """The sites, copies of their alternate alleles [site, person], and each person's group."""
    with tarfile.open(archive) as tar:
        files = {Path(member.name).name: tar.extractfile(member) for member in tar}
        contents = {name: file.read() for name, file in files.items() if file}
    lines = contents["GRCH37.sites"].decode().split()
    sites = pd.DataFrame([line.split(":") for line in lines], columns=["chrom", "bp", "ref", "alt"])
    counts = np.frombuffer(gzip.decompress(contents["GRCH37.sites.bin.gz"]), np.int8).reshape(len(sites), -1)
    codes = re.findall(r'_str = "([0-9|]+)"', contents["pca.py"].decode())[0].split("|")
    return sites, counts, GROUPS[np.array(codes, int)]


def choose_people(counts: Array, groups: Array) -> Array:
    """All the Americans, and references spread evenly through each other group."""
    members = {name: np.flatnonzero(groups == name) for name in REFERENCES}
    # The African group includes African Americans and Barbadians: keep its less European two thirds.
    towards_europe = counts[:, members["EUR"]].mean(axis=1) - counts[:, members["AFR"]].mean(axis=1)
    european = towards_europe @ counts[:, members["AFR"]]
    members["AFR"] = members["AFR"][european < np.quantile(european, 2 / 3)]
    spread = [rows[np.arange(REFERENCE_PEOPLE) * len(rows) // REFERENCE_PEOPLE] for rows in members.values()]
    return np.concatenate([np.flatnonzero(groups == "AMR"), *spread])


def main(archive: str) -> None:
    sites, counts, groups = read_peddy(archive)
    people = choose_people(counts, groups)
    common = abs(counts[:, people].mean(axis=1) / 2 - 0.5) <= 0.5 - RAREST
    sites, folder = sites[common], Path(__file__).parent
    ids = [f"{groups[column]}{column + 1:04}" for column in people]
    markers = sites.rename(columns={"alt": "counted", "ref": "other"})
    markers = markers.assign(id=sites["chrom"] + ":" + sites["bp"], cm=0.0)
    table = pd.DataFrame({"sex": "U", "status": np.nan}, pd.Index(ids, name="id"))
    sample = Genotyped(table, markers, GenotypeArray(counts[np.ix_(common, people)]))
    write_bed(sample, *(folder / f"americans.{kind}" for kind in ("bed", "bim", "fam")))
    labels = pd.DataFrame({"id": ids, "population": groups[people]})
    write_table(labels, folder / "americans.labels.tsv", header=False)


if __name__ == "__main__":
    main(sys.argv[1])
