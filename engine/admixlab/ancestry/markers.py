"""Choosing markers for the marker model: the most informative, and none in LD with a better one.

The model takes markers to be independent within an ancestry. LD breaks that, and makes false peaks.
"""

from functools import partial

import numpy as np
from scipy.special import entr

from admixlab.ancestry.blocks import marker_table
from admixlab.ancestry.prepared import HeldOutEvidence, PreparedEvidence
from admixlab.ancestry.shrinkage import shrunk_counts
from admixlab.ancestry.starting import blind_proportions, frequencies_given_proportions, reference_frequencies
from admixlab.core.evidence import (
    MarkerEvidence,
    Tuning,
    WindowEvidence,
    encode_likelihoods,
    x_ploidy,
)
from admixlab.core.genome import X, chromosome_slices
from admixlab.core.settings.infer import InferSettings
from admixlab.core.study import Genotypes, GenotypeSubset, Study
from admixlab.runtime import parallel
from admixlab.runtime.arrays import Floats, Integers, Mask, slices, spread
from admixlab.runtime.memory import require_memory
from admixlab.stats import ld
from admixlab.stats.centring import centred, standardised

LEAST_INFORMATION = 0.004  # about a frequency difference of 0.08
CROWD_CM, CROWD = 0.1, 4  # of markers this close together, only this many are candidates
LD_CM, LD_BP = 0.5, 500_000  # LD is looked for within either distance
FEWEST_FOR_LD = 40  # reference people of each ancestry; fewer cannot tell LD from chance
PEOPLE_FOR_LD = 1000
HELD_OUT = 128  # reference people of each ancestry


def information(frequencies: Floats, proportions: Floats | None = None) -> Floats:
    """What one allele tells about its ancestry, in nats [marker] (the informativeness of Rosenberg 2003)."""
    proportions = (
        np.full(frequencies.shape[1], 1 / frequencies.shape[1]) if proportions is None else proportions
    )
    mixed = frequencies @ proportions
    return entr(mixed) + entr(1 - mixed) - (entr(frequencies) + entr(1 - frequencies)) @ proportions


def marker_evidence(study: Study, settings: InferSettings) -> PreparedEvidence:
    rows, summary = choose_markers(study, settings)
    require_memory(2.0 * len(rows) * len(study.people), "Holding the genotypes", "Lower max_markers.")
    loci, counts = (
        study.markers.iloc[rows].reset_index(drop=True),
        shrunk_counts(study.reference_counts, rows),
    )
    evidence = MarkerEvidence(loci, study.genotypes.counts(rows), counts, x_ploidy(study.people))
    tuning = Tuning({}, error_ratios=(1.0,) * len(study.ancestries)) if counts.any() else None
    return PreparedEvidence(evidence, _held_out(study, rows, evidence), tuning, summary=summary)


def choose_markers(study: Study, settings: InferSettings) -> tuple[Integers, dict[str, int]]:
    """Rows of `study.markers`, and how many were dropped for each reason."""
    frequencies = marker_frequencies(study)
    score = information(frequencies)
    # The floor trims large inputs; it never takes the better half.
    informative = np.flatnonzero(score >= min(LEAST_INFORMATION, float(np.median(score))))
    by_chromosome = [
        informative[(informative >= rows.start) & (informative < rows.stop)]
        for rows in chromosome_slices(study.markers).values()
    ]
    task = partial(_unlinked, study, frequencies, score, settings.max_ld)
    parts = parallel.imap(task, [rows for rows in by_chromosome if len(rows)], label="Pruning LD", local=True)
    unlinked = np.concatenate(list(parts))
    chosen = np.sort(unlinked[np.argsort(-score[unlinked], kind="stable")[: settings.max_markers]])
    summary = {
        "markers dropped as uninformative": len(score) - len(informative),
        "markers dropped for LD with a better one": len(informative) - len(unlinked),
        "markers dropped beyond max_markers": len(unlinked) - len(chosen),
        "markers used": len(chosen),
    }
    return chosen, {reason: count for reason, count in summary.items() if count}


def marker_frequencies(study: Study) -> Floats:
    """[marker, ancestry], from the references or, without any, from the cohort."""
    if study.reference_counts.any():
        return reference_frequencies(study.reference_counts)
    markers, cohort = len(study.markers), _some_of_cohort(study)
    proportions = blind_proportions(cohort.counts(spread(markers, 10_000)))
    chunks = (cohort.counts(np.arange(markers)[chunk]) for chunk in slices(markers, 5000))
    return np.concatenate([frequencies_given_proportions(chunk, proportions) for chunk in chunks])


def _some_of_cohort(study: Study) -> Genotypes:
    people = spread(len(study.people), PEOPLE_FOR_LD)
    return GenotypeSubset(study.genotypes, np.arange(len(study.markers)), people)


