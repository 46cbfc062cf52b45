"""Reading the `response` column, and settling what it measures."""

import polars as pl

from vlab.data.options import Options
from vlab.data.patterns import fits, key, listed
from vlab.data.rows import SOURCE, Rows, is_blank, numbers
from vlab.words import counted

# Scoring by stopwatch or in whole bouts overshoots a little. Such scores are kept as they are.
_OVERSHOOT = 1.1


def read_responses(rows: Rows, options: Options, measure: str | None) -> str:
    """Turn `response` into percent freezing or the suppression ratio, and name the measure.

    `measure` is a protocol's, and yields to the user's.
    """
    said = options.measure or measure
    named = [key(table.headings["response"]) for table in rows.tables]
    if not options.measure and said != "suppression" and any("suppress" in name for name in named):
        raise rows.error(
            f"the scores are headed {rows.heading('response')!r}. If they are the ratio cue / (cue "
            "+ pre-cue), where 0 is full fear and 0.5 none, add --measure suppression."
        )
    _parse(rows, options)
    score = pl.col("_score")
    if not rows.frame["_score"].count():
        raise rows.error(
            f"has no scores: {rows.heading('response')!r} is blank. Name them with --column "
            "response=NAME."
        )
    if said == "suppression":
        _check_ratios(rows, options)
    else:
        _check_freezing(rows, options, simulated=bool(measure) and rows.has("prediction"))
    rows.put(
        "response",
        score * 100 if options.units == "proportion" and said != "suppression" else score,
    )
    return said or "freezing"


def note_responses(rows: Rows) -> None:
    """Count the blank scores and those above 100, among the trials that are kept."""
    blank = pl.col("response").is_null()
    frame = rows.frame.filter(~pl.col("excluded")) if rows.has("excluded") else rows.frame
    if len(unscored := frame.filter(blank).group_by("phase", maintain_order=True).len()):
        where = ", ".join(f"{count:,} in {phase}" for phase, count in unscored.head(12).rows())
        rows.notes.append(
            f"{unscored['len'].sum():,} of {counted(len(frame), 'trial')} have no score, and count "
            f"as missing, not as 0: {where}{', ...' * (len(unscored) > 12)}."
        )
    if len(over := frame.filter(pl.col("response") > 100 + 1e-9)["response"].to_numpy()):
        rows.notes.append(f"Kept {counted(len(over), 'score')} above 100%, up to {over.max():.4g}.")


def _parse(rows: Rows, options: Options) -> None:
    """Put the number of each response in `_score`, and whether it had a % sign in `_percent`."""
    score = pl.col("_score")
    if options.missing:
        coded = [v for v in rows.values("response") if any(fits(v, c) for c in options.missing)]
        rows.put("response", pl.col("response").replace(coded, None))
    rows.put("_score", numbers(pl.col("response")))
    rows.put("_odd", pl.when(score.is_null()).then("response"))  # few, so the slow steps are cheap
    rows.put("_odd", pl.col("_odd").str.normalize("NFKC"))
    rows.put("_percent", pl.col("_odd").str.ends_with("%").fill_null(False))
    rows.put(
        "_score", score.fill_null(numbers(pl.col("_odd").str.strip_suffix("%").str.strip_chars()))
    )
    rows.refuse(
        score.is_null() & ~is_blank("_odd"),
        "response",
        "{} is not a number. Correct it, or if it means no score add --missing with that value.",
    )


def _check_range(rows: Rows, top: float, what: str, fix: str) -> None:
    rows.refuse(
        ~pl.col("_score").is_between(0, top),
        "response",
        f"{{}} cannot be {what}. Correct it{fix}, or if it means no score add --missing with that "
        "value.",
    )


def _check_ratios(rows: Rows, options: Options) -> None:
    if options.units == "percent":
        raise rows.error("a suppression ratio runs from 0 to 1, not in percent. Leave --units out.")
    rows.refuse(
        pl.col("_percent"),
        "response",
        "{} is a percentage, not a suppression ratio. Use --measure freezing.",
    )
    _check_range(rows, 1, "a suppression ratio, which runs from 0 to 1", ", use --measure freezing")
    rows.notes.append(
        "Scores are read as suppression ratios, cue / (cue + pre-cue): 0 is full fear and 0.5 none."
    )
    if rows.frame.select(pl.col("_score").median() > 0.6).item():
        rows.notes.append(
            "Most ratios are above 0.6, which is more responding during the cue than before it. "
            "Check that they are not of a kind where 1 is full fear."
        )


def _check_freezing(rows: Rows, options: Options, simulated: bool) -> None:
    if options.units == "proportion":
        rows.refuse(
            pl.col("_percent"), "response", "{} is a percentage. Leave --units proportion out."
        )
        _check_range(rows, _OVERSHOOT, "a proportion", ", use --units percent")
        rows.notes.append("Scores are read as proportions of time freezing, and shown in percent.")
        return
    _check_range(rows, 100 * _OVERSHOOT, "percent freezing", "")
    rows.notes.append("Scores are read as percent freezing.")
    if options.units or simulated:
        return
    top = pl.col("_score").filter(~pl.col("_percent")).max()
    small = ((top > 0) & (top <= _OVERSHOOT)).alias("small")
    sources = rows.frame.group_by(SOURCE, maintain_order=True).agg(small).filter("small")[SOURCE]
    for table in (rows.tables[index] for index in sources):
        if "component" not in key(table.headings["response"]):  # VideoFreeze has only percent
            alike = " All files must have the same units." if len(rows.tables) > 1 else ""
            raise table.place.error(
                "its scores all lie between 0 and about 1, so they do not look like percent "
                "freezing. Say what they are: --units proportion (of time freezing), --measure "
                f"suppression (a ratio where 0 is full fear), or --units percent.{alike}"
            )
    for name in ("phase", "group"):
        if len(low := rows.frame.group_by(name, maintain_order=True).agg(small).filter("small")):
            rows.notes.append(
                f"No score of the {name} {listed(low[name])} is much above 1. Check that they are "
                "percentages too."
            )
