"""A Run: inferred or imported ancestry. No trait enters its model, so a new trait never reruns it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from types import MappingProxyType
from typing import Annotated, Any

import pandas as pd
import xarray as xr

from admixlab.core import cohort_history
from admixlab.core.calls import Calls
from admixlab.core.cohort_history import CohortMean
from admixlab.core.evidence import MarkerEvidence
from admixlab.core.genome import X
from admixlab.core.global_ancestry import GlobalAncestry
from admixlab.core.inference import Inference
from admixlab.core.local_ancestry import HaplotypeAncestry, LocalAncestry
from admixlab.core.provenance import AsGiven, Provenance
from admixlab.core.snps import CalledSnps, PackedCounts
from admixlab.runtime import records
from admixlab.runtime.arrays import Array, Mask
from admixlab.runtime.errors import InputError
from admixlab.runtime.outputs import FilePath
from admixlab.runtime.wording import listed

FORMAT = 2
GRID_CM = 1.0


@dataclass(frozen=True, eq=False)
class ReferenceSummary:
    """What a run keeps of its references.

    allele_counts: at autosomal markers, before any was chosen for being informative. F_STC comes from these.
    held_out: the local ancestry given to unadmixed reference people, each left out of its own panel, on
        `Run.grid`: `mean` and `variance` of the dosage [source, ancestry, locus], and `people` [source].
    report: what was found of each reference person, and done about it.
    """

    allele_counts: Annotated[Array | None, "marker", "ancestry", "allele"] = None
    held_out: xr.Dataset | None = None
    report: Annotated[pd.DataFrame | None, "reference"] = None


@dataclass(frozen=True, eq=False)
class TypedSnps:
    """The common autosomal SNPs in a `fraction` of the genome, as `Study` has them."""

    loci: Annotated[pd.DataFrame, "typed_snp"]
    genotypes: PackedCounts
    fraction: float = 1.0


@dataclass(frozen=True, eq=False)
class Merged:
    """What a merged run keeps in place of its runs' chains.

    details: as `Run.details`. generations_range: the ends of the mean's interval, as multiples of it.
    markers: those of every run, if all came from single markers, with their mean ancestral `frequencies`
        and the ids of those that some run lacks (`unshared`).
    """

    details: dict[str, Any]
    generations_range: tuple[float, ...]
    markers: MarkerEvidence | None
    frequencies: Annotated[Array | None, "marker", "ancestry"]
    unshared: tuple[str, ...]
    caveats: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """A cohort's global and local ancestry, from `infer`, `import_calls`, `merge` or `open_run`.

    Start from `shares`, `people` and `local_ancestry`, which are labelled views of these parts.
    In a run that was opened from a file, each part is read when it is first used.

    Attributes
    ----------
    cohort : DataFrame
        By id: `sex`, `status`, `missing` (a fraction of the evidence) and `flag` (text, empty for most).
    global_ancestry : GlobalAncestry
        Ancestry proportions and generations: on the autosomes, on X, and in each parent.
    local : LocalAncestry
        At the finest spacing that was kept, by position and in blocks.
    as_given : AsGiven
        The input's order of people, family ids and chromosome names.
    provenance : Provenance
        The inputs, reference populations, settings and command.
    references : ReferenceSummary
        Allele counts, how held-out reference people are called, and the `report` on each.
    inference : Inference or None
        The evidence and the MCMC's draws.
    calls : Calls or None
        Hard calls along each haplotype, where phase is known.
    haplotypes : HaplotypeAncestry or None
        Local ancestry by haplotype, where phase is known.
    kinship : DataFrame or None
        Related pairs: the ids `first` and `second`, and their `relatedness` (twice the kinship coefficient).
    snps : CalledSnps or None
        The SNPs that `calls` were made at, and the phase that they belong to.
    typed : TypedSnps or None
        Genotypes for heritability, kept where ancestry is uncertain and the evidence holds none.
    sampled_snps : TypedSnps or None
        A few genotypes to each cM, where the evidence holds none, by which `merge` finds relatives.
    merged : Merged or None
        What stands for `inference` in a run that was merged.
    """

    cohort: Annotated[pd.DataFrame, "person"]
    global_ancestry: GlobalAncestry
    local: LocalAncestry
    as_given: AsGiven
    provenance: Provenance = field(default_factory=Provenance)
    references: ReferenceSummary = field(default_factory=ReferenceSummary)
    inference: Inference | None = None
    calls: Calls | None = None
    haplotypes: HaplotypeAncestry | None = None
    kinship: Annotated[pd.DataFrame | None, "pair"] = None
    snps: CalledSnps | None = None
    typed: TypedSnps | None = None
    sampled_snps: TypedSnps | None = None
    merged: Merged | None = None

    @property
    def ancestries(self) -> tuple[str, ...]:
        """The ancestries' names."""
        return self.global_ancestry.ancestries

    @cached_property
    def shares(self) -> pd.DataFrame:
        """Ancestry proportions on the autosomes (Patterson's M), by id and ancestry."""
        return pd.DataFrame(self.global_ancestry.autosomes.proportions, self.cohort.index, self.ancestries)

    @cached_property
    def shares_sd(self) -> pd.DataFrame:
        """The standard deviations of `shares`."""
        return pd.DataFrame(self.global_ancestry.sd.proportions, self.cohort.index, self.ancestries)

    @cached_property
    def people(self) -> pd.DataFrame:
        """`cohort` with `generations`, `generations_sd`, and any `x_NAME`, `parent1_NAME` and the like."""
        ancestry = self.global_ancestry
        generations = {
            "generations": ancestry.autosomes.generations,
            "generations_sd": ancestry.sd.generations,
        }
        columns = {**generations, "missing": self.cohort["missing"], **ancestry.further_columns()}
        return self.cohort.drop(columns="missing").assign(**columns)

    @cached_property
    def mean_generations(self) -> CohortMean:
        """The cohort's `mean` generations since admixture, with its 95% interval from `low` to `high`."""
        if self.merged and (ends := self.merged.generations_range):
            mean = float(self.global_ancestry.autosomes.generations.mean())
            return CohortMean(mean, mean * ends[0], mean * ends[1])
        tuning = self.inference.tuning if self.inference else None
        error = tuning.generations_error if tuning else 0
        return cohort_history.mean_generations(self.global_ancestry, self.trace, error, self._seen())

    @cached_property
    def sex_bias(self) -> pd.DataFrame | None:
        """By ancestry, if there is an X: mean proportions on the `autosomes` and `x`, their `contrast`, and
        the proportions among `female` and `male` ancestors. The last three have a `_low` and a `_high` (95%).
        """
        if self.global_ancestry.x is None:
            return None
        seen = self._seen()
        if self.trace is None and self.calls:
            seen = seen & self.calls.has_calls(X, len(seen))
        return cohort_history.sex_bias(self.global_ancestry, self.trace, seen)

    @cached_property
    def local_ancestry(self) -> xr.Dataset:
        """`dosage` and `probability` of 0, 1 and 2 `copies`, by person, locus and ancestry. Read as needed.

        >>> import admixlab as al
        >>> run = al.simulate(people=5, markers=100).true_run()
        >>> run.local_ancestry["dosage"].sel(person=run.people.index[0], ancestry="A", chrom="8").dims
        ('locus',)
        """
        return self.local.labelled(self.cohort.index, self.ancestries)

    @cached_property
    def grid(self) -> LocalAncestry:
        """Local ancestry at every cM, where scans and heritability work."""
        return self.local.thinned(GRID_CM)

    @property
    def markers(self) -> MarkerEvidence | None:
        """The genotypes that ancestry was inferred from, if it was from single markers."""
        if self.merged:
            return self.merged.markers
        evidence = self.inference.evidence if self.inference else None
        return evidence if isinstance(evidence, MarkerEvidence) else None

    @property
    def marker_frequencies(self) -> Array | None:
        """The mean ancestral frequencies [marker, ancestry] of `markers`."""
        if self.merged:
            return self.merged.frequencies
        drawn = self.inference.chains.frequencies if self.inference else None
        return None if drawn is None else drawn["mean"].to_numpy()

    @property
    def posterior(self) -> xr.Dataset | None:
        """The MCMC's draws [chain, draw, ...], laid out as ArviZ expects; in a large cohort, of a sample."""
        return self.inference.chains.posterior if self.inference else None

    @property
    def trace(self) -> xr.Dataset | None:
        """Summaries of every iteration [chain, iteration, ...], from the start of burn-in."""
        return self.inference.chains.trace if self.inference else None

    @property
    def held_out(self) -> xr.Dataset | None:
        """How reference people are called against a panel without them."""
        return self.references.held_out

    @cached_property
    def tracts(self) -> pd.DataFrame | None:
        """Hard calls by haplotype, at full resolution, where phase is known. This reads them all."""
        return self.calls.table(self.cohort.index, self.ancestries) if self.calls else None

    @property
    def settings(self) -> dict[str, Any]:
        """The settings that made the run."""
        return self.provenance.settings

    @property
    def summary(self) -> dict[str, int]:
        """What was read, kept and dropped."""
        return self.provenance.summary

    @property
    def caveats(self) -> tuple[str, ...]:
        """What every result from this run must say, such as that its chains disagree."""
        source = self.inference or self.merged
        return source.caveats if source else ()

    @property
    def notes(self) -> tuple[str, ...]:
        """All that a reader of this run should know."""
        return self.provenance.notes + (self.inference.accuracy if self.inference else ()) + self.caveats

    @property
    def details(self) -> Mapping[str, Any]:
        """The kind of `evidence`, its `expected_r2` and, if dense, its `windows` or `haplotypes` settings."""
        if not self.inference:
            return MappingProxyType(self.merged.details if self.merged else {})
        kind = "markers" if self.markers else "haplotypes" if self.haplotypes else "windows"
        tuning = asdict(self.inference.tuning) if self.inference.tuning else {}
        tuning.pop("error_ratios", None)
        return MappingProxyType({"evidence": kind} | {name: value for name, value in tuning.items() if value})

    def ancestry_index(self, name: str | None = None) -> int:
        """The position of an ancestry; by default, of the cohort's rarest."""
        if name is None:
            return int(self.shares.mean().argmin())
        matches = (
            [name] if name in self.ancestries else [a for a in self.ancestries if a.lower() == name.lower()]
        )
        if len(matches) != 1:
            choices = ", ".join(self.ancestries)
            raise InputError(f"The run has no ancestry {name!r}. Choose from: {choices}.", "ancestry")
        return self.ancestries.index(matches[0])

    def describe(self) -> str:
        """The cohort in a few lines, and whether the chains agree."""
        generations = "{:.1f} generations ({:.1f} to {:.1f})".format(*self.mean_generations)
        lines = [f"{len(self.cohort):,} people: {self._mean_proportions()}; {generations}."]
        if self.sex_bias is not None:
            lines += cohort_history.describe_sex_bias(self.sex_bias)
        for flag, ids in self.cohort[self.cohort["flag"] != ""].groupby("flag").groups.items():
            lines.append(f"Flagged ({flag}): {listed(ids, 5)}.")
        if self.inference:
            lines += [*self.inference.stopped, self.inference.convergence.verdict]
        return "\n".join(lines)

    def save(self, path: FilePath, command: Sequence[str] = ()) -> None:
        """Write the run file, which holds genotypes or their likelihoods, and any `command` that made it."""
        run = replace(self, provenance=replace(self.provenance, command=tuple(command))) if command else self
        labels = {"person": self.cohort.index, "ancestry": self.ancestries}
        records.save(run, path, labels, format_version=FORMAT)

    def __repr__(self) -> str:
        return f"Run({len(self.cohort):,} people, {len(self.local.loci):,} loci, {self._mean_proportions()})"

    def _seen(self) -> Mask:
        """Whose values inform the cohort's. Only chains carry the doubt about people with no data."""
        return (self.cohort["missing"] < 1).to_numpy() | (self.trace is not None)

    def _mean_proportions(self) -> str:
        return ", ".join(f"{name} {proportion:.1%}" for name, proportion in self.shares.mean().items())
