"""A driver for `crp-time` and `song`, and their exact answer from the model's definition."""

import math
from typing import NamedTuple

import numpy as np

from vlab.brains.interface import Scene, World
from vlab.draws import rat_keys

HOUR = 3600
WORLD = World(("A",), ("X", "Y", "Z"))


class Trial(NamedTuple):
    time: int
    us: float
    cues: tuple = (1,)
    context: int = 0
    impaired: bool = False


def scene_of(trials, world=WORLD):
    """Show each rat of a squad its own trial."""
    time, _, cues, context, impaired = zip(*trials, strict=True)
    return Scene.of(world, cues, context, time, lesion=impaired)


def train(brain, trials, world=WORLD, rats=1, seed=0):
    """Return the predictions, (rats, trials), and the last state."""
    state, predictions = brain.start(world, rat_keys(seed, "all", np.arange(rats))), []
    for trial in trials:
        scene = scene_of([trial] * rats, world)
        predictions.append(brain.predict(state, scene))
        state = brain.learn(state, scene, np.full(rats, float(trial.us)))
    return np.transpose(predictions), state


def all_histories(brain, trials, world=WORLD):
    """Predict each trial by listing every partition of the earlier ones into causes.

    The list ends early at a collapse with two best histories, where either may be taken.
    """
    shocks = [trial.us > 0 for trial in trials]
    previous = [False, *shocks]

    def counted(past, value, values):
        return (past.count(value) + 1) / (len(past) + values)

    def binary(past, value, start, up, down):
        if brain.feature_rule == "counts":
            return counted(past, value, 2)
        for present in past:
            start += up * (1 - start) if present else -down * start
        return start if value else 1 - start

    def p_us(cause, value):
        past = [shocks[i] for i in cause]
        return binary(past, value, brain.us_start, brain.rate_us, brain.rate_no_us)

    def p_scene(cause, t):
        p = 1.0
        for cue, value in enumerate(trials[t].cues):
            past = [trials[i].cues[cue] for i in cause]
            p *= binary(past, value, 0.5, brain.rate_cue, brain.rate_cue)
        if brain.use_context and world.contexts:
            p *= counted([trials[i].context for i in cause], trials[t].context, len(world.contexts))
        if brain.recent_outcome:
            p *= counted([previous[i] for i in cause], previous[t], 2)
        return p

    def pull(cause, t):
        recency = sum(
            math.exp(brain.decay * (trials[i].time - trials[t].time) / HOUR) for i in cause
        )
        return (
            recency + brain.cause_floor + brain.trial_floor * len(cause) if cause else brain.alpha
        )

    posterior, predictions = {(): 1.0}, []
    for t, trial in enumerate(trials):
        if t and trial.time - trials[t - 1].time > brain.collapse_after * HOUR:
            best, *others = sorted(posterior, key=posterior.get, reverse=True)
            if others and math.isclose(posterior[best], posterior[others[0]]):
                break
            posterior = {best: 1.0}
        extended, shock, either = {}, 0.0, 0.0
        for history, mass in posterior.items():
            closed = history and (trial.impaired or len(history) == brain.max_causes)
            options = history if closed else (*history, ())
            pulls = [pull(cause, t) for cause in options]
            for k, cause in enumerate(options):
                joint = mass * pulls[k] / sum(pulls) * p_scene(cause, t)
                shock, either = shock + joint * p_us(cause, True), either + joint
                extended[*history[:k], (*cause, t), *history[k + 1 :]] = joint * p_us(
                    cause, shocks[t]
                )
        posterior = extended
        predictions.append(shock / either)
    return predictions
