"""The result of fine-mapping."""

import html
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from admixlab.io.result_files import read_result_table, read_summary
from admixlab.io.writing import write_results
from admixlab.runtime.outputs import FilePath
from admixlab.runtime.wording import listed

SIGNAL = ["beta_before", "se_before", "p_before", "beta_after", "se_after", "p_after", "explained", "untyped"]
REGION_COLUMNS = [
    "region",
    "chrom",
    "start_bp",
    "end_bp",
    "bp",
    "variants",
    "genes",
    "ancestry",
    *SIGNAL,
    "verdict",
]
SET_COLUMNS = [
    *["credible_set", "region", "lead", "bp", "pip", "size", "probability", "purity", "acts_in"],
    *["variants", "genes"],
]


@dataclass(frozen=True, eq=False, repr=False)
class FineMap:
    """The variants behind one trait's peaks. It is plain data, which `al.open_result` reopens.

    Attributes
    ----------
    table : pandas.DataFrame
        The regions' variants, with the columns of `gwas`, `pip`, `credible_set`, `gene`, `region`, and
        `lead_r2`, their LD with the region's lead variant.
    regions : pandas.DataFrame
        Each one's place and `genes`; the admixture signal at `bp` before and after conditioning on its
        credible sets; the fraction `explained`; and a `verdict` in words.
    credible_sets : pandas.DataFrame
        Each one's `lead` variant, `size`, `variants` and `genes`, and the `probability` of its effect.
    trait : str
        Its name.
    people : int
        How many were analysed.
    build : str
        The genome build of `bp`, if it is known.
    settings : dict
        Those of `al.finemap`.
    notes : tuple of str
        How the inputs were read, what was left out, and what a reader must be told.
    cases : int
        How many of the people are cases, if the trait is a status. Effects are then log odds ratios.
    """

    table: pd.DataFrame
    regions: pd.DataFrame
    credible_sets: pd.DataFrame
    trait: str
    people: int
    build: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    cases: int | None = None

    def summary(self) -> dict[str, Any]:
        regions = [
            row | {"credible_sets": self._sets(row["region"])} for row in self.regions.to_dict("records")
        ]
        names = ("trait", "people", "cases", "build", "settings", "notes")
        return {"regions": regions} | {name: getattr(self, name) for name in names}

    def files(self) -> dict[str, Any]:
        """What `save` writes, by the ending of each file's name."""
        return {".finemap.tsv": self.table, ".finemap.json": self.summary()}

    def save(self, prefix: FilePath) -> list[Path]:
        """Write PREFIX.finemap.tsv and PREFIX.finemap.json, and return their paths."""
        return write_results(prefix, self.files())

    def describe(self) -> str:
        lines = [f"Fine-mapping of {self.trait}, in {self.people:,} people."]
        for region in self.regions.itertuples():
            place = f"{region.chrom}:{region.start_bp:,}-{region.end_bp:,}"
            lines.append(f"Region {place}, {region.variants:,} variants. {region.verdict}")
            for each in self._sets(region.region).to_dict("records"):
                text = f"  Credible set {each['credible_set']}: {listed(each['variants'], 5)}"
                text += f" (the first has PIP {each['pip']:.2f})"
                text += f", on {each['acts_in']} ancestry" * isinstance(each["acts_in"], str)
                lines.append(
                    text + f"; in or near {listed(each['genes'] or [], 5)}" * bool(each["genes"]) + "."
                )
        return "\n".join([*lines, *self.notes])

    def _sets(self, region: int) -> pd.DataFrame:
        return self.credible_sets[self.credible_sets["region"] == region]

    def __repr__(self) -> str:
        return self.describe()

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self.describe())}</pre>"


def open_finemap(prefix: str) -> FineMap:
    summary, table = read_summary(f"{prefix}.finemap.json"), read_result_table(f"{prefix}.finemap.tsv")
    regions, summary["notes"] = summary.pop("regions"), tuple(summary["notes"])
    return FineMap(
        table.assign(gene=table["gene"].mask(table["gene"] == "NA")).astype(
            {"credible_set": "Int64", "region": int}
        ),
        pd.DataFrame(regions, columns=REGION_COLUMNS).astype(dict.fromkeys(SIGNAL, float)),
        pd.DataFrame([each for region in regions for each in region["credible_sets"]], columns=SET_COLUMNS),
        **summary,
    )
