"""Local ancestry, admixture mapping and heritability in admixed people."""

from admixlab.runtime import lazy

__version__ = "0.1.0"

# Imported on first use, so that the command line starts at once.
_HOME = {
    "InputError": "runtime.errors",
    "Run": "core.run",
    "power": "design.power",
    "simulate_power": "design.trials",
    "information": "design.information",
    "choose_panel": "design.panel",
    "simulate": "simulation.cohort",
    "example": "simulation.example",
    "real_example": "io.examples",
    "Study": "core.study",
    "import_calls": "io.calls.importing",
    "export": "io.export.exporting",
    "check": "checks.checking",
    "workers": "runtime.parallel",
    "infer": "ancestry.fit",
    "start": "ancestry.fit",
    "open_run": "io.runfile",
    "read_study": "io.study",
    "read_parameter_file": "io.parameter_file",
    "read_traits": "io.person_tables",
    "read_covariates": "io.person_tables",
    "read_labels": "io.person_tables",
    "scan": "mapping.scan",
    "heritability": "h2.analysis",
    "meta": "meta_analysis.heritability",
}
__all__ = sorted(_HOME)
__getattr__ = lazy.attributes(__name__, _HOME)


def __dir__() -> list[str]:
    return __all__
