"""The report on real animals."""

from typing import TYPE_CHECKING

import polars as pl

from vlab.analysis import wording
from vlab.design.describe import Table
from vlab.report import statistics
from vlab.report.page import Block, Bullets, Folded, Heading, Paragraph, Picture, page, templates

if TYPE_CHECKING:
    from vlab.results.analysis import Analysis

_FIGURE = "Group means in each phase"
_MEANS = "Each animal's mean over its scored trials, then the group's mean ± SEM (and n)."
_SCORES = (
    "A score is worked out for each animal, in the units of the data. Groups are compared by a "
    "one-way ANOVA and by two-sided t tests that pool the pair's variance, and each is tested "
    "against 0. p is not adjusted; scores.csv also has Holm's p for the pairs."
)


def report(analysis: "Analysis", png: bytes) -> str:
    data, protocol = analysis.data, analysis.protocol
    files = data.settings.get("files", ())
    blocks: list[Block] = [
        Paragraph(facts(analysis)),
        Picture(png, _FIGURE),
        Heading("How the data were read"),
        Bullets(analysis.notes),
        *([Folded("Files", [Bullets(files)])] if files else []),
        Heading("Means"),
        means_table(analysis),
        Paragraph(_MEANS),
        *statistics.blocks(
            analysis.stats(),
            analysis.claim_tests(),
            simulated=data.trials["prediction"].count() > 0,
        ),
    ]
    if protocol:
        blocks.append(
            Paragraph(
                f"The claims are those of the protocol “{protocol.title}”." * bool(protocol.claims)
            )
        )
    if analysis.scored:
        blocks += [Heading("Scores"), scores_table(analysis), Paragraph(_SCORES)]
    return page(f"Analysis: {data.name}", blocks)


def glance(analysis: "Analysis") -> str:
    """Show the figure, claims and notes in a notebook."""
    blocks: list[Block] = [Picture(analysis.plot().render(dpi=100), _FIGURE)]
    if len(tests := analysis.claim_tests()):
        blocks.append(statistics.tests_table(tests))
    show = templates().get_template("blocks.html").module.show  # type: ignore[attr-defined]
    return str(show([*blocks, Bullets(analysis.notes)]))


def facts(analysis: "Analysis") -> str:
    trials = analysis.trials
    sizes = trials.group_by("group").agg(pl.col("subject").n_unique()).sort("group")
    groups = ", ".join(f"{group} {n:,}" for group, n in sizes.head(12).rows())
    return (
        wording.animals(int(sizes["subject"].sum()))
        + f" ({groups}{', ...' * (len(sizes) > 12)})" * (len(sizes) > 1)
        + f", with {trials['response'].count():,} scores of "
        + ("percent freezing." if analysis.data.measure == "freezing" else "suppression.")
    )


def means_table(analysis: "Analysis") -> Table:
    """Lay out phases by groups, or one under another where the groups are many."""
    means, digits = analysis.means(), 2 if analysis.data.measure == "freezing" else 3
    order = analysis.trials["phase"].dtype
    groups = means["group"].unique(maintain_order=True).to_list()
    beside = len(groups) <= 6
    keys = [
        k for k in ("brain", "phase", "context", "cues") if k == "phase" or means[k].n_unique() > 1
    ]
    keys += [] if beside else ["group"]
    brains = analysis.trials["brain"].dtype
    means = means.sort(
        pl.col("brain").cast(brains), pl.col("phase").cast(order), maintain_order=True
    )
    cells: dict[tuple[str, ...], dict[str, str]] = {}
    for row in means.iter_rows(named=True):
        sem = "" if row["sem"] is None else f" ± {row['sem']:.{digits}f}"
        text = f"{row['response']:.{digits}f}{sem} ({row['n']:,})"
        cells.setdefault(tuple(row[k] or "" for k in keys), {})[
            row["group"] if beside else "mean"
        ] = text
    columns = groups if beside else ["mean"]
    return Table(
        [*keys, *columns],
        [[*key, *(row.get(c, "–") for c in columns)] for key, row in cells.items()],
    )


def scores_table(analysis: "Analysis") -> Table:
    scores, digits = analysis.scores(), 2 if analysis.data.measure == "freezing" else 3
    several, last, rows = scores["brain"].n_unique() > 1, None, []
    for row in scores.iter_rows(named=True):
        what = {
            "groups": "all groups",
            "pair": f"{row['group']} − {row['versus']}",
            "zero": f"{row['group']} against 0",
        }
        size = "" if row["estimate"] is None else wording.signed(row["estimate"], digits)
        if row["low"] is not None:
            size += f", {wording.interval(0.95, row['low'], row['high'], digits)}"
        text = row["text"] + f" ({wording.animals(row['left_out'])} left out)" * bool(
            row["left_out"]
        )
        rows.append(
            [
                row["score"] * (row["score"] != last),
                *[row["brain"]] * several,
                what[row["test"]],
                size,
                text,
            ]
        )
        last = row["score"]
    return Table(["score", *["brain"] * several, "comparison", "mean", "test"], rows)
