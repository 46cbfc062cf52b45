"""Small SVG plots, for a page that has a thousand: matplotlib would take a minute over them.

Drawings of one protocol share a frame (titles, axes and labels), which the page holds once. The
page's style sheet gives the colours and dashes by class.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from vlab.brains.interface import Array

_LEFT, _GAP, _TOP, _BOTTOM, _HEIGHT = 44, 18, 24, 164, 204  # pixels
_LETTER, _ZOOM = 6.2, 1.2
_POINTS = 24  # of one curve; more would not show at this size


class Series(NamedTuple):
    """A curve over `x`, or one bar that stands over `label`."""

    x: Array
    colour: int
    dash: int = 0
    label: str = ""


class Panel(NamedTuple):
    title: str
    series: Sequence[Series]
    x_label: str = ""

    @property
    def bars(self) -> bool:
        return all(len(series.x) == 1 for series in self.series)

    @property
    def width(self) -> int:
        size = 24 * len(self.series) + 16 * len(_labels(self)) if self.bars else 170
        return round(max(size, min(len(self.title), 30) * _LETTER))


def frame(panels: Sequence[Panel], name: str) -> Markup:
    """Define what the drawings of these panels share, under the id `name`."""
    shapes = []
    for panel, left in zip(panels, _lefts(panels), strict=False):
        middle = left + panel.width // 2
        shapes += [
            _text(middle, _TOP - 10, panel.title[:30], "t"),
            Markup('<path class="axis" d="M{} {}V{}h{}"/>').format(
                left, _TOP, _BOTTOM, panel.width
            ),
        ]
        places = _places(panel, left)
        if panel.bars:
            for label, members in _labels(panel).items():
                centre = np.mean([places[index][0] for index in members])
                shapes.append(_text(round(centre), _BOTTOM + 14, label[:12]))
        else:
            x, at = np.concatenate([series.x for series in panel.series]), np.concatenate(places)
            shapes += [_text(at[i], _BOTTOM + 14, f"{x[i]:g}") for i in (x.argmin(), x.argmax())]
            shapes.append(_text(middle, _BOTTOM + 30, panel.x_label[:30]))
    return Markup('<svg class="frame"><g id="{}">{}</g></svg>').format(name, Markup().join(shapes))


def drawing(
    panels: Sequence[Panel],
    name: str,
    values: Sequence[Array],
    y_label: str,
    span: tuple[float, float] = (0, 1),
) -> Markup:
    """Draw one array of `values` for each series, in the frame `name`. The y axis covers `span`."""
    every = np.concatenate([*values, span])
    low, high = np.nanmin(every), np.nanmax(every)

    def height(y: Array) -> Array:
        return np.rint(_BOTTOM - (y - low) / (high - low or 1) * (_BOTTOM - _TOP - 4))

    lefts, remaining = _lefts(panels), iter(values)
    zero = int(height(np.zeros(1))[0])
    shapes = [f'<path class="zero" d="M{_LEFT} {zero}H{lefts[-1] - _GAP}"/>'] * int(low < 0)
    for panel, left in zip(panels, lefts, strict=False):
        for series, x in zip(panel.series, _places(panel, left), strict=True):
            y = height(next(remaining))
            shapes.append(_shape(series, x[~np.isnan(y)], y[~np.isnan(y)], zero, panel.bars))
    ticks = {float(end): height(np.array([end]))[0] for end in (*span, low, high)}
    kept: list[float] = []
    for tick, y in ticks.items():
        if all(abs(y - other) > 12 for other in kept):
            kept.append(y)
            shapes.append(_text(_LEFT - 4, int(y) + 4, f"{tick:.3g}", "e"))
    shapes.append(_text(-(_TOP + _BOTTOM) // 2, 10, y_label, "y"))
    return Markup(
        '<svg viewBox="0 0 {0} {1}" width="{5}" role="img" aria-label="{2}">'
        '<use href="#{3}"/>{4}</svg>'
    ).format(lefts[-1], _HEIGHT, y_label, name, Markup("".join(shapes)), round(lefts[-1] * _ZOOM))


def _shape(series: Series, x: Array, y: Array, zero: int, bar: bool) -> str:
    if not len(x):
        return ""
    if bar:
        top = y[0] - (y[0] == zero)  # a bar of no height still shows
        return f'<path class="c{series.colour} bar" d="M{x[0]:.0f} {zero}V{top:.0f}"/>'
    # Learning is fastest at first, so a long curve keeps more of its early points.
    kept = np.unique(np.rint(np.linspace(0, 1, _POINTS) ** 1.5 * (len(x) - 1)).astype(int))
    kept = kept if len(x) > _POINTS else np.arange(len(x))
    points = " ".join(map(str, np.column_stack([x[kept], y[kept]]).astype(int).ravel().tolist()))
    dot = "h1" * (len(x) == 1)
    return f'<path class="c{series.colour} d{series.dash}" d="M{points}{dot}"/>'


def _lefts(panels: Sequence[Panel]) -> list[int]:
    """Give each panel's left edge, and then the whole width."""
    return np.cumsum([_LEFT, *(panel.width + _GAP for panel in panels)]).tolist()


def _labels(panel: Panel) -> dict[str, list[int]]:
    members: dict[str, list[int]] = {}
    for index, series in enumerate(panel.series):
        members.setdefault(series.label, []).append(index)
    return members


def _places(panel: Panel, left: int) -> list[Array]:
    """Give each series its x in pixels. Bars of one label stand together."""
    if panel.bars:
        labels = _labels(panel)
        places: dict[int, int] = {}
        x = left + (panel.width - 24 * len(panel.series) - 16 * len(labels)) // 2 + 20
        for members in labels.values():
            places |= {index: x + 24 * order for order, index in enumerate(members)}
            x += 24 * len(members) + 16
        return [np.array([places[index]]) for index in range(len(panel.series))]
    every = np.concatenate([series.x for series in panel.series])
    scale = (panel.width - 12) / (np.ptp(every) or 1)
    return [np.rint(left + 6 + (series.x - every.min()) * scale) for series in panel.series]


def _text(x: int, y: int, text: str, style: str = "") -> Markup:
    kind = Markup(' class="{}"').format(style) if style else ""
    return Markup('<text x="{}" y="{}"{}>{}</text>').format(int(x), y, kind, text)
