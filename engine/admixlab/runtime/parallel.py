"""Running tasks on threads or on a Dask cluster. Results come back in the order of the tasks."""

import os
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from functools import cache, partial
from itertools import repeat
from typing import Any, TypeVar
from uuid import uuid4

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the thread limit reaches it)
from threadpoolctl import OpenBLASController, ThreadpoolController

from admixlab.runtime import progress
from admixlab.runtime.errors import InputError
from admixlab.runtime.memory import reuse_freed_memory
from admixlab.runtime.settings import WorkerSettings

Data = TypeVar("Data")
Job = TypeVar("Job")
Result = TypeVar("Result")
MOST_DRIVERS = 16


@dataclass(frozen=True)
class _Pool:
    threads: int
    executor: ThreadPoolExecutor | None = None
    client: Any = None
    drivers: ThreadPoolExecutor | None = None


_pool: ContextVar[_Pool | None] = ContextVar("pool", default=None)


@contextmanager
def workers(threads: int | None = None, scheduler: Any = None) -> Iterator[None]:
    """Choose where the work inside a `with` block runs. This never changes a result.

    With neither argument, an enclosing choice holds.

    Parameters
    ----------
    threads : int or None, default None
        Threads to use (default: one for each core).
    scheduler : str or distributed.Client or None, default None
        A Dask scheduler's address, or a client, to run on a cluster.

    Yields
    ------
    None

    Examples
    --------
    >>> with al.workers(threads=1):
    ...     simulation = al.simulate(people=50, markers=100)
    """
    if threads is None and scheduler is None and _pool.get():
        yield
        return
    threads = WorkerSettings(threads=threads).threads or _cores()
    with ExitStack() as stack:
        stack.enter_context(_serial_blas)
        executor = stack.enter_context(ThreadPoolExecutor(threads)) if threads > 1 else None
        client = None if scheduler is None else stack.enter_context(_cluster(scheduler))
        drivers = stack.enter_context(ThreadPoolExecutor(MOST_DRIVERS)) if executor else None
        stack.callback(_pool.reset, _pool.set(_Pool(threads, executor, client, drivers)))
        yield


def threads() -> int:
    """How many tasks run at once here."""
    return (_pool.get() or _default_pool()).threads


def on_cluster() -> bool:
    return (_pool.get() or _default_pool()).client is not None


def workers_see(path: str) -> bool:
    """Whether every worker can read this file."""
    if (client := (_pool.get() or _default_pool()).client) is None:
        return True
    client.wait_for_workers(1)
    return all(client.run(os.access, path, os.R_OK).values())


def share(data: Any) -> Any:
    """A handle to pass to tasks in place of `data`, which a cluster's workers then keep."""
    pool = _pool.get()
    if pool is None or pool.client is None:
        return data
    # Unlike scattered data, the result of a task is made again if its worker dies.
    return pool.client.submit(_Keep(data), key=f"data-{uuid4().hex}")


def imap(
    function: Callable[..., Result],
    *arguments: Iterable[Any],
    label: str = "",
    local: bool = False,
    read: Callable[..., tuple[Any, ...]] | None = None,
) -> Iterator[Result]:
    """Like `map`, on the workers, with only a few results in flight. Tasks inside tasks run serially.

    `label` reports progress. `local` keeps off the cluster tasks that cost less than moving their data.
    `read` runs in this process, where the files are, and turns a task's `arguments` into those of `function`.
    """
    tasks = list(zip(*arguments, strict=True))
    pool = _pool.get() or _default_pool()
    if read is None:
        results = _results(pool, function, tasks, local)
    elif pool.client is None or local:
        results = _results(pool, lambda *task: function(*read(*task)), tasks, local=True)
    else:
        results = _results(pool, function, _results(pool, read, tasks, local=True), local=False)
    with _serial_blas:
        for done, result in enumerate(results, 1):
            if label:
                progress.report(label, done, len(tasks))
            yield result


def stream(
    function: Callable[..., Result], tasks: Iterable[tuple[Any, ...]], local: bool = True
) -> Iterator[Result]:
    """Like `starmap`, by default on this process's threads. Each task is made only when its turn nears."""
    with _serial_blas:
        yield from _results(_pool.get() or _default_pool(), function, tasks, local)


