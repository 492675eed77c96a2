"""Everything that local ancestry says of one trait."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from admixlab.core.ancestry_kinship import AncestryKinship, read_dosage
from admixlab.core.settings.h2 import HeritabilitySettings
from admixlab.h2.cohort import Cohort
from admixlab.h2.conversion import Conversion
from admixlab.h2.parts import Partition, outstanding_locus
from admixlab.h2.regions import by_chromosome, by_region, describe
from admixlab.h2.result import Driver, Heritability
from admixlab.h2.reuse import reused
from admixlab.h2.x_chromosome import XModel, x_model
from admixlab.runtime.arrays import Floats, Integers
from admixlab.runtime.errors import InputError
from admixlab.runtime.memory import require_memory
from admixlab.stats.lmm.estimators import fit_variance
from admixlab.stats.lmm.low_rank import TOLERANCE, factorise
from admixlab.stats.lmm.reml import Estimate
from admixlab.stats.lmm.spectrum import Spectrum, decompose

MOST_ALWAYS_EXACT = 3000  # people; so few are quick without compression
SPARE_DIRECTIONS = 1500  # so few are quick whatever the people
DRIVING = 0.2  # the proportion of the estimate that a locus must carry


@dataclass(frozen=True, eq=False)
class _Model:
    """What every trait on the same people shares."""

    genome: Spectrum
    chromosomes: Partition
    x: XModel | None
    certainty: float


def fit_ancestry(
    result: Heritability,
    kinship: AncestryKinship,
    cohort: Cohort,
    regions: pd.DataFrame | None,
    settings: HeritabilitySettings,
) -> Heritability:
    """`result` with the fits of the genome, its parts and X. The conversion has no F_STC yet."""
    run = kinship.run
    method = "he" if settings.method == "robust" and result.ascertained else settings.method
    tolerance = 0 if settings.exact or len(kinship.people) <= MOST_ALWAYS_EXACT else TOLERANCE
    key = (kinship.ancestry, kinship.people.tobytes(), kinship.loci.tobytes(), tolerance)
    data = cohort.data()
    model = reused(run, "genome", key, partial(_model, kinship, tolerance))
    projected = model.genome.factors.project(data)
    local = fit_variance(model.genome, data, projected, method)
    chromosomes = model.chromosomes.fit(data, projected, method, settings.joint and regions is None)
    result = replace(
        result,
        ancestry=run.ancestries[kinship.ancestry],
        local=local,
        conversion=_conversion(kinship.proportions),
        local_chromosomes=chromosomes,
        certainty=model.certainty,
        driver=_driver(model.genome, kinship, cohort, projected, local, method),
    )
    if regions is not None:
        groups = by_region(run.grid.loci, kinship.loci, regions)
        which = tuple((name, loci.tobytes()) for name, loci in groups.items())
        partition = reused(run, "regions", (key, which), partial(_partition, kinship, groups, tolerance))
        table = partition.fit(data, partition.factors.project(data), method, settings.joint)
        result = replace(result, local_regions=table)
    if model.x:
        on_x = _refit(model.x.spectrum, cohort, model.x.fixed_effects, method)
        result = replace(result, local_x=on_x, x_conversion=_conversion(model.x.proportions, settings.fstc_x))
    return result


def _model(kinship: AncestryKinship, tolerance: float) -> _Model:
    people, loci = len(kinship.people), len(kinship.loci)
    # The scores and their squares, of which compression keeps about half, and the eigendecomposition.
    size = (5 if tolerance else 8) * people * loci + 16 * min(people, loci) ** 2
    require_memory(size, f"Heritability of {people:,} people", "Use fewer people, or a larger machine.")
    chromosomes = _partition(kinship, by_chromosome(kinship.run.grid.loci, kinship.loci), tolerance)
    chromosomes.labels = chromosomes.labels[["chrom", "cm"]]
    return _Model(decompose(chromosomes.factors), chromosomes, x_model(kinship), kinship.certainty())


def _partition(kinship: AncestryKinship, groups: dict[str, Integers], tolerance: float) -> Partition:
    factors = factorise(kinship.deviations, groups, tolerance, SPARE_DIRECTIONS)
    if not factors.parts:
        raise InputError(
            "Local ancestry does not vary around these people's means. Heritability needs admixed people."
        )
    return Partition(factors, describe(kinship.run.grid.loci, groups), len(kinship.loci))


def _conversion(proportions: Floats, fstc: float | None = None) -> Conversion:
    return Conversion(
        float(proportions.mean()), float(proportions.std(ddof=1) / np.sqrt(len(proportions))), fstc
    )


def _refit(spectrum: Spectrum, cohort: Cohort, fixed_effects: Floats, method: str) -> Estimate:
    data = cohort.adding(fixed_effects, []).data()
    return fit_variance(spectrum, data, spectrum.factors.project(data), method)


def _driver(
    genome: Spectrum,
    kinship: AncestryKinship,
    cohort: Cohort,
    projected: Floats,
    local: Estimate,
    method: str,
) -> Driver | None:
    row = outstanding_locus(genome.factors, projected, local.value)
    if row is None or local.value <= 0:
        return None
    dosage = read_dosage(kinship.run, kinship.ancestry, kinship.people, np.array([row])).astype(np.float64)
    without = _refit(genome, cohort, dosage, method)
    if without.value > (1 - DRIVING) * local.value:
        return None
    explained = float(cohort.data()[:, -1] @ replace(cohort, y=dosage[:, 0]).data()[:, -1]) ** 2
    locus = kinship.run.grid.loci.iloc[row]
    return Driver(str(locus["chrom"]), int(locus["bp"]), float(locus["cm"]), explained, without)
