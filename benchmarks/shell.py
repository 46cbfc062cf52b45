"""The command line: start-up, two cores, and a million rats."""

import tempfile
import time
from functools import partial
from pathlib import Path

import polars as pl
import tomli_w

from benchmarks.designs import design
from benchmarks.timing import best, python, shell

LIBRARIES = (
    "import attrs, cyclopts, filelock, jinja2, matplotlib.figure, matplotlib.backends.backend_agg,"
    "numba, numpy, polars, rich.console, scipy.special, simpy"
)


def rows():
    shell("run", "renewal")  # compiles whatever is not cached yet
    numpy, libraries, helping, checking, running = best(
        partial(python, "import numpy"),
        partial(python, LIBRARIES),
        partial(shell, "--help"),
        partial(shell, "check", "renewal"),
        partial(shell, "run", "renewal"),
        repeats=7,
    )
    table = [
        row("`vlab --help`", helping, f"{helping / numpy:.2f} × importing NumPy", "3 ×"),
        row("`vlab check renewal`", checking, f"{checking / numpy:.2f} × importing NumPy", "3 ×"),
        row("`vlab run renewal`", running, f"{running / libraries:.2f} × its imports", "2 ×"),
    ]
    with tempfile.TemporaryDirectory() as scratch:
        protocol = Path(scratch, "design.toml")
        protocol.write_text(tomli_w.dumps(design()))
        for rats in (100_000, 1_000_000):
            start = time.perf_counter()
            peak = shell("run", protocol, "--brain", "rw", "--subjects", rats)
            taken = time.perf_counter() - start
            table.append(row(f"{rats:,} `rw` rats of 70 trials", taken, f"{peak:.2f} GiB", "2 GiB"))
        run = partial(
            shell, "run", protocol, "--brain", "crp-time", "--subjects", 20_000, "--force"
        )
        one, two = best(
            *(partial(run, "--jobs", jobs, "--out", Path(scratch, jobs)) for jobs in "12"),
            repeats=2,
        )
        first, second = (pl.read_parquet(Path(scratch, jobs, "trials.parquet")) for jobs in "12")
        same = "identical" if first.equals(second) else "DIFFERENT"
        result = f"{one / two:.2f} × one core, {same}"
        table.append(row("20,000 `crp-time` rats on two cores", two, result, "1.7 ×"))
    return table


def row(what, seconds, result, target):
    return {"what": what, "seconds": seconds, "result": result, "target": target}
