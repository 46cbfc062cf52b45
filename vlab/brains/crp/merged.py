"""The merged particle filter.

On each trial every particle is expanded by every cluster that could take the trial, children with
equal counts are merged, and the rest are thinned to the budget without bias (Fearnhead & Clifford,
2003). On a hard discrimination the right partition is negligible for many trials before it takes
over, and two rules keep it alive:

- Pure particles, which keep identical trials together, have a reserve and are not thinned.
- A child's chance of survival follows not only its weight but the weight that it is heading for,
  judged by how well its clusters fit the trials so far (its score).

A belief is one set of particles. Thinning is seeded by the trials themselves, so rats with the same
history and parameters hold the same belief, and it is computed once.
"""

from typing import Any, NamedTuple

import numpy as np
from attrs import define

from vlab import draws
from vlab.brains.crp import thinning, weighing
from vlab.brains.crp.clusters import (
    Features,
    Index,
    distinct,
    number_words,
    scene_words,
    trial_rows,
)
from vlab.brains.crp.concentration import Concentration
from vlab.brains.crp.mind import Mind
from vlab.brains.crp.weighing import Counts, Records
from vlab.brains.interface import Array, Scene
from vlab.draws import Keys

RESERVE = 0.25  # of the budget, for pure particles
# Over the budget squared, the priority below which a child is thinned even where there is room:
# while a finer partition may yet take over, and once none can.
FLOOR, SETTLED_FLOOR = 0.1, 10.0
HORIZON = 9.0  # trials ahead at which weights are projected
TRUST = 0.75  # the projection's share in a child's priority

SIZES = np.dtype([(name, "i8") for name in ("particles", "seats", "clusters", "most", "kinds")])
PARTICLE = np.dtype(
    [
        ("weight", "f8"),
        ("score", "f8"),
        ("word", "u8"),  # the sum of its clusters' scrambled words
        ("start", "u4"),  # its first seat
        ("clusters", "u4"),
        ("pure", "?"),
    ],
    align=True,
)
SEAT = np.dtype([("particle", "u4"), ("cluster", "u4")], align=True)
CLUSTER = np.dtype([("word", "u8"), ("kinds", "u8")], align=True)


class Beliefs(NamedTuple):
    """One belief to a row, each filled as far as its `sizes` say.

    Particles share clusters, so a belief lists each cluster once; number 0 is the empty one. A
    particle has a seat for each of its clusters in order of founding, then one for the empty one.
    """

    sizes: Records
    kinds: Keys  # the words of the kinds of trial met so far; a cluster has a bit for each
    particles: Records
    seats: Records
    clusters: Records
    counts: Counts  # (beliefs, width, clusters)

    @classmethod
    def blank(cls, width: int, rows: int, particles: int, seats: int, clusters: int) -> "Beliefs":
        return cls(
            np.zeros(rows, SIZES),
            np.zeros((rows, 64), np.uint64),
            np.zeros((rows, particles), PARTICLE),
            np.zeros((rows, seats), SEAT),
            np.zeros((rows, 2 * clusters), CLUSTER),
            np.zeros((rows, width, clusters), np.float32),
        )


