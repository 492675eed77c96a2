"""Risk loci, and the tracts of people who were sampled as cases or controls."""

import numpy as np
import pandas as pd

from admixlab.core.settings.simulate import SimulateSettings
from admixlab.core.tracts import PLACE_BITS, Genome, Tracts, draw_ancestry, draw_categories, draw_starts
from admixlab.runtime.arrays import Array, Floats, Integers
from admixlab.runtime.errors import InputError
from admixlab.simulation.parents import DrawnParents

MOST_ATTEMPTS = 5000


class RiskLoci:
    """`table` has chrom, bp, cm, ancestry, and the relative risks `risk1` and `risk2` (psi 1 and 2)."""

    def __init__(self, genome: Genome, proportions: pd.Series, settings: SimulateSettings) -> None:
        name = settings.risk_ancestry or proportions.idxmin()
        if name not in proportions:
            choices = ", ".join(proportions.index)
            raise InputError(f"There is no ancestry {name!r}. Choose from: {choices}.", "risk_ancestry")
        rows = [_parse(text, genome) for text in settings.risk_loci]
        given = pd.DataFrame(rows, columns=["chrom", "cm", "risk1", "risk2"])
        given = given.astype({"cm": float, "risk1": float, "risk2": float})
        self.genome = genome
        self.ancestry = proportions.index.get_loc(name)
        self.places = genome.places(given)
        self.table = genome.loci(self.places).assign(ancestry=name, risk1=given.risk1, risk2=given.risk2)
        risks = np.column_stack([np.ones(len(given)), given.risk1, given.risk2])
        proportion = proportions[name]
        mean_risks = risks @ [(1 - proportion) ** 2, 2 * proportion * (1 - proportion), proportion**2]
        unaffected = 1 - settings.risk_prevalence * risks / mean_risks[:, None]
        if (unaffected <= 0).any():
            raise InputError(
                "These risks and this prevalence give a probability of disease above 1. Lower either.",
                "risk_prevalence",
            )
        self.weights = np.stack([unaffected, risks], axis=1)  # [locus, status, copies]

    def draw_tracts(self, parents: DrawnParents, is_case: Array, rng: np.random.Generator) -> Tracts:
        """Tracts given each person's parents and status.

        A chromosome's first risk locus is drawn directly, and any further ones by rejection.
        """
        direct = ~self.table["chrom"].duplicated().to_numpy()
        pending, kept = np.arange(len(is_case)), []
        for _ in range(MOST_ATTEMPTS):
            tracts, probabilities = self._propose(parents[pending], is_case[pending], direct, rng)
            if direct.all():
                return tracts
            accepted = rng.random(len(pending)) < probabilities
            person = tracts.haplotypes // 2
            starts = tracts.starts + ((pending[person] - person) << (PLACE_BITS + 1))
            kept.append((starts[accepted[person]], tracts.ancestry[accepted[person]]))
            pending = pending[~accepted]
            if not len(pending):
                starts, ancestry = map(np.concatenate, zip(*kept, strict=True))
                order = starts.argsort(kind="stable")
                return Tracts(starts[order], ancestry[order])
        raise InputError(
            "The risk loci that share a chromosome are too strong to simulate. "
            "List the strongest first, or move them to different chromosomes.",
            "risk_loci",
        )

    def _propose(
        self, parents: DrawnParents, is_case: Array, direct: Array, rng: np.random.Generator
    ) -> tuple[Tracts, Floats]:
        people, ancestries = len(is_case), parents.proportions.shape[-1]
        starts = draw_starts(self.genome, parents.generations.reshape(-1, 2), rng)
        tracts = draw_ancestry(self.genome, starts, parents.proportions.reshape(-1, 2, ancestries), rng)
        carries = (np.arange(ancestries) == self.ancestry).astype(int)
        probabilities = np.ones(people)
        for locus, place in enumerate(self.places):
            on_x = int(place >= self.genome.x_start)
            # [person, first parent's ancestry, second parent's]. A male's one copy counts once.
            copies = carries[:, None] + carries * ~(parents.male & bool(on_x))[:, None, None]
            weights = self.weights[locus][is_case.astype(int)[:, None, None], copies]
            first, second = (tracts.covering(2 * np.arange(people) + p, place) for p in range(2))
            if direct[locus]:
                weights *= parents.proportions[:, 0, on_x, :, None] * parents.proportions[:, 1, on_x, None, :]
                pairs = draw_categories(weights.reshape(people, -1), np.arange(people), rng)
                tracts.ancestry[first], tracts.ancestry[second] = np.divmod(pairs, ancestries)
            else:
                drawn: Integers = weights[np.arange(people), tracts.ancestry[first], tracts.ancestry[second]]
                probabilities *= drawn / weights.max(axis=(1, 2))
        return tracts, probabilities


def _parse(text: str, genome: Genome) -> tuple[str, float, float, float]:
    chrom, *words = text.removeprefix("chr").split(":")
    try:
        cm, *risks = map(float, words)
    except ValueError:
        risks = []
    if len(risks) not in (1, 2) or not all(1e-6 <= risk <= 1e6 for risk in risks):
        raise InputError(
            f"Cannot read the risk locus {text!r}. Write CHROM:CM:RISK or CHROM:CM:RISK1:RISK2, "
            "with risks above 0, as in 8:131:1.5.",
            "risk_loci",
        )
    if chrom not in genome.names:
        choices = ", ".join(genome.names)
        raise InputError(f"The risk locus {text} is on none of the chromosomes {choices}.", "risk_loci")
    first, last = (ends[genome.names.get_loc(chrom)] for ends in (genome.first_cm, genome.last_cm))
    if not first <= cm <= last:
        raise InputError(
            f"The risk locus {text} is off chromosome {chrom}. Give {first:g} to {last:g} cM.", "risk_loci"
        )
    return chrom, cm, risks[0], risks[1] if len(risks) == 2 else risks[0] ** 2
