"""A paper's figure: a row for each of its panels, a column for each brain, and its claims below."""

from collections.abc import Sequence
from string import ascii_lowercase
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from vlab.analysis.wording import VERDICT_MARKS
from vlab.figures import canvas
from vlab.figures.canvas import DASHES, FAINT, INK, PALETTE, Figure
from vlab.figures.scoreboard import short

_GUTTER, _WIDTH, _CLAIM = 2.45, 1.7, 0.3  # inches
_VERDICTS = {
    "shown": (VERDICT_MARKS["shown"], PALETTE[0], "#D5E8F4"),
    "absent": (VERDICT_MARKS["absent"], INK, "#ECECEC"),
    "reversed": (VERDICT_MARKS["reversed"], "#A04400", "#FADFCA"),
    "undefined": ("not defined for it", FAINT, "white"),
}


class Panel(NamedTuple):
    """Some trials of a protocol: curves, or bars if each kind of trial comes once.

    It shows the prediction, or if `inside` the first quantity that the brain exposes.
    """

    title: str
    phases: tuple[str, ...]
    groups: tuple[str, ...] = ()  # all, if empty
    cues: str | None = None
    inside: bool = False

    def rows(self, table: pl.DataFrame) -> pl.DataFrame:
        return table.filter(
            pl.col("phase").is_in(self.phases),
            pl.col("group").is_in(self.groups) if self.groups else True,
            pl.col("cues") == self.cues if self.cues else True,
        )


def paper_figure(
    title: str,
    panels: Sequence[Panel],
    summary: pl.DataFrame,
    insides: pl.DataFrame,
    claims: pl.DataFrame,
) -> Figure:
    """Draw a run's tables. `insides` is read only for a panel that asks for it."""
    brains = summary["brain"].unique(maintain_order=True).to_list()
    texts = claims["claim"].unique(maintain_order=True).to_list()
    means = summary.with_columns(value="prediction", label=pl.lit(""))
    figure, grid = canvas.grid(
        [""] * len(panels), [_WIDTH] * len(brains), title=title, height=1.25, gaps=(0.58, 0.75),
        margins=(0.5, 0.2, 0.65 + _CLAIM * len(texts), _GUTTER),
    )  # fmt: skip
    inches = figure.dpi_scale_trans
    for letter, panel, row in zip(ascii_lowercase, panels, grid, strict=False):
        keys: list[Line2D] = []
        for brain, axes in zip(brains, row, strict=True):
            if row is grid[0]:
                place: dict[str, Any] = {"xycoords": "axes fraction", "textcoords": "offset points"}
                name = canvas.plain(brain, 22)
                axes.annotate(
                    name, (0.5, 1), (0, 18), size=10.5, weight="bold", ha="center", **place
                )
            if panel.inside:
                _inside(axes, panel, insides.filter(brain=brain))
            else:
                measure = "Prediction" * (axes is row[0])
                keys = _plot(axes, panel.rows(means.filter(brain=brain)), measure)
        top = row[0].bbox.y1 / figure.dpi
        heading = canvas.plain(f"{letter}. " * (len(panels) > 1) + panel.title, 24, 3)
        figure.text(0.15, top, heading, size=8.5, weight="bold", va="top", transform=inches)
        if len(keys) > 1:
            corner = (0.1, top - 0.16 * len(heading.splitlines()))
            canvas.legend(figure, keys, loc="upper left", bbox_to_anchor=corner,
                          bbox_transform=inches, borderaxespad=0)  # fmt: skip
    _claims(figure, grid[-1], brains, texts, claims)
    return figure


def _inside(axes: Axes, panel: Panel, insides: pl.DataFrame) -> None:
    if insides.is_empty():
        axes.set_axis_off()
        return
    quantity = insides["quantity"][0]
    own = insides.filter(quantity=quantity).cast({pl.Enum: pl.String})
    # A label keeps its colour from panel to panel. One that never matters here is left out.
    order = own.filter(pl.col("value").abs() > 0.03)["label"].unique(maintain_order=True)
    rows = panel.rows(own).filter(pl.col("value").abs().max().over("label") > 0.03)
    keys = _plot(axes, rows, quantity.capitalize(), order.to_list()) if len(rows) else []
    canvas.legend(
        axes, keys[:6], loc="lower center", bbox_to_anchor=(0.5, 1.02), ncols=3, fontsize=6.5,
        borderaxespad=0, borderpad=0, handlelength=1.1, handletextpad=0.4, columnspacing=0.8,
        labelspacing=0.2,
    )  # fmt: skip


