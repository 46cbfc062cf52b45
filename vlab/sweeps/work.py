"""One run of a sweep, and many of them on this machine's cores."""

import os
import threading
import time
import warnings
from collections.abc import Generator, Sequence
from concurrent.futures import BrokenExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import polars as pl

from vlab.analysis.claims import judge_claims
from vlab.analysis.summary import summarise
from vlab.design.protocol import Protocol
from vlab.errors import BrainError, VlabError
from vlab.lab.minds import watch
from vlab.lab.simulate import simulate
from vlab.rats.agent import Agent
from vlab.workers import cores


class Task(NamedTuple):
    run: int
    protocol: Protocol
    agent: Agent


class Outcome(NamedTuple):
    """A run's tables as Arrow streams, or why its brain failed."""

    run: int
    summary: bytes = b""
    claims: bytes = b""
    error: str = ""


Outcomes = Generator[Outcome, None, None]


def perform(task: Task) -> Outcome:
    run, protocol, agent = task
    try:
        with TemporaryDirectory(prefix="vlab-") as spill:
            trials = simulate(protocol, [agent], spill=Path(spill))
            summary = summarise(trials)
            claims = judge_claims(
                protocol, [agent.name], trials, lambda: watch(protocol, [agent]).insides
            )
    except BrainError as error:  # one corner where a brain diverges must not cost the whole grid
        return Outcome(run, error=str(error))
    return Outcome(run, _packed(summary), _packed(claims))


def on_cores(tasks: Sequence[Task], jobs: int) -> Outcomes:
    """Yield each outcome as soon as it is ready, so that none waits unsaved behind a slow one."""
    if cores(jobs) == 1 or len(tasks) < 2:
        yield from map(perform, tasks)
        return
    import joblib

    pool = joblib.Parallel(
        cores(jobs), return_as="generator_unordered", batch_size=1, max_nbytes=None,
        initializer=_end_with, initargs=(os.getpid(),),
    )  # fmt: skip
    outcomes = pool(map(joblib.delayed(perform), tasks))
    try:
        for outcome in outcomes:  # noqa: UP028 (`yield from` would close it before the filter is set)
            yield outcome
    except BrokenExecutor:
        raise VlabError(
            "a worker process died, perhaps for lack of memory. Try fewer --jobs."
        ) from None
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib warns of any early stop
            outcomes.close()


def _packed(table: pl.DataFrame) -> bytes:
    return table.write_ipc_stream(None, compression="lz4").getvalue()


def _end_with(parent: int) -> None:
    """End this worker if the sweep is killed. It would otherwise idle on for minutes."""

    def wait() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.getppid() == parent:
        threading.Thread(target=wait, daemon=True).start()
