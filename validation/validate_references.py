"""Flawed references, on mosaics of HapMap haplotypes and on the 1000 Genomes exomes."""

from dataclasses import replace

import numpy as np

import admixlab as al
from benchmarks.tables import data_folder
from tests.support import dense_keys as keys
from tests.support.dense_accuracy import against_key, against_truth
from tests.support.phased_sources import hapmap, mosaics, without_phase
from tests.support.spoilt_references import clean_and_spoilt, fstc_of
from validation.rows import SHORT_CHAIN


def measure():
    if data := data_folder():
        yield from spoilt(data)
        yield from clean(data)
        yield from native_american(data)


def spoilt(data):
    phased = mosaics(hapmap(data, "continental"), 96, generations=8)
    for evidence in ("haplotypes", "windows", "markers"):
        simulation = phased if evidence == "haplotypes" else without_phase(phased)
        studies = clean_and_spoilt(simulation.study, 60, phased=simulation is phased)[:2]
        runs = [al.infer(study, evidence=evidence, **SHORT_CHAIN) for study in studies]
        r2 = [np.mean([against_truth(run, simulation, name)[0] for name in run.ancestries]) for run in runs]
        yield {
            "evidence": evidence,
            "change in proportions": f"{(runs[1].shares - runs[0].shares).mean().abs().max():.3f}",
            "F_STC: clean, flawed": ", ".join(f"{fstc_of(run.references.allele_counts):.3f}" for run in runs),
            "r2: clean, flawed": ", ".join(f"{each:.3f}" for each in r2),
        }


def clean(data):
    """A study with fingerprints counts as trained, and so is not cleaned."""
    simulations = {
        "HapMap YRI and CEU": keys.donor_mosaics(data, people=200, shares=[0.8]),
        "HapMap YRI, CEU and CHB": keys.donor_mosaics(data, keys.THREE, people=200),
        "HapMap YRI, CEU and East Asians, drawn afresh": mosaics(hapmap(data, "continental"), 96),
        "HapMap GIH, Europeans and East Asians": mosaics(hapmap(data, "close"), 66),
        "simulated, 500 of each": al.simulate(people=200, references=500),
    }
    for name, simulation in simulations.items():
        studies = simulation.study, replace(simulation.study, fingerprints={"uncleaned": ""})
        runs = [al.infer(study, **SHORT_CHAIN) for study in studies]
        r2 = [np.mean([against_truth(run, simulation, name)[0] for name in run.ancestries]) for run in runs]
        report = runs[0].references.report
        done = {} if report is None else report["action"].value_counts()
        yield {
            "references as published": name,
            "what was done": "; ".join(f"{n} {action}" for action, n in done.items()) or "nothing",
            "r2: cleaned, not cleaned": ", ".join(f"{each:.4f}" for each in r2),
        }


def native_american(data):
    for source in ("CHB", "PEL"):
        study = keys.read_kg3(data, "PUR", keys.KG3_THREE | {"NAT": [source]})
        run = al.infer(study, **SHORT_CHAIN)
        r2 = {
            name: against_key(run, study.markers, data / "kg3/key.tracts.PUR.tsv", name)
            for name in run.ancestries
        }
        row = {"kg3 PUR, with NAT from": source, "mean NAT proportion": f"{run.shares['NAT'].mean():.3f}"}
        yield row | {
            f"r2 with the key, {name}": "{:.3f} +- {:.3f}".format(*each) for name, each in r2.items()
        }
