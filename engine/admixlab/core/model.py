"""A Model: all that is learnt from the references without a cohort."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from hashlib import sha256
from typing import Annotated

import numpy as np
import pandas as pd
import xarray as xr

from admixlab.core.genome import chromosome_slices
from admixlab.core.provenance import Provenance
from admixlab.core.study import MISSING, Genotypes, References, Study
from admixlab.runtime import records
from admixlab.runtime.arrays import Array, Integers
from admixlab.runtime.lazy_arrays import lazy_variable
from admixlab.runtime.outputs import FilePath
from admixlab.runtime.two_bits import pack_codes, unpack_codes

FORMAT = 1
PEOPLE = "references"  # in fingerprints, beside the chromosomes
UNPHASED_HET = 2
_GUARD = "This file holds the reference people's {}, which identify them. Guard it as you do their own files."


@dataclass(frozen=True, eq=False, repr=False)
class StoredReferences:
    """The `Genotypes` of `people`, at two bits. They may still be on disk.

    `codes` are [side, marker, four_people]: one side of counts, or two of alleles, which are both
    UNPHASED_HET where a heterozygote has no phase.
    """

    people: Annotated[pd.DataFrame, "reference"]
    codes: xr.Variable

    @classmethod
    def of(cls, references: References, markers: int) -> "StoredReferences":
        """No genotype is read until it is asked for."""
        people, genotypes = references.people.rename_axis("id"), references.genotypes
        sizes = {"side": 1 + genotypes.phased, "marker": markers, records.FOUR_PEOPLE: -(-len(people) // 4)}
        return cls(people, lazy_variable(sizes, np.uint8, partial(_packed, genotypes)))

    @property
    def phased(self) -> bool:
        return len(self.codes) == 2

    def counts(self, markers: Integers) -> Array:
        if not self.phased:
            return self._sides(markers)[0]
        first, second = self._sides(markers)
        return np.where(first == UNPHASED_HET, np.int8(1), np.minimum(first + second, MISSING))

    def haplotypes(self, markers: Integers) -> Array:
        return np.stack(self._sides(markers, (0, 1, MISSING, MISSING)), axis=2)

    def _sides(self, markers: Integers, values: Sequence[int] = range(4)) -> list[Array]:
        return [unpack_codes(side, len(self.people), values) for side in self.codes[:, markers].to_numpy()]


def _packed(genotypes: Genotypes, sides: Integers, markers: Integers, columns: Integers) -> Array:
    counts = genotypes.counts(markers)
    if not genotypes.phased:
        return pack_codes(counts)[None, :, columns]
    alleles = genotypes.haplotypes(markers)
    unphased = (counts == 1) & (alleles[..., 0] == MISSING)
    codes = [pack_codes(np.where(unphased, np.int8(UNPHASED_HET), alleles[..., side])) for side in sides]
    return np.stack(codes).take(columns, axis=2)


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """References, harmonised and cleaned, from `train` or `open_model`. `read_study` applies it to a cohort.

    How to weigh the evidence depends on a cohort's SNPs, phase and history, so `infer` learns that.

    Attributes
    ----------
    ancestries : tuple of str
        Their names.
    markers : DataFrame
        `chrom`, `bp`, `cm`, `id`, the `counted` (rarer) and `other` allele, and whether the two are `tied`.
    allele_counts : numpy.ndarray
        [marker, ancestry, 2]: the counted and the other allele.
    references : StoredReferences or None
        The reference `people` and their genotypes or haplotypes, unless only counts were given.
    given_ids : tuple of str
        The reference people as given, with any who were set aside. None of them joins a cohort unasked.
    report : DataFrame or None
        What was found of each reference person, and done about it.
    provenance : Provenance
        The inputs, each ancestry's populations, the build, counts, notes and command.
    fingerprints : dict of str to str
        Digests of who the references are, and of each chromosome. Runs keep them, for `merge` to compare.
    """

    ancestries: tuple[str, ...]
    markers: Annotated[pd.DataFrame, "marker"]
    allele_counts: Annotated[Array, "marker", "ancestry", "allele"]
    references: StoredReferences | None
    given_ids: tuple[str, ...]
    report: Annotated[pd.DataFrame | None, "reported"]
    provenance: Provenance
    fingerprints: dict[str, str]

    @classmethod
    def of(cls, given: Study, trained: Study) -> "Model":
        """From a study as it was read, and the same after training. Its cohort is not kept."""
        counts, references = trained.reference_counts, trained.references
        markers = trained.markers[["chrom", "bp", "cm", "id", "counted", "other"]].assign(
            tied=(given.reference_counts[..., 0] == given.reference_counts[..., 1]).all(axis=1)
        )
        return cls(
            trained.ancestries,
            markers.astype(dict.fromkeys(["chrom", "counted", "other"], "category")),
            counts.astype(np.min_scalar_type(counts.max())),
            StoredReferences.of(references, len(markers)) if references else None,
            tuple(given.references.people.index) if given.references else (),
            references.report if references else None,
            Provenance.of(trained),
            trained.fingerprints,
        )

    @property
    def fingerprint(self) -> str:
        """A short name for this model, the same wherever the same references are trained."""
        return short_name(self.fingerprints)

    @property
    def notes(self) -> tuple[str, ...]:
        """All that a user of this model should know."""
        return self.provenance.notes

    @property
    def holds(self) -> str:
        """`haplotypes`, `genotypes` or `allele counts`."""
        if not self.references:
            return "allele counts"
        return "haplotypes" if self.references.phased else "genotypes"

    @property
    def privacy(self) -> str:
        """What the model's file shows of the reference people."""
        return _GUARD.format(self.holds) if self.references else "This file holds only allele counts."

    def save(self, path: FilePath, command: Sequence[str] = ()) -> None:
        """Write the model file, which holds the references' haplotypes or genotypes, for its owner alone."""
        model = (
            replace(self, provenance=replace(self.provenance, command=tuple(command))) if command else self
        )
        records.save(model, path, {"ancestry": self.ancestries}, model_format=FORMAT, comment=self.privacy)

    def __repr__(self) -> str:
        people = f" of {len(self.references.people):,} people" if self.references else ""
        ancestries = ", ".join(self.ancestries)
        return f"Model({self.holds}{people} at {len(self.markers):,} markers, ancestries {ancestries})"


def fingerprints(given: Study, trained: Study) -> dict[str, str]:
    """`Model.fingerprints`. No file's order, strand or choice of allele changes them."""
    members = sorted(given.references.people["ancestry"].items()) if given.references else []
    digests = {PEOPLE: _digest(repr((given.ancestries, members)).encode())}
    bp, cm = trained.markers["bp"].to_numpy(), trained.markers["cm"].to_numpy()
    for chrom, rows in chromosome_slices(trained.markers).items():
        counted, other = trained.reference_counts[rows].transpose(2, 0, 1)
        values = np.column_stack([bp[rows], np.rint(1e4 * cm[rows]), counted + other, counted * other])
        digests[chrom] = _digest(values.astype("<f8").tobytes())
    return digests


def short_name(digests: Mapping[str, str]) -> str:
    return _digest(repr(sorted(digests.items())).encode())


def _digest(content: bytes) -> str:
    return sha256(content).hexdigest()[:12]
