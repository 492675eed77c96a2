"""Degenerate studies give finite, coherent results."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import admixlab as al
from admixlab.core.study import MISSING, GenotypeArray, Study


def study_of(genotypes, cm, counts):
    markers, people = genotypes.shape
    ids = pd.Index([f"p{n:03}" for n in range(people)], name="id")
    loci = pd.DataFrame({"id": [f"m{n}" for n in range(markers)], "chrom": "1", "cm": cm})
    loci["bp"] = (np.asarray(cm) * 1e6).astype(int) + 1
    table = pd.DataFrame({"sex": "U", "status": (np.arange(people) + 1) % 2.0}, ids)
    return Study(table, loci.assign(counted="A", other="C"), ("A", "B"), GenotypeArray(genotypes), counts)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(
    seed=st.integers(0, 1000),
    people=st.sampled_from([1, 2, 40]),
    markers=st.sampled_from([1, 2, 60]),
    length=st.sampled_from([0.0, 0.3, 100.0, 20_000.0]),
    references=st.sampled_from(["usual", "fixed differences", "one allele", "none"]),
    cohort=st.sampled_from(
        ["mixed", "unadmixed", "all heterozygous", "one without genotypes", "no genotypes"]
    ),
    parents=st.sampled_from(["same", "separate"]),
)
def test_results_are_finite(seed, people, markers, length, references, cohort, parents):
    rng = np.random.default_rng(seed)
    fixed = {"fixed differences": [0, 1], "one allele": [0, 0]}
    frequencies = (
        np.tile(fixed[references], (markers, 1)) if references in fixed else rng.random((markers, 2))
    )
    counted = rng.binomial(200, frequencies)
    counts = np.stack([counted, 200 - counted], axis=2) * (references != "none")
    share = 0 if cohort == "unadmixed" else 0.3
    genotypes = rng.binomial(2, (frequencies @ [1 - share, share])[:, None], (markers, people)).astype(
        np.int8
    )
    if cohort == "all heterozygous":
        genotypes[:] = 1
    genotypes[:, : {"one without genotypes": 1, "no genotypes": people}.get(cohort, 0)] = MISSING
    study = study_of(genotypes, np.sort(rng.uniform(0, length, markers)), counts)

    run = al.infer(study, chains=1, burn_in=5, draws=5, parents=parents, max_ld=1)
    for values in (run.shares, run.shares_sd, run.people.select_dtypes("number"), run.trace.to_dataarray()):
        assert np.isfinite(values.to_numpy()).all()
    np.testing.assert_allclose(run.shares.sum(axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(run.local.probabilities(1).sum(axis=2), 1, atol=1e-5)
    if people > 2:
        assert np.isfinite(al.scan(run).table["lod"]).all()
    if "genotypes" in cohort:
        assert run.people["flag"].iloc[0] == "no genotypes"


def test_unadmixed_people_come_out_unadmixed(simulation):
    study, references = simulation.study, simulation.study.references
    everyone = np.arange(len(study.markers))
    both = np.hstack(
        [study.genotypes.counts(everyone)[:, :100], references.genotypes.counts(everyone)[:, ::20]]
    )
    mixed = study_of(both, study.markers["cm"], study.reference_counts)
    mixed.markers["chrom"] = study.markers["chrom"]
    shares = al.infer(mixed, chains=1).shares["A"].to_numpy()[100:]
    np.testing.assert_allclose(shares, references.people["ancestry"][::20] == "A", atol=0.04)
