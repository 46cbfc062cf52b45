"""From a brain's prediction to what the experimenter records. It is the same for every brain."""

import math
from functools import cached_property

import numpy as np
from attrs import frozen

from vlab import draws
from vlab.brains.interface import Array
from vlab.brains.params import number
from vlab.errors import VlabError

_IN_CACHE = 16_000  # responses drawn at once; more would outgrow the processor's cache


@frozen(kw_only=True, slots=False)
class Response:
    """Freezing is a latent line in the prediction p, censored to the scale (a Tobit model).

    latent = low + (high - low) * clip(p, 0, 1) + between_sd * rat + within_sd * trial
    freezing = clip(latent, 0, 100)

    `rat` and `trial` are standard normal. `low` and `high` are set so that mean freezing is `floor`
    at p = 0 and `ceiling` at p = 1. For suppression, the rat presses at the rate `presses` before
    the cue and at `presses * max(0, 1 - freezing / silent_at)` during it. Both counts are Poisson,
    and a cue is only given to a rat that has pressed, so the ratio is always defined.
    """

    floor: float = number(2.0, "[0, 100]", "mean percent freezing at a prediction of 0")
    ceiling: float = number(75.0, "(0, 100]", "mean percent freezing at a prediction of 1")
    between_sd: float = number(15.0, "[0, 200]", "spread between rats, in percent")
    within_sd: float = number(15.0, "[0, 200]", "spread between one rat's trials, in percent")
    presses: float = number(20.0, "[1, 500]", "mean lever presses in the period before a cue")
    silent_at: float = number(75.0, "(0, 100]", "percent freezing at which lever pressing stops")

    def __attrs_post_init__(self) -> None:
        if self.floor >= self.ceiling:
            raise VlabError(
                f"'floor' is {self.floor:g}. Put it below 'ceiling' ({self.ceiling:g})."
            )
        if self.spread and (self.floor == 0 or self.ceiling == 100):
            raise VlabError(
                "noisy scores cannot have a mean of 0 or 100. Put 'floor' and 'ceiling' between "
                "the two, or set 'between_sd' and 'within_sd' to 0."
            )

    @property
    def spread(self) -> float:
        return math.hypot(self.between_sd, self.within_sd)

    @cached_property
    def line(self) -> tuple[float, float]:
        """Return (low, high), the latent values at predictions of 0 and 1."""
        return _latent(self.floor, self.spread), _latent(self.ceiling, self.spread)

    def mean_freezing(self, prediction: float) -> float:
        low, high = self.line
        return censored_mean(low + (high - low) * min(max(prediction, 0), 1), self.spread)

    def draw(
        self, prediction: Array, measure: str, rats: draws.Keys, phase: str, first: int = 0
    ) -> Array:
        """Respond on a run of a phase's trials, counted from `first`. Shapes are (trials, rats)."""
        trials = np.arange(first, first + len(prediction))[:, None]
        low, high = self.line
        own = low + self.between_sd * draws.normal(draws.stream(rats, "rat"), 0).astype(float)
        noise = draws.stream(rats, f"noise/{phase}")
        response = np.empty_like(prediction)
        step = max(1, _IN_CACHE // len(rats))
        for part in (slice(start, start + step) for start in range(0, len(trials), step)):
            freezing = np.clip(prediction[part], 0, 1, out=response[part])
            freezing *= high - low
            freezing += own
            freezing += self.within_sd * draws.normal(noise, trials[part])
            np.clip(freezing, 0, 100, out=freezing)
            if measure == "suppression":
                response[part] = self._ratio(freezing, rats, phase, trials[part])
        return response

    def _ratio(self, freezing: Array, rats: draws.Keys, phase: str, trials: np.ndarray) -> Array:
        none = math.exp(-self.presses)
        share = draws.uniform(draws.stream(rats, f"before/{phase}"), trials)
        before = _poisson(np.full_like(share, self.presses), none + (1 - none) * share)
        share = draws.uniform(draws.stream(rats, f"during/{phase}"), trials)
        during = _poisson(self.presses * np.maximum(0, 1 - freezing / self.silent_at), share)
        return during / (during + np.maximum(before, 1))


def censored_mean(latent: float, spread: float) -> float:
    """Return the mean of a normal variable that is clipped to [0, 100]."""

    def above(edge: float) -> float:
        if not spread:
            return max(latent - edge, 0)
        z = (latent - edge) / spread
        density = math.exp(-z * z / 2) / math.sqrt(2 * math.pi)
        return spread * (z * math.erfc(-z / math.sqrt(2)) / 2 + density)

    return above(0) - above(100)


def _latent(mean: float, spread: float) -> float:
    """Invert `censored_mean` by bisection; SciPy's solvers take longer to import than a run."""
    low, high = mean - 10 * spread, mean + 10 * spread
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if censored_mean(middle, spread) < mean else (low, middle)
    return high


def _poisson(rate: Array, share: Array) -> Array:
    """Invert the Poisson distribution function, so that each count takes exactly one draw."""
    term = np.exp(-rate)
    rest = np.minimum(share, 1 - 1e-12) - term  # rounding must not leave a share out of reach
    counts = np.zeros(rate.shape, np.int16)
    count = 0
    while (more := rest > 0).any():
        count += 1
        counts += more
        term *= rate
        term *= 1 / count
        rest -= term
    return counts.astype(float)
