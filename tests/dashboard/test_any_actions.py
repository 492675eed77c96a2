"""Whatever a user does, in any order, the page tells the truth and loses no finished work.

ADMIXLAB_SESSIONS=200 tries many more sequences.
"""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
from contextlib import chdir
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import admixlab as al
from admixlab.ancestry.fit import Fit
from admixlab.simulation.files import write_simulation
from admixlab_dashboard import Workbench
from admixlab_dashboard.cli import main
from admixlab_dashboard.state import recipe, record
from admixlab_dashboard.state.analysis import OWN_STATUS

pick = st.sampled_from
STUDY = ["c.bed", "c.bim", "c.fam", "c.ref.bed", "c.ref.bim", "c.ref.fam", "c.labels.tsv"]
VARIANTS = {"finemap": "pip", "gwas": "p"}
TABLES = {"pheno": "c.pheno.tsv", "covar": "more #1.tsv"}


@pytest.fixture(scope="module")
def versions(tmp_path_factory):
    """Two folders, whose files have the same names and ids but other contents."""
    folders = []
    for seed, columns in [(1, ["age", "weight, kg", "dose"]), (2, ["age", "height"])]:
        folders.append(folder := tmp_path_factory.mktemp("version"))
        simulation = al.simulate(people=60, markers=80, chromosomes=2, references=30, seed=seed)
        write_simulation(simulation, folder / "c", tracts=False)
        ids = simulation.traits.index
        values = {
            name: [row * (7 + 6 * at) % 41 + 20.5 for row in range(60)] for at, name in enumerate(columns)
        }
        pd.DataFrame(values, ids).to_csv(folder / TABLES["covar"], sep="\t")
        al.infer(simulation.study, chains=1, burn_in=2, draws=3, seed=seed + 4).save(folder / "run.nc")
    return folders


def attempt(work):
    """None if the input is refused."""
    try:
        return work()
    except al.InputError:
        return None


def numbers(scan, h2):
    """Those of the results that could be made."""
    found = {"scan": list(scan.table["p"])} if scan else {}
    found |= {"lod": list(scan.table["lod"])} if scan and "lod" in scan.table else {}
    return found | ({"h2": [h2.h2_local, h2.h2]} if h2 else {})


def on_show(state):
    return numbers(attempt(lambda: state.scan), attempt(lambda: state.heritability))


def of_variants(results):
    """The numbers in the tables of "finemap" and "gwas"."""
    return {name: list(results[name][column]) for name, column in VARIANTS.items() if name in results}


def variants_on_show(state):
    found = {name: attempt(state.results[name].get) for name in state.variants.on_show()}
    return of_variants({name: result.table for name, result in found.items() if result})


def assert_alike(found, shown):
    """As far as the digits of an output file go."""
    assert found.keys() == shown.keys()
    for name in shown:
        np.testing.assert_allclose(np.array(found[name], float), np.array(shown[name], float), 1e-3, 1e-4)


