"""What the dashboard shows, as the subject of a report."""

from dataclasses import replace
from typing import Any

from admixlab.runtime.errors import InputError
from admixlab_dashboard.formatting import setting_text
from admixlab_dashboard.paper.subject import Subject
from admixlab_dashboard.state.summaries import chosen_locus
from admixlab_dashboard.state.variants import EXAMPLE_GENES
from admixlab_dashboard.state.workbench import Workbench


class OnPage(Subject):
    """Its results are the workbench's own, so that nothing is computed twice."""

    def __init__(self, bench: Workbench) -> None:
        shown = {"chromosome": bench.shown_chromosome, "painting": bench.shown_painting, "unit": bench.unit}
        shown |= {"genes": bench.variants.choices.genes}
        if "gwas" in bench.variants.on_show():
            shown["test"] = bench.variants.shown_test(bench.variants.gwas)
        super().__init__(
            bench.run, person=bench.shown_people, results=bench.truth, ancestry=bench.ancestry_name, **shown
        )
        self._bench = bench

    def has(self, analysis: str) -> bool:
        self._bench.check_tables()
        if analysis in ("scan", "heritability"):
            return self._bench.trait_name("scan_trait") is not None
        return analysis in self._bench.variants.on_show()

    def is_to_blame(self, error: InputError) -> bool:
        return False  # the page has shown it beside its field, and the rest of the report is still wanted

    def adjusted_for(self, kind: type) -> list[str]:
        return self._bench.covariate_names()

    def choices(self) -> dict[str, str]:
        undone = () if self._bench.trait_name("scan_trait") else ("scan:", "heritability:")
        chosen = {name: value for name, value in self._bench.choices().items() if not name.startswith(undone)}
        variants = self._bench.variants
        for analysis in filter(self.has, ("finemap", "gwas")):
            own = variants.settings(analysis).as_dict() | variants.options(analysis)
            chosen |= {f"{analysis}: {name}": setting_text(value) for name, value in own.items()}
        return chosen

    @property
    def trait_truth(self) -> Any:
        return self._bench.trait_truth

    @property
    def locus(self) -> tuple[str, float]:
        return chosen_locus(self._bench, self.scan)

    @property
    def profile(self) -> Any:
        return self._bench.results["profile"].get()

    @property
    def scan(self) -> Any:
        return self._bench.scan

    @property
    def heritability(self) -> Any:
        return self._bench.heritability

    @property
    def every_trait(self) -> Any:
        return self._bench.converted(self._bench.results["every trait"].get())

    @property
    def finemap(self) -> Any:
        variants = self._bench.variants
        found = variants.finemap
        return replace(found, notes=(EXAMPLE_GENES, *found.notes)) if variants.borrows_build else found

    @property
    def gwas(self) -> Any:
        return self._bench.variants.gwas

    @property
    def combined_scan(self) -> Any:
        return self._bench.results["combined scan"].get() if self._bench.other_scans else None

    @property
    def combined_heritability(self) -> Any:
        return self._bench.results["meta"].get() if self._bench.other_cohorts else None
