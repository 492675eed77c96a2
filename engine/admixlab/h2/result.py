"""Heritability results. Fits are kept on the scale of local ancestry, so another F_STC needs no new fit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import pandas as pd

from admixlab.core.settings.h2 import HeritabilitySettings
from admixlab.h2.fits import Fits
from admixlab.h2.fstc import PAPER_FSTC
from admixlab.h2.length_fits import length_fits
from admixlab.h2.notes import notes_on, too_few_people
from admixlab.io.writing import write_results
from admixlab.runtime.errors import InputError
from admixlab.runtime.outputs import FilePath
from admixlab.runtime.wording import shareable
from admixlab.stats.lmm.reml import Estimate

SENSITIVITY = (0.054, 0.1, 0.15, 0.165, PAPER_FSTC, 0.2, 0.25, 0.3, 0.5)
BOUNDS = ["", "_se", "_low", "_high"]
ONLY_FOR_POOLING = "The estimates are kept, but serve only a meta-analysis with other cohorts."

# Binning pairs is slow, and needs the run. So it waits beside a fresh result, which stays plain data.
PAIR_BINS: WeakKeyDictionary["Heritability", Callable[[], pd.DataFrame]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False, repr=False)
class Heritability(Fits):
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
        F_STC in each class of allele frequency, if it is the references' that was used.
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

    @property
    def notes(self) -> tuple[str, ...]:
        return (*filter(None, [self.headline]), *self.caveats, *self.input_notes, *notes_on(self))

    @property
    def headline(self) -> str:
        """What to say in place of the estimate, if the cohort is too small. Otherwise empty."""
        return too_few_people(self)

    def at(self, fstc: float, fstc_se: float = 0.0) -> "Heritability":
        """The same fits, converted with another F_STC."""
        HeritabilitySettings(fstc=fstc, fstc_se=fstc_se)
        conversion = self.conversion and replace(self.conversion, fstc=fstc, fstc_se=fstc_se)
        converted = replace(self, conversion=conversion, fstc_classes=None)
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
