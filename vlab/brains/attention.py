"""The two rules of attention. Le Pelley's hybrid uses both. Arrays are (rats, stimuli)."""

import numpy as np

from vlab.brains.interface import Array, Scene
from vlab.brains.params import Number, column


def advantage(target: Array, weights: Array, prediction: Array) -> Array:
    """Mackintosh: how much nearer each stimulus is to the target than the others together.

    |target - O| - |target - V|, where O = prediction - V. `target` and `prediction` are (rats,).
    """
    others = prediction[:, None] - weights
    return np.abs(target[:, None] - others) - np.abs(target[:, None] - weights)


def surprised(associability: Array, error: Array, gamma: Number) -> Array:
    """Pearce-Hall: move associability toward the size of the (rats,) error."""
    return column(gamma * np.abs(error)) + column(1 - gamma) * associability


def revised(
    old: Array, new: Array, scene: Scene, low: Number = -np.inf, high: Number = np.inf
) -> Array:
    """Take the new values, kept within limits, for the stimuli that are present."""
    return np.where(scene.stimuli > 0, np.minimum(np.maximum(new, column(low)), column(high)), old)
