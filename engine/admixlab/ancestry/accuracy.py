"""The accuracy stated: what its own probabilities imply, corrected by mosaics of known ancestry."""

import logging
from dataclasses import replace

import numpy as np

from admixlab.core.evidence import Tuning
from admixlab.core.genome import X, nearest_loci
from admixlab.core.run import Run
from admixlab.io.frequencies import hudson_fst
from admixlab.runtime.arrays import Floats, spread

POOR_R2, ALIKE_FST, RARE = 0.7, 0.05, 0.05
_PEOPLE, _LOCI, _FST_MARKERS = 256, 3000, 20_000


def implied_r2(one: Floats, two: Floats) -> float:
    """Of the expected with the true copies, if these probabilities of 1 and of 2 copies are calibrated."""
    dosage = one + 2 * two
    known, doubt = dosage.var(dtype=float), np.mean(one + 4 * two - dosage**2, dtype=float)
    return float(known / max(known + doubt, 1e-12))


def without_accuracy(tuning: Tuning | None) -> Tuning | None:
    return replace(tuning, expected_r2={}, error_ratios=()) if tuning else None


def with_accuracy(run: Run) -> Run:
    """At the evidence's loci on every autosome, under the fitted proportions and generations."""
    inference = run.inference
    if not (inference and inference.tuning and inference.tuning.error_ratios):
        return run
    typed = inference.evidence.loci[inference.evidence.loci["chrom"] != X]
    loci = nearest_loci(run.local.loci, typed.iloc[spread(len(typed), _LOCI)])
    people, r2 = spread(len(run.cohort), _PEOPLE), {}
    for k, (name, ratio) in enumerate(zip(run.ancestries, inference.tuning.error_ratios, strict=True)):
        probabilities = run.local.probabilities(k, people, loci)
        implied = implied_r2(probabilities[..., 1], probabilities[..., 2])
        r2[name] = round(float(np.clip(1 - ratio * (1 - implied), 0, 1)), 3)
    notes = accuracy_notes(run, r2)
    for note in notes:
        logging.getLogger(__name__).info(note)
    tuning = replace(inference.tuning, expected_r2=r2)
    return replace(run, inference=replace(inference, tuning=tuning, accuracy=notes))


def accuracy_notes(run: Run, r2: dict[str, float] | None) -> tuple[str, ...]:
    if not r2:
        return ()
    each = ", ".join(f"{name} {value:.2f}" for name, value in r2.items())
    stated = (
        f"Accuracy to expect (r2 of copies with the truth, at the markers): {each}. It is for this cohort's "
        "proportions and generations, over all its autosomes."
    )
    # A sparse panel is chosen knowingly, and the analyses allow for its doubt.
    poor = [] if run.markers else [k for k, value in enumerate(r2.values()) if value < POOR_R2]
    return stated, *dict.fromkeys(_cause(run, k) for k in poor)


def _cause(run: Run, k: int) -> str:
    names, counts = run.ancestries, run.references.allele_counts
    assert counts is not None
    counts = counts[spread(len(counts), _FST_MARKERS)]
    fst, nearest = min(
        (hudson_fst(counts[:, [k, other]]), other) for other in range(len(names)) if other != k
    )
    if fst < ALIKE_FST:
        first, second = sorted((k, nearest))
        return (
            f"The references for {names[first]} and {names[second]} are too alike to tell apart well at "
            "these markers. Merge them into one ancestry, or add markers or reference people."
        )
    if (proportion := run.shares[names[k]].mean()) < RARE:
        return f"{names[k]} is only {proportion:.1%} of this cohort, so its few tracts are hard to find."
    return (
        f"Tracts that are {run.mean_generations.mean:.0f} generations old hold too few markers to be called "
        "well. More markers or reference people would help."
    )
