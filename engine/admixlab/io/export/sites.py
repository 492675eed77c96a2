"""The SNPs that calls are written at, and the phased genotypes that those calls belong to."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from admixlab.core.people import match_ids
from admixlab.core.provenance import AsGiven
from admixlab.core.run import Run
from admixlab.core.snps import BLOCK_CELLS, CalledSnps, phase_of
from admixlab.core.study import MISSING, Study
from admixlab.io.export.naming import Naming
from admixlab.io.genotypes import open_genotypes
from admixlab.io.genotypes.choice import Choice
from admixlab.io.genotypes.file import GenotypeFile
from admixlab.io.snps import GenotypeSource
from admixlab.runtime.arrays import Array, Integers, Mask, slices
from admixlab.runtime.errors import InputError

log = logging.getLogger(__name__)
MOST_DISCORDANT, MOST_IN_A_PERSON = 0.01, 2  # of the sampled heterozygotes; imputing again changes a few
SAMPLED_SNPS = 2000
NOTHING_SHARED = "The genotypes share no person or no chromosome with the run. Check the file."


@dataclass(frozen=True, eq=False)
class Sites:
    """`markers` have chrom, bp, id, ref and alt. `phased_here`: the user has no file of these haplotypes.

    For labels of the markers' index, `alleles` gives int8 [SNP, person, 2], where ALT is 1.
    """

    naming: Naming
    markers: pd.DataFrame
    alleles: Callable[[Integers], Array] | None
    phased_here: bool = False

    def on(self, chrom: str) -> pd.DataFrame:
        return self.markers[self.markers["chrom"] == chrom].sort_values("bp", kind="stable")

    def for_variants(self, run: Run) -> "Sites":
        """Only the people and chromosomes that have calls, and variants with two alleles."""
        naming, alleles, known = self.naming, self.alleles, np.flatnonzero(self.naming.people >= 0)
        kept = self.markers["chrom"].isin(run.local.loci["chrom"]) & ~self.markers["alt"].str.contains(",")
        if not kept.all():
            log.info(f"Left out {(~kept).sum():,} variants with over two alleles or no calls.")
        markers = self.markers[kept]
        chromosomes = {
            name: naming.chromosomes[name] for name in naming.chromosomes if (markers["chrom"] == name).any()
        }
        naming = Naming(naming.people[known], naming.table.iloc[known], chromosomes)
        return Sites(naming, markers, alleles and (lambda rows: alleles(rows).take(known, axis=1)))


def find_sites(run: Run, genotypes: GenotypeSource | None) -> Sites | None:
    """Those of `genotypes`, or else the run's own. Calls are never paired with another phase."""
    snps, own = run.snps, own_sites(run)
    if snps and snps.phased:
        log.warning(
            "The cohort's phase was guessed, which shrinks differences between ancestries in programs that "
            "take it as known. Association, scores and the formats tractor and frequencies do not rely on it."
        )
    if genotypes is None:
        return own
    choice = Choice(run.settings.get("autosomes"))
    given = given_sites(run, genotypes if isinstance(genotypes, Study) else open_genotypes(genotypes, choice))
    agrees = phase_agrees(snps, given) if snps and given.alleles else None
    if own and own.alleles and not agrees:
        return _with_our_phase(own, given, run)
    if not given.alleles or agrees is False:
        cause = "have another phase than" if given.alleles else "have no phase, unlike"
        apart = " If some of the merged runs had no phase of their own, export each run apart."
        raise InputError(
            f"These genotypes {cause} those that the calls were made on, so alleles would go to the wrong"
            " ancestry. Give the phased genotypes that were used, or ones imputed from them."
            + (apart if run.merged else ""),
            "genotypes",
        )
    if agrees is None:
        log.warning("The run cannot check that these genotypes have the phase that its calls were made on.")
    return given


def as_variants(markers: pd.DataFrame) -> tuple[pd.DataFrame, Mask]:
    """The table of `Sites`, and where the counted allele is REF."""
    markers = markers.reset_index(drop=True)
    turned = (
        ~markers["counts_alt"].to_numpy(bool) if "counts_alt" in markers else np.zeros(len(markers), bool)
    )
    counted, other = markers["counted"].astype(str), markers["other"].astype(str)
    alleles = {"ref": other.mask(turned, counted), "alt": counted.mask(turned, other)}
    return markers[["chrom", "bp", "id"]].assign(**alleles), turned


def turned_over(alleles: Array, turned: Mask) -> Array:
    return alleles ^ ((alleles != MISSING) & turned.reshape(-1, *[1] * (alleles.ndim - 1)))


