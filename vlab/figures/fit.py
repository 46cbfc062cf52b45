"""Fits drawn over data, and profile likelihoods."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import FormatStrFormatter, LogLocator, MaxNLocator, NullLocator

from vlab.figures import canvas
from vlab.figures.canvas import DASHES, FAINT, INK, MARKERS, PALETTE, Figure
from vlab.figures.experiment import AXES, MAX_GROUPS, MAX_PHASES, MAX_STIMULI

_DEPTH = 10  # of log likelihood shown below the best


def fit_figure(curves: pl.DataFrame, brains: Sequence[str], measure: str, title: str) -> Figure:
    """Draw observed means as points and each brain's expected means as lines, a panel a phase."""
    moves = pl.col("context").n_unique().over("group", "phase") > 1
    cues = pl.col("cues").replace("", "no cue")
    stimulus = pl.when(moves).then(cues + " in " + pl.col("context")).otherwise(cues)
    every = curves.with_columns(pl.col("sem").fill_null(0), stimulus=stimulus)
    limits = {"phase": MAX_PHASES, "group": MAX_GROUPS, "stimulus": MAX_STIMULI}
    kept = {key: every[key].unique(maintain_order=True)[:n].to_list() for key, n in limits.items()}
    means = every.filter(pl.col(key).is_in(names) for key, names in kept.items())
    phases, groups, stimuli = (means[key].unique(maintain_order=True).to_list() for key in limits)

    def style(group: str | None, stimulus: str) -> dict[str, Any]:
        index = stimuli.index(stimulus)
        marker = {"marker": MARKERS[index % len(MARKERS)], "markersize": 3}
        if len(groups) == 1:
            return {"color": canvas.colours(len(stimuli))[index], **marker}
        colour = INK if group is None else canvas.colours(len(groups))[groups.index(group)]
        return {"color": colour, "linestyle": DASHES[index % len(DASHES)], **marker}

    tints = zip(groups, canvas.colours(len(groups)), strict=True)
    keys = [canvas.key(name, color=tint, linewidth=4) for name, tint in tints if len(groups) > 1]
    keys += [canvas.key(s, linewidth=1.2, **style(None, s)) for s in stimuli if len(stimuli) > 1]
    lengths = [int(means.filter(phase=name)["presentation"].to_numpy().max()) for name in phases]
    note = "Points are observed means ± SEM, and lines the means that the fitted brain expects."
    note += " A lower ratio is more fear." * (measure == "suppression")
    note += " Not all series are drawn; curves.csv has them." * (len(means) < len(every))
    figure, panels = canvas.grid(
        brains, [min(1.1 + 0.4 * np.sqrt(length), 4.2) for length in lengths],
        title=title, keys=keys, note=note, height=1.35 if len(brains) > 1 else 1.9,
    )  # fmt: skip
    measured, ticks = AXES[measure]
    top = max((means["response"] + means["sem"]).to_numpy().max(), ticks[-1])
    for brain, row in zip(brains, panels, strict=True):
        for phase, length, axes in zip(phases, lengths, row, strict=True):
            series = means.filter(brain=brain, phase=phase).partition_by("group", "stimulus")
            shifts = (np.arange(len(series)) + 0.5) / len(series) - 0.5
            for rows, shift in zip(series, shifts * (0.9 if length == 1 else 0.35), strict=True):
                look = style(rows["group"][0], rows["stimulus"][0])
                _series(axes, rows.sort("presentation"), shift, look, 0.4 / len(series))
            axes.set(
                xlim=(0.5 - 0.02 * length, 1.02 * length + 0.5), ylim=(-0.03 * top, 1.03 * top)
            )
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
            axes.tick_params(labelleft=axes is row[0])
            canvas.label(axes, "Presentation" * (row is panels[-1]), measured * (axes is row[0]))
            if row is panels[0]:
                canvas.heading(axes, phase)
    return figure


def _series(
    axes: Axes, rows: pl.DataFrame, shift: float, style: dict[str, Any], half: float
) -> None:
    x, mean, error, fitted = rows.select("presentation", "response", "sem", "fitted").to_numpy().T
    points: dict[str, Any] = style | {"linestyle": ""}
    lines: dict[str, Any] = style | {"marker": ""}
    axes.vlines(
        x + shift, mean - error, mean + error, color=style["color"], linewidth=0.7, alpha=0.6
    )
    axes.plot(x + shift, mean, **points, markeredgewidth=0, alpha=0.75)
    for run in np.split(np.arange(len(x)), np.flatnonzero(np.diff(x) > 1) + 1):
        ends = x[run] + ([-half, half] if len(run) == 1 else 0)  # a lone trial gets a dash
        line = np.broadcast_to(fitted[run], ends.shape)
        axes.plot(ends + shift, line, **lines, linewidth=1.4, zorder=3)


def profile_figure(profiles: pl.DataFrame, fits: pl.DataFrame, drop: float) -> Figure:
    """Draw each profile where it is near its top, with the interval shaded."""
    brains = profiles.partition_by("brain", maintain_order=True)
    note = "Relative to the maximum. The 95% interval is shaded."
    figure, panels = canvas.grid(
        [rows["brain"][0] for rows in brains],
        [1.9] * max(rows["parameter"].n_unique() for rows in brains),
        title="Profile likelihoods", note=note, height=1.05, gaps=(0.3, 0.55),
        margins=(0.15, 0.2, 0.55, 0.95),
    )  # fmt: skip
    for rows, row in zip(brains, panels, strict=True):
        parts = rows.partition_by("parameter", maintain_order=True)
        for axes in row[len(parts) :]:
            axes.remove()
        for part, axes in zip(parts, row, strict=False):
            x, height = part.select("value", "log_likelihood").to_numpy().T
            height = np.maximum(height - height.max(), -100 * _DEPTH)
            near = np.flatnonzero(height > -_DEPTH)
            shown = slice(max(near[0] - 1, 0), near[-1] + 2)
            name = part["parameter"][0]
            found = fits.filter(brain=part["brain"][0], parameter=name).row(0, named=True)
            axes.axvspan(found["low"], found["high"], color=PALETTE[0], alpha=0.13, linewidth=0)
            axes.axhline(-drop, color=FAINT, linewidth=0.7, linestyle=DASHES[1])
            axes.plot(x[shown], height[shown], color=PALETTE[0], linewidth=1.3)
            axes.xaxis.set_major_locator(MaxNLocator(4))
            if 0 < 100 * x[shown][0] < x[shown][-1]:
                axes.set_xscale("log")
                axes.xaxis.set_major_locator(LogLocator(numticks=4))
                axes.xaxis.set_minor_locator(NullLocator())
            axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
            axes.set_ylim(-_DEPTH, 0.6)
            axes.tick_params(labelleft=axes is row[0])
            canvas.label(axes, name, "Log likelihood" * (axes is row[0]))
    return figure
