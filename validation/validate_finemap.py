"""Whether credible sets hold the causal variant, under peaks in mosaics of real haplotypes."""

import numpy as np
import pandas as pd
from scipy import special

import admixlab as al
from admixlab.core.settings.finemap import FinemapSettings
from admixlab.fine_mapping.sets import posterior
from admixlab.stats.glm import fit_null_model
from admixlab.variants.opening import open_variants
from benchmarks.tables import data_folder
from tests.support.dense_keys import donor_mosaics
from validation.rows import count_row, row, short_run

PEOPLE, LEAST_DIFFERENCE = 3000, 0.4
PEAKS = {"one variant": 500, "10% cases": 50, "two variants": 50, "one ancestry's effect": 300}
PEAKS |= {"local ancestry alone": 50}
SEEDS = dict(zip(PEAKS, [0, 1, 2, 0, 4], strict=True))


def measure():
    if data_folder() is None:
        return
    cohort = donor_mosaics(
        data_folder(), people=PEOPLE, shares=[0.7, 0.3], share_sd=0.12, phased=True, seed=1
    )
    yield from rows(cohort, short_run(cohort))


def rows(cohort, run, peaks=PEAKS):
    variants = open_variants(run, cohort.study)
    for kind, count in peaks.items():
        rng, found = np.random.default_rng(SEEDS[kind]), []
        while len(found) < count:
            drawn = [trait(cohort, kind, rng) for _ in range(min(count - len(found), 50))]
            # As amounts, cases get the regression's peaks alone, which are far quicker to find.
            table = pd.DataFrame({f"t{n}": y / 2 + 0.1 for n, (y, _) in enumerate(drawn)}, run.people.index)
            scans = al.scan(run, table, kinship="none", simulations=0).values()
            for (y, causes), scan in zip(drawn, scans, strict=True):
                found += [
                    replicate(cohort, variants, y, causes, peak) for peak in scan.peaks[:1].itertuples()
                ]
        for name, results in zip(["", ", ignoring ancestry"], zip(*found, strict=True), strict=True):
            yield from summarised(f"{kind}{name}", results, kind == "local ancestry alone")


def summarised(name, results, untyped):
    """A result is whether each set holds a cause, and each one's size."""
    holds, sizes = (np.concatenate(part) for part in zip(*results, strict=True))
    yield count_row(
        f"{name}: peaks with a set", "few" if untyped else "", [len(each) > 0 for each, _ in results]
    )
    if not untyped:
        yield count_row(f"{name}: sets that hold a cause", "93% or more", holds.astype(bool))
        yield row(f"{name}: variants in a set", "", f"median {np.median(sizes):g}, mean {sizes.mean():.2f}")


def replicate(cohort, variants, y, causes, peak):
    """The cause may lie outside the peak's interval, and any set is then a miss."""
    run, bp = variants.run, variants.run.grid.loci["bp"]
    own = variants.subset(variants.table["bp"].between(peak.start_bp, peak.end_bp).to_numpy())
    loci = np.flatnonzero(bp.between(peak.start_bp, peak.end_bp))
    model = fit_null_model(variants.people, y, len(set(y)) == 2, run.shares.to_numpy(float))
    caused = own.table["id"].isin(cohort.study.markers["id"].iloc[causes]).to_numpy()
    fits = [posterior(own, loci, model, FinemapSettings(use_ancestry=use)).sets for use in (True, False)]
    return [([caused[each.rows].any() for each in sets], [len(each.rows) for each in sets]) for sets in fits]


def trait(cohort, kind, rng):
    """The first cause differs in frequency between ancestries, and gives local ancestry a z near 5."""
    markers, frequencies = cohort.study.markers, cohort.truth.frequencies
    first = rng.choice(np.flatnonzero(np.ptp(frequencies, axis=1) > LEAST_DIFFERENCE))
    alleles = cohort.study.genotypes.haplotypes(np.array([first]))[0]
    ancestry = cohort.truth.haplotype_ancestry(markers.iloc[[first]])[..., 0]
    causes, slope, value = [first], np.ptp(frequencies[first]), alleles.sum(axis=1)
    if kind == "one ancestry's effect":
        own = frequencies[first].argmax()
        slope, value = frequencies[first, own], (alleles * (ancestry == own)).sum(axis=1)
    elif kind == "local ancestry alone":
        causes, slope, value = [], 1, ancestry.sum(axis=1)
    elif kind == "two variants":
        common = np.abs(frequencies.mean(axis=1) - 0.5) < 0.4
        causes.append(
            rng.choice(np.flatnonzero(common & (markers["cm"] - markers["cm"][first]).abs().between(1e-9, 1)))
        )
        value = value + rng.choice([-1, 1]) * cohort.study.genotypes.counts(np.array(causes[1:]))[0]
    genetic = (value - value.mean()) * 0.16 / slope + 0.5 * cohort.truth.shares.to_numpy()[:, 0]
    if kind == "10% cases":
        return (rng.random(len(value)) < special.expit(3 * (genetic - genetic.mean()) - 2.4)).astype(
            float
        ), causes
    return genetic + rng.standard_normal(len(value)), causes
