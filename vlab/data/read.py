"""From a user's files to a table of trials."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl
from attrs import frozen

from vlab.errors import VlabError

Source = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | pl.DataFrame
OBSERVED = "observed"


@frozen(eq=False)
class Data:
    """Real animals' trials.

    `trials` has the columns of a run's, each animal's rows together and in order. `brain` is
    "observed" unless the file names brains. `subject` is a number, distinct within a group, and
    `animal` is the file's own name for it. `response` is percent freezing or the suppression ratio,
    and null where unscored. `time`, `age` and `us` are null where the file does not say.
    `factors` gives each factor's levels, as a protocol does. `name` labels the source.
    """

    trials: pl.DataFrame
    measure: str
    factors: Mapping[str, tuple[str, ...]]
    notes: tuple[str, ...]
    name: str


def read_data(
    source: Source,
    *,
    columns: Mapping[str, str] | Sequence[str] = (),
    measure: str | None = None,
    units: str | None = None,
    sheet: str | Sequence[str] = (),
    where: Mapping[str, object] | Sequence[str] = (),
    factors: Sequence[str] = (),
) -> Data:
    """Read long tables with vlab's own column names."""
    if columns or units or sheet or factors:
        raise VlabError("column names, units, sheets and factors cannot be chosen yet.")
    if isinstance(source, pl.DataFrame):
        rows, name = source, "data"
    else:
        paths = [Path(p) for p in ([source] if isinstance(source, str | os.PathLike) else source)]
        rows, name = pl.concat(
            pl.read_parquet(p) if p.suffix == ".parquet" else pl.read_csv(p, infer_schema_length=None)
            for p in paths
        ), paths[0].stem  # fmt: skip
    for key, value in (
        where.items() if isinstance(where, Mapping) else (w.split("=") for w in where)
    ):
        rows = rows.filter(pl.col(key).cast(pl.String).is_in(str(value).split(",")))
    if "excluded" in rows.columns:
        rows = rows.filter(excluded=0)
    defaults = {"brain": OBSERVED, "group": "all", "session": 1, "lesion": "none", "context": ""}
    given = defaults | dict.fromkeys(("time", "age", "us", "prediction")) | {"probe": False}
    rows = rows.with_columns(pl.lit(v).alias(k) for k, v in given.items() if k not in rows.columns)
    rows = rows.with_columns(animal="subject")
    for key in ("brain", "group", "phase", "lesion", "context", "cues", "animal"):
        names = rows[key].cast(pl.String).fill_null("")
        rows = rows.with_columns(names.cast(pl.Enum(names.unique(maintain_order=True))))
    rat = ("brain", "group", "animal")
    trials = rows.sort(rat, maintain_order=True).select(
        "brain", "group",
        pl.col("animal").to_physical().rank("dense").over("group").cast(pl.Int32).alias("subject"),
        "phase", pl.col("session", "trial").cast(pl.Int32),
        pl.col("phase").cum_count().over(*rat, "phase", "context", "cues").cast(pl.Int32)
        .alias("presentation"),
        pl.col("time").cast(pl.Int64), pl.col("age").cast(pl.Float64), "lesion", "context", "cues",
        pl.col("us").cast(pl.Float64), "probe", pl.col("prediction", "response").cast(pl.Float64),
        "animal",
    )  # fmt: skip
    return Data(trials, measure or "freezing", {}, (), name)
