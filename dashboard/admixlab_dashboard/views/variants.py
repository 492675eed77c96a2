"""From a peak to its credible sets and genes; association of every variant; polygenic scores."""

from functools import partial
from pathlib import Path
from typing import Any

from admixlab.core.study import Study
from admixlab.runtime.wording import listed
from admixlab_dashboard import saving
from admixlab_dashboard.plots import credible_sets, locus, variants
from admixlab_dashboard.plots.scan import colour_of
from admixlab_dashboard.state.sources import suits
from admixlab_dashboard.state.summaries import chosen_locus
from admixlab_dashboard.state.variants import EXAMPLE_GENES, peak_at
from admixlab_dashboard.state.workbench import Workbench
from admixlab_dashboard.views.asking import Asking, Saving
from admixlab_dashboard.views.base import View
from admixlab_dashboard.views.traits import TraitControls
from admixlab_dashboard.widgets.card import Card, Deck, PlotCard, TableCard, grid, reveal, stack
from admixlab_dashboard.widgets.form import (
    CELL,
    DOWNLOAD,
    Choices,
    Dropdown,
    Form,
    Switcher,
    TextField,
    button,
    row,
)
from admixlab_dashboard.widgets.parts import Facts, Note

NO_GENOTYPES = (
    "This run came without its genotypes. Bring their files in through the Data view, and choose them above."
)


class VariantsView(View):
    def build(self) -> list[Any]:
        state, choices = self.state, self.state.variants.choices
        self._section = Switcher(choices, "section", width=440)
        self._genotypes = Choices(choices, "genotypes", styles=CELL)
        self._traits, self._lacking = TraitControls(state, "scan_trait"), Note(kind="empty")
        self._kinds = {"Fine-mapping": FineMapping, "Association": Association, "Polygenic scores": Scores}
        self._sections: dict[str, Section] = {}
        self._deck = Deck({name: partial(self._make, name) for name in self._kinds})
        self._deck.show(choices.section)
        self._of_trait = grid(*self._traits.widgets)
        self._of_trait.styles |= CELL
        controls = grid(self._of_trait, self._genotypes.widget)
        return [row(self._section.widget), controls, self._lacking, self._deck.layout]

    def _make(self, name: str) -> Any:
        section = self._sections[name] = self._kinds[name](self.state)
        self.cards += section.cards
        return section.layout

    def refresh(self) -> None:
        if self.is_empty(self.missing()):
            return
        state, name = self.state, self.state.variants.choices.section
        self._section.refresh()
        self._deck.show(name)
        section, needs_trait = self._sections[name], name != "Polygenic scores"
        lacking = NO_GENOTYPES if not state.variants.genotypes() else ""
        self._lacking.text = (needs_trait and self.missing("scan_trait")) or lacking
        reveal(self._deck.layout, not self._lacking.text)
        reveal(self._of_trait, needs_trait)
        section.refresh()
        error = state.results[section.name].error
        self._traits.refresh(error)
        self._genotypes.refresh(None, _files(state, "genotypes"))
        if own := state.variants.own_genotypes():
            named = (
                "the run's own" if isinstance(own, Study) else listed([Path(each).name for each in own], 2)
            )
            self._genotypes.widget.label = f"Genotypes (default: {named})"
        else:
            self._genotypes.widget.label = "Genotypes"


class Section:
    """One of the analyses, by its `name` among the workbench's results. Its notes follow its first card."""

    name: str

    def __init__(self, state: Workbench) -> None:
        self.state, self.variants = state, state.variants
        self.facts, self._notes = Facts(), Note()
        self.download = button("All tables", self._download, icon=DOWNLOAD)

    def lay_out(self, top: list[Any], cards: list[Card]) -> None:
        self.cards, self._saving = cards, Saving(self.state, cards[0].heading)
        first, *rest = (card.layout for card in cards)
        self.layout = grid(stack(*top, self._saving.status, self.facts, gap=2), first, self._notes, *rest)

    @property
    def found(self) -> Any:
        return self.state.results[self.name].value

    def refresh(self) -> None:
        found = self.found
        self.download.disabled = not found
        self._notes.say(found and "\n".join([*self.own_notes(), *found.notes]), "info")
        self._saving.refresh()

    def own_notes(self) -> list[str]:
        return []

    def _download(self) -> None:
        found = self.found
        self._saving.download(lambda: saving.result_files(found, self.name))


