"""Admixture scans."""

from typing import Any

import numpy as np
import pandas as pd

from admixlab.runtime.arrays import Floats
from admixlab.runtime.wording import listed
from admixlab_dashboard.formatting import ABSENT, fixed, interval, number
from admixlab_dashboard.plots.figure import Figure, Listing
from admixlab_dashboard.plots.style import (
    ACCENT,
    GREY,
    TRUTH,
    GenomeAxis,
    ancestry_colours,
    band,
    dots,
    framed,
    line,
    padded,
    rule,
)

LOG_P = "\N{MINUS SIGN}log\N{SUBSCRIPT ONE}\N{SUBSCRIPT ZERO} p"
DRIVERS_SHOWN = 10


def has(scan: Any, column: str) -> bool:
    """Whether a statistic applies to this scan's trait."""
    return scan is not None and column in scan.table and bool(scan.table[column].notna().any())


def lod_scores(scan: Any, colour: str = ACCENT, truth: Any = None, pinned: Any = None) -> Figure:
    """Locus-genome LOD: evidence that cases' ancestry here departs from their usual. Click any locus."""
    return _along_genome(scan, "lod", "LOD", scan.lod_threshold, colour, truth, pinned)


def associations(scan: Any, colour: str = ACCENT, truth: Any = None, pinned: Any = None) -> Figure:
    """Regression on local ancestry: the trait against copies here, given proportions and covariates."""
    return _along_genome(scan, "p", LOG_P, -np.log10(scan.p_threshold), colour, truth, pinned)


def case_control(scan: Any, colour: str = ACCENT, truth: Any = None, pinned: Any = None) -> Figure:
    """Case-control statistic: above zero, cases have more of the ancestry here than controls do."""
    threshold = scan.z_threshold
    return _along_genome(
        scan, "case_control_t", "t (cases against controls)", threshold, colour, truth, pinned
    )


def joint_test(scan: Any, colour: str = ACCENT, truth: Any = None, pinned: Any = None) -> Figure:
    """Joint test of all ancestries: whether any of them matters here. Click any locus."""
    return _along_genome(scan, "p_joint", LOG_P, -np.log10(scan.p_threshold_joint), colour, truth, pinned)


def combined(meta: Any, scan: Any, colour: str = ACCENT) -> Figure:
    """Combined scan: all the cohorts together, over this cohort alone."""
    if has(meta, "lod") and not (meta.joint and has(meta, "p_joint")):
        return _along_genome(meta, "lod", "LOD", meta.lod_threshold, colour, None, scan, "This cohort")
    threshold = -np.log10(meta.leading_threshold)
    return _along_genome(meta, meta.leading_p, LOG_P, threshold, colour, None, scan, "This cohort")


def combined_peaks(meta: Any) -> Listing:
    """Combined peaks: regions that are significant in all the cohorts together."""
    return peak_table(meta)


def _scores(table: pd.DataFrame, column: str) -> Floats:
    values = table[column].to_numpy(float)
    return -np.log10(values.clip(1e-300)) if column in ("p", "p_joint") else values


def _limits(column: str, threshold: float, *scores: Floats) -> tuple[float, float]:
    low, high = padded(0, threshold, *scores, margin=0.08)
    if column == "case_control_t":
        return min(low, -1.15 * threshold), high
    # A LOD falls without bound where there is no effect, which would flatten the peaks.
    return (max(low, -high) if column == "lod" else 0), high


