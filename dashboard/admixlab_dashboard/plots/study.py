"""Tables about the data that went in."""

from typing import Any

import pandas as pd

from admixlab_dashboard.formatting import bare_names, sentence
from admixlab_dashboard.plots.figure import Listing

CHECKS = {
    "freqcheck": "Allele frequencies (freqcheck)",
    "mapcheck": "Marker positions (mapcheck)",
    "leave1out": "Peaks on one marker (leave1out)",
}


def what_was_read(loaded: Any) -> Listing:
    """What was read: people and markers, and why any were dropped."""
    table = pd.DataFrame(
        {"What": [sentence(name) for name in loaded.summary], "Count": loaded.summary.values()}
    )
    return Listing(table, table, bare_names("\n".join(loaded.notes)))


def check_counts(check: Any) -> Listing:
    """Check results: how many people or markers each check could test, and how many it flagged."""
    table = check.counts[["tested", "flagged"]].rename_axis("check").reset_index()
    shown = table.assign(check=table["check"].map(lambda name: CHECKS.get(name, sentence(name))))
    shown = shown.rename(columns=sentence)
    return Listing(table, shown, "\n".join(check.notes))


def flags(check: Any) -> Listing:
    """Flagged: people and markers to look at, or to leave out."""
    return Listing(check.flags, check.flags.rename(columns=sentence))
