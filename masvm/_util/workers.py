"""Threads, progress and Ctrl-C for work that runs in compiled code."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from numbers import Integral
from typing import Any, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

# Below about this many multiplications, starting threads costs more than they save.
_WORTH_THREADS = 2e7
_SECONDS_BEFORE_BAR = 2.0


class Workers:
    """Runs independent tasks whose kernels release the GIL.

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
        self._n_jobs = -1 if n_jobs is None else int(n_jobs)
        delay = {None: _SECONDS_BEFORE_BAR, True: 0.0, False: float("inf")}[progress]
        self._bar_due = time.monotonic() + delay
        self._cancelled = threading.Event()
        self._bar: _Bar | None = None

    def poll(self) -> None:
        """Stop if the work was interrupted. Kernels call this many times a second."""
        if self._cancelled.is_set():
            raise CancelledError
        if bar := self._bar:
            bar.show()

    def threads(self, work: float) -> int:
        """Return the number of threads for a job of about `work` multiplications."""
        if work < _WORTH_THREADS:
            return 1
        if self._n_jobs > 0:
            return self._n_jobs
        import joblib

        return max(1, joblib.cpu_count() + 1 + self._n_jobs)

    def map(
        self, function: Callable[[Task], Result], tasks: Sequence[Task], label: str, work: float
    ) -> list[Result]:
        """Return ``function(task)`` for each task, of about `work` multiplications in all."""
        threads = min(self.threads(work), len(tasks))
        outer, bar = self._bar, _Bar(label, len(tasks), self._bar_due)

        def run(task: Task) -> Result:
            result = function(task)
            bar.done += 1
            self.poll()
            return result

        self._bar = outer or bar
        try:
            return self._in_threads(run, tasks, threads) if threads > 1 else [*map(run, tasks)]
        finally:
            self._bar = outer
            bar.close()

    def _in_threads(
        self, run: Callable[[Task], Result], tasks: Sequence[Task], threads: int
    ) -> list[Result]:
        # A pool for each call: one that outlived it would be dead in a forked child.
        with ThreadPoolExecutor(threads) as pool:
            try:
                futures = [pool.submit(run, task) for task in tasks]
                pending = set(futures)
                while pending:
                    # Windows delivers Ctrl-C only between waits.
                    done, pending = wait(pending, 0.1, FIRST_EXCEPTION)
                    for future in done:
                        future.result()
            except BaseException as error:
                self._cancelled.set()
                pool.shutdown(cancel_futures=True)
                # Ctrl-C can strike while a thread starts, and the pool then cannot wait for it.
                if isinstance(error, Exception):
                    self._cancelled.clear()
                raise
        return [future.result() for future in futures]


class _Bar:
    """A progress bar that appears at the time `due`."""

    def __init__(self, label: str, total: int, due: float) -> None:
        self.done = 0
        self._label, self._total, self._due = label, total, due
        self._lock = threading.Lock()
        self._shown: Any = None

    def show(self) -> None:
        if time.monotonic() < self._due:
            return
        with self._lock:
            if self._shown is None:
                from tqdm import tqdm

                self._shown = tqdm(
                    desc=self._label,
                    total=self._total,
                    initial=self.done,
                    leave=False,
                    miniters=0,
                    mininterval=0.5,
                )
            self._shown.update(self.done - self._shown.n)

    def close(self) -> None:
        if self._shown is not None:
            self._shown.close()
