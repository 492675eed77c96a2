"""From a peak to its variants: fine-mapping follows the chosen locus, and the rest waits to be asked for."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import param

import admixlab as al
from admixlab.core.run import Run
from admixlab.core.settings.finemap import FinemapSettings, ScoreSettings
from admixlab.core.settings.gwas import GwasSettings
from admixlab.io.examples import real_example_files
from admixlab.io.genes import genes_for
from admixlab.runtime.settings import Checked
from admixlab.variants.opening import open_variants
from admixlab_dashboard.plots.locus import focus
from admixlab_dashboard.plots.variants import tests_of, thinned
from admixlab_dashboard.state.files import Files
from admixlab_dashboard.state.relevance import in_effect, only_when
from admixlab_dashboard.state.requests import Requests
from admixlab_dashboard.state.result import Pending, same
from admixlab_dashboard.state.summaries import Arguments, Summaries, chosen_locus

AROUND_LOCUS_BP, AROUND_HIT_BP = 2_000_000, 500_000
EXAMPLE_BUILD = "GRCh37"
EXAMPLE_GENES = f"The example's positions are simulated. Its genes are those that {EXAMPLE_BUILD} has there."
BYTES_PER_VARIANT = 400
READING = ("region", "min_imputation_r2", "keep_filtered")


class VariantChoices(Checked):
    section = param.Selector(objects=["Fine-mapping", "Association", "Polygenic scores"])
    genotypes = param.List(doc="Typed, imputed or sequenced. Bring files in through the Data view.")
    genes = param.String(None, doc="A GTF, GFF3 or BED file (default: Ensembl's, for a human build).")
    weights = param.String(None, doc="A scoring file of the PGS Catalog, or a table with its columns.")
    test = param.String("p", doc="The test that is drawn. Each is in the tables.")
    variant = param.Tuple(None, length=3, doc="The chrom, bp and ALT of the one that is looked at.")


class Variants(Requests):
    """Its results on the workbench are "finemap", "genes", "gwas", "thinned" and "score"."""

    _bench: Summaries

    def __init__(self, bench: Summaries, files: Files, admit: Callable[..., None]) -> None:
        super().__init__(bench)
        self._files, self._admit = files, admit
        self._cancelled: Arguments = None
        self._suggested: str | None = None
        self.choices = VariantChoices()
        self.finemap_settings, self.gwas_settings = FinemapSettings(), GwasSettings()
        self.score_settings = ScoreSettings()
        self.forms = self.choices, self.finemap_settings, self.gwas_settings, self.score_settings
        only_when(self.finemap_settings, ["build"], lambda: bench.lacks_build)
        bench.add_result("finemap", "Fine-mapping", partial(self._analyse, "finemap"), self._finemap_inputs)
        bench.add_result("genes", "Reading genes", genes_for, self._gene_inputs)
        self.add("gwas", "Testing the variants", partial(self._analyse, "gwas"))
        self.add("score", "Scoring", self._score)
        bench.add_result("thinned", "Preparing the plots", thinned, self._thinning_inputs, of_run=False)
        bench.param.watch(self._drop_suggested, ["pheno", "scan_trait", "locus"])

    @property
    def finemap(self) -> Any:
        """The FineMap of the region on show; None without a run, a trait or genotypes."""
        return self._bench.results["finemap"].get()

    @property
    def gwas(self) -> Any:
        """The Gwas that was last asked for."""
        return self._bench.results["gwas"].get()

    @property
    def score(self) -> Any:
        """The PolygenicScore that was last asked for."""
        return self._bench.results["score"].get()

    def own_genotypes(self) -> Any:
        """The files that the run was inferred from on this page, or a Study that has none. Else None."""
        data = self._bench.data
        if data is None or data.study is None:
            return None
        kind, arguments = data.source
        if kind == "example" and not data.made_up:
            return [real_example_files()["genotypes"]]
        if kind == "genotypes":
            files = arguments.get("genotypes", [])
            return files if files and all(Path(path).exists() for path in files) else None
        return data.study

    def genotypes(self) -> Any:
        return self.choices.genotypes or self.own_genotypes()

    @property
    def borrows_build(self) -> bool:
        """Whether the simulated example, which has no build, is given one for the sake of its genes."""
        data, unstated = self._bench.data, self.finemap_settings.build == "auto" and not self.choices.genes
        return bool(data and data.made_up and data.source.kind == "example" and unstated)

    def region(self) -> str | None:
        """That which was typed; else the interval of the chosen locus's peak, or the locus's surroundings."""
        if self.finemap_settings.region:
            return self.finemap_settings.region
        scan = self._bench.results["scan"].request()
        if scan is None or self._bench.results["scan"].stale:
            return None
        chrom, cm = chosen_locus(self._bench, scan)
        if (peak := peak_at(scan, chrom, cm)) is not None:
            return _region(chrom, peak["start_bp"], peak["end_bp"])
        loci = scan.table[scan.table["chrom"] == chrom]
        bp = loci["bp"].iloc[(loci["cm"] - cm).abs().argmin()]
        return _region(chrom, bp - AROUND_LOCUS_BP, bp + AROUND_LOCUS_BP)

    def follow_locus(self) -> None:
        self.finemap_settings.region = None
        self.choices.param.update(section="Fine-mapping", variant=None)

    def look_at(self, variant: pd.Series) -> None:
        self.choices.variant = str(variant["chrom"]), int(variant["bp"]), str(variant["alt"])

    def look_around(self, variant: pd.Series) -> None:
        bp = variant["bp"]
        self._suggest(variant["chrom"], bp - AROUND_HIT_BP, bp + AROUND_HIT_BP)
        self.look_at(variant)
        self.choices.section = "Fine-mapping"

    def widen(self) -> None:
        """Twice as wide as the region on show, since one peak's interval in twenty misses its cause."""
        if found := self._bench.results["finemap"].value:
            chrom, start, end = found.regions.iloc[0][["chrom", "start_bp", "end_bp"]]
            self._suggest(chrom, start - (end - start) / 2, end + (end - start) / 2)

    def cancel_finemap(self) -> None:
        """Until its inputs change, or it is asked for again."""
        self._cancelled = self.question("finemap")
        self._bench.changed()

    def retry_finemap(self) -> None:
        self._cancelled = None
        self._bench.results["finemap"].retry()
        self._bench.changed()

    @property
    def finemap_cancelled(self) -> bool:
        return self._cancelled is not None and same(self._cancelled, self.question("finemap"))

    def shown_variant(self, found: Any) -> int | None:
        """The label in `found.table` of the chosen variant, or else of the lead."""
        chrom, bp, alt = self.choices.variant or (None, -1, None)
        near = found.table[found.table["bp"] == bp]
        chosen = near[near["chrom"] == chrom].sort_values("alt", key=lambda alts: alts != alt).index
        return int(chosen[0]) if len(chosen) else focus(found)

    def shown_test(self, gwas: Any) -> str:
        return self.choices.test if self.choices.test in tests_of(gwas.ancestries).values() else "p"

    def settings(self, name: str) -> Any:
        """Those of "finemap", "gwas" or "score"."""
        return getattr(self, f"{name}_settings")

    def options(self, name: str) -> dict[str, Any]:
        """The settings that are in effect, and are not the defaults."""
        options = in_effect(self.settings(name))
        if name == "finemap":
            options["ancestry"] = self._bench.named_ancestry()
            options |= {"region": self.region()} | ({"build": EXAMPLE_BUILD} if self.borrows_build else {})
        return {key: value for key, value in options.items() if value is not None}

    def files(self, name: str) -> dict[str, Any]:
        """Those besides the genotypes."""
        if name == "score":
            return {"weights": self.choices.weights}
        files = {"kinship": self._bench.kinship, "genes": self.choices.genes if name == "finemap" else None}
        return {keyword: path for keyword, path in files.items() if path}

    def question(self, name: str) -> Arguments:
        with suppress(Pending):
            if name != "score":
                return self._trait_inputs(name)
            if self.genotypes() and self.choices.weights:
                return self._bench.run, self.genotypes(), self.files(name) | self.options(name)
        return None

    def on_show(self) -> list[str]:
        """Which of the three have been looked at, and answer the forms as they are now."""
        results = self._bench.results
        looked_at = results["finemap"].value is not None and self.genotypes() and self.region()
        asked = [name for name in ("gwas", "score") if self.answered(name) and not self.out_of_date(name)]
        return ["finemap", *asked] if looked_at else asked

    @property
    def held_bytes(self) -> int:
        found, gwas = (self._bench.results[name].value for name in ("finemap", "gwas"))
        return BYTES_PER_VARIANT * ((len(found.table) if found else 0) + (gwas.variants if gwas else 0))

    def _suggest(self, chrom: str, start: float, end: float) -> None:
        self.finemap_settings.region = self._suggested = _region(chrom, start, end)

    def _drop_suggested(self, *_: Any) -> None:
        """It was for one trait's locus. A region that was typed stays."""
        if self.finemap_settings.region == self._suggested:
            self.finemap_settings.region = None

    def _trait_inputs(self, name: str) -> Arguments:
        inputs = self._bench.trait_inputs("scan_trait", self.files(name) | self.options(name))
        if inputs is None or not self.genotypes():
            return None
        options = {key: value for key, value in inputs[-1].items() if name == "finemap" or key != "ancestry"}
        return self.genotypes(), *inputs[:-1], options

    def _finemap_inputs(self) -> Arguments:
        if not self.genotypes():
            return None
        if not self.finemap_settings.region:
            self._bench.results["scan"].needed()
        return None if self.finemap_cancelled else self._trait_inputs("finemap")

    def _gene_inputs(self) -> Arguments:
        found = self._bench.results["finemap"].needed()
        return found and (found.build, self.choices.genes, self._bench.chromosomes)

    def _thinning_inputs(self) -> Arguments:
        gwas = self._bench.results["gwas"].request()
        return gwas and (gwas, self.shown_test(gwas))

    def _analyse(self, function: str, genotypes: Any, run: Run, *rest: Any) -> Any:
        traits, trait, covariates, names, options = rest
        self._require_room(run, genotypes, options)
        adjusting = covariates[names] if names else None
        return getattr(al, function)(run, genotypes, traits[trait], adjusting, **options)

    def _score(self, run: Run, genotypes: Any, options: dict[str, Any]) -> Any:
        self._require_room(run, genotypes, ScoreSettings().as_dict() | options)
        return al.score(run, genotypes, **options)

    def _require_room(self, run: Run, genotypes: Any, options: dict[str, Any]) -> None:
        """A guest's variants are counted first, since what the server holds grows with them."""
        if not self._files.trusted:
            reading = {name: options[name] for name in READING if name in options}
            self._admit(variants=len(open_variants(run, genotypes, **reading)))


def peak_at(scan: Any, chrom: str, cm: float) -> pd.Series | None:
    peaks = scan.peaks[scan.peaks["chrom"] == chrom]
    holding = peaks[(peaks["start_cm"] <= cm) & (cm <= peaks["end_cm"])]
    return holding.iloc[(holding["cm"] - cm).abs().argmin()] if len(holding) else None


def _region(chrom: str, start: float, end: float) -> str:
    return f"{chrom}:{max(round(start), 1)}-{round(end)}"
