"""A run's files and its report."""

from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from vlab.report import sections, statistics
from vlab.report.page import Block, Heading, Paragraph, Picture, fragment, page, table
from vlab.results.folder import write_csv, write_json

if TYPE_CHECKING:
    from vlab.results.results import Results

CSV_ROWS = 1_000_000
_MAIN = "Group means in each phase, with a row for each brain"


def write_run(results: "Results", folder: Path) -> None:
    results.table.sink_parquet(folder / "trials.parquet", compression="lz4")  # twice zstd's speed
    tables: dict[str, pl.DataFrame | pl.LazyFrame] = {
        "summary": results.summary(),
        "claims": results.claims(),
        "stats": results.stats(),
        "claim_tests": results.claim_tests(),
    }
    if results.summary()["n"].sum() <= CSV_ROWS:
        tables["trials"] = results.table
    optional = {
        "parameters": results.parameters(),
        "links": results.links(),
        "observed": results.observed(),
        "correlations": results.correlations(),
    }
    tables |= {name: rows for name, rows in optional.items() if len(rows)}
    for name, rows in tables.items():
        write_csv(rows, folder / f"{name}.csv")
    # These keep types and names exactly, and are what `load` reads.
    results.insides().write_parquet(folder / "insides.parquet")
    optional["links"].write_parquet(folder / "links.parquet")
    optional["parameters"].write_parquet(folder / "parameters.parquet")
    drawn = pictures(results)
    for name, png in drawn.items():
        (folder / f"{name}.png").write_bytes(png)
    (folder / "report.html").write_text(report(results, drawn), encoding="utf-8")
    write_json(results.record.document, folder / "run.json")


def pictures(results: "Results") -> dict[str, bytes]:
    plots = {
        "figure": (results.plot, True),
        "observed": (results.plot_observed, results.protocol.observed),
        "insides": (results.plot_insides, len(results.insides())),
        "graph": (results.plot_graph, len(results.links())),
    }
    return {name: plot().render() for name, (plot, wanted) in plots.items() if wanted}


def report(results: "Results", drawn: dict[str, bytes]) -> str:
    protocol = results.protocol
    blocks = [
        *sections.introduction(protocol),
        *sections.design(protocol),
        Heading("Results"),
        Picture(drawn["figure"], _MAIN),
        *sections.claims(results.claims()),
        *sections.notes(results.notes),
        *statistics.blocks(results.stats(), results.claim_tests(), simulated=True),
    ]
    if "observed" in drawn:
        blocks += [
            Heading("Observed means"),
            Picture(drawn["observed"], "The observed means, and each brain's predictions of them"),
            table(results.correlations()),
            Paragraph("r is Pearson's correlation, signed so that agreement is positive."),
        ]
    if drawn.keys() & {"insides", "graph"}:
        blocks.append(Heading("Inside one rat"))
        alts = {"insides": "Each brain's beliefs by trial", "graph": "What each brain has learned"}
        blocks += [Picture(drawn[name], alt) for name, alt in alts.items() if name in drawn]
    return page(protocol.title, blocks + sections.parameters(results.record.agents, protocol.seed))


def glance(results: "Results") -> str:
    """Show the figure, claims and notes in a notebook."""
    blocks: list[Block] = [Picture(results.plot().render(dpi=100), _MAIN)]
    if results.protocol.claims:
        blocks.append(sections.verdicts(results.claims()))
    blocks += map(Paragraph, results.notes)
    return fragment(blocks)
