"""Simulating the same animals from each fit and fitting again, to see what the design can tell."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from vlab import draws
from vlab.brains.interface import Array
from vlab.fitting.estimation import Estimate, baseline, estimate
from vlab.fitting.histories import Histories
from vlab.fitting.likelihood import Likelihood
from vlab.fitting.replay import Replay


class Refit(NamedTuple):
    """One simulated data set: the fit that made it, its brain's new fit, and BIC's choice."""

    truth: Estimate
    again: Estimate
    chosen: str


def refit(
    truth: Estimate,
    replication: int,
    replays: Sequence[Replay],
    likelihood: Likelihood,
    starts: int,
    intervals: bool,
) -> Refit:
    histories, seed = replays[0].histories, replays[0].seed
    rats = np.arange(len(histories.starts) - 1)
    keys = draws.rat_keys(seed, f"recover/{truth.name}/{replication}", rats)
    scores = _simulated(truth, likelihood, histories, keys)
    again = Likelihood(likelihood.measure, scores, likelihood.cells, likelihood.starts)
    fits = [baseline(again)] + [
        estimate(replay, again, starts, intervals and replay.agent.name == truth.name)
        for replay in replays
    ]
    own = next(fit for fit in fits if fit.name == truth.name)
    return Refit(truth, own, min(fits, key=lambda fit: fit.bic(len(scores))).name)


def confusion(refits: Sequence[Refit], names: Sequence[str]) -> pl.DataFrame:
    """Count how often each brain had the best BIC, for each brain that made the data."""
    rows = []
    for truth in dict.fromkeys(each.truth.name for each in refits):
        chosen = [each.chosen for each in refits if each.truth.name == truth]
        rows += [(truth, n, chosen.count(n), chosen.count(n) / len(chosen)) for n in names]
    return pl.DataFrame(rows, ["truth", "chosen", "times", "share"], orient="row")


def recovered(refits: Sequence[Refit]) -> pl.DataFrame:
    """Give each parameter's median estimate, 10th and 90th percentiles, and intervals' coverage."""
    schema = {"brain": str, "parameter": str} | dict.fromkeys(("truth", "x", "low", "high"), float)
    rows = [
        (each.truth.name, true.parameter, true.estimate, new.estimate, new.low, new.high)
        for each in refits
        for true, new in zip(each.truth.parameters, each.again.parameters, strict=True)
    ]
    x, truth = pl.col("x"), pl.col("truth")
    return (
        pl.DataFrame(rows, schema, orient="row")
        .group_by("brain", "parameter", maintain_order=True)
        .agg(
            truth.first(),
            median=x.median(),
            p10=x.quantile(0.1, "linear"),
            p90=x.quantile(0.9, "linear"),
            coverage=truth.is_between("low", "high").mean(),
        )
    )


def _simulated(
    truth: Estimate, likelihood: Likelihood, histories: Histories, keys: draws.Keys
) -> Array:
    """Draw a new score in the place of each real one, by the lab's own response model."""
    rat = np.arange(len(keys)).repeat(np.diff(histories.starts))
    turn = np.arange(len(rat)) - histories.starts[rat]
    predictions = np.zeros((turn.max() + 1, len(keys)))
    predictions[turn, rat] = truth.predictions[likelihood.cells]
    response = likelihood.response(truth.line)
    return response.draw(predictions, likelihood.measure.name, keys, "all")[turn, rat]
