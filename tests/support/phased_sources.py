"""Phased source populations, real and coalescent, from which `al.simulate` makes mosaics."""

from dataclasses import replace
from pathlib import Path

import msprime
import numpy as np
import pandas as pd

import admixlab as al
from admixlab.core.study import GenotypeArray, References, Study
from tests.support.dense_keys import read_chr2

KEPT = Path(__file__).parents[2] / ".simulations"  # a coalescent takes a minute or more
HAPMAP = {
    "continental": {"A": ["YRI"], "B": ["CEU"], "C": ["CHB", "JPT"]},
    "close": {"A": ["GIH"], "B": ["CEU", "TSI"], "C": ["CHB", "JPT"]},
}


def study_of(markers, haplotypes, ancestry):
    """A study with references alone. `haplotypes` are [marker, person, 2]."""
    names = tuple(pd.unique(np.asarray(ancestry)))
    counted = np.stack([haplotypes[:, np.asarray(ancestry) == name].sum(axis=(1, 2)) for name in names], 1)
    totals = 2 * pd.Series(ancestry).value_counts()[list(names)].to_numpy()
    ids = pd.Index([f"R{index:05}" for index in range(len(ancestry))], name="id")
    people = pd.DataFrame({"sex": "F", "ancestry": np.asarray(ancestry)}, ids)
    nobody = pd.DataFrame({"sex": [], "status": []}), GenotypeArray(haplotypes[:, :0])
    counts = np.stack([counted, totals - counted], axis=2)
    return Study(nobody[0], markers, names, nobody[1], counts, References(people, GenotypeArray(haplotypes)))


def hapmap(data, kind):
    labels = pd.concat([al.read_labels(data / f"chr2/{name}.tsv") for name in ("labels", "more.labels")])
    named = {population: name for name, each in HAPMAP[kind].items() for population in each}
    donors, more = read_chr2(data, "donors", cohort=["YRI", "CEU", "CHB", "JPT"]), read_chr2(data, "more")
    others = read_chr2(data, "reference", cohort=["YRI", "CEU", "CHB"], ref="donors")
    rows = np.arange(len(donors.markers))
    parts = []
    for study in (donors, more, others):
        turned = (study.markers["counted"] != donors.markers["counted"]).to_numpy()[:, None, None]
        parts.append(study.genotypes.haplotypes(rows) ^ turned)
    ancestry = labels[np.concatenate([study.people.index for study in (donors, more, others)])].map(named)
    kept = np.flatnonzero(ancestry.notna())[np.argsort(ancestry.dropna().to_numpy(), kind="stable")]
    return study_of(donors.markers, np.hstack(parts)[:, kept], ancestry.iloc[kept])


def coalescent(kind, people, snps=None, ancestries=3, megabases=30):
    """`continental` is out of Africa without migration; `close` is populations 200 generations apart.

    With `snps`, an array of that many common SNPs; otherwise every site.
    """
    path = KEPT / f"{kind}-{people}-{ancestries}-{megabases}.npz"
    if not path.exists():
        KEPT.mkdir(exist_ok=True)
        np.savez(path, **_simulated(kind, people, ancestries, megabases))
    with np.load(path) as kept:
        packed, bp = kept["packed"], kept["bp"]
    frequency = np.bitwise_count(packed).sum(axis=1) / (2 * people * ancestries)
    rows = np.flatnonzero((np.diff(bp, prepend=0) > 0) & (abs(frequency - 0.5) < (0.45 if snps else 0.5)))
    rows = np.sort(np.random.default_rng(0).choice(rows, snps, replace=False)) if snps else rows
    markers = pd.DataFrame({"chrom": "1", "bp": bp[rows], "cm": bp[rows] / 1e6})
    markers = markers.assign(id="s" + markers["bp"].astype(str), counted="G", other="A")
    alleles = np.unpackbits(packed[rows], axis=1, count=2 * people * ancestries).view(np.int8)
    names = np.repeat([chr(ord("A") + k) for k in range(ancestries)], people)
    return study_of(markers, alleles.reshape(len(rows), -1, 2), names)


def _simulated(kind, people, ancestries, megabases):
    history, names = msprime.Demography(), [f"P{k}" for k in range(ancestries)]
    if kind == "close":
        for name in [*names, "root"]:
            history.add_population(name=name, initial_size=10_000)
        history.add_population_split(200, derived=names, ancestral="root")
    else:  # Gutenkunst et al. (2009)
        sizes = {"P0": 12_300, "P1": 29_725, "P2": 54_090, "out": 2100, "modern": 12_300, "root": 7300}
        for name, size in sizes.items():
            history.add_population(
                name=name, initial_size=size, growth_rate={"P1": 0.004, "P2": 0.0055}.get(name, 0)
            )
        history.add_population_split(848, derived=["P1", "P2"], ancestral="out")
        history.add_population_split(5600, derived=["P0", "out"], ancestral="modern")
        history.add_population_split(8800, derived=["modern"], ancestral="root")
    trees = msprime.sim_ancestry(
        dict.fromkeys(names, people),
        demography=history,
        sequence_length=megabases * 1e6,
        recombination_rate=1e-8,
        random_seed=1,
    )
    trees = msprime.sim_mutations(trees, 1.25e-8, random_seed=1, model=msprime.BinaryMutationModel())
    packed = np.array([np.packbits(site.genotypes.astype(np.uint8)) for site in trees.variants(copy=False)])
    return {"packed": packed, "bp": trees.tables.sites.position.astype(int)}


def mosaics(source, references, generations=12, people=200, **settings):
    """Phased, with everyone 20% A, 50% B and 30% C."""
    usual = {
        "shares": [0.2, 0.5, 0.3],
        "share_sd": 0,
        "generations_sd": 0,
        "phased": True,
        "cases": 0,
        "seed": 7,
    }
    return al.simulate(
        source,
        design="mosaic",
        references=references,
        generations=generations,
        people=people,
        **usual | settings,
    )


def without_phase(simulation):
    study = simulation.study
    counts = study.genotypes.counts(np.arange(len(study.markers)))
    return replace(simulation, study=replace(study, genotypes=GenotypeArray(counts)))
