"""The statistics section of a report, for simulated and real animals."""

import polars as pl

from vlab.analysis import wording
from vlab.design.describe import Table
from vlab.report.page import Block, Bullets, Folded, Heading, Paragraph

SIMULATED = (
    "Simulated p-values depend on the response model: its floor, ceiling and spreads decide how "
    "noisy the rats are, and with enough rats any difference is significant."
)
_ANOVA = (
    "Each phase has a mixed ANOVA of the responses, with type III sums of squares. Where an effect "
    "shows ε, its degrees of freedom and p have the Greenhouse-Geisser correction for sphericity; "
    "stats.csv also has the uncorrected ones. ηp² is partial eta squared. No p is adjusted for the "
    "number of tests, unless it says so."
)


def blocks(stats: pl.DataFrame, *, simulated: bool) -> list[Block]:
    """Write out the table that `anova` gives."""
    section: list[Block] = [Heading("Statistics"), Paragraph(SIMULATED * simulated)]
    if stats.is_empty():
        return [*section, Paragraph("There is no score to analyse.")]
    section.append(Paragraph(_ANOVA))
    brains = stats.partition_by("brain", as_dict=True)
    for (brain,), rows in brains.items():
        own = _anova(rows)
        section += [Folded(f"ANOVA under {brain}", own)] if len(brains) > 1 else own
    return section


def anova_table(stats: pl.DataFrame) -> Table:
    """Lay out one brain's effects, naming each phase once."""
    rows, last = [], None
    for phase, n, effect, text in stats.select("phase", "n", "effect", "text").iter_rows():
        rows.append([f"{phase} ({wording.animals(n)})" * (phase != last), effect, text])
        last = phase
    return Table(["phase", "effect", "test"], rows)


def _anova(stats: pl.DataFrame) -> list[Block]:
    noted = stats.select("phase", "note").drop_nulls().unique(maintain_order=True)
    notes = [f"{phase}: {note}" for phase, note in noted.iter_rows()]
    return [anova_table(stats), *([Bullets(notes)] if notes else [])]