@define
class Merged:
    """A squad's filters. `ordered` keeps apart partitions that differ in order of founding."""

    features: Features
    concentration: Concentration
    budget: int
    ordered: bool
    priors: Array  # (rats, 3), of the US
    settings: Keys  # (rats,) hash of the parameters
    history: Keys  # (rats,) hash of the trials
    rows: Index  # (rats,) into `beliefs`
    beliefs: Beliefs
    spare: Beliefs  # the next trial is written here, since fresh memory is slow to touch

    @classmethod
    def naive(
        cls, features: Features, concentration: Concentration, budget: int, ordered: bool = False
    ) -> "Merged":
        rats = len(concentration.alpha)
        priors = np.column_stack([np.full(rats, value, float) for value in features.of_us])
        settings = number_words(concentration.alpha)
        for values in priors.T:
            settings = draws.mix(settings) + number_words(values)
        beliefs, spare = (Beliefs.blank(features.width, 1, 1, 1, 1) for _ in range(2))
        beliefs.sizes[0], beliefs.particles[0, 0] = (1, 1, 1, 0, 0), (1, 0, 0, 0, 0, True)
        history, rows = np.zeros(rats, np.uint64), np.zeros(rats, np.int64)
        return cls(
            features,
            concentration,
            budget,
            ordered,
            priors,
            settings,
            history,
            rows,
            beliefs,
            spare,
        )

    def predict(self, scene: Scene) -> Array:
        rats, places = distinct(self._extended(scene_words(scene.stimuli), scene) + self.settings)
        sizes, _, particles, seats, _, counts = self.beliefs
        trials = self._trials(rats, scene, np.zeros(len(places)))
        return weighing.predict(sizes, particles, seats, counts, *trials)[places]

    def learn(self, scene: Scene, outcome: Array) -> None:
        words = scene_words(scene.stimuli) + number_words(outcome)
        self.history = self._extended(words, scene)
        rats, places = distinct(self.history + self.settings)
        self._make_room(len(rats))
        seen, squared = self.concentration.trials + 1, max(self.budget, 8) ** 2
        thinning.learn(
            tuple(self.beliefs),
            tuple(self.spare),
            *self._trials(rats, scene, outcome),
            words[rats],
            draws.uniform(self.history[rats], 0),
            self.features.graded,
            self.ordered,
            self.budget,
            int(RESERVE * self.budget),
            (FLOOR / squared, SETTLED_FLOOR / squared),
            HORIZON / seen,
            TRUST,
            np.zeros(32 << self.budget.bit_length(), np.uint32),
        )
        self.beliefs, self.spare, self.rows = self.spare, self.beliefs, places
        self.concentration.advance(scene.impaired)

    def mind(self) -> Mind:
        """Lay out the first rat's particles."""
        size, _, particles, seats, _, counts = (array[self.rows[0]] for array in self.beliefs)
        particles, seats = particles[: size["particles"]], seats[: size["seats"]]
        places = np.arange(len(seats)) - particles["start"][seats["particle"]]
        clusters = np.zeros((len(counts), len(particles), size["most"] + 1))
        clusters[:, seats["particle"], places] = counts[:, seats["cluster"]]
        return Mind(self.features.of_rat(0), self.concentration, clusters, particles["weight"])

    def _extended(self, words: Keys, scene: Scene) -> Keys:
        return draws.mix(self.history + words + scene.impaired * draws.GOLDEN)

    def _trials(self, rats: Index, scene: Scene, outcome: Array) -> tuple[Any, ...]:
        """Gather the arguments that both kernels take, for one rat of each sort."""
        most = max(self.beliefs.sizes["most"][self.rows[rats]].max(), 1)
        return (
            self.rows[rats],
            np.ascontiguousarray(trial_rows(scene.stimuli[rats], outcome[rats]).T),
            self.concentration.alphas(rats, scene.impaired, most),
            self.priors[rats],
            self.features.cues,
            self.concentration.trials,
        )

    def _make_room(self, rows: int) -> None:
        """Make `spare` large enough for whatever the next trial brings."""
        sizes = self.beliefs.sizes[: self.rows.max() + 1]
        particles, most = min(sizes["seats"].max(), self.budget), sizes["most"].max()
        needed = rows, particles, (particles + 1) * (most + 2), sizes["clusters"].max() + particles
        spare = self.spare
        room = *spare.particles.shape, spare.seats.shape[1], spare.counts.shape[2]
        if any(need > have for need, have in zip(needed, room, strict=True)):
            rows, particles, seats, clusters = np.maximum(room, np.multiply(needed, 3) // 2)
            rows, particles = min(rows, len(self.rows)), min(particles, self.budget)
            self.spare = Beliefs.blank(self.features.width, rows, particles, seats, clusters)
