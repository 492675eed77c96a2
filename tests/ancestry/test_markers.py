from dataclasses import replace

import numpy as np
import pytest

import admixlab as al
from admixlab.ancestry.markers import choose_markers, information, marker_evidence
from admixlab.core.settings.infer import InferSettings
from admixlab.core.study import GenotypeSubset


def doubled(study):
    """Every marker twice, in perfect LD."""
    rows = np.repeat(np.arange(len(study.markers)), 2)

    def twice(genotypes, people):
        return GenotypeSubset(genotypes, rows, np.arange(len(people)))

    references = study.references
    return replace(
        study,
        markers=study.markers.iloc[rows].reset_index(drop=True),
        genotypes=twice(study.genotypes, study.people),
        reference_counts=study.reference_counts[rows],
        references=replace(references, genotypes=twice(references.genotypes, references.people)),
    )


def test_information_runs_from_nothing_to_one_bit():
    np.testing.assert_allclose(information(np.array([[0.3, 0.3], [0.0, 1.0]])), [0, np.log(2)], atol=1e-12)


@pytest.mark.parametrize("reference_people", [True, False])
def test_ld_is_pruned_and_admixture_is_not_taken_for_it(simulation, reference_people):
    study = doubled(simulation.study)
    rows, summary = choose_markers(
        study if reference_people else replace(study, references=None), InferSettings()
    )
    assert len(set(rows // 2)) == len(rows) > 0.97 * len(simulation.study.markers)
    assert sum(summary.values()) == len(study.markers)


def test_the_most_informative_markers_are_kept(simulation):
    rows, _ = choose_markers(simulation.study, InferSettings(max_markers=50))
    differences = np.abs(np.diff(simulation.truth.frequencies))[:, 0]
    assert len(rows) == 50
    assert differences[rows].mean() > np.quantile(differences, 0.9)


def test_held_out_people_are_scored_without_their_own_alleles():
    study = al.simulate(people=10, markers=44, references=5, seed=1).study
    prepared = marker_evidence(study, InferSettings(max_ld=1))
    rows = np.flatnonzero(study.markers["id"].isin(prepared.cohort.loci["id"]))
    person = np.flatnonzero(study.references.people["ancestry"] == "A")[0]
    genotypes = study.references.genotypes.counts(rows)[:, person]
    counts = study.reference_counts[rows, :, 0] - np.outer(genotypes, [1, 0])
    frequencies = (counts + 1) / [10, 12]
    homozygous = frequencies ** genotypes[:, None] * (1 - frequencies) ** (2 - genotypes[:, None])
    codes = prepared.held_out.evidence.codes[:, [0, 2], 0].astype(float)
    np.testing.assert_allclose(
        (codes[:, 0] / codes[:, 1]) ** 4, homozygous[:, 0] / homozygous[:, 1], rtol=0.04
    )


def test_ld_is_pruned_with_very_few_references():
    study = al.simulate(people=300, markers=300, chromosomes=6, references=4, seed=1).study
    rows, _ = choose_markers(doubled(study), InferSettings())
    assert len(set(rows // 2)) == len(rows) > 270