def farm_out(
    function: Callable[[Data, Job], Result],
    data: Data,
    jobs: Sequence[Job],
    pack: Callable[[Data], Data] | None = None,
) -> Iterator[Result]:
    """`function(data, job)` for large jobs, such as traits, that each use `imap` and much memory.

    On a cluster each is one task, and `data`, or `pack(data)`, travels once. Otherwise they take turns.
    """
    pool = _pool.get()
    if pool is None or pool.client is None or len(jobs) < 2:
        return map(partial(function, data), jobs)
    return imap(function, repeat(share(pack(data) if pack else data), len(jobs)), jobs)


def side_by_side(function: Callable[..., Result], *arguments: Iterable[Any]) -> list[Result]:
    """Like `map`, for a few equal jobs that hand their heavy work to `imap`, on this process's threads."""
    jobs, pool = list(zip(*arguments, strict=True)), _pool.get() or _default_pool()
    if pool.drivers is None or len(jobs) == 1:
        return [function(*job) for job in jobs]
    if len(jobs) % pool.threads == 0:
        # Whole jobs fill the threads, with no handovers.
        return list(_results(pool, function, jobs, local=True))
    futures = [pool.drivers.submit(copy_context().run, function, *job) for job in jobs]
    return [future.result() for future in futures]


def _results(pool: _Pool, function: Callable[..., Any], tasks: Iterable[Any], local: bool) -> Iterator[Any]:
    if pool.client is not None and not local:
        depth = 4 * max(sum(pool.client.nthreads().values()), pool.threads)
        # Dask learns how long tasks take, and so whether to move them, by their names.
        name = _name(function)
        futures = (
            pool.client.submit(_run_on_worker, function, *task, key=f"{name}-{uuid4().hex}") for task in tasks
        )
    elif pool.executor is not None:
        depth = 3 * pool.threads
        futures = (pool.executor.submit(_run_task, function, *task) for task in tasks)
    else:
        yield from (_run_task(function, *task) for task in tasks)
        return
    pending: deque[Any] = deque()
    try:
        for future in futures:
            pending.append(future)
            if len(pending) >= depth:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def _name(function: Any) -> str:
    return _name(function.func) if hasattr(function, "func") else function.__name__.strip("_")


def _run_on_worker(function: Callable[..., Result], *arguments: Any) -> Result:
    reuse_freed_memory()
    return _run_task(function, *arguments)


def _run_task(function: Callable[..., Result], *arguments: Any) -> Result:
    token = _pool.set(_Pool(threads=1))
    try:
        with _serial_blas, progress.listening(None):
            return function(*arguments)
    finally:
        _pool.reset(token)


@dataclass
class _Keep:
    data: Any

    def __call__(self) -> Any:
        return self.data


class _SerialBlas:
    """Holds BLAS to one thread while any work runs, so that thread counts never change a result."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                _take_control_of_blas()
                self._limit = _blas().limit(limits=1, user_api="blas")
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                _take_control_of_blas()
                self._limit.restore_original_limits()

    def __reduce__(self) -> str:
        return "_serial_blas"


_serial_blas = _SerialBlas()
_blas = cache(ThreadpoolController)


def _take_control_of_blas() -> None:
    """Newer versions of threadpoolctl silently ignore every thread but the first to set a limit."""
    if hasattr(OpenBLASController, "clear_controlling_thread"):
        OpenBLASController.clear_controlling_thread(force=True)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _default_pool() -> _Pool:
    return _Pool(_cores(), ThreadPoolExecutor(_cores()))


@contextmanager
def _cluster(scheduler: Any) -> Iterator[Any]:
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError("A scheduler needs Dask: pip install 'dask[distributed]'.", "scheduler") from error
    reuse_freed_memory()  # a process started beside a local cluster inherits Dask's setting too
    with ExitStack() as stack:
        if isinstance(scheduler, str):
            try:
                scheduler = stack.enter_context(Client(scheduler, timeout=10, set_as_default=False))
            except (OSError, ValueError) as error:
                message = f"No Dask scheduler answers at {scheduler}. Check the address."
                raise InputError(message, "scheduler") from error
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", "Sending large graph")  # it advises scattering: see `share`
        try:
            yield scheduler
        except KilledWorker as error:
            message = "Workers keep dying on one task, most likely for lack of memory. Give each more."
            raise InputError(message, "scheduler") from error
