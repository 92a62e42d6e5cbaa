"""Replications through joblib, with the same numbers wherever they run."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from numbers import Integral
from typing import TypeVar

import joblib
from threadpoolctl import ThreadpoolController
from tqdm.auto import tqdm

Task = TypeVar("Task")
Result = TypeVar("Result")

# About what it costs to start worker processes, each of which imports the package.
_SECONDS_TO_START_WORKERS = 3.0


def replicate(
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> list[Result]:
    """Return ``function(task)`` for each task, in order.

    Parameters
    ----------
    function : callable
        Runs on one thread, and takes all its randomness from the task.
    tasks : sequence
        Such as one seed for each replication.
    n_jobs : int, optional
        Workers, as joblib counts them. By default an enclosing `joblib.parallel_config` decides.
        Without one, a short job stays in this process and a long one moves to every core.
    progress : bool, optional
        Whether to show a bar. By default it appears after two seconds.
    """
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}")
    chosen = n_jobs or joblib.parallel.get_active_backend()[1] or joblib.effective_n_jobs(None) > 1
    results = _run(function, tasks, n_jobs) if chosen else _run_as_needed(function, tasks)
    hidden = progress is not None and not progress
    bar = tqdm(
        results, "Replications", len(tasks), False, disable=hidden, delay=0 if progress else 2
    )
    # Workers that are threads of this process share its limit, and must not lift it as they end.
    with _thread_pools().limit(limits=1):
        return list(bar)


def _run(
    function: Callable[[Task], Result], tasks: Sequence[Task], n_jobs: int | None
) -> Iterator[Result]:
    calls = (joblib.delayed(_on_one_thread)(function, task) for task in tasks)
    yield from joblib.Parallel(n_jobs, return_as="generator")(calls)


def _run_as_needed(function: Callable[[Task], Result], tasks: Sequence[Task]) -> Iterator[Result]:
    start = time.monotonic()
    for done, task in enumerate(tasks, 1):
        yield function(task)
        spent = time.monotonic() - start
        if min(spent, spent / done * (len(tasks) - done)) > _SECONDS_TO_START_WORKERS:
            yield from _run(function, tasks[done:], -1)
            return


def _on_one_thread(function: Callable[[Task], Result], task: Task) -> Result:
    """Call `function` with BLAS on one thread, as its sums depend on how many it has."""
    with _thread_pools().limit(limits=1):
        return function(task)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
