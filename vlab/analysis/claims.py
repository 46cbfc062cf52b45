"""Judging a protocol's claims on mean predictions."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import polars as pl

from vlab.analysis.summary import exact_mean, rat_scores, selects
from vlab.brains.interface import Array
from vlab.design.protocol import Claim, Comparison, Protocol, Score, Selector

Means = Callable[[Selector], Array]
"""A selector's mean for each of several things at once, such as brains. NaN where it has none."""

_ROUNDING = 1e-9  # so that a difference equal to the margin is a tie, whatever its last bits
_SCHEMA = {
    **dict.fromkeys(("protocol", "brain", "claim"), pl.String),
    "holds": pl.Boolean,
    "effect": pl.Float64,
    "verdict": pl.String,
}


def value(score: Score, means: Means) -> Array:
    """Work a score out. A ratio with nothing below the line is NaN."""
    result = means(score.of) if isinstance(score.of, Selector) else np.array([score.of])
    if score.minus:
        result = result - value(score.minus, means)
    if score.over:
        divisor = value(score.over, means)
        result = result / np.where(np.abs(divisor) > _ROUNDING, divisor, np.nan)
    return result


def effect(part: Comparison, means: Means) -> Array:
    return value(part.first, means) - value(part.second, means)


def slack(part: Comparison, difference: Array) -> Array:
    """Say by how much a comparison holds, or if negative by how much it fails."""
    if part.kind == "above":
        return difference - part.margin - _ROUNDING
    return part.margin + _ROUNDING + (-np.abs(difference) if part.kind == "same" else difference)


def is_reversed(part: Comparison, difference: float) -> bool:
    """Tell whether it goes the other way by more than the margin. Sameness has no direction."""
    return part.kind != "same" and difference < -part.margin - _ROUNDING


def judge(claim: Claim, means: Means) -> tuple[Array, list[str]]:
    """Give the effect of the part nearest to failing, and a verdict, for each entry of `means`."""
    effects = np.array([effect(part, means) for part in claim.parts])
    slacks = np.array([slack(part, row) for part, row in zip(claim.parts, effects, strict=True)])
    verdicts, weakest = [], slacks.argmin(axis=0)  # the first NaN, if there is one
    for column, row in enumerate(weakest):
        part, size = claim.parts[row], effects[row, column]
        if np.isnan(size):
            verdicts.append("undefined")
        elif slacks[row, column] >= 0:
            verdicts.append("shown")
        else:
            verdicts.append("reversed" if is_reversed(part, size) else "absent")
    return effects[weakest, np.arange(len(weakest))], verdicts


def mean_predictions(
    selectors: Iterable[Selector],
    brains: Sequence[str],
    trials: pl.LazyFrame,
    insides: Callable[[], pl.DataFrame],
) -> dict[Selector, Array]:
    """Average each selector over rats and then groups. `insides` is called only if needed."""
    queries = {}
    for selector in dict.fromkeys(selectors):
        if selector.inside:
            quantity, label = selector.inside
            named = pl.col("label") == label
            rows = insides().lazy().filter(quantity=quantity)
            rows = rows.filter(named.any().over("brain"), selects(selector))
            chosen = pl.col("value").filter(named).sum()  # 0 until it exists; undefined if never
            scores = rows.group_by("brain", "group", "time").agg(prediction=chosen)
        else:
            scores = rat_scores(trials, selector)
        mean = exact_mean(pl.col("prediction")).alias("prediction")
        queries[selector] = scores.group_by("brain", "group").agg(mean).group_by("brain").agg(mean)
    found = (dict(query.collect().iter_rows()) for query in queries.values())
    return {
        selector: np.array([means.get(brain, np.nan) for brain in brains], float)
        for selector, means in zip(queries, found, strict=True)
    }


def judge_claims(
    protocol: Protocol,
    brains: Sequence[str],
    trials: pl.LazyFrame,
    insides: Callable[[], pl.DataFrame],
) -> pl.DataFrame:
    """Judge every claim for every brain."""
    means = mean_predictions(protocol.selectors, brains, trials, insides)
    judged = [(claim.text, *judge(claim, means.__getitem__)) for claim in protocol.claims]
    rows = [
        (protocol.name, brain, text, verdicts[i] == "shown", effects[i], verdicts[i])
        for i, brain in enumerate(brains)
        for text, effects, verdicts in judged
    ]
    return pl.DataFrame(rows, _SCHEMA, orient="row").fill_nan(None)
