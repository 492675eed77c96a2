"""The dense cohorts of ADMIXLAB_TEST_DATA, and comparing runs with their tables of tracts."""

from dataclasses import replace

import numpy as np
import pandas as pd

import admixlab as al
from admixlab.core.genome import nearest_loci
from admixlab.core.study import GenotypeArray, References

TWO = {"AFR": ["YRI"], "EUR": ["CEU"]}
THREE = TWO | {"EAS": ["CHB"]}
KG3_TWO = {"AFR": ["YRI", "ESN"], "EUR": ["CEU", "GBR"]}
KG3_THREE = {"AFR": ["YRI", "ESN"], "EUR": ["CEU", "GBR", "IBS"], "NAT": ["CHB"]}


def read_chr2(data, name, ancestry=TWO, ref="reference", **options):
    folder = data / "chr2"
    files = {"ref": folder / f"{ref}.vcf.gz", "labels": folder / "labels.tsv", "map": folder / "chr2.map"}
    return al.read_study(folder / f"{name}.vcf.gz", ancestry=ancestry, **files, **options)


def read_kg3(data, cohort, ancestry):
    files = data / "kg3"
    return al.read_study(
        files / "kg3.bed", labels=files / "labels.tsv", cohort=cohort, ancestry=ancestry, map="GRCh37"
    )


def donor_mosaics(data, ancestry=TWO, **settings):
    """A simulation whose people are mosaics of the donors, and whose references are the usual ones."""
    names = {population: name for name, (population,) in ancestry.items()}
    study = read_chr2(data, "donors", ancestry, cohort=list(names))
    labels = al.read_labels(data / "chr2/labels.tsv")
    donors = References(study.people.assign(ancestry=labels[study.people.index].map(names)), study.genotypes)
    simulation = al.simulate(replace(study, references=donors), design="mosaic", references=0, **settings)
    cohort = replace(study, people=simulation.study.people, genotypes=simulation.study.genotypes)
    return replace(simulation, study=cohort)


def all_haplotypes(data):
    """A study whose references are the donors too, for each replicate to split afresh."""
    study = read_chr2(data, "donors", cohort=["YRI", "CEU"])
    labels = al.read_labels(data / "chr2/labels.tsv")[study.people.index].map({"YRI": "AFR", "CEU": "EUR"})
    markers = np.arange(len(study.markers))
    haplotypes = np.hstack([source.genotypes.haplotypes(markers) for source in (study.references, study)])
    people = pd.concat([study.references.people, study.people[["sex"]].assign(ancestry=labels)])
    return replace(study, references=References(people, GenotypeArray(haplotypes)))


def thinned(study, step):
    return study.without(markers=study.markers["id"][np.arange(len(study.markers)) % step > 0])


def unphased(study):
    counts = study.references.genotypes.counts(np.arange(len(study.markers)))
    return replace(study, references=References(study.references.people, GenotypeArray(counts)))


def key_copies(path, ids, loci, ancestry):
    """[person, locus]: copies of an ancestry in a table of tracts, or NaN where it lacks either haplotype."""
    tracts = pd.read_csv(path, sep="\t", dtype={"chrom": str})
    tracts = tracts[tracts["id"].isin(ids)]
    copies, known = np.zeros((2, len(ids), len(loci)), np.int8)
    rows, bp = loci.groupby("chrom", observed=True).indices, loci["bp"].to_numpy()
    for tract in tracts.itertuples():
        on = rows.get(tract.chrom, np.empty(0, int))
        inside = ids.get_loc(tract.id), on[(bp[on] >= tract.start_bp) & (bp[on] <= tract.end_bp)]
        known[inside] += 1
        copies[inside] += tract.ancestry == ancestry
    return np.where(known == 2, copies, np.nan)


def dosage_at(run, loci, ancestry):
    return run.local.dosage(run.ancestry_index(ancestry))[:, nearest_loci(run.local.loci, loci)]


def r2(dosage, copies):
    """Over all people and loci with a key, and its jackknife standard error over people."""
    known = ~np.isnan(copies)
    x, y = np.where(known, dosage, 0), np.where(known, copies, 0)
    sums = np.array([part.sum(axis=1, dtype=float) for part in (known, x, y, x * x, y * y, x * y)])
    sums = sums[:, sums[0] > 0]
    n, x, y, xx, yy, xy = sums.sum(axis=1, keepdims=True) - np.column_stack([np.zeros(6), sums])
    values = (n * xy - x * y) ** 2 / ((n * xx - x * x) * (n * yy - y * y))
    return values[0], values[1:].std() * np.sqrt(len(values) - 2)


def with_fewer_references(study, size):
    """The first `size` reference people of each ancestry."""
    people = study.references.people
    kept = np.flatnonzero(people.groupby("ancestry").cumcount() < size)
    values, labels = (
        study.references.genotypes.haplotypes(np.arange(len(study.markers)))[:, kept],
        people.iloc[kept],
    )
    counted = np.stack(
        [values[:, labels["ancestry"] == name].sum(axis=(1, 2)) for name in study.ancestries], 1
    )
    return replace(
        study,
        references=References(labels, GenotypeArray(np.ascontiguousarray(values))),
        reference_counts=np.stack([counted, 2 * size - counted], axis=2),
    )
