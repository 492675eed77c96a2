"""The migration from run format 1, whose tables had numbered columns and whose `details` were untyped."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from admixlab.core.calls import Calls
from admixlab.core.convergence import Convergence
from admixlab.core.evidence import Evidence, MarkerEvidence, Tuning, WindowEvidence
from admixlab.core.genome import X, chromosome_slices
from admixlab.core.global_ancestry import Admixture, GlobalAncestry, Parents
from admixlab.core.inference import Chains, Inference
from admixlab.core.local_ancestry import LocalAncestry
from admixlab.core.provenance import AsGiven, Provenance
from admixlab.core.run import GRID_CM, ReferenceSummary, Run
from admixlab.io.calls.tracts import MARKER_COLUMNS, numbered_tracts
from admixlab.runtime import netcdf
from admixlab.runtime.pieces import Pieces
from admixlab.runtime.records import deferred, table_of
from admixlab.runtime.two_bits import unpack_codes


def migrated(file: netcdf.File) -> Run:
    old = _Format1(file, json.loads(file.array("about", "json").tobytes()))
    return deferred(
        file,
        Run,
        cohort=old.cohort,
        global_ancestry=old.global_ancestry,
        local=old.local,
        as_given=lambda: AsGiven.of(old.people),
        provenance=old.provenance,
        references=old.references,
        inference=old.inference,
        calls=lambda: deferred(file, Calls, tracts=old.tracts) if old.has("tracts") else None,
    )


@dataclass(frozen=True)
class _Format1:
    file: netcdf.File
    about: dict[str, Any]

    def has(self, group: str) -> bool:
        return group in self.file.root.groups

    def dataset(self, group: str) -> Any:
        return self.file.dataset(group) if self.has(group) else None

    def table(self, group: str) -> pd.DataFrame:
        stored = self.file.dataset(group)
        levels = {
            name: f"column_{name[11:]}_categories" for name in map(str, stored) if "categories_" in name
        }
        names = {name: f"column_{index}" for index, name in enumerate(stored["names"].to_numpy())}
        return table_of(stored.rename(levels), names)

    @cached_property
    def people(self) -> pd.DataFrame:
        return self.table("people").set_index("id")

    def tracts(self) -> Pieces:
        def numbered(own: pd.DataFrame) -> dict[str, Any]:
            rows = 2 * self.people.index.get_indexer(own["id"]) + own["haplotype"].to_numpy()
            labels = pd.Index(self.about["ancestries"]).get_indexer(own["ancestry"])
            places = own.filter(["start_bp", "end_bp", *MARKER_COLUMNS])
            return numbered_tracts(rows, labels, **{name: places[name].to_numpy() for name in places})

        chromosomes = self.table("tracts").groupby("chrom", sort=False, observed=True)
        return Calls.of({chrom: numbered(own) for chrom, own in chromosomes}).tracts

    def cohort(self) -> pd.DataFrame:
        moved = ["generations", "generations_sd", *self.global_ancestry().further_columns()]
        cohort = self.people.drop(columns=moved, errors="ignore")
        return cohort.assign(missing=cohort.get("missing", 0.0), flag=cohort.get("flag", ""))

    def global_ancestry(self) -> GlobalAncestry:
        people, names, stored = self.people, tuple(self.about["ancestries"]), self.file.dataset("global")

        def part(prefix: str) -> Admixture | None:
            values = people.reindex(columns=[prefix + name for name in (*names, "generations")]).to_numpy(
                float
            )
            return Admixture(values[:, :-1], values[:, -1]) if prefix + names[0] in people else None

        means = Admixture(stored["share"].to_numpy(), people["generations"].to_numpy())
        sd = Admixture(stored["share_sd"].to_numpy(), people["generations_sd"].to_numpy())
        first, second = part("parent1_"), part("parent2_")
        parents = (
            Parents(first, second, people["unadmixed_parent"].to_numpy(object)) if first and second else None
        )
        x = part("x_")
        if not x and X in chromosome_slices(self.local().loci):  # a simulation's truth kept none
            x = self.local().thinned(GRID_CM).mean_on_x(len(names))
        return GlobalAncestry(names, means, sd, x, parents)

    def local(self) -> LocalAncestry:
        return deferred(
            self.file,
            LocalAncestry,
            loci=lambda: self.table("loci"),
            codes=lambda: self.file.by_people("local", "codes"),
            x_ploidy=lambda: self.file.array("ploidy", "x"),
        )

    def provenance(self) -> Provenance:
        about, details = self.about, self.about["details"]
        notes = tuple(about["notes"][: details.get("study_notes")])
        risks, version = tuple(details.get("risk", ())), details.get("version", "0.1.0")
        return Provenance(about["settings"], about["summary"], notes, risks=risks, version=version)

    def references(self) -> ReferenceSummary:
        counts = self.file.array("references", "counts") if self.has("references") else None
        return ReferenceSummary(counts, self.dataset("held_out"))

    def inference(self) -> Inference | None:
        if not self.has("evidence"):
            return None
        details, windows = self.about["details"], self.about["details"].get("windows")
        chains = deferred(
            self.file,
            Chains,
            posterior=lambda: self.dataset("posterior"),
            trace=lambda: self.dataset("trace"),
            sampler_state=lambda: self.dataset("sampler_state").drop_vars(_HELD_OUT, errors="ignore"),
            frequencies=lambda: self.dataset("frequencies"),
        )
        return deferred(
            self.file,
            Inference,
            evidence=self.evidence,
            chains=lambda: chains,
            convergence=lambda: Convergence.of(chains.posterior, chains.trace),
            tuning=lambda: windows and Tuning(details["expected_r2"], windows=windows),
            stopped=lambda: tuple(self.about["notes"][details["study_notes"] :]),
        )

    def evidence(self) -> Evidence:
        def array(name: str) -> Any:
            return self.file.array("evidence", name)

        shared = {"loci": lambda: self.table("evidence_loci"), "x_ploidy": lambda: self.local().x_ploidy}
        if "codes" in self.file.group("evidence"):
            return deferred(self.file, WindowEvidence, codes=lambda: array("codes"), **shared)
        return deferred(
            self.file,
            MarkerEvidence,
            genotypes=lambda: unpack_codes(array("genotypes"), len(self.people)),
            reference_counts=lambda: array("reference_counts"),
            **shared,
        )


# Kept after a stop in burn-in, to work out again what `held_out` already holds.
_HELD_OUT = ["held_out_codes", "held_out_ploidy", "held_out_ancestry"]