class FineMapping(Section):
    name = "finemap"

    def __init__(self, state: Workbench) -> None:
        super().__init__(state)
        settings, choices = self.variants.finemap_settings, self.variants.choices
        self._region = TextField(
            settings,
            "region",
            styles=CELL,
            helper_text="As in 8:80Mb-90Mb; or click a peak in the Scan view.",
        )
        self._genes = Dropdown(choices, "genes", styles=CELL)
        self._form = Form(settings, arrange=grid, folded=["causal"], extra=[self._genes.widget])
        self._wider = button("Twice as wide", self.variants.widen)
        self._cancel, self._again = (
            button("Cancel", self.variants.cancel_finemap),
            button("Fine-map", self.variants.retry_finemap, variant="contained"),
        )
        self._status, self._verdict = Note(), Note()
        self._plot = PlotCard(locus.regional_plot, on_tap=self._choose_dot)
        self._frequencies = PlotCard(credible_sets.variant_frequencies, wide=False)
        self._effects = PlotCard(credible_sets.variant_effects, wide=False)
        self._sets = TableCard(credible_sets.set_table, on_click=self._choose_set)
        self._best = TableCard(credible_sets.variant_table, wide=False, on_click=self._choose_variant)
        self._near = TableCard(credible_sets.gene_table, wide=False)
        controls = grid(self._region.widget, _beside(self._wider, self._cancel, self._again, self.download))
        cards = [self._plot, self._frequencies, self._effects, self._sets, self._best, self._near]
        self.lay_out([controls, self._form.details, self._status, self._verdict], cards)

    def refresh(self) -> None:
        state, result = self.state, self.state.results["finemap"]
        found, stale, scanning = result.request(), result.stale, state.results["scan"]
        scan, genes = scanning.request(), state.results["genes"].request()
        super().refresh()
        self._region.refresh(result.error, shown=self.variants.region())
        self._genes.refresh(result.error, {"Built in": ""} | _files(state, "genes"))
        self._form.refresh(result.error)
        self._wider.disabled, self._cancel.disabled = stale or not found, not stale
        self._again.visible = bool(result.error) or self.variants.finemap_cancelled
        self._status.follow(result, self._off_peak(scan), "warning")
        self._verdict.say(found and found.regions["verdict"].iloc[0], "info")
        self.facts.facts = locus.finemap_facts(found) if found else []
        variant = self.variants.shown_variant(found) if found else None
        colour = colour_of(scan, state.run.ancestries) if scan and state.run else ""
        drawn = not (stale or scanning.stale or state.results["genes"].stale)
        if drawn or not found:
            self._plot.show(found, scan, genes, colour, 1, variant)
            self._near.show(found, genes, when=genes is not None)
        else:  # its parts come one by one, and are never mixed
            self._plot.dim()
            self._near.dim()
        self._frequencies.show(found, variant, when=variant is not None, stale=stale)
        self._effects.show(found, variant, when=variant is not None, stale=stale)
        self._sets.show(found, when=bool(found and len(found.credible_sets)), stale=stale)
        self._best.show(found, variant, when=variant is not None, stale=stale)

    def own_notes(self) -> list[str]:
        return [EXAMPLE_GENES] * self.variants.borrows_build

    def _off_peak(self, scan: Any) -> str:
        if scan is None or self.variants.finemap_settings.region:
            return ""
        at_peak = peak_at(scan, *chosen_locus(self.state, scan)) is not None
        return "" if at_peak else "The scan has no significant peak here. This is the locus's surroundings."

    def _choose_dot(self, x: float, y: float) -> None:
        self._choose_variant(self.found and locus.nearest_variant(self.found, x, y))

    def _choose_set(self, credible_set: int, add: bool) -> None:
        self._choose_variant(locus.lead_of(self.found, credible_set))

    def _choose_variant(self, label: int | None, add: bool = False) -> None:
        if self.found and label in self.found.table.index:
            self.variants.look_at(self.found.table.loc[label])


