"""The latent-cause brain."""

from typing import Any, ClassVar

import numpy as np
from attrs import frozen

from vlab.brains.interface import Array, Scene, World
from vlab.brains.params import Number, integer, number
from vlab.draws import Keys


@frozen(kw_only=True)
class CRP:
    """The rat sorts its trials into clusters, one for each hidden cause."""

    alpha: Number = number(0.1, "[0, inf)", "readiness to infer a new cause", free=True)
    particles: int = integer(128, "[1, 100000]", "hypotheses that a rat keeps")

    impairment: ClassVar[str | None] = "Alpha is 0: the rat infers no new cause."
    per_rat: ClassVar[bool] = True

    def start(self, world: World, keys: Keys) -> list[Any]:
        width = 2 + len(world.stimuli)
        return [(np.zeros((1, 1, width)), np.ones(1))] * len(keys)

    def predict(self, state: list[Any], scene: Scene) -> Array:
        def one(belief: Any, weights: Array, rat: int) -> float:
            counts = belief[0]
            return (weights * (counts[..., 1] + 1) / (counts[..., 0] + 2)).sum() / weights.sum()

        return np.array(self._each(state, scene, np.zeros(len(state)), one))

    def learn(self, state: list[Any], scene: Scene, us: Array) -> list[Any]:
        def one(belief: Any, weights: Array, rat: int) -> Any:
            counts = belief[0]
            shock = (counts[..., 1] + 1) / (counts[..., 0] + 2)
            weights = weights * (shock if us[rat] > 0 else 1 - shock)
            parent, cluster = np.nonzero(weights)
            children = counts[parent]
            children[np.arange(len(parent)), cluster] += [1, us[rat] > 0, *scene.stimuli[rat]]
            words = np.sin(children @ np.sqrt(np.arange(children.shape[2]) + np.pi)).sum(axis=1)
            _, first, twin = np.unique(words.round(11), return_index=True, return_inverse=True)
            merged = np.bincount(twin, weights[parent, cluster])
            best = np.argsort(-merged)[: self.particles]
            kept = children[first[best]]
            if kept[:, -1, 0].any():
                kept = np.pad(kept, [(0, 0), (0, 1), (0, 0)])
            return kept, merged[best] / merged[best].sum()

        return self._each(state, scene, us, one)

    def _each(self, state: list[Any], scene: Scene, us: Array, step: Any) -> list[Any]:
        alpha, cues = np.where(scene.impaired, 0, self.alpha), len(scene.world.cues)
        done: dict[Any, Any] = {}
        results = []
        for rat, belief in enumerate(state):
            key = (id(belief), scene.stimuli[rat].tobytes(), alpha[rat], us[rat])
            if key not in done:
                counts, weights = belief
                n, seen = counts[..., 0], counts[..., 2 : 2 + cues]
                new = (n == 0).cumsum(axis=1) == 1
                prior = np.where(new, alpha[rat] if n.any() else 1, n)
                same = np.where(scene.cues[rat] > 0, seen, n[..., None] - seen)
                fit = ((same + 1) / (n[..., None] + 2)).prod(axis=2)
                if scene.world.contexts:
                    here = counts[..., 2 + cues + scene.context[rat]]
                    fit *= (here + 1) / (n + len(scene.world.contexts))
                done[key] = step(belief, weights[:, None] * prior * fit, rat)
            results.append(done[key])
        return results
