"""The results of `vlab reproduce`."""

from collections.abc import Mapping
from typing import Any

import attrs
import polars as pl

from vlab import reading
from vlab.design import describe
from vlab.figures.canvas import Figure
from vlab.figures.paper import paper_figure
from vlab.papers.layouts import FIGURES, paper_of
from vlab.reading import Place
from vlab.report import sections
from vlab.report.page import (
    Block,
    Bullets,
    Folded,
    Heading,
    Paragraph,
    Picture,
    crossed,
    page,
)
from vlab.results.base import Base, Pictures, Tables, by_name
from vlab.results.run import Results
from vlab.saving.folder import file_name
from vlab.workers import Progress, in_order


@attrs.define(kw_only=True, slots=False, eq=False, repr=False)
class Reproduction(Base):
    """`runs` holds each figure's run by its protocol's name."""

    command = "reproduce"

    runs: Mapping[str, Results]
    _drawn: dict[str, bytes] = attrs.field(factory=dict, init=False)

    def claims(self) -> pl.DataFrame:
        """Which of the papers' claims hold for which brain."""
        return pl.concat(run.claims() for run in self.runs.values())

    def summary(self) -> pl.DataFrame:
        """The means behind every figure."""
        return pl.concat(
            run.summary().select(pl.lit(name).alias("protocol"), pl.all())
            for name, run in self.runs.items()
        )

    def totals(self) -> pl.DataFrame:
        """Count, for each paper and brain, the claims that hold and those that could be judged."""
        paper = pl.col("protocol").str.split("/").list.first().alias("paper")
        counts = {"hold": pl.col("holds").sum(), "judged": pl.col("effect").count()}
        return self.claims().group_by(paper, "brain", maintain_order=True).agg(**counts)

    @property
    def notes(self) -> tuple[str, ...]:
        """Name the claims that fail under a paper's own model."""
        return tuple(
            f"{row['brain']} fails a claim of its own paper in {row['protocol']}: {row['claim']}."
            for row in self.claims().filter(~pl.col("holds")).iter_rows(named=True)
            if row["brain"] == paper_of(row["protocol"]).brain
        )

    def plot(self, figure: str | None = None) -> Figure:
        """Draw one figure, named as in "gershman2010/figure2"; by default the first."""
        wanted = next(iter(self.runs)) if figure is None else figure
        name = reading.known(wanted, Place("plot"), "figure", self.runs)
        run, panels = self.runs[name], FIGURES[name]
        title = f"{run.protocol.source.partition(', after')[0]}: {run.protocol.title}"
        insides = run.insides() if any(panel.inside for panel in panels) else pl.DataFrame()
        return paper_figure(title, panels, run.summary(), insides, run.claims())

    def draw(self, progress: Progress | None = None) -> dict[str, bytes]:
        """Give every figure as a PNG."""
        missing = [name for name in self.runs if name not in self._drawn]
        drawn = in_order(lambda name: self.plot(name).render(), missing, 1, progress)
        self._drawn.update(zip(missing, drawn, strict=True))
        return self._drawn

    def overview(self) -> describe.Table:
        """Lay out the totals, as papers by brains."""
        totals = self.totals()
        cells = [(paper, brain, f"{n} of {judged}") for paper, brain, n, judged in totals.rows()]
        return crossed(["claims that hold"], cells, totals["brain"])

    def __repr__(self) -> str:
        return f"<Reproduction of {len(self.runs)} figures>"

    def _tables(self) -> Tables:
        return by_name(self.claims, self.summary)

    def _pictures(self) -> Pictures:
        return {file_name(name): png for name, png in self.draw().items()}

    def _page(self, pictures: Pictures) -> str:
        blocks: list[Block] = [
            Paragraph(
                "Each figure comes from a bundled protocol, which vlab run also takes. Its "
                "claims are the paper's, judged on mean predictions; in brackets is the difference "
                "between a claim's two sides."
            ),
            self.overview(),
            Bullets(self.notes),
        ]
        last = None
        for name, run in self.runs.items():
            protocol, paper = run.protocol, paper_of(name)
            if paper is not last:
                blocks += [Heading(paper.citation), Paragraph(paper.about)]
            last = paper
            design = [*sections.introduction(protocol), describe.design_table(protocol)]
            blocks += [
                Picture(pictures[file_name(name)], f"{protocol.source}: {protocol.title}"),
                Folded(f"Design of {name}", [*design, describe.timeline(protocol)]),
                Folded("Claims in numbers", [sections.verdicts(run.claims()), Bullets(run.notes)]),
            ]
        blocks += sections.parameters(self._agents, self._seed)
        return page("The papers' figures, reproduced", blocks)

    def _settings(self) -> dict[str, Any]:
        protocols = {name: run.protocol.document for name, run in self.runs.items()}
        return {"seed": self._seed, "agents": self._agents, "protocols": protocols}

    def _glance(self) -> list[Block]:
        return [self.overview(), *(Picture(png, name) for name, png in self.draw().items())]

    @property
    def _agents(self) -> list[Mapping[str, object]]:
        agents = (agent for run in self.runs.values() for agent in run.record.agents)
        return list({agent["name"]: agent for agent in agents}.values())

    @property
    def _seed(self) -> int:
        return next(iter(self.runs.values())).protocol.seed
