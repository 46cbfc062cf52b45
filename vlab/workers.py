"""Spreading work over cores, and telling the caller how far it has got."""

import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from vlab import reading
from vlab.errors import VlabError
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
    if progress:
        progress(0, len(tasks))
    with closing(spread(work, tasks, jobs, ordered=True)) as results:
        for done, result in enumerate(results, 1):
            if progress:
                progress(done, len(tasks))
            yield result


def spread(
    work: Callable[[Task], Result], tasks: Sequence[Task], jobs: int, *, ordered: bool
) -> Generator[Result, None, None]:
    """Yield `work(task)` for each task, in order or as each is ready. Closing it ends the work."""
    if cores(jobs) == 1 or len(tasks) < 2:
        yield from map(work, tasks)
        return
    from concurrent.futures import BrokenExecutor

    import joblib

    # joblib keeps its workers while these arguments stay the same, and they would not see a change.
    surroundings = (Path.cwd(), *sys.path)
    pool = joblib.Parallel(
        cores(jobs), return_as="generator" if ordered else "generator_unordered", batch_size=1,
        max_nbytes=None, initializer=_end_with, initargs=(os.getpid(), surroundings),
    )  # fmt: skip
    results = pool(map(joblib.delayed(work), tasks))
    try:
        for result in results:  # noqa: UP028 (`yield from` would close it before the filter is set)
            yield result
    except BrokenExecutor:
        raise VlabError(
            "a worker process died, perhaps for lack of memory. Try fewer --jobs."
        ) from None
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib warns of any early stop
            results.close()


def _end_with(parent: int, _surroundings: object) -> None:
    """Leave Ctrl-C to the parent, and end if it is killed rather than idle on for minutes."""

    def wait() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.getppid() == parent:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        threading.Thread(target=wait, daemon=True).start()
