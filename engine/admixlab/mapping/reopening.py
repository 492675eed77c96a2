"""A scan from its saved files."""

from dataclasses import fields

import pandas as pd

from admixlab.io.result_files import read_result_table, read_summary, typed
from admixlab.mapping.columns import PEAK_COLUMNS
from admixlab.mapping.result import Scan


def open_scan(prefix: str) -> Scan:
    table, summary = read_result_table(f"{prefix}.scan.tsv"), read_summary(f"{prefix}.scan.json")
    saved = {each.name: summary[each.name] for each in fields(Scan) if each.name in summary}
    for name in ("peaks", "joint_peaks", "withheld"):
        saved[name] = typed(pd.DataFrame(saved[name], columns=None if saved[name] else PEAK_COLUMNS))
        saved[name]["genes"] = saved[name].get("genes")
    if missing := {"chrom", "bp", "cm", "lod", "beta", "se", "p", *saved["risk_weights"]} - set(table):
        raise KeyError(min(missing))
    # Files of version 0.1 name only the ancestry counted; any others are in the table's columns.
    saved.setdefault("ancestries", [name.removeprefix("beta_") for name in table if name.startswith("beta_")])
    for name in ("peaks", "withheld"):
        if "ancestry" not in saved[name]:
            saved[name]["ancestry"] = saved["ancestry"]
    saved |= {name: tuple(saved.get(name, ())) for name in ("notes", "caveats", "ancestries")}
    return Scan(table, **saved)
