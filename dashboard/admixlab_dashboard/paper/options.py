"""The settings that `plot` and `report` take: those of every analysis that they show."""

from admixlab.core.settings.columns import ColumnSettings
from admixlab.core.settings.design import PowerSettings, PrecisionSettings
from admixlab.core.settings.figures import FigureSettings, PaperSettings
from admixlab.core.settings.finemap import FinemapSettings
from admixlab.core.settings.gwas import GwasSettings
from admixlab.core.settings.h2 import HeritabilitySettings
from admixlab.core.settings.scan import ScanSettings
from admixlab.runtime.settings import Settings

# A name that several share is one setting for them all, which the first describes.
OF_REPORTS: dict[str, type[Settings]] = {
    "what is shown": FigureSettings,
    "how columns are read": ColumnSettings,
    "scan": ScanSettings,
    "heritability": HeritabilitySettings,
    "fine-mapping": FinemapSettings,
    "association": GwasSettings,
}
OF_FIGURES = {"size": PaperSettings} | OF_REPORTS | {"power": PowerSettings, "precision": PrecisionSettings}
FILES = ("genotypes", "snps", "kinship", "genes", "regions")
