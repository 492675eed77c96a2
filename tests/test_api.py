"""What a newcomer finds with help(), tab completion and the reference page."""

import doctest
import inspect
import typing

import jedi
import param
import pytest

import admixlab as al
from admixlab.runtime.keywords import entries, sections, takes
from admixlab.runtime.settings import Settings
from docs.make_reference import CLASSES, FUNCTIONS, PAGE, page


def classes_in(annotation):
    parts = typing.get_args(annotation)
    return {kind for part in parts for kind in classes_in(part)} if parts else {annotation}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_public_function_documents_every_parameter_and_its_return(name):
    signature, parts = inspect.signature(FUNCTIONS[name]), sections(FUNCTIONS[name].__doc__)[1]
    described = entries(parts.get("Parameters", ""))
    assert set(described) == set(signature.parameters)
    assert all(kind and meaning for kind, meaning in described.values())
    assert all(each.kind != each.VAR_KEYWORD for each in signature.parameters.values())
    assert parts.get("Returns") or parts.get("Yields")
    returned = classes_in(typing.get_type_hints(FUNCTIONS[name])["return"])
    assert typing.Any not in returned
    assert {kind for kind in returned if "admixlab" in repr(kind)} <= set(CLASSES.values())


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_example_of_a_doc_string_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(FUNCTIONS[name].__doc__, {"al": al}, name, None, 0)
    outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE).run(example)
    assert outcome.attempted and not outcome.failed


def test_the_reference_page_is_current():
    assert PAGE.read_text(encoding="utf-8") == page(), "Run `make reference`."


def test_declared_settings_join_a_functions_own_parameters():
    class Planting(Settings):
        depth = param.Number(None, doc="How deep.")
        rows = param.Integer(2, doc="How many rows.")
        crop = param.Selector(objects=["rye", "oats"], doc="What to sow.")
        hidden = param.Boolean(doc="Not offered.")

    @takes(Planting, without=["hidden"])
    def plant(field: str, rows: int, threads: int | None = None, **settings):
        """Sow.

        Parameters
        ----------
        field : str
            Where.

        Examples
        --------
        >>> plant("north", 1)
        """

    assert list(inspect.signature(plant).parameters) == ["field", "rows", "threads", "depth", "crop"]
    summary, parts = sections(plant.__doc__)
    assert (summary, list(parts)) == ("Sow.", ["Parameters", "Examples"])
    assert entries(parts["Parameters"]) == {
        "field": ("str", "Where."),
        "rows": ("int", "How many rows."),
        "threads": ("int | None, default None", "Threads to use (default: one for each core)."),
        "depth": ("float | None, default None", "How deep."),
        "crop": ("Literal['rye', 'oats'], default 'rye'", "What to sow."),
    }


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("al.herit", "heritability"), ("al.simulate(risk_l", "risk_loci="), ("al.simulate().tru", "truth")],
)
def test_tab_completion_offers_names_options_and_attributes(typed, offered):
    """jedi is what IPython and Jupyter ask."""
    assert offered in [each.name for each in jedi.Interpreter(typed, [{"al": al}]).complete()]


@pytest.mark.parametrize(
    ("name", "wanted", "others"),
    [
        *((name, "Study or a Run", ()) for name in ("infer", "start", "check", "information")),
        *((name, "Study", ()) for name in ("simulate", "simulate_power")),
        ("choose_panel", "Study", (5,)),
        *((name, "Run", ()) for name in ("scan", "heritability")),
        *((name, "Run", ("cohort.bed",)) for name in ("gwas", "finemap", "export")),
        ("score", "Run", ("cohort.bed", "weights.txt")),
    ],
)
def test_a_first_argument_of_the_wrong_kind_is_refused_by_name(name, wanted, others):
    simulation = al.simulate(people=2, markers=20, chromosomes=1)
    kinds = {"str": "run.nc", "Study": simulation.study, "Run": simulation.true_run()}
    for kind in (kind for kind in kinds if kind not in wanted):
        with pytest.raises(al.InputError, match=f"takes a {wanted}, not a {kind}. A .* comes from"):
            FUNCTIONS[name](kinds[kind], *others)


def test_one_id_is_left_out_as_a_list_of_it_would_be():
    study = al.simulate(people=3, markers=20, chromosomes=1).study
    fewer = study.without(markers=study.markers["id"][0], people="P2")
    assert list(fewer.people.index) == ["P1", "P3"]
    assert list(fewer.markers["id"]) == list(study.markers["id"][1:])
