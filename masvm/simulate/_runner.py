"""How a simulation runs its replications."""

from collections.abc import Callable, Sequence

from masvm._util.repeats import Result, Task, repeat
from masvm._util.workers import Workers


def replicate(
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> list[Result]:
    """Return ``function(task)`` for each task. A long job moves to worker processes."""
    return repeat(function, tasks, "Replications", Workers(n_jobs, progress), None)
