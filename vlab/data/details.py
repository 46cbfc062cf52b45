"""The columns that only a brain needs: US, time, age, lesion, probe, and a run's predictions."""

import polars as pl

from vlab.data.options import Options
from vlab.data.order import RAT
from vlab.data.patterns import listed
from vlab.data.rows import Rows, flags, is_blank, numbers
from vlab.design import limits
from vlab.lab.record import LESIONS

_PLAUSIBLE_US = 10


def read_details(rows: Rows, options: Options) -> None:
    """Read each column, or make it null. A column that only shares our name is left out."""
    time = pl.col("time").cast(pl.Float64, strict=False)
    age, us = (
        numbers(pl.col("age")),
        pl.coalesce(flags("us").cast(pl.Float64), numbers(pl.col("us"))),
    )
    lesion = pl.col("lesion").str.to_lowercase()
    simulated = rows.has("prediction")
    most = limits.US if simulated or "us" in options.columns else _PLAUSIBLE_US
    rising = (time.diff().over(RAT) > 0).fill_null(True) | simulated
    readers = {
        "us": (
            pl.when(us.is_between(0, most)).then(us),
            pl.lit(None, pl.Float64),
            "the size of the US, such as 1 or 0",
        ),
        "time": (
            pl.when(time.is_between(0, 1e12) & rising).then(
                time.round().cast(pl.Int64, strict=False)
            ),
            pl.lit(None, pl.Int64),
            "seconds since the experiment began, rising through all of an animal's trials",
        ),
        "age": (pl.when(age >= 0).then(age), pl.lit(None, pl.Float64), "an age in days"),
        "lesion": (
            pl.when(lesion.is_in(LESIONS)).then(lesion),
            pl.lit(""),
            f"'none' or {listed(LESIONS[1:])}",
        ),
        "probe": (flags("probe"), pl.lit(False), "true or false"),
        "prediction": (numbers(pl.col("prediction")), pl.lit(None, pl.Float64), "a number"),
    }
    for role, (value, default, meaning) in readers.items():
        if not rows.has(role):
            rows.put(role, default)
            continue
        rows.put("_read", value)
        wrong = pl.col("_read").is_null() & ~is_blank(role)
        if role in options.columns or role in options.fill:
            rows.refuse(wrong, role, f"{{}} is not {meaning}. Correct it, or leave the column out.")
        if len(odd := rows.frame.filter(wrong)[role]):
            rows.notes.append(
                f"The column {rows.heading(role)!r} was not used: {listed(odd[:1])} is not "
                f"{meaning}."
            )
            rows.put(role, default)
            continue
        rows.put(role, pl.col("_read").fill_null(default))
        if role in ("time", "age") and not simulated and rows.frame[role].count():
            rows.notes.append(f"Read the column {rows.heading(role)!r} as {meaning}.")
