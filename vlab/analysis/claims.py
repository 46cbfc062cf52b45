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


def ruling(parts: Sequence[Comparison], effects: Array) -> tuple[str, int]:
    """Give the verdict on comparisons that must all hold, and the one nearest to failing."""
    slacks = np.array(list(map(slack, parts, effects)))
    if any(map(is_reversed, parts, effects)):
        return "reversed", int(np.nanargmin(slacks))
    if (slacks < 0).any():
        return "absent", int(np.nanargmin(slacks))
    return "undefined" if np.isnan(slacks).any() else "shown", int(slacks.argmin())


def judge(claim: Claim, means: Means) -> tuple[list[float], list[str]]:
    """Give a claim's effect and verdict for each entry of `means`."""
    columns = np.array([effect(part, means) for part in claim.parts]).T
    rulings = [ruling(claim.parts, effects) for effects in columns]
    weakest = [effects[part] for effects, (_, part) in zip(columns, rulings, strict=True)]
    return weakest, [verdict for verdict, _ in rulings]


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