def _plot(axes: Axes, rows: pl.DataFrame, measure: str, labels: Sequence[str] = ()) -> list[Line2D]:
    """Draw one brain's part of a panel, and return its legend. `labels` are those of insides."""
    values = rows["value"].to_numpy()
    low, high = values.min(initial=0), values.max(initial=1)
    axes.set_ylim(low - 0.04 * (high - low), high + 0.04 * (high - low))
    axes.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 5, 10]))
    curves = rows["presentation"].max() != 1
    canvas.label(axes, "Trial" * curves, measure)
    return (_curves if curves else _bars)(axes, _named(rows, curves, bool(labels)), labels)


def _named(rows: pl.DataFrame, curves: bool, inside: bool) -> pl.DataFrame:
    """Name each row's `series` and, for bars, its `cluster`, by what differs between rows."""
    parts = rows.select(
        pl.col("group").str.splitn("/", 2).struct.unnest(),
        *([] if curves else ["phase"]),
        pl.col("cues").str.replace_all("&", ""),
    ).cast(pl.String)
    varying = [column.str.replace_all("_", " ") for column in parts if column.n_unique() > 1]
    varying = [*varying, rows["label"]] if inside else varying or [parts["cues"]]
    return rows.with_columns(series=varying[-1], cluster=varying[0])


def _colours(rows: pl.DataFrame, labels: Sequence[str]) -> dict[str, Any]:
    names = labels or rows["series"].unique(maintain_order=True).to_list()
    return dict(zip(names, canvas.colours(len(names)), strict=True))


def _curves(axes: Axes, rows: pl.DataFrame, labels: Sequence[str]) -> list[Line2D]:
    lengths = rows.group_by("phase", maintain_order=True).agg(pl.col("presentation").max())
    ends = lengths["presentation"].cum_sum().to_list()
    starts = dict(zip(lengths["phase"], [0, *ends], strict=False))
    rows = rows.with_columns(x=pl.col("presentation") + pl.col("phase").replace_strict(starts))
    keys, tint = [], _colours(rows, labels)
    for index, ((name,), line) in enumerate(rows.partition_by("series", as_dict=True).items()):
        dash = "-" if labels else DASHES[index % len(DASHES)]  # groups often lie on one line
        style = {"color": tint[str(name)], "linestyle": dash, "linewidth": 1.4}
        y = np.full(ends[-1], np.nan)  # a gap wherever a label does not exist
        y[line["x"].to_numpy() - 1] = line["value"].to_numpy()
        axes.plot(np.arange(1, len(y) + 1), y, **style)
        keys.append(canvas.key(str(name), **style))
    across = axes.get_xaxis_transform()
    for (phase, start), end in zip(starts.items(), ends, strict=True):
        if start:
            axes.axvline(start + 0.5, color=FAINT, linewidth=0.5, linestyle=":")
        if not labels:
            axes.text((start + end + 1) / 2, 1.02, phase, size=6.5, color=FAINT, ha="center",
                      va="bottom", transform=across)  # fmt: skip
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    axes.set_xlim(0.5, ends[-1] + 0.5)
    return keys


def _bars(axes: Axes, rows: pl.DataFrame, labels: Sequence[str]) -> list[Line2D]:
    clusters, tint = rows.partition_by("cluster", as_dict=True), _colours(rows, labels)
    width = 0.75 / max(map(len, clusters.values()))
    for place, bars in enumerate(clusters.values()):
        x, y = place + width * (np.arange(len(bars)) - (len(bars) - 1) / 2), bars["value"]
        axes.bar(x, y, 0.92 * width, color=[tint[name] for name in bars["series"]])
        for at, value in zip(x, y, strict=True) if len(rows) <= 6 and not labels else ():
            text = short(value)
            axes.text(at, max(value, 0) + 0.02, text, size=6.5, color=INK, ha="center", va="bottom")
    names = [canvas.plain(str(name), 10, 2) for (name,) in clusters]
    axes.set_xticks(range(len(clusters)), names, size=7)
    axes.set_xlim(-0.6, len(clusters) - 0.4)
    if rows["series"].equals(rows["cluster"]):
        return []
    shown = set(rows["series"])
    return [
        canvas.key(name, color=c, linewidth=5, solid_capstyle="butt")
        for name, c in tint.items()
        if name in shown
    ]


def _claims(
    figure: Figure, columns: list[Axes], brains: list[str], texts: list[str], claims: pl.DataFrame
) -> None:
    place: dict[str, Any] = {"va": "center", "transform": figure.dpi_scale_trans}
    for index, text in enumerate(texts):
        y = _CLAIM * (len(texts) - index) - 0.03
        figure.text(0.15, y, canvas.plain(text, 44, 2), size=7, color=INK, **place)
        for brain, verdict in claims.filter(claim=text).select("brain", "verdict").iter_rows():
            words, ink, fill = _VERDICTS[verdict]
            x = columns[brains.index(brain)].bbox.intervalx.mean() / figure.dpi
            box = {"boxstyle": "round,pad=0.35", "facecolor": fill, "linewidth": 0}
            figure.text(x, y, words, size=8, color=ink, ha="center", bbox=box, **place)
