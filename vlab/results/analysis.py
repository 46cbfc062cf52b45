"""The analysis of real animals: its tables, files and report."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import polars as pl

from vlab import __version__, reading
from vlab.analysis import across_groups
from vlab.analysis.anova import anova
from vlab.analysis.claim_tests import claim_tests
from vlab.analysis.summary import CELL, RAT, exact_mean, summarise
from vlab.design.protocol import Protocol, Score
from vlab.report import analysis as sections
from vlab.report import statistics
from vlab.report.page import Block, Bullets, Paragraph, Picture, fragment, page
from vlab.results.folder import PathLike, write_csv, write_json, writing

if TYPE_CHECKING:
    from vlab.figures.canvas import Figure

_FIGURE = "Group means in each phase"


@attrs.define(kw_only=True, slots=False, eq=False, repr=False)
class Analysis:
    """Tables and a figure, each made when first asked for. `folder` is where they were saved.

    trials: the data as they were read, in the columns of a run.
    notes: what was assumed, and what was left out and why.
    source: the files and the options for reading them, as JSON.
    """

    name: str
    trials: pl.DataFrame
    measure: str
    factors: tuple[str, ...]
    notes: tuple[str, ...]
    source: Mapping[str, Any]
    protocol: Protocol | None
    within: str
    across: tuple[tuple[str, ...], ...]
    scored: Mapping[str, Score]
    folder: Path | None = None

    @property
    def label(self) -> str:
        return f"analyze-{self.name}"

    def summary(self) -> pl.DataFrame:
        """Means over animals, by group, phase, context, cues and presentation."""
        return self._summary

    def means(self) -> pl.DataFrame:
        """The mean of the animals' own means, by group, phase and cues.

        Contexts are kept apart in the phases where an animal met more than one.
        """
        keys, response, context = CELL[:-1], pl.col("response"), pl.col("context")
        moves = (context.min() < context.max()).over(*RAT, "phase").any().over("phase")
        scored = self.trials.lazy().drop_nulls("response")
        scored = scored.with_columns(pl.when(moves).then(context))
        animals = scored.group_by(*keys, "subject").agg(exact_mean(response).alias("response"))
        means = summarise(animals.with_columns(presentation=1, prediction=pl.lit(None, pl.Float64)))
        return means.drop("presentation", "prediction")

    def stats(self) -> pl.DataFrame:
        """A mixed ANOVA of each phase, then those across phases."""
        return self._stats

    def claim_tests(self) -> pl.DataFrame:
        """A test and a confidence interval for each of the protocol's claims."""
        return self._claim_tests

    def scores(self) -> pl.DataFrame:
        """For each score, a one-way ANOVA and t tests: of pairs of groups, and against 0."""
        return self._scores

    def plot(
        self, *, title: str | None = None, size: tuple[float, float] | None = None
    ) -> "Figure":
        """Draw each phase that has scores. `size` is in inches."""
        from vlab.figures.experiment import experiment_figure

        return experiment_figure(
            _with_gaps(self._summary),
            self.trials.lazy(),
            self.measure,
            self.name if title is None else title,
            self.trials["phase"].unique().sort().to_list(),
            size,
        )

    def report(self) -> str:
        """The report, as one self-contained HTML page."""
        return self._page(self.plot().render())

    def save(self, out: PathLike | None = None, *, force: bool = False) -> Path:
        """Write the tables, the figure and the report into `out` or a new folder; return it."""
        with writing(out, self.label, force) as folder:
            self.write(folder.draft)
        return folder.final

    def write(self, folder: Path) -> None:
        """Write every file into a folder that has been claimed."""
        for table in (self.summary, self.means, self.stats, self.claim_tests, self.scores):
            if len(rows := table()):
                write_csv(rows, folder / f"{table.__name__}.csv")
        write_csv(self.trials, folder / "as_read.csv")
        (folder / "figure.png").write_bytes(png := self.plot().render())
        (folder / "report.html").write_text(self._page(png), encoding="utf-8")
        settings = {
            "format": reading.FORMAT,
            "vlab": __version__,
            "data": self.source,
            "measure": self.measure,
            "protocol": self.protocol and self.protocol.document,
            "within": self.within,
            "across": self.across,
            "score": list(self.scored),
            "notes": self.notes,
        }
        write_json(settings, folder / "analyze.json")

    def __repr__(self) -> str:
        return f"<Analysis of {self.name!r}>"

    def _repr_html_(self) -> str:
        blocks: list[Block] = [Picture(self.plot().render(dpi=100), _FIGURE)]
        if len(tests := self.claim_tests()):
            blocks.append(statistics.tests_table(tests))
        return fragment([*blocks, Bullets(self.notes)])

    def _page(self, png: bytes) -> str:
        simulated = self.trials["prediction"].count() > 0
        blocks: list[Block] = [
            Paragraph(sections.facts(self.trials, self.measure)),
            Picture(png, _FIGURE),
            *sections.how_read(self.notes, self.source.get("files", ())),
            *sections.means(self.means(), self.trials, self.measure),
            *statistics.blocks(self.stats(), self.claim_tests(), simulated=simulated),
        ]
        if self.protocol and self.protocol.claims:
            title = self.protocol.title
            blocks.append(Paragraph(f"The claims are those of the protocol “{title}”."))
        if self.scored:
            blocks += sections.scores(self.scores(), self.measure)
        return page(f"Analysis: {self.name}", blocks)

    @cached_property
    def _summary(self) -> pl.DataFrame:
        return summarise(self.trials.lazy())

    @cached_property
    def _stats(self) -> pl.DataFrame:
        trials, factors = self.trials.lazy(), self.factors
        across = (anova(trials, factors, "phase", phases) for phases in self.across)
        return pl.concat([anova(trials, factors, self.within), *across])

    @cached_property
    def _claim_tests(self) -> pl.DataFrame:
        claims = self.protocol.claims if self.protocol else ()
        return claim_tests(claims, self.trials.lazy(), self.measure)

    @cached_property
    def _scores(self) -> pl.DataFrame:
        tables = (
            across_groups.across_groups(self.trials.lazy(), score).select(
                pl.lit(text).alias("score"), pl.all()
            )
            for text, score in self.scored.items()
        )
        return pl.concat(
            [pl.DataFrame(schema={"score": pl.String, **across_groups.SCHEMA}), *tables]
        )


def _with_gaps(summary: pl.DataFrame) -> pl.DataFrame:
    """Put a row without a mean where presentations are skipped, so that no line bridges them."""
    step = pl.col("presentation")
    rows = summary.with_row_index("_row")
    before = rows.filter(step.shift(-1).over(CELL[:-1]) > step + 1)
    gaps = before.select("_row", *CELL[:-1], step + 1)
    return pl.concat([rows, gaps], how="diagonal").sort("_row", "presentation").drop("_row")
