"""Refusing a scan that cannot fit in memory. The factors come from measured peaks."""

from collections.abc import Collection

from admixlab.core.matching import Matched
from admixlab.core.settings.scan import ScanSettings
from admixlab.mapping.excess import PEOPLE_PER_BLOCK, Excess
from admixlab.mapping.regression import segment_starts
from admixlab.mapping.risks import RiskModels
from admixlab.mapping.thresholds import SIMULATED_PEOPLE
from admixlab.runtime import parallel
from admixlab.runtime.memory import KERNEL_BYTES, require_memory


def require_room(excess: Excess, traits: Collection[Matched], settings: ScanSettings) -> None:
    """Inside `workers`. What is read of the run is read here, and so counts as already used."""
    run, threads = excess.run, parallel.threads()
    people, (*_, loci), k = len(run.people), run.grid.codes.shape, len(run.ancestries)
    columns = loci * (k - 1)
    segments = 0 if settings.polygenic == "none" else len(segment_starts(excess, slice(0, loci), people))
    products = (segments * (k - 1) + len(traits)) * columns
    regression = products * (16 + 4 * min(3 * threads, people / PEOPLE_PER_BLOCK + 1))
    regression += threads * 24 * PEOPLE_PER_BLOCK * columns
    kept = sum(len(trait.y) * 50 * (2 * k + len(trait.covariate_names)) + 200 * columns for trait in traits)
    lod = 0.0
    if binary := sum(trait.binary for trait in traits):
        lod = KERNEL_BYTES + threads * 30 * PEOPLE_PER_BLOCK * loci
        if run.inference and run.posterior is not None:
            lod += 1600 * loci * len(RiskModels.from_settings(settings).weights)
            lod += 3 * run.posterior.nbytes + 2 * people * len(run.inference.evidence.loci)
        kept += binary * 2000 * loci
    simulated = 12 * min(people, SIMULATED_PEOPLE) * loci * bool(settings.simulations)
    work = f"Scanning {len(traits):,} trait(s) in {people:,} people"
    size = kept + lod + max(regression, simulated)
    require_memory(size, work, "Use fewer threads, fewer traits at a time, or a larger machine.")
