"""A squad's brain and its state, held to the interface."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from vlab import draws
from vlab.brains.interface import Array, Insides, Link, Node, Scene, World, refusal_of
from vlab.errors import BrainError, VlabError
from vlab.rats.agent import Agent
from vlab.rats.own import fault

LARGEST = 1e12  # a prediction beyond this has diverged; the tables' exact sums rely on the bound


class Learner:
    """Calls a brain, and turns whatever goes wrong in it into an error that names it."""

    def __init__(self, agent: Agent, world: World, keys: draws.Keys) -> None:
        self.agent, self.rats = agent, len(keys)
        with self.guard():
            self.brain = agent.brain_of(keys)
            self.state = self._kept(self.brain.start(world, draws.stream(keys, "brain")), "start")

    def predict(self, scene: Scene) -> Array:
        prediction = self.brain.predict(self.state, scene)
        if np.shape(prediction) != (self.rats,):
            got = "None" if prediction is None else f"the shape {np.shape(prediction)}"
            raise self.error(
                f"predict returned {got} for {self.rats} rats. Return one number for each rat, "
                f"in the shape ({self.rats},)."
            )
        return prediction

    def learn(self, scene: Scene, us: Array) -> None:
        self.state = self._kept(self.brain.learn(self.state, scene, us), "learn")

    def admit(self, world: World) -> None:
        """Ask the brain about US sizes that a procedure has only now revealed."""
        if reason := refusal_of(self.brain, world):
            raise self.error(f"cannot run this procedure: {reason} Or choose other brains.")

    def insides(self, scene: Scene, us: float | None) -> Insides:
        return self.brain.insides(self.state, scene, us) if hasattr(self.brain, "insides") else {}

    def links(self, world: World) -> list[Link]:
        with self.guard():
            links = self.brain.links(self.state, world) if hasattr(self.brain, "links") else []
            if not all(isinstance(end, Node) for link in links for end in link[:2]):
                raise self.error("links must return (Node, Node, weight). Use world.nodes and US.")
            return [(source, target, float(weight)) for source, target, weight in links]

    def check(self, predictions: Array, phase: str, first: int) -> None:
        """Refuse (trials, rats) predictions that have diverged. `first` counts earlier trials."""
        if not (predictions.min() > -LARGEST and predictions.max() < LARGEST):  # false for NaN
            slot, rat = np.argwhere(~(np.abs(predictions) < LARGEST))[0]
            params = ", ".join(f"{name}={value}" for name, value in self.agent.params.items())
            raise self.error(
                f"its prediction on trial {first + slot + 1} of {phase!r} is "
                f"{predictions[slot, rat]:g}, which is not finite or has diverged. Its parameters "
                f"are: {params or 'none'}. Lower its learning rates, or look for a division by 0."
            )

    @contextmanager
    def guard(self) -> Iterator[None]:
        """Wrap calls on the brain. NumPy's warnings are off because `check` reports their cause."""
        try:
            with np.errstate(all="ignore"):
                yield
        except (VlabError, MemoryError):
            raise
        except Exception as error:
            raise self.error(f"raised {fault(error)}") from error

    def error(self, cause: str) -> BrainError:
        return BrainError(f"brain {self.agent.name!r}: {cause}")

    def _kept(self, state: Any, method: str) -> Any:
        if state is None:
            raise self.error(f"{method} returned None. Return the state.")
        return state
