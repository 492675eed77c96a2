# The public names. Each is imported on first use, by runtime/lazy.py.
from admixlab_dashboard.state.workbench import Workbench as Workbench
from admixlab_dashboard.views.ancestry import AncestryView as AncestryView
from admixlab_dashboard.views.dashboard import Dashboard as Dashboard
from admixlab_dashboard.views.data import DataView as DataView
from admixlab_dashboard.views.design import DesignView as DesignView
from admixlab_dashboard.views.export import ExportView as ExportView
from admixlab_dashboard.views.heritability import HeritabilityView as HeritabilityView
from admixlab_dashboard.views.sampler import SamplerView as SamplerView
from admixlab_dashboard.views.scan import ScanView as ScanView
from admixlab_dashboard.views.sidebar import Sidebar as Sidebar
from admixlab_dashboard.views.variants import VariantsView as VariantsView
