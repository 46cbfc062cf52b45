"""Every history through a brain, at many values of its parameters at once."""

from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np

from vlab import draws
from vlab.brains.interface import Array, Scene
from vlab.errors import VlabError
from vlab.fitting.histories import Histories
from vlab.fitting.quadrature import Index
from vlab.fitting.space import Axis
from vlab.lab.experiment import SQUAD_RATS, SQUAD_ROWS
from vlab.lab.learner import LARGEST, Learner
from vlab.lab.schedule import steps
from vlab.rats.agent import Agent, with_values
from vlab.units import ADULT_AGE, DAY

_REMEMBERED = 2_000_000  # predictions


@attrs.frozen(eq=False)
class Replay:
    """A history keeps its random key at every point, so the likelihood does not jitter."""

    agent: Agent
    axes: Sequence[Axis]
    histories: Histories
    seed: int
    beat: Callable[[], None] | None = None  # called at each pass, so that a caller can cancel
    _known: dict[bytes, Array] = attrs.field(factory=dict, init=False)

    def __call__(self, points: Array) -> Array:
        """Predict each cell at each point of the unit cube, as (points, cells).

        A point that the brain refuses, or at which it diverges, gets NaN. The first points are
        remembered, since every fold of a cross-validation scans the same ones.
        """
        keys = [point.tobytes() for point in points]
        new = [index for index, key in enumerate(keys) if key not in self._known]
        fresh = self._fresh(points[new]) if new else np.zeros(0)
        found = {keys[index]: row for index, row in zip(new, fresh, strict=True)}
        if len(self._known) * len(self.histories.cells[0]) < _REMEMBERED:
            self._known.update(found)
        return np.array([found[key] if key in found else self._known[key] for key in keys])

    def _fresh(self, points: Array) -> Array:
        if self.beat:
            self.beat()
        try:
            if len(points) == 1 or getattr(self.agent.brain, "per_rat", False):
                return self._together(points)
        except VlabError:
            if len(points) == 1:
                return np.full((1, len(self.histories.cells[0])), np.nan)
        return np.vstack([self._fresh(half) for half in np.array_split(points, 2)])

    def check(self) -> None:
        """Run the agent as it was given, so that a broken brain is an error and not a bad fit."""
        self._run(self.agent.brain, np.arange(min(self.histories.count, 2)))

    def values(self, point: Array) -> dict[str, Any]:
        return {axis.name: axis.value(u).item() for axis, u in zip(self.axes, point, strict=True)}

    def _together(self, points: Array) -> Array:
        length, count = self.histories.sort.shape
        size = min(getattr(self.agent.brain, "squad_limit", SQUAD_RATS), SQUAD_ROWS // length + 1)
        rats, parts = np.arange(len(points) * count), []
        for first in range(0, len(rats), size):
            point, history = np.divmod(rats[first : first + size], count)
            if point[0] == point[-1]:
                values = self.values(points[point[0]])
            else:
                values = {a.name: a.value(points[point, k]) for k, a in enumerate(self.axes)}
            try:
                brain = with_values(self.agent.brain, values)
            except (ValueError, TypeError) as error:  # from attrs' own validators
                raise VlabError(str(error)) from error
            parts.append(self._run(brain, history))
        slot, history = self.histories.cells
        found = np.hstack(parts).reshape(length, len(points), count)[slot, :, history].T
        return np.where(np.abs(found) < LARGEST, found, np.nan)

    def _run(self, brain: Any, history: Index) -> Array:
        """Give a squad its histories, and return predictions as (trials, rats)."""
        past, agent = self.histories, attrs.evolve(self.agent, brain=brain)
        stimuli, context, us, probe = past.sorts
        sort, time, lesion = past.sort[:, history], past.time[:, history], past.lesion[:, history]
        age = past.age[:, history]
        age = np.where(
            np.isnan(age), (ADULT_AGE if agent.age is None else agent.age) + time / DAY, age
        )
        lesion |= agent.lesion and not past.lesion.any()
        learner = Learner(agent, past.world, draws.rat_keys(self.seed, "fit", history))
        predictions, everyone = np.zeros(sort.shape), np.arange(len(history))
        wanted = set(past.cells[0].tolist())
        with learner.guard():
            for slot, active, teaches in steps(probe[sort]):
                here = slot if isinstance(slot, int) else (slot, everyone)
                kind = sort[here]
                present = stimuli.take(kind, axis=1).T
                scene = Scene(
                    past.world, present, context[kind], time[here], age[here], lesion[here]
                )
                if not isinstance(slot, int):
                    predictions[slot[active], active] = np.asarray(learner.predict(scene))[active]
                elif slot in wanted:
                    predictions[slot] = learner.predict(scene)
                if teaches:
                    learner.learn(scene, us[kind])
        return predictions
