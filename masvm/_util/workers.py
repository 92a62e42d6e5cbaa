"""Threads, progress and Ctrl-C for work that runs in compiled code."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, replace
from numbers import Integral
from typing import TypeVar

from masvm._util.progress import Bar

Task = TypeVar("Task")
Result = TypeVar("Result")

# Below about this many multiplications, starting threads costs more than they save.
_WORTH_THREADS = 2e7
_SECONDS_BEFORE_BAR = 2.0


@dataclass(frozen=True)
class _Enclosing:
    """What a task inherits from the loops around it."""

    #: The outermost loop's.
    bar: Bar | None = None
    #: Given to a task that runs beside others, and so starts no threads. It is set to stop them.
    stop: threading.Event | None = None


_OUTSIDE = _Enclosing()
_enclosing = ContextVar("enclosing", default=_OUTSIDE)


@contextmanager
def _within(enclosing: _Enclosing) -> Iterator[None]:
    token = _enclosing.set(enclosing)
    try:
        yield
    finally:
        _enclosing.reset(token)


@contextmanager
def without_threads() -> Iterator[None]:
    """Run as one task of a loop that is spread elsewhere: on this thread, and with no new bar."""
    outer = _enclosing.get()
    silent = Bar("", 0, float("inf"))
    with _within(_Enclosing(outer.bar or silent, outer.stop or threading.Event())):
        yield


class Workers:
    """Runs independent tasks whose kernels release the GIL.

    Loops may be nested, through one `Workers` or several. The outermost has the bar, and the
    first that is worth threads has them all.

    Parameters
    ----------
    n_jobs : int, optional
        Threads. None or -1 is every usable core, -2 all but one, and so on.
    progress : bool, optional
        Whether to show a bar. By default it appears once the work has taken two seconds.
    """

    def __init__(self, n_jobs: int | None = 1, progress: bool | None = False) -> None:
        if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
            raise ValueError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}")
        if progress not in (None, True, False):
            raise ValueError(f"progress must be None, True or False, not {progress!r}")
        self.n_jobs = None if n_jobs is None else int(n_jobs)
        delay = {None: _SECONDS_BEFORE_BAR, True: 0.0, False: float("inf")}[progress]
        self._bar_due = time.monotonic() + delay

    def poll(self) -> None:
        """Stop if the work was interrupted. Kernels call this many times a second."""
        enclosing = _enclosing.get()
        if enclosing.stop and enclosing.stop.is_set():
            raise CancelledError
        if enclosing.bar:
            enclosing.bar.show()

    def threads(self, work: float) -> int:
        """Return the number of threads for a job of about `work` multiplications."""
        if work < _WORTH_THREADS or _enclosing.get().stop:
            return 1
        n_jobs = self.n_jobs or -1
        if n_jobs > 0:
            return n_jobs
        import joblib

        return max(1, joblib.cpu_count() + 1 + n_jobs)

    def map(
        self, function: Callable[[Task], Result], tasks: Sequence[Task], label: str, work: float
    ) -> list[Result]:
        """Return ``function(task)`` for each task, of about `work` multiplications in all."""
        threads = min(self.threads(work), len(tasks))
        outer, bar = _enclosing.get(), Bar(label, len(tasks), self._bar_due)

        def run(task: Task) -> Result:
            result = function(task)
            bar.done += 1
            self.poll()
            return result

        with closing(bar), nullcontext() if outer.bar else _within(replace(outer, bar=bar)):
            return self._in_threads(run, tasks, threads) if threads > 1 else [*map(run, tasks)]

    def _in_threads(
        self, run: Callable[[Task], Result], tasks: Sequence[Task], threads: int
    ) -> list[Result]:
        stop = threading.Event()
        inherited = replace(_enclosing.get(), stop=stop)
        # A pool for each call: one that outlived it would be dead in a forked child.
        with ThreadPoolExecutor(threads, initializer=_enclosing.set, initargs=(inherited,)) as pool:
            try:
                futures = [pool.submit(run, task) for task in tasks]
                pending = set(futures)
                while pending:
                    # Windows delivers Ctrl-C only between waits.
                    done, pending = wait(pending, 0.1, FIRST_EXCEPTION)
                    for future in done:
                        future.result()
                    self.poll()
            except BaseException:
                stop.set()
                pool.shutdown(cancel_futures=True)
                raise
        return [future.result() for future in futures]
