"""The Rescorla-Wagner model."""

from typing import ClassVar

import numpy as np
from attrs import define, frozen

from vlab.brains.interface import US, Array, Insides, Link, Scene, World, total
from vlab.brains.params import Number, PerStimulus, by_stimulus, number, per_stimulus
from vlab.draws import Keys


@define
class State:
    weights: Array  # (rats, stimuli)
    salience: Array  # (1 or rats, stimuli)


@frozen(kw_only=True)
class RescorlaWagner:
    """The stimuli that are present share one error (Rescorla & Wagner, 1972).

    prediction = sum of V over the stimuli present
    V += salience * beta * (us - prediction), where beta is beta_on if us > 0, else beta_off
    """

    salience: PerStimulus = per_stimulus(0.4, "[0, 1]", "how fast each stimulus learns")
    beta_on: Number = number(0.4, "[0, 1]", "learning rate with the US", free=True)
    beta_off: Number = number(0.4, "[0, 1]", "learning rate without the US", free=True)

    impairment: ClassVar[str | None] = None
    per_rat: ClassVar[bool] = True

    def start(self, world: World, keys: Keys) -> State:
        weights = np.zeros((len(keys), len(world.stimuli)), order="F")
        return State(weights, by_stimulus(self.salience, world))

    def predict(self, state: State, scene: Scene) -> Array:
        return total(state.weights * scene.stimuli)

    def learn(self, state: State, scene: Scene, us: Array) -> State:
        step = np.where(us > 0, self.beta_on, self.beta_off) * (us - self.predict(state, scene))
        state.weights += state.salience * scene.stimuli * step[:, None]
        return state

    def insides(self, state: State, scene: Scene, us: float | None) -> Insides:
        return {"weight": dict(zip(scene.world.stimuli, state.weights[0], strict=True))}

    def links(self, state: State, world: World) -> list[Link]:
        return [(node, US, v) for node, v in zip(world.nodes, state.weights[0], strict=True)]
