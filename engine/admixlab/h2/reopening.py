"""Heritability from its saved files."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from admixlab.h2.conversion import Conversion
from admixlab.h2.fits import Driver
from admixlab.h2.fstc import CLASSES
from admixlab.h2.many import Heritabilities
from admixlab.h2.result import BOUNDS, Heritability
from admixlab.io.result_files import read_result_table
from admixlab.stats.lmm.grm import SnpHeritability
from admixlab.stats.lmm.reml import Estimate

Summary = dict[str, Any]
NOTE_OPENING = 24  # characters, which tell one kind of note from another


def open_heritability(
    summary: Summary, prefix: str, with_tables: bool = True
) -> Heritability | Heritabilities:
    """Cohorts often share the JSON alone, so a table that does not lie beside it is left empty."""
    paths = {name: Path(f"{prefix}.{name}.tsv") for name in ("chromosomes", "regions", "pairs")}
    tables = {name: read_result_table(path) for name, path in paths.items() if with_tables and path.exists()}
    if not summary.get("traits"):
        return _one(summary, tables)
    return Heritabilities({each["trait"]: _one(each, tables) for each in summary["traits"]})


def _one(saved: Summary, tables: dict[str, pd.DataFrame]) -> Heritability:
    def table(name: str, written: bool) -> pd.DataFrame | None:
        """One that this result did not write is left from an earlier one with the same prefix."""
        if not written or name not in tables:
            return None
        rows = tables[name]
        if "trait" in rows:
            rows = rows[rows["trait"] == saved["trait"]].drop(columns="trait").reset_index(drop=True)
        return rows.drop(columns=rows.filter(regex="^h2(?!_local)").columns)

    notes = " ".join(saved["notes"])
    why_no_fstc = re.search(r"F_STC is unknown, since (.*?)\. So only", notes)
    as_saved = ["trait", "method", "n", "ancestry", "case_share", "prevalence", "certainty"]
    as_saved += ["related_pairs", "leak", "null_se"]
    result = Heritability(
        **{name: saved[name] for name in as_saved if name in saved},
        liability_factor=_liability_factor(saved),
        snp=_snp(saved, by_pairs="h2_snp_liability is by Haseman-Elston" in notes),
        fixed_effects=tuple(saved["fixed_effects"]),
        caveats=tuple(saved.get("caveats", ())),
        why_no_fstc=why_no_fstc[1] if why_no_fstc else "",
    )
    if local := _estimate(saved, "h2_local", "lrt", "p"):
        conversion = Conversion(saved["theta"], saved["theta_se"], saved["fstc"], saved["fstc_se"] or 0.0)
        together = {key: saved[key] for key in ("heterozygosity", "heterozygosity_se") if key in saved}
        conversion = replace(conversion, **together)
        result = replace(
            result,
            local=local,
            conversion=conversion,
            local_chromosomes=table("chromosomes", True),
            local_regions=table("regions", "region_length_fits" in saved),
            saved_pairs=table("pairs", result.method == "he"),
            local_x=_estimate(saved, "h2_local_x"),
            x_conversion=_x_conversion(saved, conversion),
        )
    if without := _estimate(saved, "h2_local_without_driver"):
        result = replace(result, driver=Driver(**saved["driver"], without=without))
    if classes := saved.get("fstc_classes"):
        result = replace(
            result,
            fstc_classes=pd.DataFrame(
                [classes.get(name, {}) for name in CLASSES], pd.Index(CLASSES, name="class")
            ),
        )
    derived = {note[:NOTE_OPENING] for note in result.notes}
    return replace(result, input_notes=tuple(n for n in saved["notes"] if n[:NOTE_OPENING] not in derived))


def _estimate(saved: Summary, key: str, *test: str) -> Estimate | None:
    if saved.get(key) is None:
        return None
    return Estimate(
        *np.array([saved[name] for name in [*(key + end for end in BOUNDS), *test]], float).tolist()
    )


def _snp(saved: Summary, by_pairs: bool) -> SnpHeritability | None:
    if not (estimate := _estimate(saved, "h2_snp", "snp_lrt", "snp_p")):
        return None
    liability = _estimate(saved, "h2_snp_liability") if by_pairs else None
    return SnpHeritability(
        estimate, _estimate(saved, "h2_snp_adjusted"), saved["snp_n"], saved["snps"], liability
    )


def _liability_factor(saved: Summary) -> float | None:
    """Files of version 0.1 hold it only as the ratio of two estimates, if at all."""
    if not saved.get("prevalence") or saved.get("liability_factor"):
        return saved.get("liability_factor")
    key = "h2" if saved["h2"] is not None else "h2_snp"
    return float(saved.get(f"{key}_liability_se", np.nan) / saved.get(f"{key}_se", np.nan))


def _x_conversion(saved: Summary, autosomal: Conversion) -> Conversion | None:
    """The file holds X's estimate on both scales, which gives its F_STC and the error of its theta."""
    local, total, theta = _estimate(saved, "h2_local_x"), _estimate(saved, "h2_x"), saved.get("theta_x", 0)
    conversion = replace(
        autosomal, theta=theta, fstc=None, fstc_se=0.0, heterozygosity=saved.get("heterozygosity_x")
    )
    if not (local and total):
        return conversion if local else None
    fstc = local.value / (total.value * conversion.admixture)
    shared = autosomal.fstc is not None and np.isclose(fstc, autosomal.fstc)
    added = (total.se / total.value) ** 2 - (local.se / local.value) ** 2
    error = float(np.sqrt(max(added - shared * (autosomal.fstc_se / fstc) ** 2, 0))) * conversion.admixture
    theta_se = error / max(2 * abs(1 - 2 * theta), 1e-9)
    return replace(conversion, theta_se=theta_se, heterozygosity_se=error, fstc=None if shared else fstc)
