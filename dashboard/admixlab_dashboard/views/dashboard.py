"""The whole dashboard: the sidebar, and one view at a time."""

import asyncio
from functools import cached_property, partial
from typing import Any

import panel as pn
import panel_material_ui as ui
from panel.util import edit_readonly

from admixlab_dashboard.state.showing import TABS
from admixlab_dashboard.views.ancestry import AncestryView
from admixlab_dashboard.views.base import View
from admixlab_dashboard.views.data import DataView
from admixlab_dashboard.views.design import DesignView
from admixlab_dashboard.views.export import ExportView
from admixlab_dashboard.views.heritability import HeritabilityView
from admixlab_dashboard.views.sampler import SamplerView
from admixlab_dashboard.views.scan import ScanView
from admixlab_dashboard.views.sidebar import Sidebar
from admixlab_dashboard.views.variants import VariantsView
from admixlab_dashboard.widgets.card import Deck, stack
from admixlab_dashboard.widgets.parts import Connection, Heading

VIEWS = [
    DataView,
    SamplerView,
    AncestryView,
    ScanView,
    VariantsView,
    HeritabilityView,
    DesignView,
    ExportView,
]
PAUSE = 0.4  # seconds
PAGE_STYLE = {
    ".MuiAppBar-root": {"background": "#2b3354", "color": "white", "boxShadow": "none"},
    ".MuiAppBar-root .MuiLinearProgress-root": {"display": "none"},  # work shows its own progress
}
TAB_COLOURS = {
    ".MuiTab-root": {"color": "#c3c9e2"},
    ".MuiTab-root.Mui-selected": {"color": "white !important"},  # the bar is dark in both themes
    ".MuiTabs-indicator": {"backgroundColor": "white !important"},
}
BUTTON = {"textTransform": "none", "whiteSpace": "nowrap", "fontSize": "13px !important", "letterSpacing": 0}
COMPONENTS = {
    "MuiButton": {"styleOverrides": {"root": BUTTON}},
    "MuiToggleButton": {"styleOverrides": {"root": BUTTON}},
    "MuiTab": {"styleOverrides": {"root": {"textTransform": "none", "fontSize": 15, "minWidth": 0}}},
    # Every kind of field is 40 pixels high.
    "MuiOutlinedInput": {"styleOverrides": {"root": {"minHeight": 40}}},
    "MuiSelect": {"styleOverrides": {"select": {"paddingBlock": "6px !important"}}},
    "MuiChip": {"styleOverrides": {"root": {"height": 24}}},
    "MuiInputLabel": {
        "styleOverrides": {"root": {"&[data-shrink=false]": {"transform": "translate(14px, 10px)"}}}
    },
    "MuiButtonBase": {"defaultProps": {"disableRipple": True}},
    "MuiFormHelperText": {
        "styleOverrides": {
            "root": {"margin": "3px 2px 0", "lineHeight": 1.3, "fontSize": 11.5, "letterSpacing": 0}
        }
    },
}
THEME = {
    mode: {
        "palette": {"primary": {"main": colour}},
        "typography": {"fontSize": 13},
        "components": COMPONENTS,
    }
    for mode, colour in {"light": "#4a5bb0", "dark": "#9fadf0"}.items()
}


class Dashboard(View):
    """`Dashboard()`, `Dashboard(study)` or `Dashboard(run, pheno=traits)`. Its `state` is a Workbench."""

    _moment: tuple[str, bool] | None = None
    _pause: asyncio.TimerHandle | None = None

    @cached_property
    def layout(self) -> Any:
        self._sidebar = Sidebar(self.state)
        self._views = {name: view(self.state) for name, view in zip(TABS, VIEWS, strict=True)}
        served = bool(pn.state.curdoc and pn.state.curdoc.session_context)
        self._deck = Deck(
            {name: partial(getattr, view, "layout") for name, view in self._views.items()}, floating=served
        )
        self._top, self._shown = Heading(), self.state.tab
        self._tabs = ui.TabMenu(
            items=TABS, active=TABS.index(self.state.tab), margin=(0, 0, 0, 96), sx=TAB_COLOURS
        )
        self._tabs.param.watch(lambda event: setattr(self.state, "tab", TABS[event.new]), "active")
        page = ui.Page(
            title="admixlab",
            site_url="",
            header=[self._tabs],
            sidebar=[stack(self._sidebar.layout, margin=(8, 14))],
            main=[
                stack(
                    self._top,
                    self._deck.layout,
                    *([Connection()] if served else []),
                    gap=0,
                    margin=(8, 16, 24, 16),
                )
            ],
            sidebar_width=280,
            sidebar_resizable=False,
            theme_config=THEME,
            sx=PAGE_STYLE,
        )
        if self.state.dark is not None:
            page.dark_theme = self.state.dark
        page.param.watch(lambda event: setattr(self.state, "dark", event.new), "dark_theme")
        _never_busy(page)
        return page

    def update(self) -> bool:
        """A new tab, or the end of a run, is shown before its plots."""
        before, self._moment = self._moment, (self.state.tab, self.state.running)
        if before != self._moment:
            self.refresh()
            return True
        more = super().update()
        if self._document and not (more or self.state.running or self._deck.complete):
            self._prepare_when_idle()
        return more

    def _prepare_when_idle(self) -> None:
        """Lay out the other views, one after each pause, so that neither a click nor a first visit waits."""
        loop = asyncio.get_running_loop()
        if self._pause:
            self._pause.cancel()
            if loop.time() >= self._pause.when() - PAUSE / 10:  # timers may fire a little early
                self._deck.make_another()
        self._pause = loop.call_later(PAUSE, self._schedule)

    def refresh(self) -> None:
        tab = self.state.tab
        self._tabs.active = TABS.index(tab)
        self._sidebar.refresh()
        self._deck.show(tab)
        if tab != self._shown and self._document:
            self._top.bring_into_view()
        self._shown = tab
        self._views[tab].refresh()
        self.cards = self._views[tab].cards


def _never_busy(page: Any) -> None:
    """Otherwise each event, from any visitor, would update this page twice, even one that is gone."""
    with edit_readonly(page):
        page.busy = False
    page._watch_busy = lambda: None  # later versions of Material follow it with a watcher, and not a link
    while watchers := getattr(page, "_busy_watchers", None):
        pn.state.param.unwatch(watchers.pop())
