"""The parts of a report that tell of a protocol, its claims and its agents."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl
import tomli_w

from vlab.analysis.wording import VERDICT_MARKS
from vlab.design import describe
from vlab.design.describe import Table
from vlab.design.protocol import Protocol
from vlab.report.page import (
    Block,
    Bullets,
    Code,
    Folded,
    Heading,
    Marked,
    Paragraph,
    Picture,
    crossed,
    table,
)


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
    cells = []
    for *names, verdict, effect in claims.select("claim", "brain", "verdict", "effect").rows():
        text = (
            "undefined"
            if effect is None
            else f"{VERDICT_MARKS[verdict]} ({round(effect, 3) + 0:+.3f})"
        )
        cells.append((*names, Marked(text, verdict)))
    return crossed(["claim"], cells, claims["brain"])


def claims(judged: pl.DataFrame) -> list[Block]:
    if judged.is_empty():
        return []
    how = (
        "Each claim is judged on the brain's mean predictions, with its margin. In brackets "
        "is the difference between its two sides, where a full US is 1."
    )
    return [Heading("Claims"), verdicts(judged), Paragraph(how)]


def observed(png: bytes | None, correlations: pl.DataFrame) -> list[Block]:
    if png is None:
        return []
    return [
        Heading("Observed means"),
        Picture(png, "The observed means, and each brain's predictions of them"),
        table(correlations),
        Paragraph("r is Pearson's correlation, signed so that agreement is positive."),
    ]


def inside(insides: bytes | None, graph: bytes | None) -> list[Block]:
    drawn = {"Each brain's beliefs by trial": insides, "What each brain has learned": graph}
    pictures = [Picture(png, alt) for alt, png in drawn.items() if png]
    return [Heading("Inside one rat"), *pictures] if pictures else []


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
    head = ["brain", "parameters", "response model"]
    return [Heading("Parameters"), Paragraph(f"Seed: {seed}."), Table(head, rows)]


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
    digits = 1 if measure == "freezing" else 2
    cells = [
        (*key, brain, f"{response:.{digits}f} ({round(prediction, 3) + 0:.3f})")
        for brain, *key, response, prediction in means.iter_rows()
    ]
    return crossed(keys, cells, means["brain"])