class Association(Section):
    name = "gwas"

    def __init__(self, state: Workbench) -> None:
        super().__init__(state)
        self._form = Form(self.variants.gwas_settings, arrange=grid, texts=["region"])
        self._asking = Asking(state, self.variants, "gwas", "Test the variants")
        self._test, self._preparing = (
            Dropdown(self.variants.choices, "test", width=220, helper_text=""),
            Note(),
        )
        self._manhattan = PlotCard(variants.manhattan, row(self._test.widget), on_tap=self._choose_dot)
        self._qq = PlotCard(variants.variant_qq, wide=False)
        self._hits = TableCard(variants.hit_table, wide=False, on_click=self._choose_hit)
        self._untested = TableCard(variants.untested_table)
        controls = grid(*self._form.basic, _beside(*self._asking.buttons, self.download))
        cards = [self._manhattan, self._qq, self._hits, self._untested]
        self.lay_out([controls, self._form.details, self._asking.status, self._preparing], cards)

    def refresh(self) -> None:
        gwas, thinning = self._asking.refresh(), self.state.results["thinned"]
        drawn, stale = thinning.request(), self._asking.stale or thinning.stale
        super().refresh()
        self._form.refresh(self._asking.result.error)
        self._preparing.follow(thinning)
        if gwas:
            self._test.refresh(None, variants.tests_of(gwas.ancestries), self.variants.shown_test(gwas))
        self.facts.facts = variants.gwas_facts(drawn) if drawn else []
        for card in (self._manhattan, self._qq, self._hits):
            card.show(drawn, stale=stale)
        self._untested.show(gwas, stale=stale)

    def _choose_dot(self, x: float, y: float) -> None:
        drawn = self.state.results["thinned"].value
        if drawn and len(drawn.points):
            self.variants.look_around(variants.variant_at(drawn, x, y))

    def _choose_hit(self, label: int, add: bool) -> None:
        self.variants.look_around(self.state.results["thinned"].value.hits.loc[label])


class Scores(Section):
    name = "score"

    def __init__(self, state: Workbench) -> None:
        super().__init__(state)
        self._weights = Dropdown(self.variants.choices, "weights", styles=CELL)
        self._form = Form(self.variants.score_settings, arrange=grid)
        self._asking = Asking(state, self.variants, "score", "Score")
        fields, buttons = (
            grid(self._weights.widget, *self._form.basic),
            row(*self._asking.buttons, self.download),
        )
        cards = [PlotCard(variants.polygenic_scores), TableCard(variants.weight_counts)]
        self.lay_out([fields, self._form.details, buttons, self._asking.status], cards)

    def refresh(self) -> None:
        score = self._asking.refresh()
        super().refresh()
        self._weights.refresh(None, {"None": ""} | _files(self.state, "weights"))
        self._form.refresh(self._asking.result.error)
        for card in self.cards:
            card.show(score, stale=self._asking.stale)


def _beside(*buttons: Any) -> Any:
    """A cell of buttons, level with a field."""
    cell = row(*buttons, wrap=False)
    cell.styles |= {"flex": "1 1 200px", "padding-top": "8px", "max-height": "50px"}
    return cell


def _files(state: Workbench, role: str) -> dict[str, str]:
    """A BED file of genes has the ending of PLINK's genotypes."""
    files = state.files.choices().items()
    return {name: path for name, path in files if suits(role, name) or (role == "genes" and ".bed" in name)}
