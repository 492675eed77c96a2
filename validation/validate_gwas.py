"""Association: beside Tractor, under the null, and for bias. `python -m validation.validate_gwas PART`.

TRACTOR names Tractor's run_tractor.R, and RSCRIPT the R that has its packages.
"""

import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from scipy import special

import admixlab as al
from admixlab.core.global_ancestry import Admixture
from admixlab.core.local_ancestry import CERTAIN, DIMENSIONS, HAPLOTYPE_DIMENSIONS
from admixlab.core.study import GenotypeArray
from admixlab.variants.opening import open_variants
from benchmarks.tables import data_folder
from tests.support.realistic import ANCESTRIES, UNTYPED, realistic, unphased
from validation.rows import short_run

TESTS = ["p", "p_joint", "p_heterogeneity", *(f"p_{name}" for name in ANCESTRIES)]


def measure():
    for part in (tractor, null, bias, guessed_phase):
        yield from part()


def tractor():
    if "TRACTOR" not in os.environ:
        return
    cohort = al.simulate(
        people=2000, cases=0, markers=100, chromosomes=1, phased=True, shares=[0.2, 0.5, 0.3]
    )
    run, rng = cohort.true_run(), np.random.default_rng(1)
    ancestry = cohort.truth.haplotype_ancestry(cohort.study.markers).transpose(2, 0, 1)
    alleles, ids = cohort.study.genotypes.haplotypes(np.arange(100)), run.people.index
    people = pd.DataFrame(rng.standard_normal((2000, 3)), ids.rename("IID"), ["c1", "c2", "linear"])
    people["linear"] += 0.3 * people["c1"] + 0.4 * alleles[50].sum(axis=1)
    people["logistic"] = (people["linear"] > people["linear"].quantile(0.7)).astype(int)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        people.join(run.shares).to_csv(folder / "people.tsv", sep="\t")
        sites = cohort.study.markers[["chrom", "bp", "id", "other", "counted"]]
        for k in range(3):
            for kind, values in (("hapcount", ancestry == k), ("dosage", alleles * (ancestry == k))):
                table = pd.concat([sites, pd.DataFrame(values.sum(axis=2), columns=ids)], axis=1)
                table.to_csv(folder / f"in.anc{k}.{kind}.txt", sep="\t", index=False)
        for method in ("linear", "logistic"):
            words = [os.environ.get("RSCRIPT", "Rscript"), os.environ["TRACTOR"], "--hapdose", "in"]
            words += ["--phenofile", "people.tsv", "--phenocol", method, "--covarcollist", "c1,c2,A,B"]
            subprocess.run(
                [*words, "--method", method, "--output", method], cwd=folder, check=True, capture_output=True
            )
            theirs = pd.read_csv(folder / method, sep="\t")
            ours = al.gwas(run, cohort.study, people[method], people[["c1", "c2"]], kinship="none").table
            fitted = theirs.filter(like="se_anc").to_numpy() < 10  # beyond, Tractor's fit has run away
            gaps = {
                key: np.abs(
                    ours.filter(regex=f"^{key}_").to_numpy() - theirs.filter(like=f"{other}_anc").to_numpy()
                )[fitted]
                for key, other in (("af", "AF"), ("beta", "beta"), ("se", "se"))
            }
            found = {f"largest difference in {key}": f"{np.nanmax(gap):.1e}" for key, gap in gaps.items()}
            yield {"beside Tractor": method, "effects": np.isfinite(gaps["beta"]).sum(), **found}


def known_ancestry(cohort):
    """A run with the true ancestry of every haplotype on chromosome 1, and the true relatives."""
    study, ids = cohort.study, cohort.people.index
    loci = study.markers.loc[study.markers["chrom"] == "1", ["chrom", "bp", "cm"]]
    held = cohort.ancestry[: len(loci)].T[:, None] == np.arange(3)[:, None, None]
    copies = held.sum(axis=0, dtype=np.uint8)
    codes = np.stack([copies == 1, copies == 2], axis=1) * np.uint8(CERTAIN)
    autosomes = cohort.ancestry[(study.markers["chrom"] != "X").to_numpy()][::20]
    shares = np.column_stack([(autosomes == k).mean(axis=(0, 2)) for k in range(3)])
    exact = Admixture(shares, np.full(len(ids), cohort.generations))
    return al.Run(
        study.people.assign(missing=0.0, flag=""),
        al.GlobalAncestry(ANCESTRIES, exact, Admixture(0 * shares, np.zeros(len(ids)))),
        al.LocalAncestry(loci, xr.Variable(DIMENSIONS, codes), np.full(len(ids), 2)),
        al.AsGiven.of(study.people),
        haplotypes=al.HaplotypeAncestry(loci, xr.Variable(HAPLOTYPE_DIMENSIONS, held * np.uint8(CERTAIN))),
        kinship=cohort.siblings,
    )


