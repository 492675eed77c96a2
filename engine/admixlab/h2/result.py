"""Heritability results. Fits are kept on the scale of local ancestry, so another F_STC needs no new fit."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import pandas as pd

from admixlab.core.settings.h2 import HeritabilitySettings
from admixlab.h2.conversion import Conversion
from admixlab.h2.fstc import PAPER_FSTC
from admixlab.h2.length_fits import length_fits
from admixlab.io.writing import write_results
from admixlab.runtime.errors import InputError
from admixlab.runtime.outputs import FilePath
from admixlab.runtime.wording import shareable
from admixlab.stats.lmm.grm import SnpHeritability
from admixlab.stats.lmm.reml import Estimate, rescaled

SENSITIVITY = (0.054, 0.1, 0.15, 0.165, PAPER_FSTC, 0.2, 0.25, 0.3, 0.5)
OVERSAMPLED = 1.5  # the odds of being a case in the sample, over those in the population
BOUNDS = ["", "_se", "_low", "_high"]
HUMAN_AUTOSOMES = 22
USELESS_SE = 0.5
USEFUL_SE = 0.1
UNCERTAIN = 0.9
ONLY_FOR_POOLING = "The estimates are kept, but serve only a meta-analysis with other cohorts."

# Binning pairs is slow, and needs the run. So it waits beside a fresh result, which stays plain data.
PAIR_BINS: WeakKeyDictionary["Heritability", Callable[[], pd.DataFrame]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Driver:
    """A locus that carries much of the estimate, and h2_local with its ancestry as a fixed effect."""

    chrom: str
    bp: int
    cm: float
    variance_explained: float
    without: Estimate


@dataclass(frozen=True, eq=False, repr=False)
class Heritability:
    """One trait's heritability. A value that cannot be known is None, or NaN in a table; `notes` say why.

    It is plain data: it pickles, and `al.open_result` reopens what `save` wrote.

    Attributes
    ----------
    h2, h2_se, total
        Total heritability (Zaitlen's equation 10). `total` has its 95% interval, `low` to `high`.
    h2_local, h2_local_se, local
        What local ancestry on the autosomes explains (the paper's h2_gamma). None without a run.
    conversion, x_conversion : Conversion
        theta and F_STC with their errors, on the autosomes and on X.
    liability_factor : float
        From the observed scale to that of liability, given a `prevalence`.
    local_chromosomes, local_regions : pandas.DataFrame
        The fits behind `chromosomes` and `regions`.
    driver : Driver
        A locus that carries much of the estimate, if there is one.
    snp : SnpHeritability
        The paper's h2_g, if genotypes were given.
    fstc_classes : pandas.DataFrame
        F_STC in each class of allele frequency, where the references tell it.
    certainty : float
        About the r2 of the run's dosages with true ancestry.
    related_pairs : int
        The pairs of relatives that were left out. The people themselves stay.
    leak : float
        What typed causal variants would have added to h2_local. None unless the SNPs were fitted too.
    null_se : float
        The standard error that h2_local would have if it were 0.
    too_small, people_needed
        Whether the cohort is too small to say anything, and the fewest for a standard error of 0.1.
    notes : tuple of str
        How the inputs were read, who was left out, and what a reader must be told.
    caveats : tuple of str
        Those notes that cast doubt on the run itself. A meta-analysis repeats them.
    """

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
    def notes(self) -> tuple[str, ...]:
        return (*self._verdict(), *self.caveats, *self.input_notes, *_notes_on(self))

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

    @property
    def headline(self) -> str:
        """What to say in place of the estimate, if the cohort is too small. Otherwise empty."""
        if not self.too_small:
            return ""
        typical = "" if self.fstc or not self.local else f" and an F_STC of {PAPER_FSTC}"
        return (
            f"The cohort is too small to estimate heritability: {self.n:,} people cannot tell 0 from 1. "
            f"For a standard error of {USEFUL_SE}{typical} it would take at least {self.people_needed:,}."
        )

    def _verdict(self) -> tuple[str, ...]:
        return (self.headline,) if self.too_small else ()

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

    def at(self, fstc: float, fstc_se: float = 0.0) -> "Heritability":
        """The same fits, converted with another F_STC."""
        HeritabilitySettings(fstc=fstc, fstc_se=fstc_se)
        conversion = self.conversion and replace(self.conversion, fstc=fstc, fstc_se=fstc_se)
        converted = replace(self, conversion=conversion)
        if self in PAIR_BINS:
            PAIR_BINS[converted] = PAIR_BINS[self]
        return converted

    @cached_property
    def chromosomes(self) -> pd.DataFrame:
        """Each autosome by itself: chrom, cm (its length), h2 and h2_local with _se, _low and _high, and p.

        `weight` is the inverse of h2_local's variance, were heritability the same on each.
        """
        return self._converted(self.local_chromosomes)

    @cached_property
    def regions(self) -> pd.DataFrame:
        """As `chromosomes`, with name, start_bp and end_bp. Empty unless regions were given."""
        return self._converted(self.local_regions)

    def length_fits(self, regions: bool = False) -> pd.DataFrame:
        """Lines of h2 (h2_local when F_STC is unknown) against cM. The first is the default."""
        return length_fits(self.regions if regions else self.chromosomes)

    def sensitivity(self, values: Sequence[float] = SENSITIVITY) -> pd.DataFrame:
        """h2 against F_STC, which selection on the causal variants would move."""
        chosen = sorted({*values, self.fstc} if self.fstc else set(values))
        return pd.DataFrame([{"fstc": fstc} | _keys("h2", self.at(fstc).total) for fstc in chosen])

    def pair_bins(self) -> pd.DataFrame:
        """Figure 1: pairs of people by their `kinship`, with the mean `product` of their standardised traits,
        `product_se` and `pairs`. The slope is h2_local. Computed from the run on first use; a result
        that was reopened or unpickled has them only if its method is `he`."""
        if self in PAIR_BINS:
            return PAIR_BINS[self]()
        if self.local and self.saved_pairs is None:
            raise InputError("This result holds no pairs of people. Estimate it from the run again.")
        return pd.DataFrame() if self.saved_pairs is None else self.saved_pairs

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

    def estimate_keys(self) -> dict[str, float | None]:
        """Each of `estimates` as four keys of `summary`: itself, _se, _low and _high."""
        return dict(pair for key, found in self.estimates().items() for pair in _keys(key, found).items())

    def forest(self) -> pd.DataFrame:
        """A row for each known estimate: trait, key, label, value, se, low, high."""
        rows = [
            [self.trait, key, LABELS[key], found.value, found.se, found.low, found.high]
            for key, found in self.estimates().items()
            if found
        ]
        return pd.DataFrame(rows, columns=["trait", "key", "label", "value", "se", "low", "high"])

    def summary(self) -> dict[str, Any]:
        """JSON values: the content of PREFIX.h2.json."""
        values: dict[str, Any] = {"trait": self.trait, "method": self.method, "n": self.n}
        values |= {"ancestry": self.ancestry, "theta": self.theta, "fstc": self.fstc}
        if self.conversion:
            values["theta_se"] = self.conversion.theta_se
            values["fstc_se"] = self.conversion.fstc_se if self.fstc else None
        if self.conversion and self.conversion.heterozygosity:
            values["heterozygosity"] = self.conversion.heterozygosity
            values["heterozygosity_se"] = self.conversion.heterozygosity_se
        values |= {"too_small": self.too_small, "people_needed": self.people_needed} | self.estimate_keys()
        if self.local:
            values |= {"lrt": self.local.lrt, "p": self.local.p, "certainty": self.certainty}
            values |= {"related_pairs": self.related_pairs, "leak": self.leak, "null_se": self.null_se}
            values["length_fits"] = self.length_fits().to_dict("index")
        if self.local_regions is not None:
            values["region_length_fits"] = self.length_fits(regions=True).to_dict("index")
        if self.case_share:
            values |= {"case_share": self.case_share, "prevalence": self.prevalence}
            values["liability_factor"] = self.liability_factor
        if self.x_conversion:
            values["theta_x"] = self.x_conversion.theta
            if self.x_conversion.heterozygosity:
                values["heterozygosity_x"] = self.x_conversion.heterozygosity
        if self.driver:
            values["driver"] = {key: value for key, value in vars(self.driver).items() if key != "without"}
        if self.snp:
            values |= {"snp_n": self.snp.n, "snps": self.snp.snps}
            values |= {"snp_lrt": self.snp.estimate.lrt, "snp_p": self.snp.estimate.p}
        if self.fstc_classes is not None:
            known = self.fstc_classes.dropna()
            values["fstc_classes"] = known.to_dict("index")
        values["fixed_effects"] = list(self.fixed_effects)
        return values | {"notes": shareable(self.notes), "caveats": list(self.caveats)}

    def tables(self) -> dict[str, pd.DataFrame]:
        """What `save` writes beside the summary."""
        if not self.local:
            return {}
        tables = {"chromosomes": self.chromosomes, "regions": self.regions, "sensitivity": self.sensitivity()}
        return tables if (pairs := self._pairs_to_keep()) is None else tables | {"pairs": pairs}

    def save(self, prefix: FilePath) -> list[Path]:
        """Write PREFIX.h2.json and PREFIX.NAME.tsv for each of `tables`, and return their paths."""
        return save_files(prefix, self.summary(), self.tables())

    def describe(self) -> str:
        heading = f"{self.trait}: {self.n:,} people, method {self.method}"
        if self.conversion and self.conversion.heterozygosity:
            heading += f", all ancestries together (heterozygosity {self.conversion.heterozygosity:.3f})"
        elif self.theta:
            heading += f", proportion of {self.ancestry} {self.theta:.3f}"
        heading += f", F_STC {self.fstc:.3f}" if self.fstc else ""
        if self.too_small:
            rest = [note for note in self.notes if note != self.headline]
            return "\n".join([self.headline, heading, *rest, ONLY_FOR_POOLING])
        lines = [
            f"  {row.key:<24}{row.value:8.4f}  s.e. {row.se:.4f}  95%: {row.low:.4f} to {row.high:.4f}"
            for row in self.forest().itertuples()
        ]
        if self.local:
            lines.append(f"  Test of no heritability: p {self.local.p:.2g}")
        for fit in self.length_fits().head(1).itertuples():
            lines.append(f"  Chromosomes against their length: r {fit.r:.2f}, p {fit.p:.2g}")
        return "\n".join([heading, *lines, *self.notes])

    def _repr_html_(self) -> str:
        table = self.forest().drop(columns="key").to_html(index=False, float_format="{:.3f}".format)
        notes = "".join(f"<p>{escape(note)}</p>" for note in self.notes)
        return notes + table if self.too_small else table + notes

    def _pairs_to_keep(self) -> pd.DataFrame | None:
        return self.pair_bins() if self.method == "he" and self in PAIR_BINS else self.saved_pairs

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"saved_pairs": self._pairs_to_keep()}

    def _on_liability_scale(self, observed: Estimate | None) -> Estimate | None:
        return rescaled(observed, self.liability_factor) if observed and self.liability_factor else None

    def _converted(self, local: pd.DataFrame | None) -> pd.DataFrame:
        if local is None or self.conversion is None:
            return pd.DataFrame(columns=["chrom", "cm", "h2", "h2_se", "h2_local", "weight"])
        fits = local[[f"h2_local{bound}" for bound in BOUNDS]].to_numpy()
        totals = pd.DataFrame(
            [_keys("h2", self.conversion.total(Estimate(*fit))) for fit in fits], dtype=float
        )
        joint = local.filter(like="h2_local_joint") * self.conversion.factor
        joint.columns = [name.replace("_local", "") for name in joint.columns]
        return pd.concat([local[["chrom", "cm"]], totals, joint, local.drop(columns=["chrom", "cm"])], axis=1)

    def __repr__(self) -> str:
        shown = [f"{row.key} {row.value:.3f} ± {row.se:.3f}" for row in self.forest().itertuples()]
        if self.too_small:
            shown = [f"too few people; it would take at least {self.people_needed:,}"]
        return f"Heritability({self.trait}, {self.n:,} people, {self.method}: {', '.join(shown)})"


LABELS = {
    "h2_local": "Explained by local ancestry",
    "h2": "Total",
    "h2_liability": "Total, liability scale",
    "h2_local_without_driver": "Local ancestry, without the driving locus",
    "h2_without_driver": "Total, without the driving locus",
    "h2_local_x": "Local ancestry on X",
    "h2_x": "X chromosome",
    "h2_snp": "Explained by SNPs",
    "h2_snp_adjusted": "SNPs, adjusted for tagging",
    "h2_snp_liability": "SNPs, liability scale",
}


def _keys(name: str, estimate: Estimate | None) -> dict[str, float | None]:
    values = [estimate.value, estimate.se, estimate.low, estimate.high] if estimate else [None] * 4
    return {name + bound: value for bound, value in zip(BOUNDS, values, strict=True)}


def save_files(prefix: FilePath, summary: dict[str, Any], tables: dict[str, pd.DataFrame]) -> list[Path]:
    """PREFIX.h2.json, and PREFIX.NAME.tsv for each table that has rows. Returns the paths."""
    filled = {f".{name}.tsv": table for name, table in tables.items() if len(table)}
    return write_results(prefix, {".h2.json": summary} | filled)


def _notes_on(result: Heritability) -> Iterator[str]:
    """What a reader must be told. These follow the numbers, so `at` changes them."""
    if result.local:
        yield from _on_ancestry(result)
    if result.case_share and not result.prevalence:
        yield "This is on the observed scale of cases and controls. For liability, give the prevalence."
    if result.snp and not result.snp.adjusted:
        yield "Yang's adjustment for tagging is undefined: these SNPs give relationships of mere noise."
    if result.snp and result.ascertained:
        remedy = "h2_snp_liability is by Haseman-Elston regression, which"
        yield (
            "h2_snp is by REML, which oversampled cases bias down. "
            f"{remedy if result.snp.liability else 'The default method'} allows for that."
        )


def _on_ancestry(result: Heritability) -> Iterator[str]:
    if not result.fstc:
        yield (
            f"F_STC is unknown, since {result.why_no_fstc}. So only h2_local is given. For h2, give F_STC; "
            f"Zaitlen et al. found {PAPER_FSTC} for African Americans."
        )
    if result.related_pairs:
        yield (
            f"Pairs of relatives ({result.related_pairs:,}) were left out of the comparisons, since they may "
            "share a home as well as genes. Nobody was dropped for it."
        )
    if driver := result.driver:
        key = "h2" if result.fstc else "h2_local"
        found = result.estimates()
        if (whole := found[key]) and (without := found[f"{key}_without_driver"]):
            rest = f"{without.value:.3f} (s.e. {without.se:.3f})"
            both = f"Without it, {key} is {rest} and not {whole.value:.3f}. "
            yield (
                f"One locus drives this estimate: ancestry at {driver.chrom}:{driver.bp} explains "
                f"{driver.variance_explained:.1%} of the trait. {'' if result.too_small else both}"
                "F_STC does not hold for such a locus."
            )
    if result.leak is not None:
        yield (
            f"The typed SNPs were fitted beside local ancestry, which is uncertain (r2 about "
            f"{result.certainty:.2f}), so that causal variants among them do not inflate the estimate."
        )
    elif result.certainty < UNCERTAIN:
        yield (
            f"Local ancestry is uncertain here (r2 about {result.certainty:.2f}). That inflates the estimate "
            "if the markers it was inferred from are themselves causal, or tag causal variants. Given those "
            "genotypes, the default settings allow for it."
        )
    if result.local_chromosomes is not None and (count := len(result.local_chromosomes)) < HUMAN_AUTOSOMES:
        yield f"The estimate covers only the {count} autosome{'s' * (count > 1)} in the run."
    if result.ascertained:
        yield {
            "robust": "Cases are oversampled, which biases REML down, so Haseman-Elston regression was used.",
            "reml": "Cases are oversampled, which biases REML down. The default method allows for that.",
        }.get(result.method, "Cases are oversampled, which the liability scale allows for.")
    if result.x_conversion and result.fstc and not result.x_conversion.fstc:
        yield "h2_x is not part of h2. It takes the autosomes' F_STC unless you give that of X."
