"""Tables of trials made from arrays of scores."""

import numpy as np
import polars as pl

NAMES = ("brain", "group", "phase", "context", "cues")


def trials(scores, cues="ABCDEF", **constants):
    """Make rows from {group: array of (rats, cues, presentations)}. NaN is a blank score."""
    frames = []
    for group, array in scores.items():
        rat, cue, presentation = np.indices(np.shape(array)).reshape(3, -1)
        own = cues[group] if isinstance(cues, dict) else cues
        columns = {"brain": "observed", "group": group, "subject": rat + 1, "phase": "test"}
        columns |= {"session": 1, "presentation": presentation + 1, "context": ""}
        columns |= {"cues": [own[i] for i in cue], "response": np.ravel(array).astype(float)}
        frames.append(pl.DataFrame(columns | constants).fill_nan(None))
    return pl.concat(frames)


def enums(rows, *more):
    named = [pl.col(c).cast(pl.Enum(rows[c].unique(maintain_order=True))) for c in (*NAMES, *more)]
    return rows.with_columns(named).lazy()


def noise(seed, sizes, *shape):
    """Give scores with rat effects and unequal variances, for groups g0, g1, ..."""
    rng = np.random.default_rng(seed)
    scale = rng.uniform(2, 12, shape)
    return {
        f"g{index}": 50
        + rng.normal(0, 5, shape)
        + rng.normal(0, 8, (n, 1, 1))
        + scale * rng.normal(size=(n, *shape))
        for index, n in enumerate(sizes)
    }


def by_effect(stats):
    return {row["effect"]: row for row in stats.iter_rows(named=True)}