def null(count=100):
    """Half the people have siblings. The causes lie on the other chromosomes."""
    cohort = realistic(data_folder(), people=4000, chromosomes=8, step=5)
    run, elsewhere = known_ancestry(cohort), replace(cohort, untyped=cohort.untyped[UNTYPED:])
    normal = elsewhere.traits(count, h2=0.5, household=0.1, site=0.05)
    cases = (normal > normal.quantile(0.98)).astype(float)
    noise = pd.DataFrame(np.exp(np.random.default_rng(5).normal(size=(4000, 5 * count))), normal.index)
    kinds = [
        ("normal", normal, cohort.study, None),
        ("normal, unphased", normal, unphased(cohort).study, None),
        ("2% cases", cases, cohort.study, None),
        ("log-normal", np.exp(normal / normal.std()), cohort.study, None),
        ("log-normal noise alone", noise, cohort.study, "none"),
    ]
    for name, traits, study, kinship in kinds:
        results = al.gwas(run, study, traits, cohort.sites, region="1", kinship=kinship)
        p = pd.concat(result.select(columns=TESTS) for result in results.values())
        inflation = special.chdtri(1, p.median()) / special.chdtri(1, 0.5)
        cells = {
            test: f"{inflation[test]:.3f}; {(p[test] < 1e-3).sum() / p[test].count() * 1e3:.2f}; "
            f"{(p[test] < 1e-4).sum()} ({p[test].count() / 1e4:.0f})"
            for test in TESTS
        }
        yield {"null trait: inflation; p under 1e-3, in 1,000; under 1e-4 (expected)": name, **cells}


def bias():
    """Ancestry is inferred from every fifth SNP; an effect of 1 in AFR and of 0.5 in EUR is put at others."""
    cohort = realistic(data_folder(), people=1500, in_sibships=0, chromosomes=2, step=2)
    study, rng = cohort.study, np.random.default_rng(1)
    rows = np.flatnonzero(study.markers["chrom"] == "1")
    alleles = study.genotypes.haplotypes(np.arange(len(study.markers)))
    held = cohort.ancestry[rows, None] == np.arange(3)[:, None, None]
    alt = (held * alleles[rows, None]).sum(axis=3)
    true = alt.sum(axis=2) / held.sum(axis=(2, 3))
    causes = rng.choice(np.flatnonzero((np.abs(true - 0.5) < 0.4).all(axis=1) & (rows % 5 > 0)), 150, False)
    traits = np.einsum("k,vkp->pv", [1, 0.5, 0], alt[causes]) + rng.standard_normal((1500, len(causes)))
    traits = pd.DataFrame(traits, cohort.people.index)
    for name, values in (("phased", alleles), ("unphased", alleles.sum(axis=2, dtype=np.int8))):
        full = replace(study, genotypes=GenotypeArray(values))
        references = replace(
            study.references, genotypes=GenotypeArray(study.references.genotypes.values[::5])
        )
        markers, counts = study.markers[::5].reset_index(drop=True), study.reference_counts[::5]
        thin = replace(study, markers=markers, reference_counts=counts, references=references)
        run = short_run(replace(cohort, study=replace(thin, genotypes=GenotypeArray(values[::5]))))
        found = np.vstack([block.frequencies for block in open_variants(run, full, "1").blocks()])
        results = al.gwas(run, full, traits, region="1", kinship="none").values()
        effects = pd.DataFrame(
            result.table.iloc[cause] for result, cause in zip(results, causes, strict=True)
        )
        cells = {
            key: f"{own.mean():.3f} (s.e. {own.sem():.3f})"
            for key, own in effects.filter(like="beta_").items()
        }
        yield {"genotypes": name, "slope of frequency differences on true": slope(found, true), **cells}


def guessed_phase():
    cohort = realistic(data_folder(), people=400, in_sibships=0, chromosomes=1, step=1)
    study = unphased(cohort).study
    rows = np.flatnonzero(study.markers["chrom"] == "1")
    study = study.without(markers=study.markers["id"][len(rows) :])
    run = al.infer(study, chains=1, burn_in=10, draws=10, evidence="haplotypes")
    with tempfile.TemporaryDirectory() as folder:
        paths = al.export(run, f"{folder}/x", format=["tractor", "frequencies"])
        *files, table = (pd.read_csv(path, sep="\t") for path in paths)
    rows = rows[study.markers["id"].isin(table["id"])]
    held = cohort.ancestry[rows, None] == np.arange(3)[:, None, None]
    alt = (held * cohort.study.genotypes.haplotypes(rows)[:, None]).sum(axis=3)
    true = alt.sum(axis=2) / held.sum(axis=(2, 3))
    dosages, copies = (np.stack([file.iloc[:, 5:] for file in files[part::2]], axis=1) for part in (0, 1))
    found = {"frequencies": table.filter(like="af_").to_numpy(), "tractor": dosages.sum(2) / copies.sum(2)}
    for name, frequencies in found.items():
        yield {"guessed phase": name, "slope of frequency differences on true": slope(frequencies, true)}
    effects = [
        np.linalg.lstsq(np.vstack([dosages[row], copies[row]]).T, [1, 0.5, 0] @ alt[row])[0][:3]
        for row in np.flatnonzero((np.abs(true - 0.5) < 0.4).all(axis=1))[::5]
    ]
    yield {"guessed phase": "Tractor's regression", "effects": np.mean(effects, axis=0).round(3)}


def slope(found, true):
    gaps = [each - each.mean(axis=1, keepdims=True) for each in (found, true)]
    return f"{(gaps[0] * gaps[1]).sum() / (gaps[1] ** 2).sum():.3f}"


if __name__ == "__main__":
    for found in globals()[sys.argv[1]]():
        print(found, flush=True)
