"""One rat's mind, trial by trial."""

import numpy as np
import polars as pl
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from vlab.figures import canvas
from vlab.figures.canvas import FAINT, PALETTE, Box, Figure
from vlab.figures.sketch import Sketch

MAX_GROUPS = 6
_TICK = 0.035  # inches


def insides_figure(insides: pl.DataFrame, title: str = "") -> Figure:
    """Draw a row for each quantity of each brain, and a column for each group's rat."""
    table = insides.cast({pl.Enum: pl.String})
    groups = table["group"].unique(maintain_order=True).to_list()
    note = f"Rat {table['subject'][0]} of each group, before it learns from each trial."
    note += f" The first {MAX_GROUPS} groups are drawn." * (len(groups) > MAX_GROUPS)
    groups = groups[:MAX_GROUPS]
    table = table.filter(pl.col("group").is_in(groups), pl.col("value").is_finite())
    table = table.with_columns(x=pl.col("time").rank("dense").over("brain", "group"))
    rows = table.partition_by("brain", "quantity", as_dict=True)
    figure, boxes = canvas.layout(
        [str(brain) for brain, _ in rows],
        [min(4.5, max(1.7, 6.6 / len(groups)))] * len(groups),
        title=title,
        note=f"{note} Each panel has the {len(PALETTE)} largest lines at most.",
        height=1.1,
        margins=(0.45, 1.45, 0.55, 1.1),
    )
    sketch = Sketch(figure)
    for ((_, quantity), values), row in zip(rows.items(), boxes, strict=True):
        sizes = values.group_by("label", maintain_order=True).agg(pl.col("value").abs().max())
        largest = sizes.with_row_index().sort("value", descending=True, maintain_order=True)
        tint = dict(zip(largest.head(len(PALETTE)).sort("index")["label"], PALETTE, strict=False))
        span = np.append(values["value"].to_numpy(), 0)
        limits = span.min(), span.max() if np.ptp(span) else 1
        by_group = values.partition_by("group", as_dict=True)
        for group, box in zip(groups, row, strict=True):
            if (group,) in by_group:
                panel = _Panel(sketch, box, by_group[group,], limits)
                panel.frame(left=box is row[0], bottom=row is boxes[-1])
                panel.phases(named=row is boxes[0])
                panel.lines(tint)
            if row is boxes[0]:
                sketch.heading(box, group, above=0.2)
        name = canvas.plain(str(quantity), canvas.letters(row[0].height + 0.25), 2)
        sketch.text(row[0].x - 0.52, row[0].y + row[0].height / 2, name, rotation=90, va="center")
        _legend(sketch, row[-1], tint)
    return sketch.finish()


class _Panel:
    """One quantity of one rat."""

    def __init__(
        self, sketch: Sketch, box: Box, values: pl.DataFrame, limits: tuple[float, float]
    ) -> None:
        self.sketch, self.box, self.values, self.limits = sketch, box, values, limits
        self.length = int(values["x"].to_numpy().max())

    def x(self, trial: ArrayLike) -> np.ndarray:
        return self.box.x + self.box.width * (0.02 + 0.96 * (np.array(trial) - 0.5) / self.length)

    def y(self, value: ArrayLike) -> np.ndarray:
        low, high = self.limits
        return self.box.y + self.box.height * (0.05 + 0.9 * (np.array(value) - low) / (high - low))

    def frame(self, left: bool, bottom: bool) -> None:
        sketch, (x, y, width, height) = self.sketch, self.box
        sketch.line([x, x, x + width], [y + height, y, y], FAINT, 0.7)
        for value in _ticks(*self.limits, most=3):
            sketch.line([x - _TICK, x], self.y(value), FAINT, 0.7)
            if left:
                sketch.text(x - 2 * _TICK, float(self.y(value)), f"{value + 0:g}", ha="right")
        for trial in _ticks(1, self.length, most=4, integer=True):
            sketch.line(self.x(trial), [y - _TICK, y], FAINT, 0.7)
            if bottom:
                sketch.text(float(self.x(trial)), y - 0.12, f"{trial:g}")
        if bottom:
            sketch.text(x + width / 2, y - 0.29, "Trial", size=8)

    def phases(self, named: bool) -> None:
        phases, x = self.values["phase"], self.values["x"].to_numpy()
        starts = phases.is_first_distinct().to_numpy()
        edges = self.x(np.append(x[starts], self.length + 1) - 0.5)
        top = self.box.y + self.box.height
        for edge in edges[1:-1]:
            self.sketch.line(edge, [self.box.y, top], "#CCCCCC", 0.6)
        for name, start, end in zip(phases.filter(starts), edges, edges[1:], strict=False):
            if named and (room := canvas.letters(end - start, 6.5)) >= 4:
                text = canvas.plain(name, room)
                self.sketch.text((start + end) / 2, top + 0.07, text, size=6.5, color=FAINT)

    def lines(self, tint: dict[str, str]) -> None:
        across = self.x(np.arange(1, self.length + 1))
        for (name,), line in self.values.partition_by("label", as_dict=True).items():
            if name in tint:
                up = np.full(self.length, np.nan)  # a gap wherever the label does not exist
                trials = line["x"].to_numpy() - 1
                up[trials] = self.y(line["value"].to_numpy())
                self.sketch.line(across, up, tint[name], 1.1)
                self.sketch.dot(across[trials[-1]], up[trials[-1]], tint[name])  # often a probe


def _ticks(low: float, high: float, most: int, integer: bool = False) -> list[float]:
    locator = MaxNLocator(most, integer=integer, steps=[1, 2, 5, 10])
    slack = 0.05 * (high - low)
    ticks = locator.tick_values(low, max(high, low + integer))
    return [round(tick, 12) for tick in ticks if low - slack <= tick <= high + slack]


def _legend(sketch: Sketch, box: Box, tint: dict[str, str]) -> None:
    x = box.x + box.width + 0.12
    for index, (name, colour) in enumerate(tint.items()):
        y = box.y + box.height - 0.06 - 0.14 * index
        sketch.line([x, x + 0.14], y, colour, 2.2)
        sketch.text(x + 0.2, y, canvas.plain(name, 17), size=7, ha="left")
