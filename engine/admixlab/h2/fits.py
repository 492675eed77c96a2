"""One trait's fits, on the scale of local ancestry, and the estimates that follow from them."""

from dataclasses import dataclass, replace

import pandas as pd

from admixlab.h2.conversion import Conversion
from admixlab.h2.fstc import PAPER_FSTC
from admixlab.stats.lmm.grm import SnpHeritability
from admixlab.stats.lmm.reml import Estimate, rescaled

OVERSAMPLED = 1.5  # the odds of being a case in the sample, over those in the population
USELESS_SE = 0.5
USEFUL_SE = 0.1


@dataclass(frozen=True)
class Driver:
    """A locus that carries much of the estimate, and h2_local with its ancestry as a fixed effect."""

    chrom: str
    bp: int
    cm: float
    variance_explained: float
    without: Estimate


@dataclass(frozen=True, eq=False, repr=False)
class Fits:
    """`Heritability` describes the attributes."""

    trait: str
    method: str
    n: int
    ancestry: str | None = None
    local: Estimate | None = None
    conversion: Conversion | None = None
    case_share: float | None = None
    prevalence: float | None = None
    liability_factor: float | None = None
    local_chromosomes: pd.DataFrame | None = None
    local_regions: pd.DataFrame | None = None
    local_x: Estimate | None = None
    x_conversion: Conversion | None = None
    driver: Driver | None = None
    snp: SnpHeritability | None = None
    fstc_classes: pd.DataFrame | None = None
    fixed_effects: tuple[str, ...] = ()
    certainty: float = 1.0
    related_pairs: int = 0
    leak: float | None = None
    null_se: float | None = None
    why_no_fstc: str = ""
    input_notes: tuple[str, ...] = ()
    caveats: tuple[str, ...] = ()
    saved_pairs: pd.DataFrame | None = None

    @property
    def too_small(self) -> bool:
        """Whether the interval holds all of 0 to 1, or is twice as wide and so misses it only by chance."""
        if self.driver:  # it widens the interval, however many people there are
            return replace(self, local=self.driver.without, driver=None).too_small
        main, _ = self._main()
        return bool(main and (main.low <= 0 < 1 <= main.high or main.se > USELESS_SE))

    @property
    def people_needed(self) -> int | None:
        """The standard error falls in proportion to the people at best. To two figures."""
        main, factor = self._main()
        if not main:
            return None
        null_se = self.null_se * factor if self.null_se else main.se
        return int(float(f"{self.n * null_se / USEFUL_SE:.2g}"))

    def _main(self) -> tuple[Estimate | None, float]:
        """The estimate that a reader takes away, and its factor over h2_local."""
        if not self.conversion:
            return self.snp.estimate if self.snp else None, 1.0
        factor = replace(self.conversion, fstc=self.fstc or PAPER_FSTC).factor * (self.liability_factor or 1)
        return self.liability or self.total or self.local, factor

    @property
    def ascertained(self) -> bool:
        """Whether cases are known to be far commoner here than in the population."""
        if not (self.case_share and self.prevalence):
            return False
        odds = self.case_share / (1 - self.case_share)
        return odds > OVERSAMPLED * self.prevalence / (1 - self.prevalence)

    @property
    def total(self) -> Estimate | None:
        """h2, with its interval."""
        return self.conversion.total(self.local) if self.conversion else None

    @property
    def liability(self) -> Estimate | None:
        return self._on_liability_scale(self.total)

    @property
    def h2(self) -> float | None:
        return self.total.value if self.total else None

    @property
    def h2_se(self) -> float | None:
        return self.total.se if self.total else None

    @property
    def h2_local(self) -> float | None:
        return self.local.value if self.local else None

    @property
    def h2_local_se(self) -> float | None:
        return self.local.se if self.local else None

    @property
    def theta(self) -> float | None:
        return self.conversion.theta if self.conversion else None

    @property
    def fstc(self) -> float | None:
        return self.conversion.fstc if self.conversion else None

    def estimates(self) -> dict[str, Estimate | None]:
        """Every estimate that was asked for, by its key in `summary`."""
        found = {"h2_local": self.local, "h2": self.total}
        if self.liability_factor:
            found["h2_liability"] = self.liability
        if self.driver and self.conversion:
            found["h2_local_without_driver"] = self.driver.without
            found["h2_without_driver"] = self.conversion.total(self.driver.without)
        if self.x_conversion and self.conversion:
            autosomal = replace(self.x_conversion, fstc=self.fstc, fstc_se=self.conversion.fstc_se)
            conversion = self.x_conversion if self.x_conversion.fstc else autosomal
            found |= {"h2_local_x": self.local_x, "h2_x": conversion.total(self.local_x)}
        if self.snp:
            found |= {"h2_snp": self.snp.estimate, "h2_snp_adjusted": self.snp.adjusted}
            if self.liability_factor:
                found["h2_snp_liability"] = self.snp.liability or self._on_liability_scale(self.snp.estimate)
        return found

    def _on_liability_scale(self, observed: Estimate | None) -> Estimate | None:
        return rescaled(observed, self.liability_factor) if observed and self.liability_factor else None
