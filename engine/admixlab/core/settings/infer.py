"""Settings of ancestry inference."""

import param

from admixlab.runtime.settings import ADVANCED, Settings


class InferSettings(Settings):
    chains = param.Integer(4, bounds=(1, 64), doc="Independent chains; their agreement shows convergence.")
    burn_in = param.Integer(40, bounds=(0, 1_000_000), doc="Iterations to discard, per chain.")
    draws = param.Integer(
        None, bounds=(1, 1_000_000), doc="Iterations to keep, per chain (default: until the chains converge)."
    )
    seed = param.Integer(1, bounds=(0, 2**63 - 1), doc="The same seed gives the same result.")
    max_draws = param.Integer(
        2000,
        bounds=(1, 1_000_000),
        precedence=ADVANCED,
        doc="Stop waiting for convergence after this many draws.",
    )
    missing_ancestry = param.Selector(
        objects=["stop", "learn", "ignore"],
        doc="If the cohort has an ancestry with no reference: stop, learn it from the cohort, or ignore it.",
    )
    max_sampled = param.Integer(
        None,
        bounds=(20, None),
        precedence=ADVANCED,
        doc="With dense data, run the chains on a sample of this many people, and call the rest in blocks "
        "(default: 1,000 for a whole genome, and more for less).",
    )
    evidence = param.Selector(
        objects=["auto", "markers", "windows", "haplotypes"],
        precedence=ADVANCED,
        doc="Read ancestry from single markers, short windows of SNPs or long haplotypes; auto chooses.",
    )
    parents = param.Selector(
        objects=["auto", "same", "separate"],
        precedence=ADVANCED,
        doc="Proportions and generations for each person (same) or for each parent (separate); auto "
        "separates the parents of people who need it.",
    )
    max_markers = param.Integer(
        10_000, bounds=(1, None), precedence=ADVANCED, doc="The most markers that the marker model keeps."
    )
    max_ld = param.Number(
        0.1,
        bounds=(0, 1),
        precedence=ADVANCED,
        doc="Drop a marker whose r2 with a better one nearby, within ancestries, is above this.",
    )

    @property
    def most_draws(self) -> int:
        return self.draws or self.max_draws
