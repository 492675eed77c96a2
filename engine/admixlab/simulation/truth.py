"""What a simulation drew, for comparing with estimates."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from admixlab.core.calls import Calls
from admixlab.core.genome import X, chromosome_slices
from admixlab.core.local_ancestry import CERTAIN, DIMENSIONS, LocalAncestry, stored_ancestries
from admixlab.core.tracts import Genome, Tracts, run_lengths
from admixlab.io.calls.tracts import cells_around, tracts_from_switches
from admixlab.runtime.arrays import ALL, Array, Floats, Selection, slices

BLOCK = 512


@dataclass(frozen=True, eq=False, repr=False)
class Truth:
    """What a simulation drew.

    people: by id, with the columns of a Run's `people`: generations, each parent's values, and X's.
    shares: each person's expected ancestry proportions (the paper's M), about which their genome varies.
    frequencies: [marker, ancestry], of the counted allele in the cohort's ancestors.
    risk_loci: chrom, bp, cm, ancestry, and the relative risks `risk1` and `risk2`.
    haplotypes, written: ancestry along the true haplotypes, and along the study's, with their phase errors.
    h2, fstc: of the simulation's own traits; F_STC is that of their causal variants.
    prevalence: of those traits, if they are cases and controls; h2 is then that of their liability.
    """

    people: pd.DataFrame
    shares: pd.DataFrame
    frequencies: Floats
    risk_loci: pd.DataFrame
    genome: Genome
    haplotypes: Tracts
    written: Tracts
    x_ploidy: Array
    h2: float = np.nan
    fstc: float = np.nan
    prevalence: float | None = None

    def copies(self, loci: pd.DataFrame, ancestry: int | str, people: Selection = ALL) -> Array:
        """int8 [person, locus]: copies of an ancestry at loci (chrom and cm). `people` are positions."""
        index = self.shares.columns.get_loc(ancestry) if isinstance(ancestry, str) else ancestry
        places, columns = np.unique(self.genome.places(loci), return_inverse=True)
        wanted = np.arange(len(self.people))[people]
        copies = np.empty((len(wanted), len(places)), np.int8)
        for block in slices(len(self.people), BLOCK):
            rows = np.flatnonzero((wanted >= block.start) & (wanted < block.stop))
            if len(rows):
                carries = (self.haplotypes.of_people(block).at(places) == index).view(np.int8)
                carries[1::2, np.searchsorted(places, self.genome.x_start) :][self.x_ploidy[block] == 1] = 0
                copies[rows] = (carries[::2] + carries[1::2])[wanted[rows] - block.start]
        return copies if np.array_equal(columns, np.arange(len(places))) else copies.take(columns, axis=1)

    def haplotype_ancestry(self, loci: pd.DataFrame) -> Array:
        """int8 [person, 2, locus]: the ancestry of the study's haplotypes. A male's second X has -1."""
        places, columns = np.unique(self.genome.places(loci), return_inverse=True)
        ancestry = self.written.at(places).reshape(len(self.people), 2, -1)
        ancestry[self.x_ploidy == 1, 1, np.searchsorted(places, self.genome.x_start) :] = -1
        return ancestry.take(columns, axis=2)

    def calls(self) -> Calls:
        """The written haplotypes' tracts as a caller without errors gives them, switching between markers."""
        markers, tables = self.genome.markers, {}
        for chrom, rows in chromosome_slices(markers).items():
            cells, places = cells_around(markers["bp"].to_numpy()[rows]), self.genome.marker_places[rows]
            firsts, lengths = run_lengths(self.written.starts, places)
            haplotypes = self.written.haplotypes
            held = (lengths > 0) & ((chrom != X) | (haplotypes % 2 < self.x_ploidy[haplotypes // 2]))
            tables[chrom] = tracts_from_switches(
                haplotypes[held], self.written.ancestry[held], firsts[held], cells, None
            )
        return Calls.of(tables)

    def local_ancestry(self, loci: pd.DataFrame) -> LocalAncestry:
        """The true copies at loci (chrom and cm), as probabilities of 0 or 1."""
        stored = stored_ancestries(self.shares.shape[1])
        codes = np.empty((stored, 2, len(self.people), len(loci)), np.uint8)
        for ancestry in range(stored):
            copies = self.copies(loci, ancestry)
            for count in (1, 2):
                np.equal(copies, count, out=codes[ancestry, count - 1].view(bool))
        codes *= CERTAIN
        return LocalAncestry(loci, xr.Variable(DIMENSIONS, codes), self.x_ploidy)

    def tracts(self, people: slice = ALL) -> pd.DataFrame:
        """By written haplotype: id, haplotype, chrom, start_bp, end_bp, start_cm, end_cm and ancestry."""
        first, stop, _ = people.indices(len(self.people))
        genome, tracts = self.genome, self.written.of_people(slice(first, stop))
        places = tracts.places
        person, haplotype = np.divmod(tracts.haplotypes + 2 * first, 2)
        following = np.append(places[1:], 0)
        chromosome = genome.chromosomes(places)
        last = (genome.starts + genome.sizes - 1)[chromosome]
        start = genome.loci(places)
        end = genome.loci(np.where(following > places, np.minimum(following, last), last))
        table = pd.DataFrame({"id": self.people.index[person], "haplotype": haplotype, "chrom": start.chrom})
        table = table.assign(start_bp=start.bp, end_bp=end.bp, start_cm=start.cm, end_cm=end.cm)
        table["ancestry"] = self.shares.columns[tracts.ancestry]
        exists = (places < genome.x_start) | (haplotype < self.x_ploidy[person])
        return table[exists & (table.end_bp > table.start_bp)].reset_index(drop=True)
