"""`check` finds planted faults, and raises next to no flags on clean studies."""

from collections import Counter
from dataclasses import replace

import numpy as np

import admixlab as al
from admixlab.ancestry.markers import information
from admixlab.ancestry.starting import reference_frequencies
from admixlab.checks.duplicates import MARKERS, find_duplicates
from admixlab.core.study import MISSING, GenotypeArray
from benchmarks.tables import data_folder

REPLICATES = 20
FAULTS = 5


def with_faults(study, seed, among=1500):
    """The study with FAULTS of each kind, and their ids by the check that should find them.

    Faulty markers are drawn from the `among` most informative.
    """
    rng = np.random.default_rng(seed)
    genotypes, people = study.genotypes.counts(np.arange(len(study.markers))).copy(), study.people.copy()
    counts, chrom = study.reference_counts.copy(), study.markers["chrom"].to_numpy()
    ranked = np.argsort(-information(reference_frequencies(counts)))
    swapped, moved = rng.permutation(ranked[chrom[ranked] != "X"][:among])[: 2 * FAULTS].reshape(2, -1)
    genotypes[swapped] = np.array([2, 1, 0, MISSING], np.int8)[genotypes[swapped]]
    # Each moved marker takes over the row of one on another chromosome.
    free = np.setdiff1d(np.flatnonzero(chrom != "X"), [swapped, moved])
    places = [
        rng.choice(part[chrom[part] != chrom[row]]) for row, part in zip(moved, _deal(free), strict=True)
    ]
    genotypes[places], counts[places] = genotypes[moved], counts[moved]

    missexed, originals, copies = rng.permutation(len(people))[: 3 * FAULTS].reshape(3, -1)
    people.iloc[copies] = people.iloc[originals].to_numpy()
    noise = rng.random((len(genotypes), FAULTS))
    retyped = np.where(noise < 0.01, rng.integers(3, size=noise.shape), genotypes[:, originals])
    genotypes[:, copies] = np.where(noise > 0.95, MISSING, retyped)
    ids = study.markers["id"].to_numpy()
    planted = {"freqcheck": ids[swapped], "mapcheck": ids[places], "duplicates": people.index[copies]}
    if (chrom == "X").any():
        people.loc[people.index[missexed], "sex"] = np.where(people["sex"].iloc[missexed] == "M", "F", "M")
        planted["sex"] = people.index[missexed]
    faulty = replace(study, people=people, genotypes=GenotypeArray(genotypes), reference_counts=counts)
    return faulty.without(markers=ids[moved]), {name: set(found) for name, found in planted.items()}


def _deal(rows):
    return [rows[start::FAULTS] for start in range(FAULTS)]


def _row(name, studies, among):
    clean_flags, found, total, others = [], Counter(), Counter(), 0
    cache = {}
    for seed, study in enumerate(studies):
        if study not in cache:
            cache[study] = al.check(study).flags
            clean_flags.append(len(cache[study]))
        faulty, planted = with_faults(study, seed, among)
        flags = al.check(faulty).flags
        for check, ids in planted.items():
            total[check] += len(ids)
            found[check] += len(ids & set(flags["id"]))
        others += len(set(flags["id"]) - set(cache[study]["id"]) - set().union(*planted.values()))
    faults = {"freqcheck": "swapped", "mapcheck": "misplaced", "sex": "wrong sex", "duplicates": "duplicate"}
    return {
        "study": name,
        "flags when clean": f"{sum(clean_flags)} in {len(clean_flags)}",
        **{
            fault: f"{found[check]} of {total[check]}" if total[check] else "no X"
            for check, fault in faults.items()
        },
        "other new flags": others,
    }


def _biobank_duplicates(people=100_000, pairs=1000):
    rng = np.random.default_rng(1)
    genotypes = np.array([rng.binomial(2, p, people).astype(np.int8) for p in rng.uniform(0.2, 0.8, MARKERS)])
    genotypes[:, pairs : 2 * pairs] = genotypes[:, :pairs]
    for row in genotypes:
        row[rng.integers(people, size=people // 100)] = rng.integers(3, size=people // 100)
        row[rng.integers(people, size=people // 20)] = MISSING
    found = find_duplicates(genotypes)
    right = ((found["first"] < pairs) & (found["second"] == found["first"] + pairs)).sum()
    return {
        "people": f"{people:,}",
        "duplicates found": f"{right:,} of {pairs:,}",
        "false": len(found) - right,
    }


def measure():
    for people in (1000, 200):
        options = {"people": people, "x": True, "missing": 0.02, "risk_loci": ["8:84:2"]}
        studies = (al.simulate(seed=seed, **options).study for seed in range(REPLICATES))
        yield _row(f"simulated, {people:,} people", studies, 2154)
    if data := data_folder():
        yield _row("panel, 1,000 people", [al.read_study(data / "panel/study.geno")] * REPLICATES, 1500)
        study = al.read_study(
            data / "kg3/kg3.bed",
            labels=data / "kg3/labels.tsv",
            cohort="ASW",
            ancestry={"AFR": ["YRI", "ESN"], "EUR": ["CEU", "GBR"]},
            map="GRCh37",
        )
        yield _row("1000 Genomes ASW, 61 people", [study] * REPLICATES, 1500)
    yield _biobank_duplicates()
