"""Where the data come from: what the Data form holds, and reading it."""

import re
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import param

import admixlab as al
from admixlab.core.run import Run
from admixlab.core.settings.calls import CheckSettings, ImportSettings
from admixlab.core.settings.infer import InferSettings
from admixlab.core.settings.simulate import DESIGN_DEFAULTS, SimulateSettings
from admixlab.core.settings.study import StudySettings
from admixlab.core.study import Study
from admixlab.io.genotypes import is_genotype_file
from admixlab.runtime.errors import InputError
from admixlab.runtime.settings import Checked
from admixlab_dashboard.state.record import Record, record_of
from admixlab_dashboard.state.relevance import in_effect, only_when
from admixlab_dashboard.state.result import same
from admixlab_dashboard.state.simulated import as_from_files

BUILT_IN_MAPS = ["GRCh37", "GRCh38", "1cM/Mb"]
FINISHED = ("calls", "run", "merge")  # kinds that need no inference
STUDY = ("genotypes", "par", "ref", "model", "labels", "cohort", "keep", "ancestry", "exclude")
COHORT = ("genotypes", "par", "calls", "run_file", "runs")  # the files that say who the people are

HINTS = {"labels": "label|pop|panel", "calls": r"\.(msp|fb|anc|lanc)\b"}
COMPANIONS = (".bim", ".fam", ".pvar", ".pvar.zst", ".psam", ".sample", ".snp", ".tbi", ".csi", ".bgi", ".nc")


class DataSource(NamedTuple):
    """A kind of data, and the keywords of the engine's call that reads it."""

    kind: str
    arguments: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Data:
    """What a source gave, and how it came to be. What the page says of a run follows from this record.

    read: the source's arguments, with the identity that their files had.
    settings: those asked of the sampler, here or where the run was made.
    saved_draws: how many the saved run had, if it has been continued since it was opened.
    """

    source: DataSource
    label: str
    study: Study | None = None
    run: Run | None = None
    traits: pd.DataFrame | None = None
    truth: Any = None
    read: Record = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    saved_draws: int | None = None

    def is_from(self, source: DataSource | None) -> bool:
        """Whether reading `source` now would give these data."""
        return same(source, self.source) and same(record_of(self.source.arguments), self.read)

    def has_people_of(self, other: "Data") -> bool:
        """Whether they are one cohort, though perhaps with other references, or some people left out."""
        if named := [name for name in COHORT if name in self.read]:
            return all(self.read[name] == other.read.get(name) for name in named)
        return same((self.source, self.read), (other.source, other.read))

    def record(self) -> Record:
        """Everything that decided the run."""
        read = {name: choice for name, choice in self.read.items() if name not in ("given", "example")}
        named = {f"data: {name}": choice for name, choice in read.items()}
        return record_of({"data": self.label}) | named | record_of(self.run.settings if self.run else {})

    @cached_property
    def status(self) -> pd.DataFrame | None:
        """The cases and controls that came with the genotypes."""
        return _status(self.people)

    @property
    def people(self) -> pd.DataFrame:
        subject = self.run or self.study
        assert subject is not None
        return subject.people

    @property
    def made_up(self) -> bool:
        """Simulated on this page, so that no file of the user's can be about its people."""
        return self.truth is not None and self.source.kind != "given"

    @property
    def kept_draws(self) -> int:
        """For each chain. A fit that was stopped during burn-in has none, though its run is made of one."""
        run = self.run
        if run is None or run.trace is None or run.trace.attrs["burn_in"] < run.settings["burn_in"]:
            return 0
        return run.settings["draws"]

    @property
    def bytes(self) -> int:
        """Roughly: genotypes at a byte each, and local ancestry and draws."""
        size = len(self.study.people) * len(self.study.markers) if self.study else 0
        if run := self.run:
            size += run.local.codes.size + (run.posterior.nbytes if run.posterior else 0)
        return size


