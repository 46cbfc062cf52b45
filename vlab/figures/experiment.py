"""The main figure: a panel for each phase and a row for each brain."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from attrs import evolve, frozen
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from vlab.figures import canvas
from vlab.figures.canvas import DASHES, INK, MARKERS, Figure

MAX_PHASES, MAX_GROUPS, MAX_STIMULI, MAX_POINTS = 12, 24, 12, 40
AXES = {
    "freezing": ("Freezing (%)", (0, 50, 100)),
    "suppression": ("Suppression ratio", (0, 0.25, 0.5)),
    "prediction": ("Prediction", (0, 0.5, 1)),
}
_LEFT, _RIGHT = 0.95, 0.2
_SERIES = ["group", "context", "cues"]


@frozen
class _Phase:
    """A column of panels. Its series have a `stimulus`: the cues, and the context if it varies."""

    name: str
    series: dict[tuple[str, str, str], str]
    stimuli: list[str]
    length: int
    width: float  # inches


def experiment_figure(
    summary: pl.DataFrame,
    trials: pl.LazyFrame,
    measure: str,
    title: str = "",
    phases: Sequence[str] | None = None,
    size: tuple[float, float] | None = None,
) -> Figure:
    """Draw group means with their standard errors; a single test gets bars and each rat's point.

    `measure` is "freezing" or "suppression", or "prediction" for the brains' own noiseless output.
    `phases` gives the panels and their order. `size` is (width, height) in inches; the figure is
    larger only if its panels would be too small to read.
    """
    column = "prediction" if measure == "prediction" else "response"
    error = pl.lit(0.0) if measure == "prediction" else pl.col("sem").fill_null(0)
    means = summary.with_columns(mean=pl.col(column), error=error)
    brains, groups = (
        means[key].unique(maintain_order=True).to_list() for key in ("brain", "group")
    )
    scored = means.drop_nulls("mean").filter(pl.col("group").is_in(groups[:MAX_GROUPS]))
    present = scored["phase"].unique(maintain_order=True).to_list()
    names = [name for name in phases or present if name in present]
    columns = [_phase(name, scored.filter(phase=name)) for name in _ends(names, MAX_PHASES)]
    if size:
        room = size[0] - _LEFT - _RIGHT - canvas.GAPS[0] * (len(columns) - 1)
        scale = max(room / sum(phase.width for phase in columns), 0.55)
        columns = [evolve(phase, width=phase.width * scale) for phase in columns]
    points = _points(trials, [phase.name for phase in columns if phase.length == 1], column)
    breaks = _session_breaks(trials)
    tint = dict(zip(groups, canvas.colours(min(len(groups), MAX_GROUPS)), strict=False))

    notes = [_caption(scored, measure, any(phase.length == 1 for phase in columns))]
    notes += ["Grey lines divide sessions."] * any(p.name in breaks for p in columns)
    crowded = any(len(phase.stimuli) == MAX_STIMULI for phase in columns)
    if len(names) > MAX_PHASES or len(groups) > MAX_GROUPS or crowded:
        notes.append(
            f"At most {MAX_PHASES} phases, {MAX_GROUPS} groups and {MAX_STIMULI} sets of cues "
            "are drawn; the summary has them all."
        )
    key_rows = max(_key_rows(phase) for phase in columns)
    figure, panels = canvas.grid(
        brains,
        [phase.width for phase in columns],
        title=title,
        keys=[canvas.key(g, color=c, linewidth=4) for g, c in tint.items() if len(groups) > 1],
        note=" ".join(notes),
        height=1.35 if len(brains) > 1 else 1.9,
        margins=(0.36 + 0.15 * key_rows, _RIGHT, 0.68, _LEFT),
        size=size,
    )
    name, ticks = AXES[measure]
    cells = means.partition_by("brain", "phase", as_dict=True)
    for brain, row in zip(brains, panels, strict=True):
        limits = _limits(scored.filter(brain=brain), points.filter(brain=brain), ticks[-1])
        for phase, axes in zip(columns, row, strict=True):
            bottom, first = row is panels[-1], axes is row[0]
            here = cells.get((brain, phase.name), means.clear())
            axes.set_ylim(limits)
            if limits[1] - limits[0] < 2.1 * ticks[-1]:
                axes.set_yticks(ticks)
            if phase.length == 1:
                _bars(axes, phase, here, points.filter(brain=brain, phase=phase.name), tint, bottom)
            else:
                _curves(axes, phase, here, tint)
                if phase.name in breaks:
                    axes.vlines(
                        breaks[phase.name], *limits, color="#CCCCCC", linewidth=0.6, zorder=0
                    )
            axes.tick_params(labelleft=first)
            canvas.label(axes, "Presentation" * (bottom and phase.length > 1), name * first)
            if row is panels[0]:
                canvas.heading(axes, phase.name, pad=5 + 10.8 * key_rows)
                _stimulus_legend(axes, phase, tint)
    return figure


def _phase(name: str, means: pl.DataFrame) -> _Phase:
    rows = means.select(_SERIES).unique(maintain_order=True)
    moves = rows.select("group", "context").n_unique() > rows["group"].n_unique()
    series = {row: (row[2] or "no cue") + f" in {row[1]}" * moves for row in rows.iter_rows()}
    stimuli = list(dict.fromkeys(series.values()))[:MAX_STIMULI]
    kept = {row: stimulus for row, stimulus in series.items() if stimulus in stimuli}
    length = int(means["presentation"].to_numpy().max())
    if length == 1:
        width = np.clip(0.3 * len(kept) + 0.15 * len(stimuli) + 0.3, 1, 4)
    else:
        width = np.clip(0.9 + 0.3 * np.sqrt(length), 1.3 + 0.2 * len(stimuli), 4.2)
    return _Phase(name, kept, stimuli, length, float(width))


def _ends(names: list[str], most: int) -> list[str]:
    """Keep the first and last phases of too many, since the test is usually at the end."""
    return names if len(names) <= most else names[: most // 2] + names[-most // 2 :]


def _points(trials: pl.LazyFrame, phases: list[str], column: str) -> pl.DataFrame:
    tested = trials.filter(pl.any_horizontal(False, *(pl.col("phase") == p for p in phases)))
    firsts = pl.col(column).drop_nulls().head(MAX_POINTS).alias("value")
    chosen = tested.group_by("brain", "phase", *_SERIES, maintain_order=True).agg(firsts)
    return chosen.explode("value").drop_nulls("value").cast({pl.Enum: pl.String}).collect()


def _session_breaks(trials: pl.LazyFrame) -> dict[str, np.ndarray]:
    """Find where sessions start, in phases where that is the same presentation for every curve."""
    later = trials.head(500_000).filter(pl.col("session") > 1)  # the first rats tell it all
    starts = later.group_by("phase", "session", *_SERIES).agg(pl.col("presentation").min())
    phases = starts.select("phase", "session", "presentation").unique().collect()
    return {
        str(name): np.sort(rows["presentation"]) - 0.5
        for (name,), rows in phases.partition_by("phase", as_dict=True).items()
        if len(rows) == rows["session"].n_unique() <= 30
    }


def _caption(means: pl.DataFrame, measure: str, bars: bool) -> str:
    sizes = means["n"].to_numpy()
    n = f"{sizes.min():,}" + f" to {sizes.max():,}" * int(sizes.max() > sizes.min())
    text = f"Means{' ± SEM' * (measure != 'prediction')}, n = {n} per group."
    if bars:
        some = f" (the first {MAX_POINTS})" if sizes.max() > MAX_POINTS else ""
        text += f" Points are single animals{some}."
    return text + " A lower ratio is more fear." * (measure == "suppression")


def _limits(means: pl.DataFrame, points: pl.DataFrame, top: float) -> tuple[float, float]:
    mean, error = means["mean"].to_numpy(), means["error"].to_numpy()
    values = np.concatenate([mean, (mean + error).clip(max=max(top, 1)), points["value"], [0, top]])
    pad = 0.035 * np.ptp(values)
    return values.min() - pad, values.max() + pad


def _style(phase: _Phase, stimulus: str, group: str | None, tint: dict[str, Any]) -> dict[str, Any]:
    """Groups differ in colour, stimuli in line and marker; a lone group's stimuli in colour."""
    index = phase.stimuli.index(stimulus)
    marker = MARKERS[index % len(MARKERS)] if phase.length <= 25 else ""
    if len(tint) == 1:
        return {"color": canvas.colours(len(phase.stimuli))[index], "marker": marker}
    colour = INK if group is None else tint[group]
    return {"color": colour, "linestyle": DASHES[index % len(DASHES)], "marker": marker}


