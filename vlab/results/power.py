"""The results of a power analysis, their files and their report."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import polars as pl

from vlab import __version__, reading
from vlab.analysis.power import smallest_groups
from vlab.design.protocol import Protocol
from vlab.results.folder import PathLike, write_csv, write_json, writing
from vlab.results.record import RunRecord

if TYPE_CHECKING:
    from vlab.figures.canvas import Figure


@attrs.frozen(kw_only=True, eq=False, repr=False)
class Power:
    """`record` is the experiment at the largest size. `folder` is where the results were saved."""

    record: RunRecord
    subjects: tuple[int, ...]
    seeds: tuple[int, ...]  # one for each replication
    target: float
    _curve: pl.DataFrame
    _verdicts: pl.DataFrame
    _replications: pl.DataFrame
    folder: Path | None = None

    @property
    def protocol(self) -> Protocol:
        return self.record.protocol

    @property
    def notes(self) -> tuple[str, ...]:
        return self.record.notes

    def power(self) -> pl.DataFrame:
        """Power and its 95% interval, by brain, claim and the group sizes that were asked for."""
        return self._curve.filter(pl.col("subjects").is_in(self.subjects))

    def curve(self) -> pl.DataFrame:
        """The same at the sizes in between, from 2 up."""
        return self._curve

    def smallest(self) -> pl.DataFrame:
        """The smallest group that reaches the target, or null if none up to the largest does.

        `low` and `high` are its 95% interval. `verdict` is the claim's, on the brain's predictions.
        """
        found = smallest_groups(self._curve, self.target, len(self.seeds))
        return found.with_columns(self._verdicts["verdict"])

    def replications(self) -> pl.DataFrame:
        """Each replication's seed and outcome. `supported` is null where a test failed."""
        return self._replications

    def plot(self) -> "Figure":
        from vlab.figures.power import power_figure

        tested = self._verdicts.filter(pl.col("verdict") != "untestable")["claim"]
        curve = self._curve.filter(pl.col("claim").is_in(tested.implode()))
        return power_figure(curve, self.subjects, self.target, self.protocol.title)

    def report(self) -> str:
        """The report, as one self-contained HTML page."""
        return self._page(self.plot().render())

    def save(self, out: PathLike | None = None, *, force: bool = False) -> Path:
        """Write the tables, the figure and the report into `out` or a new folder; return it."""
        with writing(out, f"power-{self.protocol.name}", force) as folder:
            self.write(folder.draft)
        return folder.final

    def write(self, folder: Path) -> None:
        """Write every file into a folder that has been claimed."""
        for table in (self.power, self.curve, self.smallest, self.replications):
            write_csv(table(), folder / f"{table.__name__}.csv")
        (folder / "figure.png").write_bytes(png := self.plot().render())
        (folder / "report.html").write_text(self._page(png), encoding="utf-8")
        write_json(self.record.document, folder / "run.json")
        settings: dict[str, Any] = {"format": reading.FORMAT, "vlab": __version__}
        settings |= {"protocol": self.protocol.name, "seed": self.protocol.seed}
        settings |= {"subjects": self.subjects, "replications": len(self.seeds)}
        write_json(settings | {"target": self.target, "notes": self.notes}, folder / "power.json")

    def __repr__(self) -> str:
        return f"<Power of {self.protocol.name!r}, {len(self.seeds):,} replications>"

    def _repr_html_(self) -> str:
        from vlab.report import power
        from vlab.report.page import Paragraph, fragment

        blocks = power.answer(
            self.smallest(), self.target, self.subjects, self.plot().render(dpi=100)
        )
        return fragment([*blocks, *map(Paragraph, self.notes)])

    def _page(self, png: bytes) -> str:
        from vlab.report import power, sections
        from vlab.report.page import page

        blocks = [
            *sections.introduction(self.protocol),
            *power.answer(self.smallest(), self.target, self.subjects, png),
            *sections.notes(self.notes),
            *power.details(self.power(), self.seeds),
            *sections.design(self.protocol),
            *sections.parameters(self.record.agents, self.protocol.seed),
        ]
        return page(f"Power: {self.protocol.title}", blocks)