class Inputs(Checked):
    """The Data form. Its names are those of `admixlab.read_study`."""

    kind = param.Selector(objects=["example", "genotypes", "calls", "run", "merge", "simulation", "given"])
    example = param.Selector(objects=["simulated", "real"], doc="Built in, and fitted in seconds.")
    genotypes = param.List(doc="The .bed, .pgen, .vcf.gz, .bgen or .geno file, or one for each chromosome.")
    ref = param.List(doc="Unadmixed people, if they are not among the genotypes.")
    model = param.String(None, doc="From admixlab train, in place of references, ancestries and a map.")
    labels = param.String(None, doc="A table of each person's id and population.")
    map = param.List(doc="The build of the positions, or map files.")
    ancestry = param.Dict({}, doc="Each ancestry's reference populations, by its name.")
    cohort = param.List(doc="The admixed populations (default: everyone who is not a reference).")
    keep = param.String(None, doc="A list of the cohort's people to keep.")
    exclude = param.String(None, doc="A list of markers or people to leave out.")
    par = param.String(None, doc="ANCESTRYMAP's, in place of the genotypes.")
    own_markers = param.Boolean(
        False, label="Use my own markers", doc="Those of the genotypes chosen in the Data view."
    )
    calls = param.List(
        doc="Output of RFMix, Gnomix, FLARE or Recomb-Mix, a .lanc file, or a table of tracts."
    )
    sexes = param.String(None, doc="A .fam, or a table of ids and sexes: a male's X then counts once.")
    run_file = param.String(None, doc="A run saved here, or by admixlab infer, import or merge.")
    runs = param.List(doc="Of other people or other chromosomes; inferred with one model, or all imported.")
    given = param.Parameter(doc="A Study, Run or Simulation from Python.")

    def __init__(self, **params: Any) -> None:
        super().__init__(**params)
        self.study_settings, self.import_settings = StudySettings(), ImportSettings()
        self.check_settings = CheckSettings()
        self.simulation = SimulateSettings(risk_loci=["8:84:2"])
        self.simulation.param.watch(self._follow_design, "design")
        self.param.watch(self._keep_the_latest, ["genotypes", "par"])
        self.param.watch(self._model_or_references, ["model", "ref", "ancestry", "map"])
        only_when(self, ["ref", "ancestry"], lambda: not self.model)
        only_when(self, ["map"], lambda: not self.model or self.kind == "calls")
        only_when(self.study_settings, ["no_references"], lambda: not self.model)
        only_when(self.study_settings, ["label_columns"], lambda: self.labels)
        simulation = self.simulation
        only_when(simulation, ["female_shares"], lambda: simulation.x or self.own_markers)
        only_when(simulation, ["phase_errors"], lambda: simulation.phased)
        only_when(simulation, ["risk_ancestry", "risk_prevalence"], lambda: simulation.risk_loci)

    def source(self) -> DataSource | None:
        """None until the form names some data."""
        if self.kind == "genotypes":
            study = self.study_arguments()
            return DataSource(self.kind, study) if study else None
        if self.kind == "calls":
            arguments = {"calls": self.calls} | self._map() | ({"sexes": self.sexes} if self.sexes else {})
            return DataSource(self.kind, arguments | self.import_settings.changed()) if self.calls else None
        if self.kind == "simulation":
            panel = self.panel_arguments()
            return DataSource(
                self.kind, in_effect(self.simulation) | ({} if panel is None else {"panel": panel})
            )
        if self.kind == "merge":
            return DataSource(self.kind, {"runs": self.runs}) if len(self.runs) > 1 else None
        name = {"example": "example", "run": "run_file", "given": "given"}[self.kind]
        return None if getattr(self, name) is None else DataSource(self.kind, {name: getattr(self, name)})

    def show(self, source: DataSource) -> None:
        """Fill the form so that it names `source`."""
        kind, values = source.kind, dict(source.arguments)
        if kind == "simulation":
            if panel := values.pop("panel", None):
                self.show(DataSource("genotypes", panel))
            self.own_markers = panel is not None
            self.simulation.design = values.get("design", SimulateSettings.design)  # it sets the others
            fill(self.simulation, values)
        elif kind in ("genotypes", "calls"):
            fill(self.study_settings if kind == "genotypes" else self.import_settings, values)
            if isinstance(values.get("map"), str):
                values["map"] = [values["map"]]
            fill(self, values, [*(STUDY if kind == "genotypes" else ("calls", "sexes")), "map"])
        else:
            self.param.update(values)
        self.kind = kind

    def study_arguments(self) -> dict[str, Any] | None:
        """What the Genotypes form holds, whichever kind of data is chosen."""
        return self.reference_arguments() if self.genotypes or self.par else None

    def reference_arguments(self) -> dict[str, Any]:
        """The same, though it may name no cohort."""
        arguments = {name: getattr(self, name) for name in STUDY if getattr(self, name)}
        return in_effect(self, arguments | self._map()) | in_effect(self.study_settings)

    def panel_arguments(self) -> dict[str, Any] | None:
        """None for the simulator's own markers."""
        return (self.study_arguments() or {}) if self.own_markers else None

    def _map(self) -> dict[str, Any]:
        return {"map": self.map[0] if len(self.map) == 1 else self.map} if self.map else {}

    def suggest(self, files: dict[str, str]) -> None:
        """Fill the form's empty fields with files whose names leave no doubt."""
        study = ["labels"] if self.par else ["genotypes", "labels"]
        study = [role for role in study if not (self.model and role == "labels")]
        for role in {"genotypes": study, "calls": ["calls"], "run": ["run_file"]}.get(self.kind, []):
            found = [
                path
                for name, path in files.items()
                if suits(role, name) and re.search(HINTS.get(role, ""), name, re.I)
            ]
            if len(found) == 1 and not getattr(self, role):
                setattr(self, role, found if isinstance(getattr(self, role), list) else found[0])

    def _keep_the_latest(self, event: Any, *_: Any) -> None:
        """Genotypes and a parameter file replace each other, so the form never shows files it ignores."""
        if event.new and event.name == "par":
            self.genotypes = []
        elif event.new:
            self.par = None

    def _model_or_references(self, event: Any, *_: Any) -> None:
        """So do a model and what it was trained from."""
        if event.new and event.name == "model":
            self.param.update(ref=[], labels=None, ancestry={}, map=[])
        elif event.new:
            self.model = None

    def _follow_design(self, event: Any) -> None:
        usual = {name: SimulateSettings.param[name].default for name in DESIGN_DEFAULTS.get(event.old, {})}
        self.simulation.param.update(usual | DESIGN_DEFAULTS.get(event.new, {}))


