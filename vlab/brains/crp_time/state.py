"""What a squad remembers, laid out for the compiled filter.

A particle is one guess at which cause produced each past trial. Particles differ in few of their
causes, so each rat has one pool of causes, and a particle is a list of places in that pool.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vlab.brains.interface import Array
from vlab.draws import Keys

Index = NDArray[np.uint32]
Integers = NDArray[np.int64]

NEW = 0
"""The place in the pool of the cause that has had no trial. It also pads each particle's list."""

# A cause's columns. From NO_US on, each is the probability of one value of one feature: the US,
# then (absent, present) for each cue, then the contexts, then the previous outcome.
TRACE, TRIALS, NO_US, WITH_US, CUES = range(5)

SETTINGS = (
    *("alpha", "decay", "cause_floor", "trial_floor", "collapse_after"),
    *("rate_us", "rate_no_us", "rate_cue"),
)
ALPHA, DECAY, CAUSE_FLOOR, TRIAL_FLOOR, COLLAPSE_AFTER, RATE_US, RATE_NO_US, RATE_CUE = range(8)


class State(NamedTuple):
    """Every array has the rats on its first axis."""

    settings: Array  # (rats, SETTINGS)
    keys: Keys  # (rats,) moved on by each draw
    time: Integers  # (rats,) seconds, of the last learned trial
    outcome: Integers  # (rats,) 1 if that trial had a US

    particles: Integers  # (rats,) how many are in use
    weight: Array  # (rats, particles), summing to 1 on average
    score: Array  # (rats, particles) ln P(history, trials); kept only if the rat can collapse
    used: Index  # (rats, particles) number of causes
    members: Index  # (rats, particles, max_causes) places in the pool, oldest cause first

    live: Integers  # (rats,) how many places of the pool are in use
    places: Index  # (rats, pool) every place, those in use first
    causes: Array  # (rats, pool, columns)
    tags: Keys  # (rats, pool) a hash of each cause's feature counts

    def with_room(self) -> "State":
        """Return a state whose pools can take a successor to each cause."""
        rats, size = self.places.shape
        if 2 * self.live.max(initial=0) <= size:
            return self
        causes = np.zeros((rats, 2 * size, self.causes.shape[2]))
        causes[:, :size] = self.causes
        return self._replace(
            places=np.hstack([self.places, self.places + np.uint32(size)]),
            causes=causes,
            tags=np.hstack([self.tags, np.zeros_like(self.tags)]),
        )
