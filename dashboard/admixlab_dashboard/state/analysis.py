"""A run, the choices made about it, and the results that follow from them."""

from collections.abc import Callable
from contextlib import suppress
from os import PathLike
from typing import Any

import pandas as pd
import param

import admixlab as al
from admixlab.core.run import Run
from admixlab.core.settings.columns import ColumnSettings
from admixlab.core.settings.h2 import HeritabilitySettings
from admixlab.core.settings.scan import RISK_SETTINGS, ScanSettings
from admixlab.io.person_tables import read_values
from admixlab.runtime.errors import InputError
from admixlab.runtime.settings import Checked
from admixlab_dashboard.formatting import FROM_PYTHON
from admixlab_dashboard.state.jobs import ANALYSES, Queue
from admixlab_dashboard.state.record import Record, record_of
from admixlab_dashboard.state.relevance import in_effect, only_when
from admixlab_dashboard.state.result import Result
from admixlab_dashboard.state.sources import Data
from admixlab_dashboard.state.stamps import stamps

CONVERSION_SETTINGS = ("fstc", "fstc_se")  # these rescale a fit, and never repeat it
OWN_STATUS = "status (the data's own)"  # a choice of trait, beside those of a table


class AnalysisState(Checked):
    """Results are lazy: `scan` and `heritability` wait for them, and views ask through `results`."""

    data = param.ClassSelector(class_=Data, doc="The run on show, and where it came from.")
    pheno = param.Parameter(doc="A table with ids and a column for each trait.")
    covar = param.Parameter(doc="A table with ids and a column for each covariate.")
    ancestry = param.String(None, doc="The ancestry whose copies are counted.")
    scan_trait = param.String(None, label="Trait", doc="A status, or a quantitative trait.")
    h2_trait = param.String(None, label="Trait", doc="A quantitative trait, or a status.")
    covariates = param.List(None, doc="The columns of the covariate table to adjust for.")
    kinship = param.String(None, doc="Relatives in place of the run's own: a GCTA or KING file.")
    snps = param.List(doc="For SNP heritability, or SNPs to condition on.")
    genotypes = param.List(
        label="Genome-wide SNPs", doc="For principal components and relatives in heritability."
    )
    regions = param.String(None, doc="A BED file of regions to estimate one by one.")

    def __init__(self, changed: Callable[[], None], **params: Any) -> None:
        super().__init__(**params)
        self.changed = changed
        self.scan_settings, self.h2_settings = ScanSettings(), HeritabilitySettings()
        self.column_settings = ColumnSettings()
        self._say_what_applies()
        self.results: dict[str, Result] = {}
        self._of_run: list[Result] = []
        self._record: Record | None = None
        self.param.watch(self._follow_covariates, ["covar", "covariates"])
        self.add_result("traits", "Reading traits", read_table, lambda: self._table("trait", self.pheno))
        self.add_result(
            "covariates", "Reading covariates", read_table, lambda: self._table("covariate", self.covar)
        )
        self.add_result("first scan", "Scanning", engine_call("scan"), self._scan_inputs)
        self.add_result("scan", "Scoring the risk models", _with_risks, self._risk_inputs)
        self.add_result("fit", "Fitting heritability", engine_call("heritability"), self.h2_inputs)

    def add_result(
        self,
        name: str,
        label: str,
        compute: Callable[..., Any],
        inputs: Callable[[], Any],
        queue: Queue = ANALYSES,
        of_run: bool = True,
        precious: bool = False,
    ) -> None:
        """A result `of_run` is dropped when another run is shown, so that the two are never mixed."""
        self.results[name] = Result(label, compute, inputs, self.changed, queue, precious)
        if of_run:
            self._of_run.append(self.results[name])

    @property
    def run(self) -> Run | None:
        return self.data.run if self.data else None

    @property
    def lacks_build(self) -> bool:
        return not (self.run and self.run.provenance.build)

    @property
    def scan(self) -> Any:
        """The Scan for the current choices; None without a run or a trait."""
        return self.results["scan"].get()

    @property
    def heritability(self) -> Any:
        """The Heritability for the current choices; None without a run or a trait."""
        return self.converted(self.results["fit"].get())

    def converted(self, fit: Any) -> Any:
        """A heritability fit at the chosen F_STC."""
        settings = self.h2_settings
        return fit.at(settings.fstc, settings.fstc_se) if fit and settings.fstc else fit

    @property
    def ancestry_name(self) -> str | None:
        """The chosen ancestry if this run has it, else the rarest."""
        run = self.run
        if run is None:
            return None
        return self.ancestry if self.ancestry in run.ancestries else run.ancestries[run.ancestry_index()]

    def named_ancestry(self) -> str | None:
        """That of a scan or of h2. Of three or more, None takes all together, unless one was chosen."""
        names = self.run.ancestries if self.run else ()
        together = len(names) > 2 and self.ancestry not in names
        return None if together else self.ancestry_name

    def traits(self) -> pd.DataFrame | None:
        """The latest table of traits: the chosen file's, or else those that came with the data."""
        return self.results["traits"].request() if self.pheno is not None else self.data and self.data.traits

    def check_tables(self) -> None:
        """Wait for the traits and covariates, and raise if either cannot be read."""
        self.results["traits"].get()
        self.results["covariates"].get()

    def trait_choices(self) -> list[str]:
        """What `scan_trait` and `h2_trait` may be."""
        traits, status = self.traits(), self.data and self.data.status
        own = [OWN_STATUS] if self.pheno is not None and status is not None else []
        return [*([] if traits is None else traits.columns), *own]

    def takes_own_status(self, choice: str) -> bool:
        """Whether `scan_trait` or `h2_trait` passes over the table of traits."""
        return getattr(self, choice) == OWN_STATUS and OWN_STATUS in self.trait_choices()

    def trait_table(self, choice: str) -> pd.DataFrame | None:
        """The table that holds the trait of `scan_trait` or `h2_trait`."""
        return self.data.status if self.takes_own_status(choice) else self.traits()

    def trait_name(self, choice: str) -> str | None:
        """The value of `scan_trait` or `h2_trait`. Unless chosen, a scan takes a status and h2 does not."""
        traits = self.trait_table(choice)
        if traits is None or not traits.shape[1]:
            return None
        if getattr(self, choice) in traits:
            return getattr(self, choice)
        return suited_trait(traits, status=choice == "scan_trait")

    def has_cases(self, choice: str) -> bool:
        """Whether the trait of `scan_trait` or `h2_trait` is a status, which alone has a prevalence."""
        traits, name = self.trait_table(choice), self.trait_name(choice)
        return traits is not None and name is not None and has_cases(traits[name], self.column_settings)

    def covariate_names(self) -> list[str]:
        """A choice among other columns than the table now has was made for another file."""
        names, chosen = self.column_names("covariates"), self.covariates
        return names if chosen is None or set(chosen) - set(names) else [n for n in names if n in chosen]

    def column_names(self, *tables: str) -> list[str]:
        """The columns of the results "traits" and "covariates", as far as they are read."""
        read = [self.results[name].request() for name in tables]
        return [name for table in read if table is not None for name in table.columns]

    def column_choices(self, *tables: str) -> dict[str, Any]:
        """The choices that bear on these tables; a name may be left from a file that was used before."""
        names = self.column_names(*tables)
        return self.column_settings.about(names) if names else {}

    def h2_options(self) -> dict[str, Any]:
        return in_effect(self.h2_settings)

    def h2_inputs(self) -> tuple[Any, ...] | None:
        options = {
            name: value for name, value in self.h2_options().items() if name not in CONVERSION_SETTINGS
        }
        return self.trait_inputs("h2_trait", options | self.h2_files())

    def h2_files(self) -> dict[str, Any]:
        names = ("snps", "genotypes", "kinship", "regions")
        return {name: getattr(self, name) for name in names if getattr(self, name)}

    def scan_options(self) -> dict[str, Any]:
        """A parameter file gives its run other default risks, so the form's are then always named."""
        own_risks = (
            self.data and self.run and (self.run.provenance.risks or "par" in self.data.source.arguments)
        )
        options = self.scan_settings.changed() | ({"risk": self.scan_settings.risk} if own_risks else {})
        return in_effect(self.scan_settings, options)

    def scan_files(self) -> dict[str, Any]:
        files = {"kinship": self.kinship, "snps": self.snps if self.scan_settings.condition else None}
        return {name: value for name, value in files.items() if value}

    def record(self) -> Record:
        """Everything that decides the results, for comparing two analyses."""
        if self._record is not None:
            return self._record
        tables = {name: getattr(self, name) for name in ("pheno", "covar") if getattr(self, name) is not None}
        chosen = {name: table if is_path(table) else FROM_PYTHON for name, table in tables.items()}
        chosen |= {"ancestry": self.named_ancestry(), "covariate names": self.covariate_names()}
        chosen |= self.column_settings.as_dict()
        for prefix, choice, settings, files in [
            ("scan", "scan_trait", self.scan_settings, self.scan_files()),
            ("heritability", "h2_trait", self.h2_settings, self.h2_files()),
        ]:
            trait = OWN_STATUS if self.takes_own_status(choice) else self.trait_name(choice)
            own = {"trait": trait} | in_effect(settings, settings.as_dict()) | files
            chosen |= {f"{prefix}: {name}": value for name, value in own.items() if name != "ancestry"}
        return self.data.record() | record_of(chosen)

    def choices(self) -> dict[str, str]:
        """The `record` in words, with files by their names."""
        return {name: choice.text for name, choice in self.record().items()}

    def frozen(self) -> "AnalysisState":
        """A copy that later choices, and changes to its files, leave alone."""
        with suppress(InputError):
            self.check_tables()
        copy = AnalysisState(
            self.changed, **{name: getattr(self, name) for name in AnalysisState.param if name != "name"}
        )
        copy.scan_settings.param.update(self.scan_settings.as_dict())
        copy.column_settings.param.update(self.column_settings.as_dict())
        copy.h2_settings.param.update(self.h2_settings.as_dict())
        files = stamps([self.pheno, self.covar, self.h2_files()])
        for name, result in copy.results.items():
            result.take_over(self.results[name], files)
        copy._record = self.record()
        return copy

    def _say_what_applies(self) -> None:
        scan, h2 = self.scan_settings, self.h2_settings
        only_when(scan, RISK_SETTINGS, lambda: self.has_cases("scan_trait"))
        only_when(scan, ["build"], lambda: self.lacks_build)
        only_when(h2, ["prevalence"], lambda: self.has_cases("h2_trait"))
        only_when(h2, ["fstc_x"], lambda: self.run and self.run.global_ancestry.x)
        only_when(h2, ["fstc_se"], lambda: h2.fstc)
        only_when(h2, ["tagging_error"], lambda: self.snps)

    def _follow_covariates(self, *events: Any) -> None:
        if [event.name for event in events] == ["covar"]:
            self.covariates = None

    def _table(self, kind: str, table: Any) -> tuple[Any, ...] | None:
        if self.run is None or table is None:
            return None
        return kind, table, self.run.people.index, self.column_settings.changed()

    def trait_inputs(self, choice: str, options: dict[str, Any]) -> tuple[Any, ...] | None:
        if not self.takes_own_status(choice):
            self.results["traits"].needed()
        covariates = self.results["covariates"].needed()
        trait = self.trait_name(choice)
        if self.run is None or trait is None:
            return None
        options = options | {"ancestry": self.named_ancestry()}
        return self.run, self.trait_table(choice), trait, covariates, self.covariate_names(), options

    def _scan_inputs(self) -> tuple[Any, ...] | None:
        options = {
            name: value for name, value in in_effect(self.scan_settings).items() if name not in RISK_SETTINGS
        }
        return self.trait_inputs("scan_trait", options | self.scan_files())

    def _risk_inputs(self) -> tuple[Any, ...] | None:
        scan = self.results["first scan"].needed()
        risks = {name: value for name, value in self.scan_options().items() if name in RISK_SETTINGS}
        return None if scan is None else (scan, risks)


def is_path(table: Any) -> bool:
    return isinstance(table, str | PathLike)


def is_status(trait: pd.Series) -> bool:
    return bool(trait.dropna().isin([0, 1]).all())


def has_cases(trait: pd.Series, columns: ColumnSettings) -> bool:
    if columns.says("quantitative", trait.name):
        return False
    return columns.says("status", trait.name) or trait.nunique() <= 2


def suited_trait(traits: pd.DataFrame, status: bool) -> str:
    """The first that is a `status`, or is not; failing that, any."""
    numeric = traits.select_dtypes("number")
    return next((name for name in numeric if is_status(numeric[name]) == status), [*numeric, *traits][0])


def read_table(kind: str, table: Any, ids: pd.Index | None, choices: dict[str, Any]) -> pd.DataFrame:
    return read_values(table, ids, kind, ColumnSettings(**choices))


def engine_call(function: str) -> Callable[..., Any]:
    def call(run: Run, traits: Any, trait: Any, covariates: Any, names: list[str], options: Any) -> Any:
        return getattr(al, function)(run, traits[trait], covariates[names] if names else None, **options)

    return call


def _with_risks(scan: Any, risks: dict[str, Any]) -> Any:
    return scan.with_risks(**risks) if risks else scan
