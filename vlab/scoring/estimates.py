"""Verdicts and correlations, with how far another seed could move them.

A brain's rats are dealt into equal blocks. Leaving out each block in turn (the jackknife) gives the
standard error of any function of the means, ratios and correlations included.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from vlab.analysis.claims import effect, ruling
from vlab.analysis.observed import agreement
from vlab.brains.interface import Array
from vlab.design.claims import MARGIN
from vlab.design.protocol import Comparison, Observed, Selector

VERDICTS = ("shown", "absent", "reversed", "undefined", "refused")
BLOCKS = 16
SURE = 5.0  # standard errors; Student's t with 15 degrees of freedom passes it once in 12,000
R_ERROR = 0.01  # the standard error at which a correlation is settled


class Verdict(NamedTuple):
    """`effect` and its standard `error` are those of the comparison nearest to failing."""

    verdict: str
    effect: float
    error: float
    settled: bool


class Correlation(NamedTuple):
    """`r` is NaN where the brain predicts no pattern."""

    r: float
    error: float
    settled: bool


def verdict(parts: Sequence[Comparison], blocks: Mapping[Selector, Array]) -> Verdict:
    """Judge comparisons that must all hold, from each selector's mean in each block.

    A verdict is settled if it stays the same when any effect moves by `SURE` standard errors.
    Until then the effect cannot be told from a tie, and is absent: no lucky seed can pass it.
    """
    replicates = [effect(part, lambda selector: _leave_out(blocks[selector])) for part in parts]
    effects = np.array([each[0] for each in replicates])
    errors = np.array([_error(each) for each in replicates])
    found, weakest = ruling(parts, effects)
    settled = all(ruling(parts, effects + sign * SURE * errors)[0] == found for sign in (1, -1))
    found = found if settled else "absent"
    return Verdict(found, float(effects[weakest]), float(errors[weakest]), settled)


def correlation(observed: Observed, blocks: Array) -> Correlation:
    """Correlate observed means with predictions, which are (means, blocks)."""
    values, predictions = np.array([row.value for row in observed.rows]), _leave_out(blocks)
    spans = np.ptp(predictions, axis=0)
    clear = abs(spans[0] - MARGIN) > SURE * _error(spans)
    r = agreement(observed, values, predictions)
    if np.isnan(r[0]):
        return Correlation(np.nan, np.nan, bool(clear or np.isnan(spans[0])))
    return Correlation(float(r[0]), _error(r), bool(clear and _error(r) <= R_ERROR))


def _leave_out(blocks: Array) -> Array:
    """Turn the blocks' means on the last axis into the mean of all, and then of all but each."""
    mean = blocks.mean(axis=-1, keepdims=True)
    return np.concatenate([mean, mean + (mean - blocks) / (BLOCKS - 1)], axis=-1)


def _error(replicates: Array) -> float:
    return float(np.round(np.sqrt((BLOCKS - 1) * replicates[1:].var()), 12))
