"""Spreading work over cores, and telling the caller how far it has got."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from vlab import reading
from vlab.reading import Place

Task = TypeVar("Task")
Result = TypeVar("Result")

Progress = Callable[[int, int], None]
"""Called with (done, total) as work goes on. If it raises, the work stops."""


def cores(jobs: int) -> int:
    """Check `jobs`. -1 means every core, and there are never more workers than cores."""
    if jobs == 1:
        return 1
    if jobs != -1 or isinstance(jobs, bool):
        reading.whole(jobs, Place("jobs (-1 for every core)"), 1, 4096)
    available = os.cpu_count() or 1
    return available if jobs == -1 else min(int(jobs), available)


def in_order(
    work: Callable[[Task], Result],
    tasks: Sequence[Task],
    jobs: int = 1,
    progress: Progress | None = None,
) -> Iterator[Result]:
    """Yield `work(task)` for each task in order, from worker processes if `jobs` is above 1."""
    results: Iterator[Result] = map(work, tasks)
    if cores(jobs) > 1 and len(tasks) > 1:
        import joblib

        pool = joblib.Parallel(cores(jobs), return_as="generator", max_nbytes=None)
        results = pool(map(joblib.delayed(work), tasks))
    if progress:
        progress(0, len(tasks))
    for done, result in enumerate(results, 1):
        if progress:
            progress(done, len(tasks))
        yield result