def _along_genome(
    scan: Any,
    column: str,
    label: str,
    threshold: float,
    colour: str,
    truth: Any,
    pinned: Any,
    behind: str = "Pinned",
) -> Figure:
    table, axis = scan.table, GenomeAxis(scan.table)
    scores = _scores(table, column)
    layers, extent = [], [scores]
    of_all, name = _is_of_all(scan, column), _curve_name(scan, column)
    if has(pinned, column):
        shared = _on_the_map_of(table, pinned.table)
        extent.append(_scores(shared, column))
        other = _curve_name(pinned, column)
        behind += f": {other}" * (other != name)
        layers.append(axis.curve(shared, extent[1], GREY, behind, alpha=0.8))
    limits = _limits(column, threshold, *extent)
    layers.append(axis.curve(table, scores, colour, name))
    levels = [threshold, threshold, np.nan, -threshold, -threshold]
    count = 5 if column == "case_control_t" else 2
    layers.append(rule([*axis.span, np.nan, *axis.span][:count], levels[:count], "Genome-wide threshold"))
    peaks = scan.joint_peaks if column == "p_joint" else scan.peaks
    if not of_all:
        peaks = peaks[peaks["ancestry"] == scan.ancestry]
    x = axis.x(peaks)
    summits = pd.DataFrame({"x": x, "y": np.interp(x, axis.x(table), scores)})
    # A peak that one statistic finds is marked on the others too.
    under = (summits["y"].abs() if column == "case_control_t" else summits["y"]) < threshold
    diamond: dict[str, Any] = {"size": 11, "marker": "diamond"}
    layers.append(dots(summits[~under], colour, "" if under.all() else "Peak", **diamond))
    if under.any():
        layers.append(dots(summits[under], colour, "Peak, under this threshold", fill_alpha=0, **diamond))
    if (risk_loci := _risk_loci(truth, scan)) is not None:
        true = {"x": axis.x(risk_loci), "y": np.full(len(risk_loci), limits[0] + 0.03 * np.ptp(limits))}
        layers.append(dots(true, TRUTH, "True risk locus", size=11, marker="triangle"))
    return Figure(axis.framed(layers, label, limits, height=260), table)


def _is_of_all(scan: Any, column: str) -> bool:
    return column == "p_joint" or (column == "lod" and scan.joint)


def _curve_name(scan: Any, column: str) -> str:
    return f"{scan.trait}, {'all ancestries' if _is_of_all(scan, column) else scan.ancestry}"


