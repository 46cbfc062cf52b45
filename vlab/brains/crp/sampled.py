"""Filters whose particles each take one cluster on every trial: the paper's, and the local MAP."""

import numpy as np
from attrs import define

from vlab import draws
from vlab.brains.crp.clusters import SHOCK, SIZE, STIMULI, Features, trial_rows
from vlab.brains.crp.concentration import Concentration
from vlab.brains.crp.mind import Mind, seating
from vlab.brains.interface import Array, Scene
from vlab.draws import Keys


@define
class Particles:
    """Equally weighted partitions. Each ends with at least one empty cluster."""

    features: Features  # its arrays are (rats, 1, 1)
    concentration: Concentration
    clusters: Array  # (width, rats, particles, clusters)
    keys: Keys

    @classmethod
    def naive(
        cls, features: Features, concentration: Concentration, particles: int, keys: Keys
    ) -> "Particles":
        priors = (np.reshape(value, (-1, 1, 1)) for value in features.of_us)
        features = Features(features.cues, features.contexts, features.graded, *priors)
        clusters = np.zeros((features.width, len(keys), particles, 2))
        return cls(features, concentration, clusters, keys)

    def options(self, scene: Scene) -> tuple[Array, Array]:
        """Give the clusters that the particles consider for this trial, and their log priors."""
        with np.errstate(divide="ignore"):
            return self.clusters, np.log(self._prior(scene))

    def predict(self, scene: Scene) -> Array:
        clusters, logs = self.options(scene)
        weights = _relative(logs + self.features.log_scene(clusters, _stimuli(scene)))
        expected = self.features.expected_us(clusters).reshape(weights.shape)
        # A running sum has one order of addition, however many empty clusters the squad needs.
        return (weights * expected).cumsum(axis=1)[:, -1] / weights.cumsum(axis=1)[:, -1]

    def learn(self, scene: Scene, outcome: Array) -> None:
        """Give the trial to the most probable cluster, the earliest on a tie."""
        clusters, logs = self.options(scene)
        trial = trial_rows(scene.stimuli, outcome)
        self._seat(scene, trial, (logs + self._log_fit(clusters, trial)).argmax(axis=2))

    def mind(self) -> Mind:
        weights = np.ones(self.clusters.shape[2])
        return Mind(self.features.of_rat(0), self.concentration, self.clusters[:, 0], weights)

    def _prior(self, scene: Scene) -> Array:
        rats, most = np.arange(len(self.keys)), self.clusters.shape[3] - 1
        alphas = self.concentration.alphas(rats, scene.impaired, most)
        return seating(self.clusters, alphas[:, None], self.concentration.trials)

    def _log_fit(self, clusters: Array, trial: Array) -> Array:
        trial = trial[:, :, None, None]
        scene = self.features.log_scene(clusters, trial[STIMULI:])
        return scene + self.features.log_us(clusters, trial[SHOCK])

    def _seat(self, scene: Scene, trial: Array, chosen: Array) -> None:
        rats, particles = np.indices(chosen.shape, sparse=True)
        self.clusters[:, rats, particles, chosen] += trial[:, :, None]
        if self.clusters[SIZE, :, :, -1].any():
            self.clusters = np.pad(self.clusters, [(0, 0)] * 3 + [(0, 1)])
        self.concentration.advance(scene.impaired)


class Bootstrap(Particles):
    """The paper's filter: draw a cluster from the prior, weigh by the likelihood, resample.

    The draws are numbered by trial, so `predict` and `learn` see the same ones.
    """

    def options(self, scene: Scene) -> tuple[Array, Array]:
        drawn = self._drawn(scene)
        clusters = np.take_along_axis(self.clusters, drawn[None, :, :, None], axis=3)
        return clusters, np.zeros(clusters.shape[1:])

    def learn(self, scene: Scene, outcome: Array) -> None:
        drawn, trial = self._drawn(scene), trial_rows(scene.stimuli, outcome)
        clusters = np.take_along_axis(self.clusters, drawn[None, :, :, None], axis=3)
        edges = _relative(self._log_fit(clusters, trial)).cumsum(axis=1)
        tickets = np.sort(self._uniform("resampling")) * edges[:, -1:]
        kept = np.array([np.searchsorted(*rat) for rat in zip(edges, tickets, strict=True)])
        rats = np.arange(len(kept))[:, None]
        self.clusters = self.clusters[:, rats, kept]
        self._seat(scene, trial, drawn[rats, kept])

    def _drawn(self, scene: Scene) -> Array:
        edges = self._prior(scene).cumsum(axis=2)
        tickets = self._uniform("seating") * edges[:, :, -1]
        return np.count_nonzero(edges <= tickets[:, :, None], axis=2)

    def _uniform(self, purpose: str) -> Array:
        particles = self.clusters.shape[2]
        counters = self.concentration.trials * particles + np.arange(particles)
        return draws.uniform(draws.stream(self.keys, purpose)[:, None], counters)


def _stimuli(scene: Scene) -> Array:
    return scene.stimuli.T[:, :, None, None]


def _relative(logs: Array) -> Array:
    """Turn each rat's log weights into a row of weights, the largest 1."""
    logs = logs.reshape(len(logs), -1)
    return np.exp(logs - logs.max(axis=1, keepdims=True))
