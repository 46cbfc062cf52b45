"""The parts of a report that tell of power."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from vlab.design.describe import Table
from vlab.report.page import Block, Heading, Marked, Paragraph, Picture, crossed
from vlab.report.statistics import SIMULATED

_NOT_PREDICTED = {"absent": "not predicted", "reversed": "predicted in reverse"}


def answer(smallest: pl.DataFrame, target: float, sizes: Sequence[int], png: bytes) -> list[Block]:
    return [
        Heading(question(target)),
        smallest_table(smallest, max(sizes)),
        Paragraph(
            "In brackets is a 95% interval, for the finite number of replications alone. "
            f'"Not predicted" means that the claim fails on the brain\'s predictions. {SIMULATED}'
        ),
        Picture(png, "Power against group size, for each claim and brain"),
    ]


def question(target: float) -> str:
    return f"Rats in each group for {100 * target:g}% power"


def details(power: pl.DataFrame, seeds: Sequence[int]) -> list[Block]:
    again = f"vlab run run.json --seed {seeds[0]} --subjects {power['subjects'][0]}"
    return [
        Heading("Power at each size"),
        *(block for claim, table in power_tables(power) for block in (Paragraph(claim), table)),
        Paragraph(
            f"Power is the share of {len(seeds):,} independent replications in which the claim's "
            "test supports it at the .05 level, with Wilson's 95% interval. A replication whose "
            "test is undefined, as when no animal responds, counts as failed and is left out of "
            "that share. replications.csv has each one's seed, with which it can be run alone. In "
            f"the results' folder, the first is: {again}"
        ),
    ]


def smallest_table(smallest: pl.DataFrame, largest: int) -> Table:
    """Lay out claims by brains."""
    cells = []
    for row in smallest.iter_rows(named=True):
        verdict, over = row["verdict"], f"over {largest:,}"
        if row["subjects"] is not None:
            text = f"{row['subjects']:,} [{row['low']:,}, {row['high'] or over}]"
            cells.append(Marked(text, "shown"))
        elif verdict == "shown":
            cells.append(Marked(over, "absent"))
        else:
            text = _NOT_PREDICTED.get(verdict, verdict)
            cells.append(Marked(text, verdict if verdict in _NOT_PREDICTED else "undefined"))
    return _by_brain(smallest, "claim", cells)


def power_tables(power: pl.DataFrame) -> Iterator[tuple[str, Table]]:
    """Give each claim its table of sizes by brains."""
    for (claim,), rows in power.partition_by("claim", as_dict=True).items():
        cells = []
        for share, low, high, failed in rows.select("power", "low", "high", "failed").iter_rows():
            text = "–" if share is None else f"{share:.0%} [{100 * low:.0f}, {100 * high:.0f}]"
            cells.append(text + f", {failed:,} failed" * bool(failed))
        yield claim, _by_brain(rows, "subjects", cells)


def _by_brain(frame: pl.DataFrame, key: str, cells: Sequence[Any]) -> Table:
    """Put a cell for each row of `frame` under its brain, beside those with the same `key`."""
    return crossed([key], zip(frame[key], frame["brain"], cells, strict=True), frame["brain"])