def _on_the_map_of(table: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """The rows of `other` within the chromosomes of `table`. Its cM may be of another map; its bp are not."""
    cm = pd.Series(np.nan, other.index)
    for chrom, own in table.groupby("chrom", observed=True):
        rows = other[other["chrom"].astype(str) == str(chrom)]
        by = "bp" if all("bp" in each and each["bp"].nunique() > 1 for each in (own, rows)) else "cm"
        cm[rows.index] = np.interp(
            rows[by].to_numpy(float), own[by].to_numpy(float), own["cm"], np.nan, np.nan
        )
    return other.assign(cm=cm).dropna(subset="cm")


def _risk_loci(truth: Any, scan: Any) -> pd.DataFrame | None:
    """A simulation's risk loci act on its `status` alone."""
    return truth.risk_loci if truth and len(truth.risk_loci) and scan.trait == "status" else None


def best_locus(
    scan: Any, chrom: str | None = None, bp: tuple[float, float] = (0, np.inf)
) -> tuple[str, float]:
    """In the genome, or on one chromosome; between two positions, if any locus is."""
    peaks, table = (
        each if chrom is None else each[each["chrom"] == chrom] for each in (scan.peaks, scan.table)
    )
    peaks, away = peaks[peaks["bp"].between(*bp)], (table["bp"] - table["bp"].clip(*bp)).abs()
    best = peaks.iloc[0] if len(peaks) else _summit(table[away == away.min()], _main_score(scan, table))
    return str(best["chrom"]), float(best["cm"])


def nearest_summit(scan: Any, chrom: str, cm: float, reach: float) -> tuple[str, float]:
    """The best locus within `reach` cM, since a click on the whole genome is not exact."""
    table = scan.table[scan.table["chrom"] == chrom]
    distances = (table["cm"] - cm).abs().to_numpy()
    near = table[distances <= distances.min() + reach]
    return chrom, float(_summit(near, _main_score(scan, table))["cm"])


def _summit(table: pd.DataFrame, column: str) -> pd.Series:
    return table.iloc[np.nan_to_num(_scores(table, column), nan=-np.inf).argmax()]


def _main_score(scan: Any, table: pd.DataFrame) -> str:
    """For these rows of its table. A chromosome that was conditioned on has no LOD."""
    by_p = has(scan, scan.leading_p) and (scan.joint or table["lod"].isna().all())
    return scan.leading_p if by_p else "lod"


def along_genome(scan: Any) -> list[Any]:
    """The figures of the whole genome that apply, the leading one first."""
    figures = {"lod": lod_scores, "case_control_t": case_control, "p": associations, "p_joint": joint_test}
    order = ["p_joint", "lod"] if scan.joint else ["lod", "case_control_t", "p", "p_joint"]
    return [figures[column] for column in order if has(scan, column)]


def colour_of(scan: Any, ancestries: Any) -> str:
    return ACCENT if scan.joint else ancestry_colours(ancestries).get(scan.ancestry, ACCENT)


def region(scan: Any, chrom: str, cm: float, colour: str = ACCENT, truth: Any = None) -> Figure:
    """Region: one chromosome's scores, with the 95% interval of any peak. Click to move the chosen locus."""
    table = scan.table[scan.table["chrom"] == chrom]
    column = _main_score(scan, table)
    threshold = scan.lod_threshold if column == "lod" else -np.log10(scan.leading_threshold)
    scores, span = _scores(table, column), padded(table["cm"], margin=0)
    limits = _limits(column, threshold, scores)
    peaks = scan.peaks[scan.peaks["chrom"] == chrom]
    intervals = [([peak.start_cm, peak.end_cm], *limits) for peak in peaks.itertuples()]
    layers = [
        band(intervals or [([cm, cm], *limits)], colour, "95% interval" if intervals else "", alpha=0.18),
        line(table["cm"], scores, colour, line_width=2),
        rule(span, threshold),
        rule(cm, limits, "This locus", dash="solid"),
    ]
    if (risk_loci := _risk_loci(truth, scan)) is not None:
        true = risk_loci.loc[risk_loci["chrom"] == chrom, "cm"].to_numpy(float)
        floor = np.full(len(true), limits[0] + 0.03 * np.ptp(limits))
        layers.append(dots({"x": true, "y": floor}, TRUTH, "Truth", size=11, marker="triangle"))
    label = "LOD" if column == "lod" else LOG_P
    plot = framed(layers, f"Position on chromosome {chrom} (cM)", label, 320, xlim=span, ylim=limits)
    here = table.iloc[(table["cm"] - cm).abs().argmin()]
    place = f"Chromosome {chrom}, {here['cm']:.0f} cM ({here['bp'] / 1e6:.1f} Mb)"
    found = {"LOD": fixed(here["lod"]), "p": number(here[scan.leading_p], 2)}
    scored = ", ".join(f"{name} {value}" for name, value in found.items() if value != ABSENT)
    return Figure(plot, table, f"{place}: {scored or 'no score'}.{_given(scan, column, table)}")


def _given(scan: Any, column: str, table: pd.DataFrame) -> str:
    conditions = scan.settings.get("condition")
    if conditions and column != "lod":
        return f" The curve is the regression, given {listed(conditions)}."
    unscored = conditions and table["lod"].isna().all()
    return " A LOD cannot be conditioned, and cases alone allow no regression." if unscored else ""


def qq(scan: Any, colour: str = ACCENT) -> Figure:
    """QQ plot: regression p-values against those of no effect. Linkage makes it wander."""
    table = scan.qq()
    points = table.set_axis(["x", "y"], axis=1).round(2).drop_duplicates()
    reach = (0, float(table["expected"].max()) * 1.05)
    layers = [rule(reach, reach), dots(points, colour, size=4)]
    limits = (0, padded(reach, table["observed"])[1])
    plot = framed(layers, f"Expected {LOG_P}", f"Observed {LOG_P}", 260, xlim=reach, ylim=limits)
    return Figure(plot, table, f"Inflation factor {fixed(scan.inflation)}")


def peak_table(scan: Any) -> Listing:
    """Peaks: significant regions, best first. Click one."""
    rows = [
        {
            "Chr.": peak.chrom,
            "cM": fixed(peak.cm, 0),
            "Mb": fixed(peak.bp / 1e6, 1),
            "95% interval (Mb)": interval(peak.start_bp / 1e6, peak.end_bp / 1e6, 1),
            "Driven by": scan.driven_by(peak) if scan.joint else None,
            "LOD": _with_error(peak.lod, peak.lod_se),
            "Risk per copy, in cases (95% interval)": ABSENT
            if pd.isna(peak.risk)
            else f"{peak.risk:.2f} ({interval(peak.risk_low, peak.risk_high)})",
            **_regression_cells(scan, peak),
            "Nearest genes": listed(peak.genes.split(","), 3) if isinstance(peak.genes, str) else None,
            "Marker left out": peak.left_out_marker,
            "LOD without it": fixed(peak.lod_without_marker),
            "p without it": number(peak.p_without_marker, 2),
        }
        for _, peak in scan.peaks.iterrows()
    ]
    shown = pd.DataFrame(rows).replace(["", ABSENT], None).dropna(axis=1, how="all")
    caption = "" if rows else "No region passes the genome-wide threshold."
    if not scan.joint and len(scan.joint_peaks):
        caption = f"Only {scan.ancestry} is counted. Peaks of the joint test: {len(scan.joint_peaks)}."
    if len(scan.withheld):
        caption += f" Withheld because they rest on one marker: {len(scan.withheld)}."
    return Listing(scan.peaks, shown, caption.strip())


def _regression_cells(scan: Any, peak: pd.Series) -> dict[str, str]:
    """Each effect beside its own p."""
    effect = "Log odds" if scan.cases else "Effect"
    if scan.leading_p == "p":
        return {f"{effect} per copy": _with_error(peak.beta, peak.se), "p": number(peak.p, 2)}
    return {"Joint p": number(peak.p, 2)} | {
        f"{effect} per copy of {name}": f"{_with_error(peak[f'beta_{name}'], peak[f'se_{name}'])}, "
        f"p {number(peak[f'p_{name}'], 2)}"
        for name in scan.ancestries
    }


def _with_error(value: float, error: float) -> str:
    return fixed(value) if pd.isna(value) or pd.isna(error) else f"{fixed(value)} ± {fixed(error)}"


def driver_table(drivers: pd.DataFrame) -> Listing:
    """People who drive it: those who add most to the score at the chosen locus. Click one for their track."""
    of_ancestry = {"share": "proportion", "dosage": "copies"}
    labels = {name: f"{drivers.attrs['ancestry']} {label}" for name, label in of_ancestry.items()}
    names = {"id": "Id", "trait": "Trait", **labels, "lod": "LOD", "z": "z"}
    table = drivers.rename_axis("id").reset_index()
    if table[["lod", "z"]].isna().all(axis=None):
        return Listing(table.iloc[:0], pd.DataFrame(), "This locus has no score, so nobody drives it.")
    shown = table.set_index(drivers.index).head(DRIVERS_SHOWN)[list(names)].rename(columns=names)
    if drivers["trait"].isin([0, 1]).all():
        shown["Trait"] = shown["Trait"].map({0: "control", 1: "case"})
    shown = shown.dropna(axis=1, how="all")
    return Listing(table, shown.assign(**{name: shown[name].map(fixed) for name in labels.values()}))


def scan_facts(scan: Any) -> list[tuple[str, str, str]]:
    groups = f"{scan.cases:,} cases, {scan.controls:,} controls" if scan.cases else "quantitative trait"
    facts = [("People", f"{scan.people:,}", groups)]
    if scan.genome_lod is not None:
        facts.append(("Genome-wide LOD", fixed(scan.genome_lod), "above 2 is significant"))
    if has(scan, "p"):
        smallest, threshold = scan.table[scan.leading_p].min(), scan.leading_threshold
        facts.append(("Smallest p", number(smallest, 2), f"threshold {number(threshold, 2)}"))
    tested = "all ancestries jointly" if scan.joint else f"copies of {scan.ancestry}"
    return [*facts, ("Peaks", str(len(scan.peaks)), f"{scan.trait}, {tested}")]
