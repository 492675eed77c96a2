"""A scan from its saved files."""

from dataclasses import fields

import pandas as pd

from admixlab.io.result_files import read_result_table, read_summary, typed
from admixlab.mapping.result import PEAK_COLUMNS, Scan


def open_scan(prefix: str) -> Scan:
    table, summary = read_result_table(f"{prefix}.scan.tsv"), read_summary(f"{prefix}.scan.json")
    saved = {each.name: summary[each.name] for each in fields(Scan) if each.name in summary}
    for name in ("peaks", "joint_peaks", "withheld"):
        saved[name] = typed(pd.DataFrame(saved[name], columns=None if saved[name] else PEAK_COLUMNS))
    if missing := {"chrom", "bp", "cm", "lod", "beta", "se", "p", *saved["risk_weights"]} - set(table):
        raise KeyError(min(missing))
    saved |= {name: tuple(saved.get(name, ())) for name in ("notes", "caveats")}
    return Scan(table, **saved)