def _unlinked(study: Study, frequencies: Floats, score: Floats, max_ld: float, rows: Integers) -> Integers:
    """One chromosome's markers, taken best first."""
    if max_ld >= 1:
        return rows
    rows = rows[_best_of_each_crowd(study.markers["cm"].to_numpy()[rows], score[rows])]
    cm, bp = (study.markers[unit].to_numpy()[rows] for unit in ("cm", "bp"))
    references = study.references.people["ancestry"].value_counts().min() if study.references else 0
    enough = references >= min(FEWEST_FOR_LD, len(study.people))
    measure = _ReferenceLinkage(study, rows) if enough else _CohortLinkage(study, rows, frequencies)
    linked: list[Integers] = []
    for chunk in slices(len(rows), 128):
        near = (np.abs(cm[chunk, None] - cm) <= LD_CM) | (np.abs(bp[chunk, None] - bp) <= LD_BP) & (bp > 0)
        span = np.flatnonzero(near.any(axis=0))
        linked += [span[row] for row in near[:, span] & measure.exceeds(chunk, span, max_ld)]
    return rows[ld.unlinked(linked, np.argsort(-score[rows], kind="stable"))]


def _best_of_each_crowd(cm: Floats, score: Floats) -> Integers:
    crowd = np.floor(cm / CROWD_CM)
    order = np.lexsort((-score, crowd))
    rank = np.arange(len(cm)) - np.searchsorted(crowd[order], crowd[order])
    return np.sort(order[rank < CROWD])


def _beyond_chance(r2: Floats, people: int, max_ld: float) -> Mask:
    return r2 > max(max_ld, 6 / people)


class _ReferenceLinkage:
    """LD within any one ancestry's reference people."""

    def __init__(self, study: Study, rows: Integers) -> None:
        assert study.references
        genotypes, labels = study.references.genotypes.counts(rows), study.references.people["ancestry"]
        self.groups = [standardised(genotypes[:, (labels == name).to_numpy()]) for name in labels.unique()]

    def exceeds(self, these: slice, those: Integers, max_ld: float) -> Mask:
        each = [_beyond_chance((g[these] @ g[those].T) ** 2, g.shape[1], max_ld) for g in self.groups]
        return np.logical_or.reduce(each)


class _CohortLinkage:
    """Without enough reference people: LD in the cohort, less the part that admixture itself makes."""

    def __init__(self, study: Study, rows: Integers, frequencies: Floats) -> None:
        self.centred, mean = centred(_some_of_cohort(study).counts(rows))
        self.variance, frequencies = self.centred.var(axis=1), frequencies[rows]
        proportions = np.linalg.lstsq(frequencies, mean / 2)[0].clip(0.01, None)
        proportions /= proportions.sum()
        self.admixture = (frequencies - (frequencies @ proportions)[:, None]) * np.sqrt(2 * proportions)
        self.within = np.sqrt(2 * (frequencies * (1 - frequencies)) @ proportions)

    def exceeds(self, these: slice, those: Integers, max_ld: float) -> Mask:
        people = self.centred.shape[1]
        covariance = self.centred[these] @ self.centred[those].T / people
        # Rough frequencies can overstate admixture's part, and a near copy adds nothing in any case.
        copies = covariance**2 > 0.8 * np.outer(self.variance[these], self.variance[those])
        covariance -= self.admixture[these] @ self.admixture[those].T
        r2 = (covariance / np.outer(self.within[these], self.within[those])) ** 2
        return copies | _beyond_chance(r2, people, max_ld)


def _held_out(study: Study, rows: Integers, cohort: MarkerEvidence) -> HeldOutEvidence | None:
    """The reference people's likelihoods, each under frequencies that leave out their own alleles."""
    if not study.references:
        return None
    k, everyone = len(study.ancestries), study.references.people
    members = [np.flatnonzero(everyone["ancestry"] == name) for name in study.ancestries]
    people = np.concatenate([group[spread(len(group), HELD_OUT)] for group in members])
    sources = np.array([study.ancestries.index(name) for name in everyone["ancestry"].iloc[people]])
    genotypes, ploidy = study.references.genotypes.counts(rows)[:, people], x_ploidy(everyone)[people]
    on_x = (cohort.loci["chrom"] == X).to_numpy()
    codes = np.full((len(rows), k * (k + 1) // 2, len(people)), 255, np.uint8)
    for source, copies_of_x in set(zip(sources, ploidy, strict=True)):
        chosen, haploid = (
            np.flatnonzero((sources == source) & (ploidy == copies_of_x)),
            on_x & (copies_of_x == 1),
        )
        lookup = np.full((len(rows), codes.shape[1], 4), 255, np.uint8)
        for genotype in range(3):
            counts = study.reference_counts[rows].astype(np.float64)
            counts[:, source] -= np.outer(np.where(haploid, 0.5, 1), [genotype, 2 - genotype])
            frequencies = reference_frequencies(counts.clip(min=0))
            table = np.where(
                haploid[:, None, None], marker_table(frequencies, True), marker_table(frequencies)
            )
            pairs = table[..., genotype].reshape(-1, k, k)[:, *np.triu_indices(k), None]
            lookup[..., genotype] = encode_likelihoods(np.log(pairs))[..., 0]
        codes[..., chosen] = np.take_along_axis(lookup, genotypes[:, None, chosen], axis=2)
    return HeldOutEvidence(WindowEvidence(cohort.loci, codes, ploidy), sources)
