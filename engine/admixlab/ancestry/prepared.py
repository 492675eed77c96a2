"""What making the evidence yields."""

from dataclasses import dataclass, field

from admixlab.core.evidence import Evidence, HaplotypeEvidence, Tuning, WindowEvidence
from admixlab.core.snps import CalledSnps
from admixlab.runtime.arrays import Array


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
