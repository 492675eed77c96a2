"""Writing a simulation: ordinary genotype files, the traits, and the truth."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from admixlab.core.settings.simulate import FileSettings
from admixlab.core.study import Study
from admixlab.io.writing import gzip_member, table_text, write_json, write_table
from admixlab.runtime.arrays import slices
from admixlab.runtime.errors import InputError
from admixlab.runtime.outputs import FilePath, Writers, write_together
from admixlab.simulation import formats
from admixlab.simulation.cohort import Simulation
from admixlab.simulation.truth import Truth

ENDINGS = {
    "bed": (".bed", ".bim", ".fam"),
    "pgen": (".pgen", ".pvar", ".psam"),
    "vcf": (".vcf.gz",),
    "eigenstrat": (".geno", ".snp", ".ind"),
}
WRITE: dict[str, Callable[..., None]] = {
    "bed": formats.write_bed,
    "pgen": formats.write_pgen,
    "vcf": formats.write_vcf,
}


def write_simulation(simulation: Simulation, prefix: FilePath, **values: Any) -> list[str]:
    """Write the files PREFIX.*, given FileSettings. Returns `admixlab infer`'s arguments for them."""
    settings = FileSettings(**values)
    writers, words = _genotype_writers(simulation.study, str(prefix), settings.format)
    traits: Writers = {
        (".pheno.tsv",): partial(write_table, simulation.traits.dropna(axis=1, how="all").reset_index())
    }
    write_together(prefix, writers | traits | _truth_writers(simulation, settings.tracts))
    return words


def infer_arguments(study: Study, prefix: FilePath, **values: Any) -> list[str]:
    """What `write_simulation` returns, without writing."""
    return _genotype_writers(study, str(prefix), FileSettings(**values).format)[1]


def _genotype_writers(study: Study, prefix: str, form: str) -> tuple[Writers, list[str]]:
    cohort = formats.Sample(study.people, study.markers, study.genotypes)
    references, counted = study.references, study.reference_counts.any()
    names = [word for name in study.ancestries for word in ("--ancestry", name)]
    if form == "eigenstrat" or (counted and references is None):
        if len(study.ancestries) != 2:
            raise InputError("EIGENSTRAT files hold counts for two ancestries. Choose bed or vcf.", "format")
        write = partial(formats.write_eigenstrat, reference_counts=study.reference_counts)
        return {ENDINGS["eigenstrat"]: partial(write, cohort)}, [
            f"{prefix}.geno",
            *(names if counted else ["--no-references"]),
        ]
    writers: Writers = {ENDINGS[form]: partial(WRITE[form], cohort)}
    words = [prefix + ENDINGS[form][0]]
    if form == "vcf":
        writers[(".map",)] = partial(write_table, study.markers[["chrom", "id", "cm", "bp"]], header=False)
        words += ["--map", f"{prefix}.map"]
    if references is None:
        return writers, [*words, "--no-references"]
    if form == "bed" and references.genotypes.phased:
        form = "pgen"
    sample = formats.Sample(references.people.assign(status=np.nan), study.markers, references.genotypes)
    writers[tuple(f".ref{ending}" for ending in ENDINGS[form])] = partial(WRITE[form], sample)
    labels = pd.DataFrame({"id": references.people.index, "population": references.people["ancestry"]})
    writers[(".labels.tsv",)] = partial(write_table, labels)
    return writers, [
        *words,
        "--ref",
        f"{prefix}.ref{ENDINGS[form][0]}",
        "--labels",
        f"{prefix}.labels.tsv",
        *names,
    ]


def _truth_writers(simulation: Simulation, with_tracts: bool) -> Writers:
    truth = simulation.truth
    frequencies = pd.DataFrame(truth.frequencies, columns=truth.shares.columns).add_prefix("frequency_")
    summary = {
        "h2": truth.h2,
        "fstc": truth.fstc,
        "risk_loci": truth.risk_loci,
        "settings": simulation.settings,
    }
    people = pd.concat([truth.shares, truth.people], axis=1).reset_index()
    writers: Writers = {
        (".truth.json",): partial(write_json, summary),
        (".truth.people.tsv",): partial(write_table, people),
        (".truth.markers.tsv",): partial(write_table, simulation.study.markers.join(frequencies)),
        (".truth.nc",): lambda path: simulation.true_run().save(path),
    }
    return {**writers, (".truth.tracts.tsv.gz",): partial(_write_tracts, truth)} if with_tracts else writers


def _write_tracts(truth: Truth, path: Path) -> None:
    with path.open("wb") as handle:
        for people in slices(len(truth.people), 500):
            handle.write(gzip_member(table_text(truth.tracts(people), header=not people.start).encode()))
