"""`check` finds planted faults, and raises next to no flags on clean studies."""

from collections import Counter

import numpy as np

import admixlab as al
from admixlab.checks.duplicates import MARKERS, find_duplicates
from admixlab.core.study import MISSING
from benchmarks.tables import data_folder
from tests.support.faults import with_faults

REPLICATES = 20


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
