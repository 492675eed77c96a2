"""The kinship of local ancestry: K = Z Z', with Z the standardised dosage at every cM of the autosomes."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from admixlab.core.genome import X
from admixlab.core.run import Run
from admixlab.runtime.arrays import Floats, Integers, slices, spread
from admixlab.runtime.errors import InputError

READ_PEOPLE = 4096
SAMPLED_PEOPLE = 200
SMALLEST_PROPORTION = 1e-3
CERTAIN_ENOUGH = 0.97  # typed causal variants inflate h2 by about 1 / certainty


@dataclass(frozen=True, eq=False)
class AncestryKinship:
    """Zaitlen's K_gamma. `people` are positions in the run, in order, and `loci` are rows of its grid.

    Every locus is centred at 2 theta and scaled by 2 theta (1 - theta) (equations 3 and 4). A locus's own
    variance would stretch the shrunken dosages of uncertain loci, and bias h2 down.

    With `contrasts` [ancestry, direction] all the ancestries count, and a locus has a column for each
    direction. They are scaled so that the kinship's diagonal is about 1.
    """

    run: Run
    ancestry: int
    people: Integers
    loci: Integers
    contrasts: Floats | None = None

    @property
    def counted(self) -> int | None:
        """The one ancestry that is counted against the rest, unless all are."""
        return self.ancestry if self.contrasts is None else None

    @property
    def shares(self) -> Floats:
        """[person, ancestry]."""
        return self.run.shares.to_numpy(np.float64)[self.people]

    @property
    def weights(self) -> dict[int, Floats]:
        """Each direction's weight on the ancestries that need reading. The last is implied by the others."""
        if self.contrasts is None:
            return {self.ancestry: np.array([(2 * self.theta * (1 - self.theta)) ** -0.5])}
        return dict(enumerate(self.contrasts[:-1] - self.contrasts[-1]))

    @property
    def proportions(self) -> Floats:
        return self.shares[:, self.ancestry]

    @property
    def theta(self) -> float:
        return float(self.proportions.mean())

    @property
    def scale(self) -> np.float32:
        return np.float32((2 * self.theta * (1 - self.theta) * len(self.loci)) ** -0.5)

    def standardised(self, block: slice) -> Floats:
        """float32 [person, locus], the rows of Z for a block of `people`. K[a, b] is Z[a] @ Z[b].T."""
        dosage = read_dosage(self.run, self.ancestry, self.people[block], self.loci)
        return (dosage - np.float32(2 * self.theta)) * self.scale

    def deviations(self, loci: Integers) -> Floats:
        """Columns of Z less each person's proportions. Those are fixed effects, so no fit changes."""
        expected = 2 * self.shares.astype(np.float32)
        excess = (read_dosage(self.run, k, self.people, loci) - expected[:, [k]] for k in self.weights)
        return self.in_directions(excess, len(self.loci) ** -0.5)

    def in_directions(self, dosages: Iterable[Floats], scale: float) -> Floats:
        """float32 [person, direction and locus], from [person, locus] for each ancestry in `weights`."""
        terms = (
            dosage[:, None] * (scale * weights).astype(np.float32)[:, None]
            for dosage, weights in zip(dosages, self.weights.values(), strict=True)
        )
        return reduce(np.add, terms).reshape(len(self.people), -1)

    def certainty(self) -> float:
        return certainty(
            self.run, range(len(self.run.ancestries)) if self.counted is None else [self.ancestry]
        )


def certainty(run: Run, ancestries: Iterable[int]) -> float:
    """The r2 of the autosomes' dosages with true ancestry, by the run's own probabilities for some people."""
    loci, people = autosomal_loci(run), spread(len(run.cohort), SAMPLED_PEOPLE)
    copies, doubt, known = np.arange(3, dtype=np.float32), 0.0, 0.0
    for ancestry in ancestries:
        probabilities = run.grid.probabilities(ancestry, people)[:, loci]
        dosage = probabilities @ copies
        doubt += float(np.mean(probabilities @ copies**2 - dosage**2, dtype=np.float64))
        known += float(dosage.var(dtype=np.float64))
    return 1 - doubt / max(doubt + known, 1e-12)


def autosomal_loci(run: Run) -> Integers:
    """Rows of the run's grid."""
    loci = np.flatnonzero(run.grid.loci["chrom"] != X)
    if not len(loci):
        raise InputError("The run has only the X chromosome, and this needs autosomes. Add them to the run.")
    return loci


def ancestry_kinship(
    run: Run, ancestry: str | None = None, people: Integers | None = None
) -> AncestryKinship:
    """The kinship of one ancestry against the rest, among everyone or the `people` at these positions."""
    index, loci = run.ancestry_index(ancestry), autosomal_loci(run)
    kinship = AncestryKinship(run, index, np.arange(len(run.people)) if people is None else people, loci)
    if not SMALLEST_PROPORTION < kinship.theta < 1 - SMALLEST_PROPORTION:
        raise InputError(
            f"These people are {kinship.theta:.2%} {run.ancestries[index]}, so that ancestry hardly varies. "
            "Choose another ancestry, or admixed people.",
            "ancestry",
        )
    return kinship


def read_dosage(run: Run, ancestry: int, people: Integers, loci: Integers) -> Floats:
    """float32 [person, locus]. Whole ranges are read and then thinned, which is far quicker from a file."""
    dosage = np.empty((len(people), len(loci)), np.float32)
    span = slice(int(loci[0]), int(loci[-1]) + 1)
    for block in slices(len(people), READ_PEOPLE):
        rows = people[block]
        first = int(rows.min())
        values = run.grid.dosage(ancestry, slice(first, int(rows.max()) + 1), span)[rows - first]
        dosage[block] = values if values.shape[1] == len(loci) else values[:, loci - span.start]
    return dosage
