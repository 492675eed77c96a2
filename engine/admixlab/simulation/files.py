"""Writing a simulation: ordinary genotype files, the traits, and the truth."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from admixlab.core.settings.simulate import FileSettings
from admixlab.core.study import Genotypes, Study
from admixlab.io.compressing import gzip_member
from admixlab.io.genotype_writers import Genotyped, write_bed, write_eigenstrat, write_pgen, write_vcf
from admixlab.io.writing import table_text, write_json, write_table
from admixlab.runtime.arrays import slices
from admixlab.runtime.errors import InputError
from admixlab.runtime.outputs import FilePath, Writers, write_together
from admixlab.simulation.cohort import Simulation
from admixlab.simulation.truth import Truth

Arguments = dict[str, Any]
ENDINGS = {
    "bed": (".bed", ".bim", ".fam"),
    "pgen": (".pgen", ".pvar", ".psam"),
    "vcf": (".vcf.gz",),
    "eigenstrat": (".geno", ".snp", ".ind"),
}
WRITE: dict[str, Callable[..., None]] = {"bed": write_bed, "pgen": write_pgen, "vcf": write_vcf}


def write_simulation(simulation: Simulation, prefix: FilePath, **values: Any) -> Arguments:
    """Write the files PREFIX.*, given FileSettings. Returns the arguments of `read_study` for them."""
    settings = FileSettings(**values)
    writers, reading = _genotype_writers(simulation.study, str(prefix), settings.format)
    traits: Writers = {
        (".pheno.tsv",): partial(write_table, simulation.traits.dropna(axis=1, how="all").reset_index())
    }
    write_together(prefix, writers | traits | _truth_writers(simulation, settings.tracts), private=True)
    return reading


def reading_arguments(study: Study, prefix: FilePath) -> Arguments:
    """What `write_simulation` returns, without writing."""
    return _genotype_writers(study, str(prefix), FileSettings.format)[1]


def _genotype_writers(study: Study, prefix: str, form: str) -> tuple[Writers, Arguments]:
    cohort = Genotyped(study.people, study.markers, study.genotypes)
    references, counted = study.references, study.reference_counts.any()
    reading: Arguments = {"ancestry": list(study.ancestries)} if counted else {"no_references": True}
    if form == "eigenstrat" or (counted and references is None):
        if study.genotypes.phased:
            raise InputError(
                "EIGENSTRAT files hold no phase. Choose pgen or vcf, with reference people.", "format"
            )
        if len(study.ancestries) != 2:
            raise InputError("EIGENSTRAT files hold counts for two ancestries. Choose bed or vcf.", "format")
        write = partial(write_eigenstrat, cohort, reference_counts=study.reference_counts)
        return {ENDINGS["eigenstrat"]: write}, {"genotypes": f"{prefix}.geno"} | reading
    form = _holding_phase(form, study.genotypes)
    writers: Writers = {ENDINGS[form]: partial(WRITE[form], cohort)}
    files = {"genotypes": prefix + ENDINGS[form][0]}
    if form == "vcf":
        writers[(".map",)] = partial(write_table, study.markers[["chrom", "id", "cm", "bp"]], header=False)
        files["map"] = f"{prefix}.map"
    if references is not None:
        form = _holding_phase(form, references.genotypes)
        sample = Genotyped(references.people.assign(status=np.nan), study.markers, references.genotypes)
        writers[tuple(f".ref{ending}" for ending in ENDINGS[form])] = partial(WRITE[form], sample)
        labels = pd.DataFrame({"id": references.people.index, "population": references.people["ancestry"]})
        writers[(".labels.tsv",)] = partial(write_table, labels)
        files |= {"ref": f"{prefix}.ref{ENDINGS[form][0]}", "labels": f"{prefix}.labels.tsv"}
    return writers, files | reading


def _holding_phase(form: str, genotypes: Genotypes) -> str:
    return "pgen" if form == "bed" and genotypes.phased else form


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
