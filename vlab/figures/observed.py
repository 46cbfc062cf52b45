"""A study's means beside each brain's predictions."""

import numpy as np
import polars as pl
from matplotlib.ticker import MaxNLocator

from vlab.design.protocol import Observed
from vlab.figures import canvas
from vlab.figures.canvas import MARKERS, Figure

_ACROSS = 5


def observed_figure(
    observed: Observed, compared: pl.DataFrame, correlations: pl.DataFrame, title: str = ""
) -> Figure:
    """Draw the observed means and then each brain: curves over `x`, or else a bar for each."""
    brains = compared.partition_by("brain", as_dict=True)
    fits = dict(correlations.select("brain", "r").iter_rows())
    shown = [("observed", next(iter(brains.values())), "observed")]
    for (brain,), rows in brains.items():
        r = "r undefined" if fits.get(brain) is None else f"r = {fits[brain]:.2f}"
        shown.append((f"{brain}: {r}", rows, "prediction"))
    names = compared["series"].unique(maintain_order=True).to_list()
    tint = dict(zip(names, canvas.colours(len(names)), strict=True))
    curves = compared["x"].null_count() == 0 and compared["x"].n_unique() > 1
    falls = " Its axis is reversed, so that up is more conditioning." * (observed.falls and curves)
    falls += " A lower bar is more conditioning." * (observed.falls and not curves)
    across = min(_ACROSS, len(shown))
    figure, panels = canvas.grid(
        [""] * -(-len(shown) // across),
        [1.55] * across,
        title=title,
        keys=[canvas.key(name, color=colour, linewidth=4) for name, colour in tint.items()],
        note=f"Observed: {observed.measure}.{falls} Each brain's panel has its mean predictions.",
        gaps=(0.42, 0.75),
        margins=(0.35, 0.15, 0.55, 0.55),
    )
    flat = [axes for row in panels for axes in row]
    for axes, (name, rows, column) in zip(flat, shown, strict=False):
        if curves:
            for index, series in enumerate(names):
                line = rows.filter(series=series).sort("x")
                marker = MARKERS[index % len(MARKERS)]
                axes.plot(line["x"], line[column], color=tint[series], marker=marker,
                          markersize=2.4, linewidth=1.1)  # fmt: skip
            axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
            axes.yaxis.set_inverted(observed.falls and column == "observed")
            canvas.label(axes, observed.x)
        else:
            colours = [tint[series] for series in rows["series"]]
            axes.bar(np.arange(len(rows)), rows[column].to_numpy(), color=colours, alpha=0.8)
            axes.set_xticks([])
        if column == "prediction":
            span = np.array([0, 1, *rows[column].drop_nulls()])
            axes.set_ylim(span.min() - 0.03, span.max() + 0.03)
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        canvas.heading(axes, name)
    for axes in flat[len(shown) :]:
        axes.remove()
    return figure
