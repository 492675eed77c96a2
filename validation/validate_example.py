"""The built-in example shows its risk locus and its heritability whatever the seed."""

import pandas as pd

from admixlab.runtime import parallel
from tests.support.example import analyse

SEEDS = range(1, 13)


def measure():
    found = pd.DataFrame(parallel.imap(analyse, SEEDS))

    def row(check, target, ours, error=""):
        return {"check": f"example: {check}", "target": target, "ours": ours, "sampling error": error}

    def spread(values):
        return f"median {values.median():.2f}, from {values.min():.2f} to {values.max():.2f}"

    yield row("one peak, whose interval holds the locus", "95%", f"{found['peak'].sum()} of {len(found)}")
    yield row("genome-wide LOD", "above 2", spread(found["lod"]))
    yield row("h2", "0.9", f"{found['h2'].mean():.3f}", f"{found['h2'].sem():.3f}")
    yield row("correlation of h2 with chromosome length", "positive", spread(found["r"]))
    yield row("that slope has p < 0.05", "most", f"{(found['p'] < 0.05).sum()} of {len(found)}")