def _curves(axes: Axes, phase: _Phase, means: pl.DataFrame, tint: dict[str, Any]) -> None:
    for series, rows in means.partition_by(_SERIES, as_dict=True).items():
        if series in phase.series:
            style = _style(phase, phase.series[series], series[0], tint)
            x, mean, error = (rows[key].to_numpy() for key in ("presentation", "mean", "error"))
            if len(x) == 1 or np.isnan(mean).any():
                style["marker"] = style["marker"] or "o"  # a point without neighbours has no line
            if error.any():
                band = {"color": style["color"], "alpha": 0.18, "linewidth": 0}
                axes.fill_between(x, mean - error, mean + error, **band)
            axes.plot(x, mean, linewidth=1.2, markersize=2.4, **style)
    axes.set_xlim(1 - 0.04 * phase.length, 1.04 * phase.length)
    steps = MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]).tick_values(0, phase.length)
    axes.set_xticks([1, *(int(step) for step in steps if 1 < step <= phase.length)])


def _bars(
    axes: Axes,
    phase: _Phase,
    means: pl.DataFrame,
    points: pl.DataFrame,
    tint: dict[str, Any],
    bottom: bool,
) -> None:
    order = sorted(phase.series, key=lambda series: phase.stimuli.index(phase.series[series]))
    cluster = np.array([phase.stimuli.index(phase.series[series]) for series in order])
    x = np.arange(len(order)) + 0.5 * cluster * (len(tint) > 1)
    found = {row[:3]: row[3:] for row in means.select(*_SERIES, "mean", "error").iter_rows()}
    mean, error = np.array([found.get(series, (None, 0)) for series in order], float).T
    colours = [_style(phase, phase.series[series], series[0], tint)["color"] for series in order]
    axes.bar(x, mean, 0.78, color=colours, alpha=0.75)
    axes.vlines(x, mean - error, mean + error, color=INK, linewidth=1.2, zorder=4)
    places = dict(zip(order, x, strict=True))
    rats = points.select(*_SERIES, "value").iter_rows()
    dots = np.array([(places[row[:3]], row[3]) for row in rats if row[:3] in places])
    if len(dots):
        jitter = (np.arange(len(dots)) * 0.618 % 1 - 0.5) * 0.52  # evenly spread, and repeatable
        dot = {"markerfacecolor": "white", "markeredgecolor": INK, "markeredgewidth": 0.45}
        axes.plot(dots[:, 0] + jitter, dots[:, 1], "o", markersize=2.4, **dot)  # type: ignore[arg-type]
    axes.set_xlim(-0.65, x[-1] + 0.65)
    if len(phase.stimuli) > 1 or len(tint) == 1:
        ticks = [x[cluster == index].mean() for index in range(len(phase.stimuli))]
        names = phase.stimuli
    else:
        ticks, names = list(x), [series[0] for series in order]
    if max(map(len, names)) < canvas.letters(phase.width / len(names), 7.5):
        axes.set_xticks(ticks, [canvas.plain(name) for name in names])
    else:
        slanted = [canvas.plain(name, 13) * bottom for name in names]
        axes.set_xticks(ticks, slanted, rotation=35, ha="right", rotation_mode="anchor")


