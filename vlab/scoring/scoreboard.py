"""The results of `vlab score`."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import attrs
import polars as pl

from vlab import __version__, reading
from vlab.design.protocol import Protocol
from vlab.results.folder import PathLike, write_csv, write_json, writing
from vlab.scoring.catalogue import FAMILIES
from vlab.scoring.cells import Cell

if TYPE_CHECKING:
    from vlab.figures.canvas import Figure

VERDICTS = ("shown", "absent", "reversed", "undefined", "refused")
_PRECISION = {"error": pl.Float64, "rats": pl.Int64, "settled": pl.Boolean}
_SCOREBOARD = {
    **dict.fromkeys(("brain", "phenomenon", "verdict"), pl.String),
    "effect": pl.Float64,
    **_PRECISION,
    **dict.fromkeys(("family", "title"), pl.String),
}
_PUBLISHED = {
    **dict.fromkeys(("brain", "experiment"), pl.String),
    "r": pl.Float64,
    **_PRECISION,
    "points": pl.Int64,
    **dict.fromkeys(("protocol", "title"), pl.String),
}


class Row(NamedTuple):
    """One protocol, with its cells by brain."""

    protocol: Protocol
    family: str
    cells: Mapping[str, Cell]


@attrs.frozen(slots=False, eq=False, repr=False)
class Scoreboard:
    """Tables, figure and page, made when asked for. `folder` is where they were saved."""

    rows: Sequence[Row]
    agents: Sequence[Mapping[str, Any]]  # as in agent files
    seed: int
    folder: Path | None = None

    @property
    def brains(self) -> list[str]:
        return [agent["name"] for agent in self.agents]

    @cached_property
    def scoreboard(self) -> pl.DataFrame:
        """A verdict for each brain and phenomenon. `phenomenon` is the protocol's name."""
        rows = []
        for brain in self.brains:
            for protocol, family, cells in filter(lambda row: row.protocol.claims, self.rows):
                cell = cells[brain]
                *found, settled = cell.verdict or ("refused", None, None, True)
                rows.append(
                    (brain, protocol.name, *found, cell.rats, settled, family, protocol.title)
                )
        return pl.DataFrame(rows, _SCOREBOARD, orient="row").fill_nan(None)

    @cached_property
    def published(self) -> pl.DataFrame:
        """Each brain's correlation with each experiment's means; null if flat or refused."""
        rows = []
        for brain in self.brains:
            for protocol, _, cells in self.rows:
                if protocol.observed:
                    cell, points = cells[brain], len(protocol.observed.rows)
                    *found, settled = cell.fit or (None, None, True)
                    names = protocol.name, protocol.title
                    experiment = protocol.name.removeprefix("published/")
                    rows.append((brain, experiment, *found, cell.rats, settled, points, *names))
        return pl.DataFrame(rows, _PUBLISHED, orient="row").fill_nan(None)

    def totals(self) -> pl.DataFrame:
        """Count each brain's verdicts, and average its r over experiments of more than two points.

        Two points can only give 1 or -1. A missing r counts as 0, so that a brain gains nothing by
        predicting no pattern.
        """
        counts = [(pl.col("verdict") == name).sum().alias(name) for name in VERDICTS]
        verdicts = self.scoreboard.group_by("brain").agg(counts)
        rich = self.published.filter(pl.col("points") > 2)
        fits = rich.group_by("brain").agg(mean_r=pl.col("r").fill_null(0).mean())
        totals = pl.DataFrame({"brain": self.brains})
        for table in (verdicts, fits):
            totals = totals.join(table, on="brain", how="left", maintain_order="left")
        return totals.with_columns(pl.col(VERDICTS).fill_null(0).cast(pl.Int64))

    @property
    def notes(self) -> tuple[str, ...]:
        """Name the refusals, and the cells that the most rats did not settle."""
        notes = [
            f"{protocol.name} was refused by {cell.notes[0]}"
            for protocol, _, cells in self.rows
            for cell in cells.values()
            if not cell.rats
        ]
        close = self.scoreboard.filter(~pl.col("settled")).select("brain", "phenomenon").rows()
        if close:
            cells = ", ".join(f"{brain} on {phenomenon}" for brain, phenomenon in close)
            notes.append(f"Too near the margin to settle, and so counted as absent: {cells}.")
        return tuple(notes)

    def plot(self) -> "Figure":
        """Draw the matrix of verdicts and correlations."""
        from vlab.figures.scoreboard import scoreboard_figure

        families = self.scoreboard.with_columns(pl.col("family").replace(FAMILIES))
        return scoreboard_figure(families, self.published, self.totals())

    def report(self) -> str:
        """One self-contained HTML page, on which each cell opens its design and plot."""
        from vlab.scoring.page import report

        return report(self)

    def save(self, out: PathLike | None = None, *, force: bool = False) -> Path:
        """Write the tables, the figure and the page into `out` or a new folder; return it."""
        with writing(out, "score", force) as folder:
            self.write(folder.draft)
        return folder.final

    def write(self, folder: Path) -> None:
        """Write into a folder that has been claimed."""
        write_csv(self.scoreboard, folder / "scoreboard.csv")
        write_csv(self.published, folder / "published.csv")
        write_csv(self.totals(), folder / "totals.csv")
        (folder / "scoreboard.png").write_bytes(self.plot().render())
        (folder / "report.html").write_text(self.report(), encoding="utf-8")
        settings = {
            "format": reading.FORMAT,
            "vlab": __version__,
            "seed": self.seed,
            "agents": self.agents,
            "protocols": {row.protocol.name: row.protocol.document for row in self.rows},
        }
        write_json(settings, folder / "score.json")

    def __repr__(self) -> str:
        return f"<Scoreboard of {', '.join(self.brains)} on {len(self.rows)} protocols>"

    def _repr_png_(self) -> bytes:
        return self.plot().render(dpi=100)
