"""The parts of a report that tell of power."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from vlab.design.describe import Table
from vlab.report.page import Block, Heading, Marked, Paragraph, Picture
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
        power_table(power),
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
    return _spread(smallest, ["claim"], "brain", cells)


def power_table(power: pl.DataFrame, *, intervals: bool = True) -> Table:
    """Lay out claims and brains by sizes."""
    cells = []
    for share, low, high, failed in power.select("power", "low", "high", "failed").iter_rows():
        text = "–"
        if share is not None:
            text = f"{share:.0%}" + f" [{100 * low:.0f}, {100 * high:.0f}]" * intervals
        cells.append(
            text.replace(" ", "\N{NO-BREAK SPACE}") + f" ({failed:,} failed)" * bool(failed)
        )
    sized = power.with_columns(subjects=pl.format("n = {}", "subjects"))
    return _spread(sized, ["claim", "brain"], "subjects", cells)


def _spread(frame: pl.DataFrame, keys: list[str], across: str, cells: Sequence[Any]) -> Table:
    """Put the cells of rows with the same `keys` side by side. Each claim is named once."""
    claims: dict[str, dict[tuple[str, ...], list[Any]]] = {}
    for (claim, *rest), cell in zip(frame.select(keys).iter_rows(), cells, strict=True):
        claims.setdefault(claim, {}).setdefault(tuple(rest), []).append(cell)
    rows = [
        [claim * (not index), *rest, *row]
        for claim, own in claims.items()
        for index, (rest, row) in enumerate(own.items())
    ]
    return Table([*keys, *frame[across].unique(maintain_order=True)], rows)