class User(RuleBasedStateMachine):
    """`own` is the user's folder, which holds what they last uploaded."""

    def __init__(self, versions):
        super().__init__()
        self.versions, self.own = versions, Path(tempfile.mkdtemp())
        self.state, self.pinned, self.copied = Workbench(), None, None
        self.state.settings.param.update(chains=1, burn_in=3, draws=3)

    def teardown(self):
        shutil.rmtree(self.own)

    def upload(self, names, version):
        for name in names:
            content = Path(shutil.copy(self.versions[version] / name, self.own)).read_bytes()
            self.state.files.receive(name, content, first=True, last=True)
        self.state.take_uploads()
        return [str(self.state.files.uploaded[name]) for name in names]

    def press(self, button, stop_after=None):
        """Stop is pressed once the chains have made `stop_after` more iterations."""
        state, advance, made = self.state, Fit._advance, []
        before, earlier, choices = state.data, list(state.earlier), (state.pheno, state.covar)

        def counted(fit, *arguments):
            advance(fit, *arguments)
            made.append(1)
            if len(made) == stop_after:
                fit.stop()

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Fit, "_advance", counted)
            button()
            attempt(state.wait)
        if state.data is before:
            assert (list(state.earlier), (state.pheno, state.covar)) == (earlier, choices)
        elif before and button == state.resume:
            assert state.data.kept_draws >= before.kept_draws
        elif before:
            assert state.data.kept_draws and before in state.earlier
            assert state.data.has_people_of(before) or not (
                state.scan_settings.condition or state.h2_settings.fstc
            )

    @initialize(saved=st.booleans())
    def arrive(self, saved):
        self.open_a_saved_run(0) if saved else self.choose_genotypes(0, and_run=True)

    @rule(version=pick([0, 1]), and_run=st.booleans())
    def choose_genotypes(self, version, and_run):
        bed, _, _, ref, _, _, labels = self.upload(STUDY, version)
        self.state.inputs.param.update(kind="genotypes", genotypes=[bed], ref=[ref], labels=labels)
        if and_run:
            self.press(self.state.start)

    @rule(version=pick([0, 1]))
    def open_a_saved_run(self, version):
        self.state.inputs.param.update(kind="run", run_file=self.upload(["run.nc"], version)[0])
        self.press(self.state.start)

    @rule(refused=st.booleans(), seed=pick([1, 2]))
    def simulate(self, refused, seed):
        """A risk locus on a chromosome that is not there is refused."""
        loci = ["9:10:2"] if refused else []
        self.state.inputs.simulation.param.update(
            people=50, markers=60, chromosomes=2, risk_loci=loci, seed=seed
        )
        self.state.inputs.kind = "simulation"
        self.press(self.state.start)

    @rule(name=pick([*TABLES.values(), "c.bed", "c.ref.bed", "run.nc"]), version=pick([0, 1]))
    def replace_a_file(self, name, version):
        self.upload([name], version)

    @rule()
    def remove_uploads(self):
        self.state.remove_uploads()

    @rule(field=pick(list(TABLES)), version=pick([0, 1, None]))
    def choose_a_table(self, field, version):
        setattr(self.state, field, None if version is None else self.upload([TABLES[field]], version)[0])

    @precondition(lambda self: self.state.inputs.kind == "genotypes" and self.state.inputs.genotypes)
    @rule()
    def leave_someone_out(self):
        if data := attempt(self.state.results["loaded"].get):
            self.state.leave_out(pd.DataFrame({"kind": ["person"], "id": data.people.index[:1]}))
            self.press(self.state.start)

    @rule(change=pick([{"seed": 2}, {"chains": 2}, {"draws": 2}, {"draws": 4}, {"burn_in": 4}]))
    def set_the_sampler(self, change):
        self.state.settings.param.update(change)

    @rule(stop_after=pick([None, 1, 5]))
    def run(self, stop_after):
        self.press(self.state.start, stop_after)

    @rule(stop_after=pick([None, 1]))
    def go_on(self, stop_after):
        self.press(self.state.resume, stop_after)

    @precondition(lambda self: self.state.earlier)
    @rule()
    def open_an_earlier_run(self):
        before, wanted = self.state.data, self.state.earlier[-1]
        self.state.open(wanted)
        assert self.state.data is wanted and before in self.state.earlier
        assert set(self.state.out_of_date) <= {"data"}

    @rule(choice=pick(["scan_trait", "h2_trait"]), place=st.integers(0, 2))
    def choose_a_trait(self, choice, place):
        attempt(self.state.check_tables)
        if offered := self.state.trait_choices():
            setattr(self.state, choice, offered[place % len(offered)])

    @rule()
    def drop_a_covariate(self):
        attempt(self.state.check_tables)
        self.state.covariates = self.state.covariate_names()[:-1]

    @rule(change=pick([{"condition": ["1:50cM"]}, {"risk": [3]}, {"polygenic": "none"}, {"prevalence": 0.1}]))
    def set_the_scan(self, change):
        self.state.scan_settings.param.update(change)

    @rule(change=pick([{"fstc": 0.2}, {"prevalence": 0.1}, {"method": "he"}]))
    def set_heritability(self, change):
        self.state.h2_settings.param.update(change)

    @rule(ancestry=pick(["A", "B"]))
    def choose_an_ancestry(self, ancestry):
        self.state.ancestry = ancestry

    @rule(region=pick([None, "1:1-90Mb"]), genotypes=pick([0, 1, None]))
    def look_at_the_variants(self, region, genotypes):
        variants = self.state.variants
        variants.choices.genotypes = [] if genotypes is None else self.upload(STUDY[:3], genotypes)[:1]
        variants.finemap_settings.region = region
        attempt(lambda: variants.finemap)
        variants.ask("gwas")
        attempt(lambda: variants.gwas)

    @rule()
    def pin(self):
        self.state.pin()
        self.pinned = on_show(self.state)

    @invariant()
    def the_run_is_the_engines_or_is_marked(self):
        state, inputs = self.state, self.state.inputs
        if state.out_of_date or not state.data.kept_draws:
            return
        asked = state.settings.as_dict() | {"draws": state.run.settings["draws"]}
        if inputs.kind == "run":
            expected = al.open_run(inputs.run_file)
            assert all(asked[name] == expected.settings[name] for name in ("chains", "seed", "burn_in"))
            if more := asked["draws"] - expected.settings["draws"]:
                expected = al.infer(expected, draws=more)
        elif inputs.kind == "genotypes":
            files = {name: getattr(inputs, name) for name in ("ref", "labels", "exclude")}
            expected = al.infer(al.read_study(inputs.genotypes, **files), **asked)
        else:
            assert state.data.truth.risk_loci.empty and not inputs.simulation.risk_loci
            expected = al.infer(state.results["loaded"].get().study, **asked)
        pd.testing.assert_frame_equal(state.run.shares, expected.shares)

    @invariant()
    def the_analyses_are_the_engines(self):
        state, run, shown = self.state, self.state.run, on_show(self.state)
        ids = run.people.index

        def tables(choice):
            own = state.pheno is None or getattr(state, choice) == OWN_STATUS
            table = state.data.traits if own else al.read_traits(state.pheno, ids)
            trait = table[state.trait_name(choice)]
            assert (
                getattr(state, choice) in (None, OWN_STATUS, trait.name)
                or getattr(state, choice) not in table
            )
            covariates = state.covar and al.read_covariates(state.covar, ids)
            if state.covar:
                assert state.covariate_names() in (state.covariates, list(covariates))
                covariates = covariates[state.covariate_names()] if state.covariate_names() else None
            return trait, covariates

        def analyse(function, choice, form):
            trait, covariates = tables(choice)
            options = form.changed() | ({} if trait.name == "status" else {"prevalence": None})
            return function(run, trait, covariates, ancestry=state.ancestry_name, **options)

        scan = attempt(lambda: analyse(al.scan, "scan_trait", state.scan_settings))
        h2 = attempt(lambda: analyse(al.heritability, "h2_trait", state.h2_settings))
        assert_alike(numbers(scan, h2), shown)

        variants, shown = state.variants, variants_on_show(state)
        own = {"finemap": {"region": variants.region(), "ancestry": state.ancestry_name}, "gwas": {}}
        expected = {
            name: getattr(al, name)(run, variants.genotypes(), *tables("scan_trait"), **own[name]).table
            for name in shown
        }
        assert_alike(of_variants(expected), shown)

    @invariant()
    def pinned_results_stay_and_any_difference_is_named(self):
        if pinned := self.state.pinned:
            assert_alike(on_show(pinned), self.pinned)
            if not record.differences(pinned.record(), self.state.record()):
                assert_alike(on_show(self.state), self.pinned)

    @invariant()
    def the_copied_command_and_python_give_them(self):
        state, shown = self.state, on_show(self.state)
        variants, command = variants_on_show(state), recipe.as_command(state)
        if not {"scan", "h2"} <= set(shown) or self.copied == (command, repr(shown)):
            return
        if recipe.UNSETTLED in command or recipe.REPLACED in command:
            assert not state.data.kept_draws or "data" in state.out_of_date
            return
        self.copied = command, repr(shown)
        with tempfile.TemporaryDirectory() as folder, chdir(shutil.copytree(self.own, Path(folder, "own"))):
            for line in command.splitlines():
                if line.startswith("admixlab"):
                    assert main(shlex.split(line)[1:]) == 0, line
                else:
                    subprocess.run(["sh", "-c", line], check=True)
            h2, script = json.loads(Path("results.h2.json").read_text()), {}
            table = pd.read_csv("results.scan.tsv", sep="\t")
            assert_alike(numbers(SimpleNamespace(table=table), SimpleNamespace(**h2)), shown)
            written = {name: next(Path().glob(f"results.{name}.tsv*")) for name in variants}
            assert_alike(of_variants({name: pd.read_table(written[name]) for name in written}), variants)
            exec(recipe.as_python(state), script)
            assert_alike(numbers(script["scan"], script["h2"]), shown)
            assert_alike(of_variants({name: script[name].table for name in variants}), variants)


