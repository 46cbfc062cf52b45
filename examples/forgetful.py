"""A brain of one's own: `vlab run renewal --brain examples/forgetful.py:Forgetful`."""

import attrs
import numpy as np


@attrs.frozen
class Forgetful:
    """The delta rule, with weights that fade a little on every trial."""

    rate: float = 0.2
    fading: float = 0.01

    def start(self, world, keys):
        return np.zeros((len(keys), len(world.stimuli)))

    def predict(self, weights, scene):
        return (weights * scene.stimuli).sum(axis=1)

    def learn(self, weights, scene, us):
        error = us - self.predict(weights, scene)
        return (1 - self.fading) * weights + self.rate * error[:, None] * scene.stimuli
