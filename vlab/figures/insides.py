"""One rat's mind, trial by trial."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from vlab.figures import canvas
from vlab.figures.canvas import FAINT, PALETTE, Figure

MAX_GROUPS = 6


def insides_figure(insides: pl.DataFrame, title: str = "") -> Figure:
    """Draw a row for each quantity of each brain, and a column for each group's rat."""
    table = insides.cast({pl.Enum: pl.String})
    groups = table["group"].unique(maintain_order=True).to_list()
    shown = table.filter(pl.col("group").is_in(groups[:MAX_GROUPS]))
    rows = shown.partition_by("brain", "quantity", as_dict=True)
    note = f"Rat {table['subject'][0]} of each group, before it learns from each trial."
    note += f" The first {MAX_GROUPS} groups are drawn." * (len(groups) > MAX_GROUPS)
    groups = groups[:MAX_GROUPS]
    figure, panels = canvas.grid(
        [str(brain) for brain, _ in rows],
        [min(4.5, max(1.7, 6.6 / len(groups)))] * len(groups),
        title=title,
        note=f"{note} Each panel has the {len(PALETTE)} largest lines at most.",
        height=1.2,
        margins=(0.45, 1.35, 0.55, 1.05),
    )
    for ((_, quantity), values), row in zip(rows.items(), panels, strict=True):
        sizes = values.group_by("label", maintain_order=True).agg(pl.col("value").abs().max())
        largest = sizes.with_row_index().sort("value", descending=True, maintain_order=True)
        labels = largest.head(len(PALETTE)).sort("index")["label"]
        tint = dict(zip(labels, PALETTE, strict=False))
        span = np.array([0, *values["value"].drop_nans().to_numpy()])
        pad = 0.05 * (np.ptp(span) or 1)
        for group, axes in zip(groups, row, strict=True):
            _lines(axes, values.filter(group=group), tint, named=row is panels[0])
            axes.set_ylim(span.min() - pad, span.max() + pad)
            axes.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
            axes.tick_params(labelleft=axes is row[0])
            canvas.label(axes, "Trial" * (row is panels[-1]), str(quantity) * (axes is row[0]))
            if row is panels[0]:
                canvas.heading(axes, group, pad=14)
        keys = [canvas.key(name[:16], color=colour) for name, colour in tint.items()]
        place = {"loc": "upper left", "bbox_to_anchor": (1.02, 1), "borderaxespad": 0}
        canvas.legend(row[-1], keys, fontsize=7, labelspacing=0.3, handlelength=1.2, **place)
    return figure


def _lines(axes: Axes, values: pl.DataFrame, tint: dict[str, str], named: bool) -> None:
    values = values.with_columns(x=pl.col("time").rank("dense"))
    x = pl.col("x")
    phases = values.group_by("phase", maintain_order=True).agg(first=x.min(), last=x.max())
    length = max(phases["last"], default=1)
    for (name,), line in values.partition_by("label", as_dict=True).items():
        if name in tint:
            last = {"marker": "o", "markersize": 2.5, "markevery": [-1]}  # often a lone probe
            y = np.full(line["x"][-1], np.nan)  # a gap wherever the label does not exist
            y[line["x"].to_numpy() - 1] = line["value"].to_numpy()
            axes.plot(np.arange(1, len(y) + 1), y, color=tint[name], linewidth=1.1, **last)  # type: ignore[arg-type]
    edges = {"color": FAINT, "linewidth": 0.5, "linestyles": ":"}
    across = axes.get_xaxis_transform()
    axes.vlines(phases["first"][1:] - 0.5, 0, 1, transform=across, **edges)  # type: ignore[arg-type]
    inches = canvas.size_of(axes)[0]
    for name, first, end in phases.iter_rows() if named else ():
        if (room := canvas.letters(inches * (end - first + 1) / length, 6.5)) >= 4:
            text = canvas.plain(name, room)
            axes.text((first + end) / 2, 1.02, text, size=6.5, color=FAINT, ha="center",
                      va="bottom", transform=across)  # fmt: skip
    axes.set_xlim(1 - 0.03 * length, 1.03 * length)
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
