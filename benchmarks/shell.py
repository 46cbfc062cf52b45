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
            table.append(row(f"{rats:,} `rw` rats", taken, f"{peak:.2f} GiB", "2 GiB"))
        for brain, rats in (("crp-time", 15_000), ("crp-time", 60_000), ("rw", 1_000_000)):
            run = partial(shell, "run", protocol, "--brain", brain, "--subjects", rats, "--force")
            folders = {cores: Path(scratch, str(cores)) for cores in (1, 2)}
            runs = [partial(run, "--jobs", n, "--out", out, cores=n) for n, out in folders.items()]
            one, two = best(*runs, repeats=1)
            same = "identical" if digest(folders[1]) == digest(folders[2]) else "DIFFERENT"
            result = f"{one / two:.2f} × one core, {same}"
            table.append(row(f"{rats:,} `{brain}` rats on two cores", two, result, "1.7 ×"))
    return table


def row(what, seconds, result, target):
    return {"what": what, "seconds": seconds, "result": result, "target": target}


def digest(folder):
    rows = pl.struct(pl.all()).hash().sum()
    trials = pl.scan_parquet(folder / "trials.parquet").select(rows).collect().item()
    return trials, [(folder / f"{name}.csv").read_text() for name in ("summary", "claims", "stats")]
