"""Compiled steps that weigh a belief against a trial. `merged.py` describes the arrays.

Indices are unsigned, which spares numba a test for negative ones. Sums may be reordered, so each
has a loop that stores nothing: its order then depends on its length alone, never on addresses.
"""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from vlab.brains.crp.clusters import SHOCK, SIZE, STIMULI
from vlab.brains.interface import Array

Records = NDArray[Any]
Counts = NDArray[np.float32]

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "nsz"}}
kernel: Any = njit(cache=True, nogil=True, **_OPTIONS)
# A step is only called from a kernel and allocates nothing. It compiles faster without wrappers
# for Python, and runs faster without counting references.
_BARE: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
step: Any = njit(**_OPTIONS, **_BARE)

LIGHTEST = 1e-200  # share of the posterior below which even a pure particle is let go
RESCALE_EVERY = 16  # features, so that their product cannot underflow


@step
def largest(values: Array, count: int) -> float:
    result = values[0]
    for index in range(count):
        result = max(result, values[index])
    return result


@step
def added(values: Array, count: int) -> float:
    result = 0.0
    for index in range(count):
        result += values[index]
    return result


@step
def fit_scene(
    counts: Counts, clusters: int, trial: Array, cues: int, opens: bool, gain: Array
) -> None:
    """Set each cluster's gain to its size times its likelihood of the cues and context."""
    size, contexts = counts[SIZE], len(trial) - STIMULI - cues
    for cluster in range(clusters):
        gain[cluster] = size[cluster]
    gain[0] = 1.0 if opens else 0.0
    for column in range(STIMULI, len(trial)):
        seen, present, is_cue = counts[column], trial[column] > 0, column < STIMULI + cues
        if is_cue or present:
            values = 2.0 if is_cue else float(contexts)
            for cluster in range(clusters):
                same = seen[cluster] if present else size[cluster] - seen[cluster]
                gain[cluster] *= (same + 1.0) / (size[cluster] + values)
        if column % RESCALE_EVERY == 0:
            scale = 1 / largest(gain, clusters)
            for cluster in range(clusters):
                gain[cluster] *= scale


@step
def fit_us(
    counts: Counts, clusters: int, us: float, prior: Array, graded: bool, gain: Array, fit: Array
) -> None:
    """Multiply each gain by the likelihood of the US, and start `fit` with the US's part."""
    size, shock = counts[SIZE], counts[SHOCK]
    imagined, trials, noise = prior[0] * prior[1], prior[1], prior[2]
    if graded:
        best = -np.inf
        for cluster in range(clusters):
            weight = size[cluster] + trials
            error = (us - (shock[cluster] + imagined) / weight) / noise
            fit[cluster] = -0.5 * error * error / (1 + 1 / weight)
            best = fit[cluster] if gain[cluster] > 0 and fit[cluster] > best else best
        for cluster in range(clusters):
            fit[cluster] = np.exp(fit[cluster] - best if fit[cluster] < best else 0.0)
            gain[cluster] *= fit[cluster] / np.sqrt(1 + 1 / (size[cluster] + trials))
    else:
        for cluster in range(clusters):
            same = shock[cluster] if us else size[cluster] - shock[cluster]
            gain[cluster] *= (same + (imagined if us else trials - imagined)) / (
                size[cluster] + trials
            )
            fit[cluster] = (same + 0.5) / (size[cluster] + 0.5)


@step
def finish_fit(counts: Counts, clusters: int, trial: Array, cues: int, fit: Array) -> None:
    """Set `fit` to the rise in a partition's maximised log likelihood if the cluster takes `trial`.

    That is a sum of terms k log k, and one such term rises by about 1 + log(k + 1/2).
    """
    size = counts[SIZE]
    for column in range(STIMULI, len(trial)):
        seen, present = counts[column], trial[column] > 0
        if present or column < STIMULI + cues:
            for cluster in range(clusters):
                same = seen[cluster] if present else size[cluster] - seen[cluster]
                fit[cluster] *= (same + 0.5) / (size[cluster] + 0.5)
    for cluster in range(clusters):
        fit[cluster] = np.log(fit[cluster] * (size[cluster] + 0.5) + LIGHTEST)


@step
def weigh_seats(
    size: Any,
    particles: Records,
    seats: Records,
    gain: Array,
    alphas: Array,
    trials: int,
    shares: Array,
    weights: Array,
) -> None:
    """Weigh every pair of a particle and a cluster for the next trial."""
    for index in range(size.particles):
        particle = particles[index]
        shares[index] = particle.weight / (trials + alphas[particle.clusters])
    for index in range(size.seats):
        weights[index] = shares[seats[index].particle] * gain[seats[index].cluster]
    for index in range(size.particles):
        particle = particles[index]
        weights[particle.start + particle.clusters] *= alphas[particle.clusters]


@kernel
def predict(
    sizes: Records,
    particles: Records,
    seats: Records,
    counts: Counts,
    beliefs: Records,
    trials: Array,
    alphas: Array,
    priors: Array,
    cues: int,
    seen: int,
) -> Array:
    """Give the expected US of each of `beliefs` in the scene of its trial."""
    gain, shares = np.empty(counts.shape[2]), np.empty(particles.shape[1])
    weights, out = np.empty(seats.shape[1]), np.empty(len(beliefs))
    for row in range(len(beliefs)):
        belief = beliefs[row]
        size, held, places = sizes[belief], counts[belief], seats[belief]
        fit_scene(held, size.clusters, trials[row], cues, alphas[row, 1] > 0, gain)
        weigh_seats(size, particles[belief], places, gain, alphas[row], seen, shares, weights)
        imagined, prior_trials = priors[row, 0] * priors[row, 1], priors[row, 1]
        for cluster in range(size.clusters):
            gain[cluster] = (held[SHOCK, cluster] + imagined) / (held[SIZE, cluster] + prior_trials)
        expected = 0.0
        for index in range(size.seats):
            expected += weights[index] * gain[places[index].cluster]
        out[row] = expected / added(weights, size.seats)
    return out
