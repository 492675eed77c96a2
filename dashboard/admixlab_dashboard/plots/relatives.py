"""The reference people who were set aside or masked, and the cohort's relatives."""

import pandas as pd

from admixlab.core.run import Run
from admixlab.core.study import Study
from admixlab.io.relatives import counted_pairs
from admixlab_dashboard.formatting import ABSENT, fixed, sentence
from admixlab_dashboard.plots.figure import Listing

# The least relatedness of each degree is halfway, in logs, to the next (Manichaikul et al. 2010).
DEGREES = {
    0: "More distant",
    2**-3.5: "Third",
    2**-2.5: "Second",
    2**-1.5: "First",
    2**-0.5: "Duplicate or twin",
}


def reference_report(trained: Run | Study) -> Listing:
    """Reference people: who was set aside or had foreign tracts masked, and the ancestry found in each."""
    report = trained.references.report if trained.references else None
    if report is None or report.empty:
        unexamined = "Allele counts, and panels of under five people, cannot be examined."
        return Listing(pd.DataFrame(), pd.DataFrame(), f"Nobody was set aside or masked. {unexamined}")
    table = report.rename_axis("id").reset_index()
    table = table.sort_values(["action", "ancestry"], ascending=[False, True], kind="stable")
    columns = {
        "Id": table["id"],
        "Reference for": table["ancestry"],
        "What was done": table["action"].astype(str).map(sentence),
        "Genome masked": table["masked"].map(lambda part: f"{part:.0%}" if part else ABSENT),
        "Relative of": table["relative"].replace("", ABSENT),
    }
    for name in table.filter(like="proportion_"):
        columns[name.removeprefix("proportion_")] = table[name].map("{:.0%}".format)
    counts = "; ".join(f"{action} ({count:,})" for action, count in table["action"].value_counts().items())
    return Listing(table, pd.DataFrame(columns), f"{sentence(counts)}.")


def related_pairs(run: Run) -> Listing:
    """Relatives: pairs in the cohort. Nobody is dropped for it: the analyses allow for them."""
    assert run.kinship is not None
    table = run.kinship.sort_values("relatedness", ascending=False, kind="stable")
    degrees = pd.cut(table["relatedness"], [*DEGREES, float("inf")], labels=list(DEGREES.values()))
    columns = {"Id": table["first"], "Relative": table["second"], "Degree": degrees}
    shown = pd.DataFrame(columns | {"Relatedness (twice the kinship)": table["relatedness"].map(fixed)})
    limit = run.provenance.relatedness_limit
    sought = f", down to a relatedness of {limit:.2f}" if limit else ""
    return Listing(table, shown, f"Found {counted_pairs(table) if len(table) else 'no pair'}{sought}.")
