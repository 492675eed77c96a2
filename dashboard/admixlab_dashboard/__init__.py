"""The admixlab dashboard."""

from admixlab.runtime import lazy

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
__getattr__ = lazy.attributes(__name__, _HOME)
