"""Many small panels drawn straight onto a figure.

Matplotlib takes about 25 ms to make and draw one set of axes. Every report has dozens of panels of
a rat's insides, which as axes would take longer than all the rest of a run.
"""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from vlab.figures import canvas
from vlab.figures.canvas import INK, Box, Figure


class Sketch:
    """Gathers lines, dots and text. Places are in inches."""

    def __init__(self, figure: Figure) -> None:
        self._figure, self._inches = figure, canvas.in_inches(figure)
        self._lines: list[tuple[np.ndarray, Any, float]] = []
        self._dots: dict[Any, list[tuple[float, float]]] = {}

    def line(self, x: ArrayLike, y: ArrayLike, colour: Any, width: float) -> None:
        """Draw a line, with a gap at each NaN. `width` is in points."""
        self._lines.append((np.column_stack(np.broadcast_arrays(x, y)), to_rgba(colour), width))

    def dot(self, x: float, y: float, colour: Any) -> None:
        self._dots.setdefault(colour, []).append((x, y))

    def text(self, x: float, y: float, text: str, **style: Any) -> None:
        style = {"size": 7.5, "color": INK, "ha": "center", "va": "center_baseline", **style}
        self._figure.text(x, y, text, transform=self._inches, **style)

    def heading(self, box: Box, text: str, above: float = 0.06) -> None:
        title = canvas.plain(text, canvas.letters(box.width + 0.15, 9))
        self.text(box.x + box.width / 2, box.y + box.height + above, title, size=9, va="baseline")

    def finish(self) -> Figure:
        if self._lines:
            paths, colours, widths = zip(*self._lines, strict=True)
            lines = LineCollection(paths, colors=colours, linewidths=widths, transform=self._inches)
            self._figure.add_artist(lines)
        for colour, places in self._dots.items():
            x, y = zip(*places, strict=True)
            style: dict[str, Any] = {"linestyle": "", "marker": "o", "markersize": 2.5}
            self._figure.add_artist(Line2D(x, y, color=colour, transform=self._inches, **style))
        return self._figure