def own_sites(run: Run) -> Sites | None:
    if run.snps is None:
        return None
    naming, (markers, turned), phased = Naming.of(run), as_variants(run.snps.markers), run.snps.phased
    if phased is None:
        return Sites(naming, markers, None)

    def alleles(rows: Integers) -> Array:
        return turned_over(phased.haplotypes(rows).take(naming.people, axis=1), turned[rows])

    return Sites(naming, markers, alleles, phased_here=True)


def matched_people(run: Run, of_file: pd.DataFrame) -> tuple[Integers, pd.DataFrame, Integers]:
    """In the input's order: positions in the run or -1, the table of `Naming`, and the genotypes' columns."""
    given = AsGiven.of(of_file)
    table = pd.DataFrame({"family": given.families, "input_id": given.ids}, of_file.index).iloc[given.order]
    people = match_ids(run.cohort.index, table.index, table["family"] if table["family"].any() else None)
    if not (people >= 0).any():
        raise InputError(NOTHING_SHARED, "genotypes")
    log.info(f"{(people >= 0).sum():,} of the run's {len(run.cohort):,} people have genotypes.")
    return people, table, given.order


def given_sites(run: Run, file: Study | GenotypeFile) -> Sites:
    markers, turned = as_variants(file.markers)
    if not markers["chrom"].isin(run.local.loci["chrom"]).any():
        raise InputError(NOTHING_SHARED, "genotypes")
    people, table, order = matched_people(run, file.people)
    spelt = (
        file.chromosome_names
        if isinstance(file, Study)
        else file.markers.groupby("chrom")["input_chrom"].first()
    )
    naming = Naming(people, table, {name: spelt.get(name, name) for name in markers["chrom"].unique()})

    def alleles(rows: Integers) -> Array:
        return turned_over(file.genotypes.haplotypes(rows).take(order, axis=1), turned[rows])

    return Sites(naming, markers, alleles if file.genotypes.phased else None)


def shared_sites(ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.DataFrame:
    """Labels in `ours` and `theirs` of the same SNPs, and whether REF and ALT are `turned`."""
    pairs = ours.reset_index(names="ours").merge(theirs.reset_index(names="theirs"), on=["chrom", "bp"])
    same = (pairs["ref_x"] == pairs["ref_y"]) & (pairs["alt_x"] == pairs["alt_y"])
    turned = (pairs["ref_x"] == pairs["alt_y"]) & (pairs["alt_x"] == pairs["ref_y"])
    return pairs.assign(turned=turned & ~same)[same | turned].drop_duplicates("theirs")


def phase_agrees(snps: CalledSnps, given: Sites) -> bool | None:
    """None if they share no heterozygote."""
    rows = snps.sampled
    if snps.phased:
        rows = np.arange(0, len(snps.markers), len(snps.markers) // SAMPLED_SNPS + 1)
    if rows is None or given.alleles is None:
        return None
    markers, turned = as_variants(snps.markers.iloc[rows])
    shared, known = shared_sites(markers, given.markers), given.naming.people >= 0
    discordant, compared = np.zeros(known.sum(), int), 0
    for block in slices(len(shared), BLOCK_CELLS // len(known) + 1):
        own, other, swapped = (shared[name].to_numpy()[block] for name in ("ours", "theirs", "turned"))
        ours = turned_over(snps.phase(rows[own]), turned[own])[:, given.naming.people[known]]
        theirs = turned_over(phase_of(given.alleles(other)), swapped)[:, known]
        discordant += (ours + theirs == 1).sum(axis=0)
        compared += int(((ours != MISSING) & (theirs != MISSING)).sum())
    if not compared:
        return None
    return bool(discordant.sum() <= MOST_DISCORDANT * compared and discordant.max() <= MOST_IN_A_PERSON)


def _with_our_phase(own: Sites, given: Sites, run: Run) -> Sites:
    """The file's people, names and alleles, at the SNPs that were phased here."""
    shared, ours = shared_sites(own.markers, given.markers).set_index("theirs").sort_index(), own.alleles
    if shared.empty or ours is None:
        raise InputError(
            "The genotypes share no SNP with the run, and lack its phase. Leave them out.", "genotypes"
        )
    log.warning(
        f"The calls belong to the phase that was found with them, which these genotypes lack. That phase is"
        f" written, at the {len(shared):,} of their {len(given.markers):,} variants that have one."
    )
    known = given.naming.people >= 0
    naming = replace(given.naming, people=given.naming.people[known], table=given.naming.table[known])
    columns = own.naming.columns(run)[naming.people]

    def alleles(rows: Integers) -> Array:
        wanted = shared.loc[rows]
        return turned_over(ours(wanted["ours"].to_numpy()).take(columns, axis=1), wanted["turned"].to_numpy())

    return Sites(naming, given.markers.loc[shared.index], alleles, phased_here=True)
