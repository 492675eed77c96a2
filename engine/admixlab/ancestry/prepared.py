"""What making the evidence yields."""

from collections.abc import Callable
from dataclasses import dataclass, field

from admixlab.core.evidence import Evidence, HaplotypeEvidence, Tuning, WindowEvidence
from admixlab.core.snps import CalledSnps, PhasedHere
from admixlab.core.study import Genotypes
from admixlab.runtime.arrays import Array

# From further people's genotypes and copies of X: their evidence, and their phase if it was found here.
Read = Callable[[Genotypes, Array], tuple[WindowEvidence | HaplotypeEvidence, PhasedHere | None]]


@dataclass(frozen=True, eq=False)
class HeldOutEvidence:
    """Of reference people of known `ancestry` (a position each), each matched with a panel without them."""

    evidence: WindowEvidence | HaplotypeEvidence
    ancestry: Array


@dataclass(frozen=True, eq=False)
class PreparedEvidence:
    """A cohort's evidence, that of held-out references at the same loci, and what was learnt on the way."""

    cohort: Evidence
    held_out: HeldOutEvidence | None = None
    tuning: Tuning | None = None
    snps: CalledSnps | None = None
    summary: dict[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    read: Read | None = None
