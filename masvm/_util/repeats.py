"""Independent repeats through joblib, with the same numbers wherever they run."""

import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from functools import cache
from typing import Any, TypeVar

from masvm._util.workers import Workers, without_threads

Task = TypeVar("Task")
Result = TypeVar("Result")

# About what it costs to start worker processes, each of which imports the package.
_SECONDS_TO_START_WORKERS = 3.0
# Larger fits share the threads within each repeat, which bounds memory and the wait for Ctrl-C.
_SMALL_FIT_CELLS = 100_000


def repeat(
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    label: str,
    workers: Workers,
    work: float | None,
) -> list[Result]:
    """Return ``function(task)`` for each task, in order, on the active joblib backend if any.

    Parameters
    ----------
    function : callable
        Takes all its randomness from the task. A backend may pickle it, and `workers` with it.
    tasks : sequence
        Such as one seed for each replication.
    label : str
        Names the progress bar.
    workers : Workers
        Its `n_jobs`, if given, overrides that of `joblib.parallel_config`.
    work : float or None
        What to do without a backend. A number keeps the tasks in this process, as in
        `Workers.map`; with 0 they run in turn, and each may use the threads. None is for tasks
        that hold the GIL: they start here, and move to processes if they prove long.
    """
    # Workers that are threads of this process share its limit, and must not lift it as they end.
    with _thread_pools().limit(limits=1):
        if _backend_is_active():
            results = _on_backend(function, tasks, workers.n_jobs)
        elif work is None:
            results = _here_while_short(function, tasks, workers.n_jobs or -1)
        else:
            return workers.map(function, tasks, label, work)
        with closing(results):
            return workers.map(lambda _: next(results), tasks, label, 0)


def work_of_fits(count: int, cells: int) -> float:
    """Return the `work` with which to repeat `count` fits to a design of so many cells."""
    return 1e3 * count * cells if cells < _SMALL_FIT_CELLS else 0


def _backend_is_active() -> bool:
    from joblib import parallel

    backend, n_jobs = parallel.get_active_backend()
    return n_jobs is not None or type(backend) is not parallel.BACKENDS[parallel.DEFAULT_BACKEND]


def _on_backend(
    function: Callable[[Task], Result], tasks: Sequence[Task], n_jobs: int | None
) -> Generator[Result, None, None]:
    import joblib

    calls = (joblib.delayed(_on_one_thread)(function, task) for task in tasks)
    streams = joblib.parallel.get_active_backend()[0].supports_return_generator
    yield from joblib.Parallel(n_jobs, return_as="generator" if streams else "list")(calls)


def _here_while_short(
    function: Callable[[Task], Result], tasks: Sequence[Task], n_jobs: int
) -> Generator[Result, None, None]:
    start = time.monotonic()
    for done, task in enumerate(tasks, 1):
        yield function(task)
        spent = time.monotonic() - start
        if min(spent, spent / done * (len(tasks) - done)) > _SECONDS_TO_START_WORKERS:
            yield from _on_backend(function, tasks[done:], n_jobs)
            return


def _on_one_thread(function: Callable[[Task], Result], task: Task) -> Result:
    """Call `function` with BLAS on one thread too, as its sums depend on how many it has."""
    with _thread_pools().limit(limits=1), without_threads():
        return function(task)


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
