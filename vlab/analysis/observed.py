"""A study's published means beside the simulation."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from vlab.analysis.summary import CELL, exact_mean, selects
from vlab.design.protocol import Observed

_FLAT = 1e-6  # predictions that span less than this have no pattern to correlate
_SCHEMA = {
    **dict.fromkeys(("brain", "series"), pl.String),
    **dict.fromkeys(("x", "observed", "prediction"), pl.Float64),
}


def compare(observed: Observed | None, brains: Sequence[str], trials: pl.LazyFrame) -> pl.DataFrame:
    """Put each brain's mean prediction over the selected trials beside each observed mean."""
    if observed is None:
        return pl.DataFrame(schema=_SCHEMA)
    keys, prediction, n = [*CELL, "session"], pl.col("prediction"), pl.col("n")
    cells = trials.group_by(keys).agg(prediction=exact_mean(prediction), n=pl.len())
    ordered = cells.sort(keys).collect()
    pooled = (prediction * n).sum() / n.sum()
    means = [
        dict(ordered.filter(selects(row.selector)).group_by("brain").agg(pooled).iter_rows())
        for row in observed.rows
    ]
    rows = [
        (brain, row.series, row.x, row.value, mean.get(brain))
        for brain in brains
        for row, mean in zip(observed.rows, means, strict=True)
    ]
    return pl.DataFrame(rows, _SCHEMA, orient="row")


def correlate(observed: Observed | None, compared: pl.DataFrame) -> pl.DataFrame:
    """Give Pearson's r for each brain, signed so that agreement is positive; null if flat."""
    rows = []
    for (brain,), pairs in compared.drop_nulls("prediction").group_by("brain", maintain_order=True):
        values, predictions = pairs["observed"].to_numpy(), pairs["prediction"].to_numpy()
        r = None
        if observed and np.ptp(values) > 0 and np.ptp(predictions) > _FLAT:
            r = np.corrcoef(values, predictions)[0, 1] * (-1 if observed.falls else 1)
        rows.append((brain, r, len(pairs)))
    return pl.DataFrame(
        rows, {"brain": pl.String, "r": pl.Float64, "points": pl.Int64}, orient="row"
    )
