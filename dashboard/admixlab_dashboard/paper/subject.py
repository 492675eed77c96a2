"""What figures are of: a run, the choices made about it, and results that are computed when first needed."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import pandas as pd

import admixlab as al
from admixlab.core.chromosomes import normalise_chromosomes
from admixlab.core.genome import chromosome_slices
from admixlab.core.people import match_ids
from admixlab.core.run import Run
from admixlab.core.settings.columns import ColumnSettings
from admixlab.core.settings.figures import FigureSettings
from admixlab.core.settings.finemap import FinemapSettings
from admixlab.core.settings.gwas import GwasSettings
from admixlab.core.settings.h2 import HeritabilitySettings
from admixlab.core.settings.scan import ScanSettings
from admixlab.core.traits import choose_column, choose_trait
from admixlab.io.person_tables import read_values
from admixlab.runtime.errors import InputError, Setting
from admixlab.runtime.settings import Settings
from admixlab.runtime.wording import listed, shown
from admixlab.variants.opening import parse_region
from admixlab_dashboard.formatting import setting_text
from admixlab_dashboard.paper.options import FILES, OF_REPORTS
from admixlab_dashboard.plots.painting import chosen_painting
from admixlab_dashboard.plots.scan import best_locus, colour_of
from admixlab_dashboard.state.analysis import has_cases
from admixlab_dashboard.state.summaries import genome_profile

FIRST_PEOPLE = 3
ANALYSES = {"scan": al.Scan, "heritability": al.Heritability, "finemap": al.FineMap, "gwas": al.Gwas}


class Subject:
    """The arguments are those of `plot`. `options` are its files and settings."""

    def __init__(
        self,
        run: Any = None,
        pheno: Any = None,
        covar: Any = None,
        *,
        trait: str | None = None,
        covar_names: Any = None,
        person: Any = None,
        results: Any = None,
        **options: Any,
    ) -> None:
        self._run, self.pheno, self.covar = run, pheno, covar
        self.scan_trait = self.h2_trait = trait
        self._covar_names, self._person, self._results = _several(covar_names), _several(person), results
        self._options = {name: value for name, value in options.items() if value is not None}
        self.shown = FigureSettings(**self.settings(FigureSettings))

    def settings(self, group: type[Settings]) -> dict[str, Any]:
        return {name: value for name, value in self._options.items() if name in group.names()}

    def files(self, *names: str) -> dict[str, Any]:
        return {name: self._options[name] for name in names or FILES if name in self._options}

    def given(self, kind: type) -> Any:
        """The result of this kind that was handed over, if one was."""
        found = [result for result in self._opened if isinstance(result, kind)]
        if len(found) > 1:
            cause = f" has {len(found)} results of one kind. Give one, or combine them first with meta."
            raise InputError([Setting("results"), cause], "results")
        return found[0] if found else None

    @cached_property
    def _opened(self) -> list[Any]:
        return [al.open_result(each) if _is_path(each) else each for each in _several(self._results)]

    def check(self) -> None:
        """Refuse any setting, name or table that is wrong, before the long work."""
        for group in OF_REPORTS.values():
            group(**self.settings(group))
        chosen_painting(self.run, self.shown.painting)
        _ = self.ancestry, self.people, self.chromosome(self.run.local.loci), self.covariates, self._opened

    def has(self, analysis: str) -> bool:
        """Whether one of `ANALYSES` was handed over, or all that it needs was."""
        kinds = (al.Heritability, al.Heritabilities) if analysis == "heritability" else (ANALYSES[analysis],)
        if any(map(self.given, kinds)):
            return True
        trait = self._run is not None and (self.pheno is not None or (self.run.people["status"] == 1).any())
        return bool(trait and (analysis in ("scan", "heritability") or self.files("genotypes")))

    def is_to_blame(self, error: InputError) -> bool:
        """Whether an option is wrong, as opposed to an analysis that these data do not allow."""
        files = [str(path) for given in self.files().values() for path in _several(given)]
        return error.field in self._options or any(path in str(error) for path in files)

    def adjusted_for(self, kind: type) -> list[str]:
        """The covariates of the result of this kind. A saved one does not name its own."""
        if self.given(kind):
            return ["[any covariates]"]
        return [] if self.covariates is None else list(self.covariates)

    @property
    def analyses(self) -> dict[str, Any]:
        """Those that have been looked at so far."""
        return {name: vars(self)[name] for name in ANALYSES if name in vars(self)}

    def choices(self) -> dict[str, str]:
        """The settings of the run and of `analyses`, in words."""
        chosen = self.run.settings | self.settings(ColumnSettings) | self.files()
        for name, result in self.analyses.items():
            if name == "heritability":
                saved = self.given(al.Heritability) or self.given(al.Heritabilities)
                own = {} if saved else HeritabilitySettings(**self.settings(HeritabilitySettings)).as_dict()
                own |= {"method": result.method, "prevalence": result.prevalence}
            else:
                own = result.settings
            chosen |= {f"{name}: {key}": value for key, value in own.items()}
        return {name: setting_text(value) for name, value in chosen.items()}

    @cached_property
    def run(self) -> Run:
        if not (isinstance(self._run, Run) or _is_path(self._run)):
            raise InputError(
                ["This figure needs a run, or its file. Give it as ", Setting("run"), "."], "run"
            )
        return self._run if isinstance(self._run, Run) else al.open_run(self._run)

    @property
    def ancestry(self) -> str:
        """The chosen one, or the rarest."""
        return self.run.ancestries[self.run.ancestry_index(self._options.get("ancestry"))]

    @cached_property
    def people(self) -> list[str]:
        """The chosen ones, or the first few."""
        everyone, wanted = self.run.people.index, list(map(str, self._person))
        positions = match_ids(everyone, wanted) if wanted else range(min(FIRST_PEOPLE, len(everyone)))
        if unknown := [name for name, position in zip(wanted, positions, strict=False) if position < 0]:
            cause = f"The run has no person {listed(unknown)}. Its ids are like {listed(everyone[:3])}."
            raise InputError(cause, "person")
        return list(everyone[positions])

    @property
    def person(self) -> str:
        if len(self._person) > 1:
            raise InputError(["This figure is of one person. Give one to ", Setting("person"), "."], "person")
        return self.people[0]

    def chromosome(self, loci: pd.DataFrame, wanted: str | None = None) -> str | None:
        """`wanted`, or else the chosen one, as `loci` name it."""
        names, wanted = list(chromosome_slices(loci)), wanted or self.shown.chromosome
        if wanted is None or wanted in names:
            return wanted
        if (name := normalise_chromosomes([wanted])[0]) not in names:
            cause = f"There is no chromosome {shown(wanted)}. Choose from: {listed(names, 30)}."
            raise InputError(cause, "chromosome")
        return name

    @cached_property
    def profile(self) -> pd.DataFrame:
        return genome_profile(self.run, self.ancestry)

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables of each "trait" and "covariate", if they were given."""
        chosen, sources = (
            ColumnSettings(**self.settings(ColumnSettings)),
            {"trait": self.pheno, "covariate": self.covar},
        )
        if self.pheno is None and self.scan_trait not in (None, "status"):
            raise InputError(["A trait is chosen from a file. Give it with ", Setting("pheno"), "."], "trait")
        if self.covar is None and self._covar_names:
            raise InputError(
                ["Covariates are chosen from a file. Give it with ", Setting("covar"), "."], "covar"
            )
        ids = self.run.people.index
        read = {
            kind: read_values(each, ids, kind, chosen) for kind, each in sources.items() if each is not None
        }
        chosen.require_among(name for table in read.values() for name in table.columns)
        return read

    def trait(self, name: str | None) -> pd.Series | None:
        """None stands for the status in the run."""
        return choose_trait(self.tables["trait"], name) if "trait" in self.tables else None

    @cached_property
    def covariates(self) -> pd.DataFrame | None:
        table = self.tables.get("covariate")
        if table is None or not self._covar_names:
            return table
        return table[
            list(dict.fromkeys(choose_column(table, name, "covariate").name for name in self._covar_names))
        ]

    @cached_property
    def scan(self) -> al.Scan:
        return self.given(al.Scan) or self._analysed(
            al.scan, self.scan_trait, ScanSettings, "kinship", "snps", "genes"
        )

    @cached_property
    def heritability(self) -> al.Heritability:
        if every := self.given(al.Heritabilities):
            return every[choose_trait(pd.DataFrame(columns=list(every)), self.h2_trait, "the results").name]
        files = "snps", "genotypes", "kinship", "regions"
        return self.given(al.Heritability) or self._analysed(
            al.heritability, self.h2_trait, HeritabilitySettings, *files
        )

    @property
    def every_trait(self) -> al.Heritabilities | None:
        """Other traits' heritability, to show beside `heritability`."""
        return self.given(al.Heritabilities)

    @property
    def colour(self) -> str:
        return colour_of(self.scan, self.scan.ancestries or [self.scan.ancestry])

    @property
    def locus(self) -> tuple[str, float]:
        """The scan's best: in the chosen region or chromosome, if there is one."""
        if text := self._options.get("region"):
            region = parse_region(text)
            return best_locus(
                self.scan, self.chromosome(self.scan.table, region.chrom), (region.start, region.end)
            )
        return best_locus(self.scan, self.chromosome(self.scan.table))

    @property
    def trait_truth(self) -> al.Truth | None:
        return self.given(al.Truth)

    @property
    def combined_scan(self) -> al.Scan | None:
        """One to show beside `scan`. A combined scan that is handed over takes its place instead."""
        return None

    @property
    def combined_heritability(self) -> al.Meta | None:
        return self.given(al.Meta)

    @cached_property
    def gwas(self) -> al.Gwas:
        return self.given(al.Gwas) or self._of_variants(al.gwas, GwasSettings, "kinship")

    @cached_property
    def finemap(self) -> al.FineMap:
        return self.given(al.FineMap) or self._of_variants(al.finemap, FinemapSettings, "kinship", "genes")

    def _of_variants(self, analysis: Any, group: type[Settings], *files: str) -> Any:
        if not self.files("genotypes"):
            cause, saved = "This figure is of variants. Give ", ", or a saved analysis as "
            raise InputError([cause, Setting("genotypes"), saved, Setting("results"), "."], "genotypes")
        return self._analysed(analysis, self.scan_trait, group, "genotypes", *files)

    def _analysed(self, analysis: Any, name: str | None, group: type[Settings], *files: str) -> Any:
        trait, settings = self.trait(name), self.settings(group)
        if trait is not None and not has_cases(trait, ColumnSettings(**self.settings(ColumnSettings))):
            settings.pop("prevalence", None)  # it may be meant for another trait, which is a status
        return analysis(self.run, trait=trait, covariates=self.covariates, **self.files(*files), **settings)


def _is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def _several(given: Any) -> Sequence[Any]:
    return [] if given is None else list(given) if isinstance(given, list | tuple | pd.Index) else [given]
