"""Alpha on each trial: fixed, or learned from the number of clusters."""

import numpy as np
from attrs import define
from numpy.typing import NDArray

from vlab.brains.interface import Array
from vlab.brains.params import Number

# Multiples of the prior mean, even in the logarithm, at which the posterior of alpha is summed.
LOG_GRID = np.arange(-20, 7, 0.2)


@define
class Concentration:
    """Each rat's alpha. A learned alpha has an exponential prior whose mean is `alpha`.

    Given K clusters, its posterior is the prior times alpha ** (K - 1), divided by t + alpha for
    each earlier trial t > 0 on which the rat was intact. So it is summed out, and not sampled.
    """

    alpha: Array  # (rats,)
    evidence: Array | None  # (rats, grid) log posterior, without the power of alpha
    trials: int = 0

    @classmethod
    def naive(cls, alpha: Number, learned: bool, rats: int) -> "Concentration":
        prior = np.tile(LOG_GRID - np.exp(LOG_GRID), (rats, 1)) if learned else None
        return cls(np.full(rats, alpha, float), prior)

    def alphas(self, rats: NDArray[np.int64], impaired: NDArray[np.bool_], most: int) -> Array:
        """Give some rats the fixed alpha that acts like theirs, by K up to `most`: (rats, K)."""
        alpha = np.where(impaired[rats], 0, self.alpha[rats])
        if self.trials == 0:  # the first trial opens a cluster whatever alpha is
            alpha[:] = 1
        result = np.repeat(alpha[:, None], most + 1, axis=1)
        if self.evidence is not None and self.trials:
            values = self.alpha[rats, None] * np.exp(LOG_GRID)
            joining = self.evidence[rats] - np.log(self.trials + values)
            for clusters in range(1, most + 1):
                weights = np.exp(joining - joining.max(axis=1, keepdims=True))
                mean = (weights * np.exp(LOG_GRID)).sum(axis=1) / weights.sum(axis=1)
                result[:, clusters] *= mean
                joining += LOG_GRID
        return result

    def advance(self, impaired: NDArray[np.bool_]) -> None:
        if self.evidence is not None and self.trials:
            values = self.alpha[~impaired, None] * np.exp(LOG_GRID)
            self.evidence[~impaired] -= np.log(self.trials + values)
        self.trials += 1