def test_sequences_that_once_misled(versions):
    user = User(versions)
    state = user.state

    def after(action, *arguments):
        action(*arguments)
        user.the_run_is_the_engines_or_is_marked()
        user.the_analyses_are_the_engines()
        user.pinned_results_stay_and_any_difference_is_named()
        user.the_copied_command_and_python_give_them()
        return state.out_of_date

    user.open_a_saved_run(0)
    user.choose_a_table("covar", 0)
    user.drop_a_covariate()
    assert after(user.go_on, None) == [] and state.run.settings["draws"] == 6
    assert state.covariate_names() == ["age", "weight, kg"] and user.copied
    user.pin()
    user.look_at_the_variants("1:1-90Mb", 0)
    assert list(variants_on_show(state)) == ["finemap", "gwas"]
    after(user.choose_a_table, "covar", 1)
    assert list(variants_on_show(state)) == ["finemap"] and state.variants.out_of_date("gwas")
    assert state.covariate_names() == ["age", "height"]

    user.choose_genotypes(0, and_run=False)
    user.choose_a_table("pheno", 0)
    assert after(user.leave_someone_out) == [] and "flagged.tsv" in user.copied[0]
    finished = state.data
    user.run(stop_after=1)
    user.simulate(refused=True, seed=1)
    assert state.data is finished and state.pheno

    user.choose_genotypes(0, and_run=False)
    state.inputs.exclude = None
    user.run(stop_after=5)
    user.remove_uploads()
    assert after(user.choose_genotypes, 1, False) == ["data"]
    user.teardown()


def test_any_sequence_of_actions(versions):
    sessions = int(os.environ.get("ADMIXLAB_SESSIONS", 3))
    chosen = settings(
        max_examples=sessions,
        stateful_step_count=12,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: User(versions), settings=chosen)
