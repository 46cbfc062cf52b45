"""The results of `vlab reproduce`."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import attrs
import polars as pl

from vlab import __version__, reading
from vlab.design import describe
from vlab.figures.canvas import Figure
from vlab.figures.paper import Panel, paper_figure
from vlab.papers.layouts import PAPERS
from vlab.reading import Place
from vlab.report import sections
from vlab.report.page import Block, Bullets, Folded, Heading, Paragraph, Picture, fragment, page
from vlab.results.folder import PathLike, file_name, write_csv, write_json, writing
from vlab.results.results import Results
from vlab.workers import Progress, in_order

FIGURES: dict[str, tuple[Panel, ...]] = {
    f"{folder}/figure{number}": panels
    for folder, paper in PAPERS.items()
    for number, panels in enumerate(paper.figures, 1)
}
"""Each figure's panels, by the name of its protocol."""


@attrs.frozen(slots=False, eq=False, repr=False)
class Reproduction:
    """`runs` holds each figure's run by its protocol's name. `folder` is where they were saved."""

    runs: Mapping[str, Results]
    folder: Path | None = None
    _pictures: dict[str, bytes] = attrs.field(factory=dict)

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

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """Name the claims that fail under a paper's own model."""
        return tuple(
            f"{row['brain']} fails a claim of its own paper in {row['protocol']}: {row['claim']}."
            for row in self.claims().filter(~pl.col("holds")).iter_rows(named=True)
            if row["brain"] == PAPERS[_paper(row["protocol"])].brain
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
        missing = [name for name in self.runs if name not in self._pictures]
        drawn = in_order(lambda name: self.plot(name).render(), missing, 1, progress)
        self._pictures.update(zip(missing, drawn, strict=True))
        return self._pictures

    def report(self) -> str:
        """The report, as one self-contained HTML page."""
        blocks: list[Block] = [
            Paragraph(
                "Each figure comes from a bundled protocol, which vlab run also takes. Its "
                "claims are the paper's, judged on mean predictions; in brackets is the difference "
                "between a claim's two sides."
            ),
            totals_table(self),
            Bullets(self.notes),
        ]
        last = None
        for name, run in self.runs.items():
            protocol, paper = run.protocol, PAPERS[_paper(name)]
            if paper is not last:
                blocks += [Heading(paper.citation), Paragraph(paper.about)]
            last = paper
            design = [*sections.introduction(protocol), describe.design_table(protocol)]
            blocks += [
                Picture(self.draw()[name], f"{protocol.source}: {protocol.title}"),
                Folded(f"Design of {name}", [*design, describe.timeline(protocol)]),
                Folded("Claims in numbers", [sections.verdicts(run.claims()), Bullets(run.notes)]),
            ]
        blocks += sections.parameters(self._agents, self._seed)
        return page("The papers' figures, reproduced", blocks)

    def save(self, out: PathLike | None = None, *, force: bool = False) -> Path:
        """Write the figures, tables and report into `out` or a new folder; return it."""
        with writing(out, "reproduce", force) as folder:
            self.write(folder.draft)
        return folder.final

    def write(self, folder: Path) -> None:
        """Write into a folder that has been claimed."""
        for name, png in self.draw().items():
            (folder / f"{file_name(name)}.png").write_bytes(png)
        write_csv(self.claims(), folder / "claims.csv")
        write_csv(self.summary(), folder / "summary.csv")
        (folder / "report.html").write_text(self.report(), encoding="utf-8")
        settings = {
            "format": reading.FORMAT,
            "vlab": __version__,
            "seed": self._seed,
            "agents": self._agents,
            "protocols": {name: run.protocol.document for name, run in self.runs.items()},
        }
        write_json(settings, folder / "reproduce.json")

    def __repr__(self) -> str:
        return f"<Reproduction of {len(self.runs)} figures>"

    def _repr_html_(self) -> str:
        blocks: list[Block] = [totals_table(self), Bullets(self.notes)]
        blocks += [Picture(png, name) for name, png in self.draw().items()]
        return fragment(blocks)

    @property
    def _agents(self) -> list[Mapping[str, object]]:
        agents = (agent for run in self.runs.values() for agent in run.record.agents)
        return list({agent["name"]: agent for agent in agents}.values())

    @property
    def _seed(self) -> int:
        return next(iter(self.runs.values())).protocol.seed


def totals_table(reproduction: Reproduction) -> describe.Table:
    """Lay out papers by brains."""
    totals = reproduction.totals()
    brains = totals["brain"].unique(maintain_order=True).to_list()
    cells: dict[str, dict[str, str]] = {}
    for paper, brain, hold, judged in totals.iter_rows():
        cells.setdefault(paper, {})[brain] = f"{hold} of {judged}"
    rows = [[paper, *(row.get(brain, "") for brain in brains)] for paper, row in cells.items()]
    return describe.Table(["claims that hold", *brains], rows)


def _paper(figure: str) -> str:
    return figure.partition("/")[0]
