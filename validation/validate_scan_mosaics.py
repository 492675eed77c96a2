"""False peaks and power on mosaics of real haplotypes, whose LD the marker model does not know."""

import numpy as np
import pandas as pd

import admixlab as al
from benchmarks.tables import data_folder
from tests.support.dense_keys import all_haplotypes
from validation.rows import count_row, covers, row, short_run

NULL_REPLICATES = {"markers": 200, "windows": 200, "haplotypes": 60}
PLANTED_REPLICATES = {"markers": 20, "windows": 20, "haplotypes": 10}
FIRST_SEED = 5000  # of the null replicates; lower ones were used in developing the allowance for bias
ALLELES = 5
PEOPLE = 2000
CASES = {"cases alone": PEOPLE, "half of them controls": PEOPLE // 2}


def measure():
    if data_folder() is None:
        return
    study = all_haplotypes(data_folder())
    yield from chosen_carriers(study)
    for evidence in NULL_REPLICATES:
        yield from planted(study, evidence)
        yield from null(study, evidence)


def mosaics(study, seed, **settings):
    return al.simulate(study, design="mosaic", references=60, shares=[0.8, 0.2], seed=seed, **settings)


def null_replicate(study, evidence, seed):
    """For each design: whether the genome LOD passes, whether the paper's does, and if there is a peak."""
    run = short_run(mosaics(study, seed, people=PEOPLE), evidence=evidence)
    scans = [al.scan(run, trait, simulations=0) for trait in (pd.Series(1, run.people.index), None)]
    return [[scan.genome_lod > 2, scan.genome_lod_unadjusted > 2, len(scan.peaks) > 0] for scan in scans]


def null(study, evidence):
    results = [
        null_replicate(study, evidence, seed)
        for seed in range(FIRST_SEED, FIRST_SEED + NULL_REPLICATES[evidence])
    ]
    for design, (adjusted, unadjusted, any_peak) in zip(CASES, np.moveaxis(results, 0, -1), strict=True):
        name = f"No locus, {evidence}, {design}"
        yield count_row(f"{name}: genome LOD above 2", "at most 1.5%", adjusted)
        yield count_row(f"{name}: the same without the allowance for bias", "", unadjusted)
        if CASES[design] < PEOPLE:
            yield count_row(f"{name}: any peak, regression's included", "about 5%", any_peak)


def planted_replicate(study, evidence, cases, seed):
    """Whether the locus is found, and whether the peak's interval covers it."""
    cm = np.random.default_rng(seed).integers(10, study.markers["cm"].max() - 10)
    simulation = mosaics(study, 1000 + seed, people=PEOPLE, cases=cases, risk_loci=[f"2:{cm}:1.5"])
    scan = al.scan(short_run(simulation, evidence=evidence), simulations=0)
    return scan.genome_lod > 2 and (abs(scan.peaks.cm - cm) <= 15).any(), covers(scan, "2", cm)


def planted(study, evidence):
    covered = []
    for design, cases in CASES.items():
        results = [
            planted_replicate(study, evidence, cases, seed) for seed in range(PLANTED_REPLICATES[evidence])
        ]
        name = f"1.5-fold locus, {evidence}, {design}: genome LOD above 2, peak within 15 cM"
        yield count_row(name, "at least 80%", [found for found, _ in results])
        covered += [inside for _, inside in results if inside is not None]
    yield count_row(f"1.5-fold locus, {evidence}: interval covers it", "95%", covered)


def chosen_carriers(study):
    """Figure 3: of 442 people, those who carry a European allele are cases, and that marker is left out."""
    cohort = mosaics(study, 2000, people=442).study
    counts = cohort.reference_counts
    african, european = (counts[..., 0] / counts.sum(axis=2)).T
    for stretch in np.array_split(np.arange(len(counts)), ALLELES):
        marker = stretch[np.argmax(np.where(african < 0.05, european, 0)[stretch])]
        name, cm = cohort.markers.iloc[marker][["id", "cm"]]
        carriers = cohort.people.index[cohort.genotypes.counts(np.array([marker]))[0] > 0]
        run = al.infer(cohort.without(markers=[name]), evidence="markers", chains=2, burn_in=20, draws=25)
        peaks = al.scan(run, pd.Series(1, carriers), risk=2).peaks
        ours = "no peak"
        for peak in peaks.head(1).itertuples():
            width = peak.drop_end_cm - peak.drop_start_cm + 1
            ours = f"LOD {peak.lod:.1f}, {abs(peak.cm - cm):.1f} cM away, {width:.0f} cM wide"
        yield row(f"Figure 3: {len(carriers)} carriers at {cm:.0f} cM", "LOD 4 to 15, 10 to 15 cM wide", ours)
