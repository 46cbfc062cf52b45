"""What a cell of the scoreboard's page draws: a brain's predictions, and any observed means."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl
from markupsafe import Markup

from vlab.brains.interface import Array
from vlab.design.protocol import Observed, Protocol
from vlab.figures.canvas import PALETTE
from vlab.figures.svg import Panel, Series, drawing, frame
from vlab.scoring.cells import Cell

DASH_ARRAYS = ("none", "6 3", "2 2", "8 2 2 2", "1 4", "12 5")
COLOURS, DASHES = len(PALETTE), len(DASH_ARRAYS)
_SERIES = ("phase", "group", "context", "cues")


class Plot(NamedTuple):
    """`keys` are the legend's entries: a name, and the classes of its line."""

    frame: Markup
    keys: list[tuple[str, str]]
    by_brain: dict[str, Markup]


def phases_plot(protocol: Protocol, cells: Mapping[str, Cell], name: str) -> Plot:
    """Plot each phase. Groups differ in colour and stimuli in dash; a lone group's in colour."""
    curves = {b: _curves(cell.curves) for b, cell in cells.items() if cell.curves is not None}
    longest: dict[tuple[str, ...], int] = {}  # under a procedure, brains differ in their trials
    for key, values in (pair for own in curves.values() for pair in own.items()):
        longest[key] = max(longest.get(key, 0), len(values))
    groups = [group.name for group in protocol.groups]
    joiner = "&" * any(len(cue) > 1 for cue in protocol.cues)
    dashed: dict[str, int] = {}
    panels, order = [], []
    for phase in protocol.phases:
        keys = [key for key in longest if key[0] == phase]
        moves = len({key[1:3] for key in keys}) > len({key[1] for key in keys})
        bars, series = all(longest[key] == 1 for key in keys), []
        for key in keys:
            stimulus = (key[3].replace("&", joiner) or "no cue") + f" in {key[2]}" * moves
            index = 0 if bars else dashed.setdefault(stimulus, len(dashed))
            colour, dash = (groups.index(key[1]), index) if len(groups) > 1 else (index, 0)
            x = np.arange(1.0, longest[key] + 1)
            series.append(Series(x, colour % COLOURS, dash % DASHES, stimulus))
        panels += [Panel(phase, series, "presentation")] * bool(series)
        order += keys
    legend = [(group, f"c{i % COLOURS} bar") for i, group in enumerate(groups) if len(groups) > 1]
    legend += [
        (stimulus, f"ink d{i % DASHES}" if len(groups) > 1 else f"c{i % COLOURS} d0")
        for stimulus, i in dashed.items()
    ]

    def padded(values: Array, length: int) -> Array:
        return np.concatenate([values, np.full(length - len(values), np.nan)])

    by_brain = {
        brain: drawing(
            panels, name, [padded(own.get(k, np.zeros(0)), longest[k]) for k in order], "prediction"
        )
        for brain, own in curves.items()
    }
    return Plot(frame(panels, name), legend, by_brain)


def observed_plot(observed: Observed, cells: Mapping[str, Cell], name: str) -> Plot:
    """Plot the study's means, and beside them each brain's predictions."""
    rows = observed.rows
    names = list(dict.fromkeys(row.series for row in rows))
    x, values = np.array([(row.x, row.value) for row in rows], float).T
    chosen = [np.array([index]) for index in range(len(rows))]
    if not np.isnan(x).any() and np.ptp(x) > 0:
        own = [np.flatnonzero([row.series == each for row in rows]) for each in names]
        chosen = [indices[np.argsort(x[indices])] for indices in own]
    colours = [names.index(rows[indices[0]].series) for indices in chosen]
    series = [
        Series(x[indices], colour % COLOURS, colour // COLOURS % DASHES)
        for indices, colour in zip(chosen, colours, strict=True)
    ]
    panels = [Panel("", series, observed.x)]

    def drawn(heights: Array, label: str, top: float) -> Markup:
        return drawing(panels, name, [heights[indices] for indices in chosen], label, (0, top))

    study = drawn(values, "observed", values.max())
    by_brain = {
        brain: study + drawn(cell.fitted, "prediction", 1)
        for brain, cell in cells.items()
        if cell.fitted is not None
    }
    legend = [(each, f"c{index % COLOURS} bar") for index, each in enumerate(names)]
    return Plot(frame(panels, name), legend, by_brain)


def _curves(means: pl.DataFrame) -> dict[tuple[str, ...], Array]:
    grouped = means.group_by(_SERIES, maintain_order=True).agg("prediction")
    return {tuple(key): np.array(values) for *key, values in grouped.iter_rows()}
