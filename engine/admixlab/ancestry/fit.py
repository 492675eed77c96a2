"""Running the sampler: to the end with `infer`, or in the background with `start`."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from admixlab.ancestry.checkpoints import Checkpoints
from admixlab.ancestry.diagnostics import diagnose
from admixlab.ancestry.genotype_findings import with_flags, with_genotype_findings
from admixlab.ancestry.mcmc.history import History
from admixlab.ancestry.mcmc.sampler import Sampler
from admixlab.ancestry.preparation import Subject, check_feasible, subject_of_run, subject_of_study
from admixlab.ancestry.results import CALLING, make_run
from admixlab.ancestry.stopping import Plan
from admixlab.ancestry.watching import GenomeScore
from admixlab.core.convergence import Convergence
from admixlab.core.kinds import require_kind
from admixlab.core.run import Run
from admixlab.core.settings.infer import InferSettings
from admixlab.core.study import Study
from admixlab.runtime import parallel, progress
from admixlab.runtime.errors import InputError, Setting
from admixlab.runtime.interrupts import uninterrupted
from admixlab.runtime.keywords import takes
from admixlab.runtime.outputs import FilePath
from admixlab.runtime.settings import WorkerSettings

LENGTH = ("draws", "max_draws")  # the settings that a run may go on with other values of


@takes(InferSettings, WorkerSettings)
def infer(
    source: Study | Run, *, checkpoint: FilePath | None = None, resume: bool = False, **settings: Any
) -> Run:
    """Infer everyone's global and local ancestry, by the HMM and MCMC of Patterson et al. (2004).

    Ancestry along a chromosome is redrawn from the person's proportions M at a rate of lambda per Morgan, so
    P(b | a) = exp(-lambda d) [a = b] + (1 - exp(-lambda d)) M_b over d Morgans (their appendices A and B).

    With dense data the chains run on at most `max_sampled` people. The rest are then called in blocks, given
    what people share, so their evidence is never held together and a cluster can take the blocks.

    Parameters
    ----------
    source : Study or Run
        A study to fit, or a run to continue: for `draws` more draws, or else until it converges.
    checkpoint : str or Path, optional
        A file to save progress in. A large cohort's arrays wait in its folder, or else in TMPDIR.
    resume : bool, default False
        Go on from `checkpoint`.

    Returns
    -------
    Run

    Raises
    ------
    InputError
        If the study cannot be fitted, or would not fit in memory.

    Examples
    --------
    >>> import admixlab as al
    >>> study = al.simulate(people=50, markers=500).study
    >>> al.infer(study, seed=1, chains=2, draws=20).shares.shape
    (50, 2)
    """
    return Fit(source, checkpoint=checkpoint, resume=resume, **settings).run()


@takes(InferSettings, WorkerSettings)
def start(
    source: Study | Run,
    trait: pd.Series | None = None,
    *,
    checkpoint: FilePath | None = None,
    resume: bool = False,
    **settings: Any,
) -> "Fit":
    """Like `infer`, but return at once with a handle to watch, stop and wait for.

    Parameters
    ----------
    source : Study or Run
        A study to fit, or a run to continue: for `draws` more draws, or else until it converges.
    trait : Series, optional
        Cases (1) and controls (0) by id, for a trace of the genome-wide LOD. It does not affect the fit.
    checkpoint : str or Path, optional
        A file to save progress in. A large cohort's arrays wait in its folder, or else in TMPDIR.
    resume : bool, default False
        Go on from `checkpoint`.

    Returns
    -------
    Fit

    Examples
    --------
    >>> import admixlab as al
    >>> fit = al.start(al.simulate(people=50, markers=500).study, chains=2, draws=20)
    >>> fit.result().ancestries
    ('A', 'B')
    """
    fit = Fit(source, trait, checkpoint=checkpoint, resume=resume, **settings)
    threading.Thread(target=fit.run_in_background, name="admixlab-fit", daemon=True).start()
    return fit


class Fit:
    """An MCMC run from `start`. Other threads may look at it while it runs."""

    def __init__(
        self,
        source: Study | Run,
        trait: pd.Series | None = None,
        *,
        threads: int | None = None,
        scheduler: Any = None,
        checkpoint: FilePath | None = None,
        resume: bool = False,
        **settings: Any,
    ) -> None:
        require_kind(source, "source", Study, Run)
        self._subject: Subject | None = None
        self._history: History | None = None
        self._folder = Path(checkpoint).parent if checkpoint else None
        if isinstance(source, Run):
            self._continue(source, settings)
        else:
            self.settings = InferSettings(**settings)
            self._plan = Plan.of(self.settings.draws, self.settings.max_draws)
            check_feasible(source, self.settings, self._folder)
        self._planned_draws = self._plan.next_look(0)
        self.status = "Preparing"
        self.seconds_left: float | None = None
        self._source, self._trait = source, trait
        self._workers, self._checkpoint, self._resume = (threads, scheduler), checkpoint, resume
        self._called, self._calling_since = 0.0, 0.0
        self._stopping, self._recording = threading.Event(), threading.Lock()
        self._result: Future[Run] = Future()

    @property
    def iterations(self) -> int:
        """Planned, per chain. Unless `draws` was given, this grows until the chains converge."""
        return self.settings.burn_in + self._planned_draws

    @property
    def progress(self) -> float:
        """From 0 to 1."""
        if not (self._history and self._subject):
            return 0.0
        sampled = len(self._subject.places) / len(self._subject.cohort)
        return sampled * self._history.done / self.iterations + max(self._called - sampled, 0)

    @property
    def running(self) -> bool:
        return not self._result.done()

    def trace(self) -> xr.Dataset | None:
        """As `Run.trace`, so far; None before sampling starts."""
        return self._history.trace_data(self._subject.ancestries) if self._history and self._subject else None

    def draws(self) -> xr.Dataset | None:
        """As `Run.posterior`, so far; None before sampling starts."""
        if not (self._history and self._subject):
            return None
        with self._recording:
            return self._history.posterior(self._subject.ancestries, self._subject.sampled_ids)

    def diagnostics(self) -> pd.DataFrame | None:
        """R-hat and ESS so far; None before sampling starts."""
        draws = self.draws()
        return None if draws is None else diagnose(draws)

    def stop(self) -> None:
        """End sampling after this iteration. `result` then holds the draws so far.

        While people outside a large cohort's sample are being called, this abandons the fit.
        """
        self._stopping.set()

    def result(self, timeout: float | None = None) -> Run:
        """Wait for the run, for at most `timeout` seconds."""
        return self._result.result(timeout)

    def run_in_background(self) -> None:
        try:
            with progress.listening(self._note_progress):
                self.run()
        except Exception as error:
            self.status = "Stopped" if self._stopping.is_set() else "Failed"
            self._result.set_exception(error)

    def run(self) -> Run:
        with parallel.workers(*self._workers), self._saving_if_interrupted():
            if self._subject is None:
                assert isinstance(self._source, Study)
                self._subject = subject_of_study(self._source, self.settings, self._folder)
            subject, history = self._subject, self._sample(self._subject)
            self.status, self.seconds_left = CALLING, None
            if subject.others:
                self._stopping.clear()  # a stop so far was meant for the chains
            self._calling_since = time.monotonic()
            run = make_run(subject, history, self.settings, self._notes(history), self._folder)
            run = with_flags(run, subject.study) if subject.study else run
            run = with_genotype_findings(run, self._source)
        self.status = "Done" if history.done == self.iterations else "Stopped"
        self._result.set_result(run)
        return run

    @contextmanager
    def _saving_if_interrupted(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            if self._checkpoint and self._subject and self._history and self._history.done:
                Checkpoints(self._checkpoint, self._subject, self.settings).save(self._history)
            raise

    def _continue(self, run: Run, settings: dict[str, Any]) -> None:
        if run.inference is None:
            raise InputError("This run was imported or merged, so it has no chains to continue.")
        if not run.inference.of_everyone:
            cause = "This run's chains ran on a sample of its people, so it cannot go on. Start from the "
            raise InputError([cause, "genotypes, with more ", Setting("draws"), "."], "draws")
        self._subject = subject_of_run(run, run.inference)
        own = {name: value for name, value in run.settings.items() if name in InferSettings.names()}
        if fixed := [
            name for name, value in settings.items() if name not in LENGTH and value != own.get(name)
        ]:
            raise InputError(
                f"A run goes on with its own {fixed[0]}. Start from the study to change it.", fixed[0]
            )
        self._history = History.restore(run.inference.chains)
        held = own.pop("draws")
        if self._history.burn_in < own["burn_in"]:
            self._history.burn_in_until(own["burn_in"])
            held = 0
        self.settings = InferSettings(**own | settings)
        self._plan = Plan.of(self.settings.draws, self.settings.max_draws, held)
        if self.settings.draws:
            self.settings.draws = min(self._plan.most, InferSettings.param["draws"].bounds[1])

    def _sample(self, subject: Subject) -> History:
        sampler = Sampler(subject.sampled, len(subject.ancestries), self.settings)
        checkpoints = Checkpoints(self._checkpoint, subject, self.settings) if self._checkpoint else None
        history = (checkpoints.load() if checkpoints and self._resume else None) or self._history
        if history is None:
            self.status = "Finding starting values"
            assert subject.starting_values
            chains = sampler.start(*subject.starting_values)
            history = History.starting(chains, self.settings.burn_in, self._planned_draws)
        self._planned_draws = self._plan.next_look(history.done - history.burn_in)
        history.make_room(self.iterations)
        score = self._genome_score(subject, history)
        self._history, started, first = history, time.monotonic(), history.done
        while self._goes_on(history, subject) and not (self._stopping.is_set() and history.done):
            self.status = "Burning in" if history.done < history.burn_in else "Sampling"
            self._advance(sampler, history, score)
            self.seconds_left = (
                (time.monotonic() - started) / (history.done - first) * (self.iterations - history.done)
            )
            progress.report(self.status, history.done, self.iterations)
            if checkpoints:
                checkpoints.save_if_due(history)
        if not history.draws:
            history.burn_in_until(history.done)
            history.make_room(history.done + 1)
            self._advance(sampler, history, None)
        return history

    def _goes_on(self, history: History, subject: Subject) -> bool:
        """At the end of what was planned, plan more if the chains disagree and the limit allows."""
        if history.done == self.iterations and self._planned_draws < self._plan.most:
            posterior = history.posterior(subject.ancestries, subject.sampled_ids)
            if not Convergence.of(posterior, history.trace_data(subject.ancestries)).converged:
                self._planned_draws = self._plan.next_look(self._planned_draws + 1)
                with self._recording:
                    history.make_room(self.iterations)
        return history.done < self.iterations

    def _genome_score(self, subject: Subject, history: History) -> GenomeScore | None:
        if self._trait is None:
            return None
        score = GenomeScore(subject, self._trait)
        if not score.blocks:
            return None
        history.trace.setdefault("genome_lod", np.full_like(history.trace["log_likelihood"], np.nan))
        return score

    def _advance(self, sampler: Sampler, history: History, score: GenomeScore | None) -> None:
        chains = sampler.advance(history.chains, history.done)
        if score and score.is_due(history.done):
            with progress.listening(None):
                history.trace["genome_lod"][:, history.done] = score.of(chains)
        with self._recording, uninterrupted():
            history.record(chains)

    def _note_progress(self, label: str, done: int, total: int) -> None:
        if self._history is None:
            self.status = label
            if self._stopping.is_set():
                raise InputError("The fit was stopped before it had drawn anything.")
        elif label == CALLING and self._subject and self._subject.others:
            self._called = done / total
            if (others := done - len(self._subject.places)) > 0:
                self.seconds_left = (time.monotonic() - self._calling_since) / others * (total - done)
            if self._stopping.is_set() and done < total:
                raise InputError("The fit was stopped before everyone was called.")

    def _notes(self, history: History) -> tuple[str, ...]:
        if history.burn_in < self.settings.burn_in:
            return ("The fit was stopped during burn-in, so it has one draw, which may not have settled.",)
        if history.done < self.iterations:
            planned = f" of {self.settings.draws}" if self.settings.draws else ""
            return (f"The fit was stopped after {history.done - history.burn_in}{planned} draws.",)
        return ()
