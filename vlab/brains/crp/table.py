"""The exact posterior for every order of a set of trials, in one table.

Sort trials into kinds, and let m and n be vectors that count trials by kind. A cluster m has weight
F(m) = alpha (|m| - 1)! L(m) / m!, where L is its likelihood. The sum over all partitions of n,
divided by n!, is the coefficient Z(n) of the power series exp(F), so that

    |n| Z(n) = sum over m <= n of |m| F(m) Z(n - m).

The same sum, with alpha for a new cluster at m = 0, weighs the clusters that the next trial can
join. Work grows as the product of the squares of the counts.
"""

from collections.abc import Sequence

import numpy as np

from vlab.brains.crp.clusters import SHOCK, SIZE, STIMULI, Features, Index
from vlab.brains.crp.series import convolve
from vlab.brains.interface import Array


class Table:
    """Z over all count vectors up to `counts`, and the predictions that have been asked for.

    `trials` has a row for each kind, and `openings` its alpha. Where those differ, the kinds must
    be in order of time, since a cluster takes the alpha of its earliest trial. `smaller` is a
    table of the same leading kinds, whose work is reused.
    """

    def __init__(
        self,
        features: Features,
        trials: Sequence[Sequence[float]],
        counts: Sequence[int],
        openings: Sequence[float],
        smaller: "Table | None" = None,
    ) -> None:
        self.features = features
        self.shape = np.array([count + 1 for count in counts] or [1])
        self.clusters, self.pulls = _weigh_clusters(features, trials, counts, openings)
        self.memo: dict[tuple[bytes, float], tuple[Array, Array, Array]] = {}
        sums = np.full(self.shape, np.nan)
        if smaller is not None:
            known = (*smaller.shape, *[1] * (sums.ndim - len(smaller.shape)))
            sums[tuple(map(slice, known))] = smaller.sums.reshape(known)
        self.sums: Array = sums.ravel()
        missing = np.flatnonzero(np.isnan(self.sums[1:])) + 1
        self.sums[0], self.sums[missing] = 1, 0
        convolve(self.pulls, self.sums, self.shape, missing, self.clusters[SIZE], self.sums)

    def predict(self, nodes: Index, stimuli: Array, alpha: float) -> Array:
        """Give the expected US in one scene, after each of the flat count vectors `nodes`."""
        key = stimuli.tobytes(), alpha
        if key not in self.memo:
            fit = self.features.log_scene(self.clusters, stimuli)
            joins = np.append(alpha, self.pulls[1:]) * np.exp(fit - fit.max())
            shocks = joins * self.features.expected_us(self.clusters)
            self.memo[key] = joins, shocks, np.full(len(joins), np.nan)
        joins, shocks, predictions = self.memo[key]
        missing = np.unique(nodes[np.isnan(predictions[nodes])])
        if len(missing):
            evidence = np.empty(len(joins))
            convolve(joins, self.sums, self.shape, missing, self.sums, evidence)
            evidence[missing] *= self.sums[missing]
            convolve(shocks, self.sums, self.shape, missing, evidence, predictions)
        return predictions[nodes]


def _weigh_clusters(
    features: Features,
    trials: Sequence[Sequence[float]],
    counts: Sequence[int],
    openings: Sequence[float],
) -> tuple[Array, Array]:
    """List every cluster m, (width, nodes), and |m| F(m), by adding one trial at a time."""
    clusters, logs, alphas = np.zeros((features.width, 1)), np.zeros(1), np.zeros(1)
    for row, count, opening in zip(trials, counts, openings, strict=True):
        trial, copies = np.array(row), np.arange(count + 1)
        grown = clusters[:, :, None] + trial[:, None, None] * copies
        before = grown[:, :, :-1]
        steps = features.log_scene(before, trial[STIMULI:]) + features.log_us(before, trial[SHOCK])
        steps += np.log((before[SIZE] + 1) / copies[1:])
        logs = np.hstack([logs[:, None], steps]).cumsum(axis=1).ravel()
        alphas = np.repeat(alphas, count + 1)
        alphas[1 : count + 1] = opening
        clusters = grown.reshape(features.width, -1)
    return clusters, alphas * np.exp(logs)
