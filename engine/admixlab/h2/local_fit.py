"""Everything that local ancestry says of one trait."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from admixlab.core.ancestry_kinship import AncestryKinship, read_dosage
from admixlab.core.settings.h2 import HeritabilitySettings
from admixlab.h2.adjustments import Adjustments
from admixlab.h2.cohort import Cohort
from admixlab.h2.conversion import Conversion
from admixlab.h2.fits import Driver
from admixlab.h2.parts import Partition, outstanding_locus
from admixlab.h2.regions import by_chromosome, by_region, describe
from admixlab.h2.result import Heritability
from admixlab.h2.reuse import reused
from admixlab.h2.x_chromosome import XModel, x_model
from admixlab.runtime.arrays import Floats, Integers
from admixlab.runtime.errors import InputError
from admixlab.runtime.memory import require_memory
from admixlab.stats.lmm.estimators import fit_variance, pair_regression, rotate
from admixlab.stats.lmm.leak import MarkerKinship, MarkerVariance, without_leak
from admixlab.stats.lmm.low_rank import TOLERANCE, factorise
from admixlab.stats.lmm.reml import Estimate, shifted
from admixlab.stats.lmm.spectrum import Spectrum, decompose

MOST_ALWAYS_EXACT = 3000  # people; so few are quick without compression
SPARE_DIRECTIONS = 1500  # so few are quick whatever the people
# Plain REML reads the kinship's diagonal, where what is dropped adds up. The other methods leave it out.
OFF_DIAGONAL_TOLERANCE = 3e-4
DRIVING = 0.2  # the proportion of the estimate that a locus must carry


@dataclass(frozen=True, eq=False)
class _Model:
    """What every trait on the same people shares."""

    genome: Spectrum
    chromosomes: Partition
    x: XModel | None
    certainty: float
    markers: MarkerKinship | None


def fit_ancestry(
    traits: list[tuple[Heritability, Cohort]],
    kinship: AncestryKinship,
    adjustments: Adjustments,
    regions: pd.DataFrame | None,
    settings: HeritabilitySettings,
) -> list[Heritability]:
    """Each result with the fits of the genome, its parts and X. The conversion has no F_STC yet.

    The traits share their people.
    """
    run, pairs, typed = kinship.run, adjustments.pairs, adjustments.typed
    tolerance = TOLERANCE if settings.method == "reml" else OFF_DIAGONAL_TOLERANCE
    tolerance *= not settings.exact and len(kinship.people) > MOST_ALWAYS_EXACT
    arrays = (kinship.people, kinship.loci, pairs)
    key = (kinship.counted, *(array.tobytes() for array in arrays), tolerance, typed and typed.identity)
    model = reused(run, "genome", key, partial(_model, kinship, adjustments, tolerance))
    partition = None
    if regions is not None:
        groups = by_region(run.grid.loci, kinship.loci, regions)
        which = tuple((name, loci.tobytes()) for name, loci in groups.items())
        partition = reused(
            run, "regions", (key, which), partial(_partition, kinship, groups, pairs, tolerance)
        )
    tables = [cohort.data() for _, cohort in traits]
    projections = [model.genome.factors.project(data) for data in tables]
    variances: Sequence[MarkerVariance | None] = [None] * len(traits)
    if model.markers:
        slopes = list(map(partial(pair_regression, model.genome), tables, projections))
        variances = model.markers.fit(tables, slopes)
    results = []
    for (result, cohort), data, projected, markers in zip(
        traits, tables, projections, variances, strict=True
    ):
        method = "he" if settings.method == "robust" and result.ascertained else settings.method
        rotated = rotate(model.genome, data, projected, method)
        local = plain = fit_variance(model.genome, data, projected, method)
        added_se = 0.0
        if model.markers and markers:
            own = adjustments.typed_local or model.markers.slope * model.certainty
            weighted = None if method == "he" else rotated
            local, added_se = without_leak(model.markers, markers, own, plain, weighted)
        leak = plain.value - local.value
        joint = settings.joint and regions is None
        result = replace(
            result,
            ancestry=run.ancestries[kinship.ancestry],
            local=local,
            null_se=float(np.hypot(rotated.expected_se(0), added_se)),
            leak=leak if markers else None,
            conversion=Conversion.of(kinship.shares, kinship.ancestry, kinship.counted is None),
            local_chromosomes=model.chromosomes.fit(data, projected, method, joint, leak),
            related_pairs=pairs.shape[1],
            certainty=model.certainty,
            driver=_driver(model.genome, kinship, cohort, projected, plain, leak, method),
        )
        if partition:
            table = partition.fit(data, partition.factors.project(data), method, settings.joint, leak)
            result = replace(result, local_regions=table)
        if model.x:
            on_x = _refit(model.x.spectrum, cohort, model.x.fixed_effects, method)
            conversion = Conversion.of(
                model.x.shares, kinship.ancestry, kinship.counted is None, settings.fstc_x
            )
            result = replace(result, local_x=on_x, x_conversion=conversion)
        results.append(result)
    return results


def _model(kinship: AncestryKinship, adjustments: Adjustments, tolerance: float) -> _Model:
    people, pairs, typed = len(kinship.people), adjustments.pairs, adjustments.typed
    columns = len(kinship.loci) * len(kinship.weights)
    # The scores and their squares, of which compression keeps about half, and the eigendecomposition.
    size = (5 if tolerance else 8) * (people + pairs.shape[1] / 2) * columns + 16 * min(people, columns) ** 2
    require_memory(size, f"Heritability of {people:,} people", "Use fewer people, or a larger machine.")
    chromosomes = _partition(kinship, by_chromosome(kinship.run.grid.loci, kinship.loci), pairs, tolerance)
    chromosomes.labels = chromosomes.labels[["chrom", "cm"]]
    genome, markers = decompose(chromosomes.factors), None
    if typed:
        counts = (
            typed.counts if typed.counts.shape[1] == people else typed.counts.take(kinship.people, axis=1)
        )
        markers = MarkerKinship(genome, counts, kinship.shares[:, :-1], typed.fraction)
    return _Model(genome, chromosomes, x_model(kinship, pairs), kinship.certainty(), markers)


def _partition(
    kinship: AncestryKinship, groups: dict[str, Integers], pairs: Integers, tolerance: float
) -> Partition:
    spare = SPARE_DIRECTIONS // (1 if tolerance < OFF_DIAGONAL_TOLERANCE else 2)
    factors = replace(factorise(kinship.deviations, groups, tolerance, spare), pairs=pairs)
    if not factors.parts:
        raise InputError(
            "Local ancestry does not vary around these people's means. Heritability needs admixed people."
        )
    return Partition(factors, describe(kinship.run.grid.loci, groups), len(kinship.loci))


def _refit(spectrum: Spectrum, cohort: Cohort, fixed_effects: Floats, method: str) -> Estimate:
    data = cohort.adding(fixed_effects, []).data()
    return fit_variance(spectrum, data, spectrum.factors.project(data), method)


def _driver(
    genome: Spectrum,
    kinship: AncestryKinship,
    cohort: Cohort,
    projected: Floats,
    plain: Estimate,
    leak: float,
    method: str,
) -> Driver | None:
    row = outstanding_locus(genome.factors, projected, plain.value)
    if row is None or plain.value <= 0:
        return None
    dosages = [read_dosage(kinship.run, k, kinship.people, np.array([row])) for k in kinship.weights]
    at_locus = np.hstack(dosages, dtype=np.float64)
    without = _refit(genome, cohort, at_locus, method)
    if without.value > (1 - DRIVING) * plain.value:
        return None
    explained = 1 - float(cohort.data()[:, -1] @ cohort.adding(at_locus, []).data()[:, -1]) ** 2
    locus = kinship.run.grid.loci.iloc[row]
    # What is left leaks as the whole did.
    without = shifted(without, -leak * max(without.value, 0) / plain.value, 0)
    return Driver(str(locus["chrom"]), int(locus["bp"]), float(locus["cm"]), explained, without)
