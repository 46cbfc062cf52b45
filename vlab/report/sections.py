"""The parts of a report that tell of a protocol, its claims and its agents."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl
import tomli_w

from vlab.design import describe
from vlab.design.describe import Table
from vlab.design.protocol import Protocol
from vlab.report.page import Block, Bullets, Code, Folded, Heading, Marked, Paragraph

_MARKS = {"shown": "✓ holds", "absent": "✗ fails", "reversed": "✗ reversed"}


def introduction(protocol: Protocol) -> list[Block]:
    return [Paragraph(protocol.source and f"Source: {protocol.source}"), Paragraph(protocol.about)]


def design(protocol: Protocol) -> list[Block]:
    facts = ". ".join(f"{key.title()}: {value}" for key, value in describe.facts(protocol).items())
    blocks: list[Block] = [
        Heading("Design"),
        Paragraph(f"{facts}."),
        describe.design_table(protocol),
    ]
    if protocol.procedure:
        return [*blocks, Paragraph("A Python procedure chose the trials.")]
    return [
        *blocks,
        Folded("Timeline", [describe.timeline(protocol)]),
        Folded("Protocol file", [Code(tomli_w.dumps(protocol.document))]),
    ]


def verdicts(claims: pl.DataFrame) -> Table:
    """Lay out claims by brains."""
    brains = claims["brain"].unique(maintain_order=True).to_list()
    cells: dict[str, dict[str, Marked]] = {}
    for row in claims.iter_rows(named=True):
        text = "undefined"
        if row["effect"] is not None:
            text = f"{_MARKS[row['verdict']]} ({round(row['effect'], 3) + 0:+.3f})"
        cells.setdefault(row["claim"], {})[row["brain"]] = Marked(text, row["verdict"])
    rows: list[Any] = [[claim, *(row.get(b, "") for b in brains)] for claim, row in cells.items()]
    return Table(["claim", *brains], rows)


def claims(judged: pl.DataFrame) -> list[Block]:
    if judged.is_empty():
        return []
    how = (
        "Each claim is judged on the brain's mean predictions, with its margin. In brackets "
        "is the difference between its two sides, where a full US is 1."
    )
    return [Heading("Claims"), verdicts(judged), Paragraph(how)]


def notes(items: Sequence[str]) -> list[Block]:
    return [Heading("Notes"), Bullets(items)] if items else []


def parameters(agents: Sequence[Mapping[str, Any]], seed: int) -> list[Block]:
    """List agents, given as their documents."""
    rows = [
        [
            agent["name"] + f" ({agent['brain']})" * (agent["name"] != agent["brain"]),
            _pairs({**agent["params"], **_body(agent)}),
            _pairs(agent["response"]),
        ]
        for agent in agents
    ]
    table = Table(["brain", "parameters", "response model"], rows)
    return [Heading("Parameters"), Paragraph(f"Seed: {seed}."), table]


def _body(agent: Mapping[str, Any]) -> dict[str, Any]:
    return {key: agent[key] for key in ("age", "lesion") if agent.get(key, "none") != "none"}


def _pairs(values: Mapping[str, Any]) -> str:
    def written(value: Any) -> str:
        if isinstance(value, Mapping):
            return f"{{{_pairs(value)}}}"
        return str(value).lower() if isinstance(value, bool) else str(value)

    return ", ".join(
        f"{key}\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}{written(v)}" for key, v in values.items()
    )


def last_phase(summary: pl.DataFrame, measure: str) -> Table:
    """Lay out each group's mean response and prediction in its last phase, by brain."""
    keys, n = ["group", "phase", "context", "cues"], pl.col("n")
    scored = summary.filter(n > 0)
    final = scored.filter(pl.col("phase") == pl.col("phase").last().over("brain", "group"))
    means = final.group_by("brain", *keys, maintain_order=True).agg(
        (pl.col(column) * n).sum() / n.sum() for column in ("response", "prediction")
    )
    brains, digits = means["brain"].unique(maintain_order=True), 1 if measure == "freezing" else 2
    cells: dict[tuple[str, ...], dict[str, str]] = {}
    predicts = summary["prediction"].count() > 0  # real animals have only responses
    for brain, *key, response, prediction in means.iter_rows():
        text = f"{response:.{digits}f}" + f" ({round(prediction, 3) + 0:.3f})" * predicts
        cells.setdefault(tuple(key), {})[brain] = text
    rows = [[*key, *(row.get(brain, "") for brain in brains)] for key, row in cells.items()]
    return Table([*keys, *brains], rows)