def fill(form: param.Parameterized, values: dict[str, Any], names: Iterable[str] = ()) -> None:
    """Give a form's fields (`names`, or all) these values, and the others their defaults."""
    declared = type(form).param
    names = names or [name for name in declared if name != "name"]
    form.param.update({name: values.get(name, copy(declared[name].default)) for name in names})


@lru_cache(maxsize=2**16)  # each refresh asks for every field and file
def suits(role: str, name: str) -> bool:
    """Whether a file of this name is worth offering for a field."""
    if role in ("genotypes", "snps"):
        return is_genotype_file(Path(name))
    if role == "sexes" and name.endswith((".fam", ".psam")):
        return True
    if role == "ref":  # or a table of allele counts
        return not name.endswith(COMPANIONS)
    if role in ("run_file", "runs", "model"):
        return not is_genotype_file(Path(name)) and not name.endswith(COMPANIONS[:-1])
    return not name.endswith(COMPANIONS) and (role == "calls" or not is_genotype_file(Path(name)))


def read_study(arguments: dict[str, Any]) -> Study:
    keywords = dict(arguments)
    if "par" in keywords:
        keywords["genotypes"] = al.read_parameter_file(keywords.pop("par"))
    return al.read_study(**keywords)


def read_panel(arguments: dict[str, Any]) -> Study:
    """Markers and references, for which no cohort is needed."""
    if not arguments:
        raise InputError("This needs markers of your own. First choose genotypes in the Data view.")
    return read_study(arguments | {"cohort_needed": False})


def load(source: DataSource, admit: Callable[..., None] = lambda **size: None) -> Data:
    """`admit` may refuse a simulation, given its number of `genotypes`."""
    read = record_of(source.arguments)  # first, so that a file that changes meanwhile counts as changed
    return replace(_read(source, admit), read=read)


def _read(source: DataSource, admit: Callable[..., None]) -> Data:
    kind, arguments = source
    if kind == "example":
        simulated = arguments["example"] == "simulated"
        label = "Simulated example (exaggerated)" if simulated else "1000 Genomes admixed Americans"
        return wrapped(source, label, as_from_files(al.example()) if simulated else al.real_example())
    if kind == "genotypes":
        return wrapped(
            source, _named(arguments.get("genotypes") or [arguments["par"]]), read_study(arguments)
        )
    if kind == "calls":
        return wrapped(source, _named(arguments["calls"]), al.import_calls(**arguments))
    if kind == "run":
        return wrapped(source, _named([arguments["run_file"]]), al.open_run(arguments["run_file"]))
    if kind == "merge":
        return wrapped(source, _named(arguments["runs"]), al.merge(**arguments))
    if kind == "simulation":
        return wrapped(source, "Simulated cohort", _simulate(admit, **arguments))
    return wrapped(source, "Data from Python", arguments["given"])


def _simulate(admit: Callable[..., None], panel: dict[str, Any] | None = None, **values: Any) -> Any:
    settings, study = SimulateSettings(**values), None if panel is None else read_panel(panel)
    people = settings.people + settings.references * max(len(settings.shares), len(settings.ancestries), 2)
    markers = len(study.markers) if study else settings.markers
    admit(genotypes=people * max(markers, settings.causal, settings.traits, 2000))
    return as_from_files(al.simulate(study, **values))


def wrapped(source: DataSource, label: str, loaded: Any) -> Data:
    if isinstance(loaded, Run):
        own = {name: value for name, value in loaded.settings.items() if name in InferSettings.names()}
        settings = own if loaded.inference else {}
        return Data(source, label, run=loaded, traits=_status(loaded.people), settings=settings)
    if isinstance(loaded, Study):
        return Data(source, label, loaded, traits=_status(loaded.people))
    traits = loaded.traits.dropna(axis=1, how="all")
    return Data(source, label, loaded.study, traits=traits, truth=loaded.truth)


def _status(people: pd.DataFrame) -> pd.DataFrame | None:
    return people[["status"]] if "status" in people and (people["status"] == 1).any() else None


def _named(paths: list[str]) -> str:
    return Path(paths[0]).name + (f" and {len(paths) - 1} more" if len(paths) > 1 else "")
