"""Fitting one brain to one set of scores."""

import math
from typing import NamedTuple

import attrs
import numpy as np

from vlab.brains.interface import Array
from vlab.errors import BrainError
from vlab.fitting.identification import doubts
from vlab.fitting.intervals import profile, response_intervals
from vlab.fitting.likelihood import Likelihood
from vlab.fitting.replay import Replay
from vlab.fitting.search import Surface, Visit, climb, highest, maximise
from vlab.rats.agent import Agent, with_values

BASELINE = "no learning"


class Parameter(NamedTuple):
    """A row of `fits.csv`. `status` is empty unless `remark` gives a reason for doubt."""

    parameter: str
    estimate: float
    low: float | None = None
    high: float | None = None
    status: str = ""
    remark: str = ""


class Estimate(NamedTuple):
    """A fitted brain, or without an `agent` the baseline. `size` counts its free parameters."""

    name: str
    agent: Agent | None
    log_likelihood: float
    size: int
    parameters: list[Parameter]
    predictions: Array  # by cell
    line: Array
    profiles: dict[str, tuple[Array, Array]]  # by parameter: values, and log likelihoods
    jitter: float = 0.0  # how far other random keys move the log likelihood (root mean square)

    def bic(self, scores: int) -> float:
        return self.size * math.log(scores) - 2 * self.log_likelihood


def best_point(surface: Surface, starts: int) -> Visit:
    best = maximise(surface, starts)
    if not np.isfinite(best.height):
        raise BrainError(
            f"brain {surface.replay.agent.name!r}: its predictions are not finite at any value "
            "that was tried. Look for a division by 0, or narrow the search with "
            "--free BRAIN.PARAM=LOW:HIGH."
        )
    return best


def estimate(replay: Replay, likelihood: Likelihood, starts: int, intervals: bool) -> Estimate:
    """Maximise the likelihood. If a profile comes upon a better point, go on from there."""
    surface, axes, profiles = Surface(replay, likelihood), replay.axes, {}
    best = best_point(surface, starts)
    for again in (True, True, False) if intervals else ():
        profiles = {axis.name: profile(surface, best, k) for k, axis in enumerate(axes)}
        top = highest(list(surface.visits.values()))
        if top.height < best.height + 0.02 or not again:
            break
        best = surface.polished(climb(surface, [top], range(len(axes)), 1 / 64)[0])

    values, line = replay.values(best.point), best.peak.line
    spans = {
        axis.name: axis.value(np.array(profiles[axis.name].ends)).tolist()
        for axis in axes[: len(profiles)]
    }
    if intervals:
        spans |= {f"response.{k}": v for k, v in response_intervals(surface, best).items()}
    every = values | {f"response.{k}": v for k, v in likelihood.describe(line).items()}
    doubted = doubts(surface, best, profiles)
    agent = attrs.evolve(
        replay.agent,
        brain=with_values(replay.agent.brain, values),
        response=likelihood.response(line),
    )
    return Estimate(
        replay.agent.name,
        agent,
        best.height,
        len(every) - likelihood.one_spread,
        [
            Parameter(name, value, *spans.get(name, (None, None)), *doubted.get(name, ()))
            for name, value in every.items()
        ],
        replay(best.point[None])[0],
        line,
        {
            axis.name: (axis.value(profiles[axis.name].places), profiles[axis.name].heights)
            for axis in axes[: len(profiles)]
        },
        _jitter(surface, best),
    )


def _jitter(surface: Surface, best: Visit) -> float:
    replay, heights = surface.replay, []
    for other in range(1, 5):
        predictions = attrs.evolve(replay, seed=replay.seed + other)(best.point[None])[0]
        heights.append(surface.likelihood.peak(predictions, best.peak.line).height)
    return float(np.sqrt(np.mean((np.array(heights) - best.height) ** 2)))


def baseline(likelihood: Likelihood) -> Estimate:
    """Fit one level of responding to every trial."""
    height, line, _ = likelihood.flat
    values = likelihood.describe(line)
    del values["ceiling"]
    rows = [Parameter(f"response.{name}", value) for name, value in values.items()]
    size, predictions = len(rows) - likelihood.one_spread, np.zeros(likelihood.cells.max() + 1)
    return Estimate(BASELINE, None, height, size, rows, predictions, line, {})