def _keys_across(phase: _Phase) -> int:
    longest = min(max(map(len, phase.stimuli)), 20)
    return max(1, int((phase.width + 0.15) / (0.36 + 0.06 * longest)))


def _key_rows(phase: _Phase) -> int:
    return -(-len(phase.stimuli) // _keys_across(phase)) if phase.length > 1 else 1


def _stimulus_legend(axes: Axes, phase: _Phase, tint: dict[str, Any]) -> None:
    """Name the stimuli between a panel and its title."""
    if len(phase.stimuli) == 1:
        name = canvas.plain(phase.stimuli[0], canvas.letters(phase.width, 7.5))
        place = {"ha": "center", "va": "bottom", "transform": axes.transAxes}
        axes.text(0.5, 1.025, name, size=7.5, color=canvas.FAINT, **place)  # type: ignore[arg-type]
    elif phase.length > 1:
        keys = [
            canvas.key(name[:20], linewidth=1.2, markersize=2.4, **_style(phase, name, None, tint))
            for name in phase.stimuli
        ]
        canvas.legend(
            axes, keys, loc="lower center", bbox_to_anchor=(0.5, 1.01), ncols=_keys_across(phase),
            fontsize=7.5, borderaxespad=0, borderpad=0, handletextpad=0.4, columnspacing=0.9,
            labelspacing=0.4,
        )  # fmt: skip
