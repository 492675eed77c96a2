"""From the genome to a region, to the people who drive it, to their tracks."""

from typing import Any

import panel_material_ui as ui

from admixlab_dashboard.plots import scan as plots
from admixlab_dashboard.plots.style import GenomeAxis
from admixlab_dashboard.state.summaries import chosen_locus
from admixlab_dashboard.state.variants import peak_at
from admixlab_dashboard.views.base import View
from admixlab_dashboard.views.traits import TraitControls
from admixlab_dashboard.widgets.card import PlotCard, TableCard, box, grid, reveal, stack
from admixlab_dashboard.widgets.form import Choices, Field, Form, button, row
from admixlab_dashboard.widgets.parts import Facts, Heading, Note

CLICK_REACH = 0.006  # of the genome's width


class ScanView(View):
    def build(self) -> list[Any]:
        self._traits = TraitControls(self.state, "scan_trait")
        self._form = Form(self.state.scan_settings, arrange=grid, unfolded=["condition"])
        self._status, self._facts, self._notes = Note(), Facts(), Note()
        self._lod = self.card(PlotCard(plots.lod_scores, on_tap=self._choose_region))
        self._case_control = self.card(PlotCard(plots.case_control, on_tap=self._choose_region))
        self._regression = self.card(PlotCard(plots.associations, on_tap=self._choose_region))
        self._joint = self.card(PlotCard(plots.joint_test, on_tap=self._choose_region))
        self._peaks = self.card(TableCard(plots.peak_table, on_click=self._choose_peak))
        conditioning = row(
            button("Fine-map this locus", self.state.show_variants),
            button("Condition on this locus", self._condition, variant="text"),
        )
        self._region = self.card(PlotCard(plots.region, conditioning, wide=False, on_tap=self._choose_locus))
        self._drivers = self.card(TableCard(plots.driver_table, wide=False, on_click=self._choose_person))
        self._qq = self.card(PlotCard(plots.qq, wide=False))
        self._others, self._combining = Choices(self.state, "other_scans"), Note()
        self._combined = PlotCard(plots.combined)
        self._combined_peaks = TableCard(plots.combined_peaks)
        heading = Heading(
            title="Meta-analysis", help="Combine this scan with those of cohorts that share no people."
        )
        self._same_trait = Field(self.state, "same_trait", ui.Switch)
        self._meta = box(heading, self._others.widget, self._same_trait.widget, self._combining, wide=False)
        controls = grid(*self._traits.widgets, *self._form.basic)
        order = [self._lod, self._case_control, self._peaks, self._region, self._drivers]
        order += [self._regression, self._joint, self._qq]
        self.cards = [*order, self._combined, self._combined_peaks]
        top = stack(
            controls, self._traits.reading, self._form.details, self._status, self._facts, self._notes, gap=2
        )
        combined = [self._meta, self._combined.layout, self._combined_peaks.layout]
        return [top, *(card.layout for card in order), *combined]

    def refresh(self) -> None:
        if self.is_empty(self.missing("scan_trait")):
            return
        state, result = self.state, self.state.results["scan"]
        scan, stale = result.request(), result.stale
        self._traits.refresh(result.error)
        self._form.refresh(result.error)
        self._status.follow(result)
        self._facts.facts = plots.scan_facts(scan) if scan else []
        self._notes.say(scan and "\n".join(scan.notes), "info")
        reveal(self._meta, scan)
        if scan is None:
            for card in self.cards:
                card.show(None)
            return
        colour = plots.colour_of(scan, self.run.ancestries)
        pinned = state.pinned.results["scan"].request() if state.pinned else None
        overlays = state.trait_truth, None if pinned is scan else pinned
        # The joint test, or the regression of a trait without cases, takes the LOD's place at the top.
        leading, *others = plots.along_genome(scan) or [plots.associations]
        self._lod.use(leading)
        self._lod.show(scan, colour, *overlays, stale=stale)
        second = plots.lod_scores if scan.joint else plots.case_control
        self._case_control.use(second)
        for card, figure in [
            (self._case_control, second),
            (self._regression, plots.associations),
            (self._joint, plots.joint_test),
        ]:
            card.show(scan, colour, *overlays, when=figure in others, stale=stale)
        self._peaks.show(scan, stale=stale)
        self._region.show(scan, *chosen_locus(state, scan), colour, state.trait_truth, stale=stale)
        drivers = state.results["drivers"]
        self._drivers.show(drivers.request(), stale=drivers.stale)
        self._qq.show(scan, colour, when=plots.has(scan, "p"), stale=stale)
        self._show_combined(scan, colour)

    def _show_combined(self, scan: Any, colour: str) -> None:
        result, files = self.state.results["combined scan"], self.state.files.choices()
        self._others.refresh(
            choices={name: path for name, path in files.items() if name.endswith(".scan.tsv")}
        )
        self._same_trait.refresh()
        self._combined.show(result.request(), scan, colour, stale=result.stale)
        self._combined_peaks.show(result.value, stale=result.stale)
        advice = "" if self._others.widget.options else "Bring their files in through the Data view first."
        self._combining.follow(result, "\n".join(result.value.notes) if result.value else advice, "help")

    @property
    def _scan(self) -> Any:
        return self.state.results["scan"].value

    def _choose_region(self, x: float, y: float) -> None:
        axis = GenomeAxis(self._scan.table)
        self._open(*plots.nearest_summit(self._scan, *axis.locus(x), CLICK_REACH * axis.span[1]))

    def _choose_peak(self, position: int, add: bool) -> None:
        peak = self._scan.peaks.iloc[position]
        self._open(str(peak["chrom"]), float(peak["cm"]))

    def _open(self, chrom: str, cm: float) -> None:
        """A peak's regional plot, if it can be fine-mapped; otherwise the locus's chromosome."""
        self.state.locus = chrom, cm
        at_peak = peak_at(self._scan, chrom, cm) is not None
        if at_peak and self.state.variants.genotypes() and plots.has(self._scan, "p"):
            self.state.show_variants()
        else:
            self._region.heading.bring_into_view()

    def _choose_locus(self, x: float, y: float) -> None:
        self.state.locus = plots.nearest_summit(self._scan, chosen_locus(self.state, self._scan)[0], x, 0)

    def _choose_person(self, person: str, add: bool) -> None:
        self.state.show_track(person, chosen_locus(self.state, self._scan)[0])

    def _condition(self) -> None:
        chrom, cm = self.state.locus = chosen_locus(self.state, self._scan)  # Region then stays here
        settings = self.state.scan_settings
        settings.condition = list(dict.fromkeys([*settings.condition, f"{chrom}:{cm:g}cM"]))
