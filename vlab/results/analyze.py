"""The analysis of real animals: its tables, files and report."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import attrs
import polars as pl

from vlab.analysis import across_groups
from vlab.analysis.anova import anova
from vlab.analysis.claim_tests import claim_tests
from vlab.analysis.summary import CELL, RAT, exact_mean, summarise
from vlab.design.protocol import Protocol, Score
from vlab.report import analysis as sections
from vlab.report import statistics
from vlab.report.page import Block, Paragraph, Picture, page
from vlab.results.base import Base, Pictures, Tables, by_name, once

if TYPE_CHECKING:
    from vlab.figures.canvas import Figure

_FIGURE = "Group means in each phase"


@attrs.define(kw_only=True, slots=False, eq=False, repr=False)
class Analysis(Base):
    """Tables and a figure, each made when first asked for.

    trials: the data as they were read, in the columns of a run.
    reading: the files and the options for reading them, as JSON.
    """

    command = "analyze"

    name: str
    trials: pl.DataFrame
    measure: str
    factors: tuple[str, ...]
    _notes: tuple[str, ...]
    reading: Mapping[str, Any]
    protocol: Protocol | None
    within: str
    across: tuple[tuple[str, ...], ...]
    scored: Mapping[str, Score]

    @property
    def notes(self) -> tuple[str, ...]:
        """What was assumed, and what was left out and why."""
        return self._notes

    @once
    def summary(self) -> pl.DataFrame:
        """Means over animals, by group, phase, context, cues and presentation."""
        return summarise(self.trials.lazy())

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

    @once
    def stats(self) -> pl.DataFrame:
        """A mixed ANOVA of each phase, then those across phases."""
        trials, factors = self.trials.lazy(), self.factors
        across = (anova(trials, factors, "phase", phases) for phases in self.across)
        return pl.concat([anova(trials, factors, self.within), *across])

    @once
    def claim_tests(self) -> pl.DataFrame:
        """A test and a confidence interval for each of the protocol's claims."""
        claims = self.protocol.claims if self.protocol else ()
        return claim_tests(claims, self.trials.lazy(), self.measure)

    @once
    def scores(self) -> pl.DataFrame:
        """For each score, a one-way ANOVA and t tests: of pairs of groups, and against 0."""
        tables = [pl.DataFrame(schema={"score": pl.String, **across_groups.SCHEMA})]
        for text, score in self.scored.items():
            tests = across_groups.across_groups(self.trials.lazy(), score)
            tables.append(tests.select(pl.lit(text).alias("score"), pl.all()))
        return pl.concat(tables)

    def plot(
        self, *, title: str | None = None, size: tuple[float, float] | None = None
    ) -> "Figure":
        """Draw each phase that has scores. `size` is in inches."""
        from vlab.figures.experiment import experiment_figure

        return experiment_figure(
            _with_gaps(self.summary()),
            self.trials.lazy(),
            self.measure,
            self.name if title is None else title,
            self.trials["phase"].unique().sort().to_list(),
            size,
        )

    def __repr__(self) -> str:
        return f"<Analysis of {self.name!r}>"

    def _label(self) -> str:
        return f"analyze-{self.name}"

    def _tables(self) -> Tables:
        methods = self.summary, self.means, self.stats, self.claim_tests, self.scores
        return {**by_name(*methods, empty=False), "as_read": self.trials}

    def _page(self, pictures: Pictures) -> str:
        simulated = self.trials["prediction"].count() > 0
        blocks: list[Block] = [
            Paragraph(sections.facts(self.trials, self.measure)),
            Picture(pictures["figure"], _FIGURE),
            *sections.how_read(self.notes, self.sources),
            *sections.means(self.means(), self.trials, self.measure),
            *statistics.blocks(self.stats(), self.claim_tests(), simulated=simulated),
        ]
        if self.protocol and self.protocol.claims:
            title = self.protocol.title
            blocks.append(Paragraph(f"The claims are those of the protocol “{title}”."))
        if self.scored:
            blocks += sections.scores(self.scores(), self.measure)
        return page(f"Analysis: {self.name}", blocks)

    def _settings(self) -> dict[str, Any]:
        return {
            "data": self.reading,
            "measure": self.measure,
            "protocol": self.protocol and self.protocol.document,
            "within": self.within,
            "across": self.across,
            "score": list(self.scored),
            "notes": self.notes,
        }

    def _glance(self) -> list[Block]:
        tests = [statistics.tests_table(self.claim_tests())] if len(self.claim_tests()) else []
        return [self._thumbnail(_FIGURE), *tests]


def _with_gaps(summary: pl.DataFrame) -> pl.DataFrame:
    """Put a row without a mean where presentations are skipped, so that no line bridges them."""
    step = pl.col("presentation")
    rows = summary.with_row_index("_row")
    before = rows.filter(step.shift(-1).over(CELL[:-1]) > step + 1)
    gaps = before.select("_row", *CELL[:-1], step + 1)
    return pl.concat([rows, gaps], how="diagonal").sort("_row", "presentation").drop("_row")
