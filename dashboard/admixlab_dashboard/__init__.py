"""The admixlab dashboard."""

from importlib import import_module
from typing import Any

# Imported on first use, so that batch commands never load Panel.
_HOME = {
    "Dashboard": "views.dashboard",
    "DataView": "views.data",
    "SamplerView": "views.sampler",
    "AncestryView": "views.ancestry",
    "ScanView": "views.scan",
    "HeritabilityView": "views.heritability",
    "DesignView": "views.design",
    "ExportView": "views.export",
    "Sidebar": "views.sidebar",
    "Workbench": "state.workbench",
}
__all__ = sorted(_HOME)


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module 'admixlab_dashboard' has no attribute {name!r}")
    return getattr(import_module(f"admixlab_dashboard.{_HOME[name]}"), name)
