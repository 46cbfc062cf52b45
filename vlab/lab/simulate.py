"""Running every batch of an experiment into one table of trials."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import polars as pl

from vlab.design.protocol import Protocol
from vlab.errors import VlabError
from vlab.lab.experiment import Batch, batches
from vlab.lab.table import Tabulator
from vlab.rats.agent import Agent
from vlab.workers import Progress, in_order

ROWS_IN_MEMORY, ROWS_ON_DISK = 100_000_000, 5_000_000_000
_SPILL_ABOVE = 4_000_000


def count_rows(protocol: Protocol, agents: Sequence[Agent]) -> int:
    """Count the rows of the trials table; under a procedure, as if each rat had 1,000 trials."""
    return len(agents) * sum(group.subjects * (group.size or 1000) for group in protocol.groups)


def fits_in_memory(protocol: Protocol, agents: Sequence[Agent]) -> bool:
    """Tell whether `simulate` keeps this table in memory even when it may spill."""
    return protocol.procedure is not None or count_rows(protocol, agents) <= _SPILL_ABOVE


def check_size(protocol: Protocol, agents: Sequence[Agent], *, on_disk: bool) -> None:
    on_disk &= protocol.procedure is None
    rows, limit = count_rows(protocol, agents), ROWS_ON_DISK if on_disk else ROWS_IN_MEMORY
    if rows > limit:
        fix = "" if on_disk or protocol.procedure else ", or pass out= to keep the rows on disk"
        raise VlabError(
            f"{protocol.name}: brains × rats × trials comes to {rows:,} rows, over the limit of "
            f"{limit:,}. Use fewer rats or brains{fix}."
        )


def simulate(
    protocol: Protocol,
    agents: Sequence[Agent],
    jobs: int = 1,
    progress: Progress | None = None,
    spill: Path | None = None,
) -> pl.LazyFrame:
    """Run the experiment. A large table is kept as parts in the folder `spill`, if there is one."""
    check_size(protocol, agents, on_disk=spill is not None)
    work, names = list(batches(protocol, agents)), [agent.name for agent in agents]
    if protocol.procedure:  # its trials, and so the table's enums, are known only afterwards
        records = [record for done in in_order(Batch.run, work, jobs, progress) for record in done]
        tabulator = Tabulator.of(protocol, names, (t for record in records for t in record.trials))
        table = pl.concat(map(tabulator.trials, records), rechunk=True)
        return table.sort("brain", "group", "subject", maintain_order=True).lazy()
    tabulate = partial(_tabulate, Tabulator.of(protocol, names, protocol.counts))
    if spill is None or fits_in_memory(protocol, agents):
        return pl.concat(in_order(tabulate, work, jobs, progress)).lazy()
    parts = [spill / f"{index}.parquet" for index in range(len(work))]
    tasks = list(zip(work, parts, strict=True))
    for _ in in_order(partial(_write, tabulate), tasks, jobs, progress):
        pass
    return pl.scan_parquet(parts, glob=False, hive_partitioning=False)


def _tabulate(tabulator: Tabulator, batch: Batch) -> pl.DataFrame:
    return pl.concat(map(tabulator.trials, batch.run()), rechunk=True)


def _write(tabulate: partial[pl.DataFrame], task: tuple[Batch, Path]) -> None:
    batch, path = task
    tabulate(batch).write_parquet(path, compression="lz4")
