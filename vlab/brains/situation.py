"""The situation-context model: our reconstruction of Srivastava & Schrater (2014)."""

from collections import defaultdict
from typing import ClassVar, NamedTuple

import numpy as np
from attrs import define, frozen

from vlab.brains.arrays import by_rat
from vlab.brains.interface import US, Array, Insides, Link, Node, Scene, World
from vlab.brains.params import Number, choice, flag, number
from vlab.brains.patterns import Memory, Words, members
from vlab.draws import Keys


@define
class State:
    memory: Memory  # situations, as cues then a word each for context and US, with their weights
    params: Array  # (rats, 2): beta and baseline


class Recalled(NamedTuple):
    """One situation by name. `context` is None where the rat knows only one box."""

    cues: tuple[str, ...]
    context: str | None
    us: float

    @property
    def label(self) -> str:
        """Write it as a trial: "A&B+(0.5)@X"."""
        outcome = "-" if self.us == 0 else "+" if self.us == 1 else f"+({self.us:g})"
        return "&".join(self.cues) + outcome + ("" if self.context is None else f"@{self.context}")


@frozen(kw_only=True)
class Situation:
    """The rat recalls the past situations that resemble this one (Srivastava & Schrater, 2014).

    A situation c is a trial's cues, context and US size m. Its weight w counts how often it was
    met, and the empty box has `baseline` more. With P the cues, or the context if there is none:

    f(x, c) = 1 - beta + beta * [x in c] / |c|
    q(c) is proportional to w(c) * sum of f(x, c) over the cues and the context
    prediction = sum of m * [x in c] * f(x, c) * q(c) / sum of f(x, c) * q(c), over x in P and c

    The literal reading keeps to the printed equations: there is no empty box, each posterior is
    the next prior, and a compound's sum is not normalised.
    """

    reading: str = choice("default", ("default", "literal"), "which equations to use")
    beta: Number = number(0.75, "[0, 1)", "penalty for a mismatch", free=True)
    baseline: Number = number(1.0, "(0, inf)", "extra weight of the empty box", free=True)
    context_blind: bool = flag(False, "never tell contexts apart, even when intact")

    impairment: ClassVar[str | None] = (
        "A lesioned or young rat still stores each situation's context, but cannot tell contexts "
        "apart when it recalls them (our extension of the paper)."
    )
    per_rat: ClassVar[bool] = True

    def refusal(self, world: World) -> str | None:
        if (largest := max(world.magnitudes, default=0)) <= 1:
            return None
        return (
            f"it takes US sizes from 0 to 1, and this protocol has {largest:g}. "
            "Scale the sizes so that the largest is 1."
        )

    def notes(self, world: World) -> list[str]:
        if world.contexts:
            return []
        return ["It needs a background stimulus, so it takes all trials to be in one box."]

    def start(self, world: World, keys: Keys) -> State:
        memory = Memory.empty(len(keys), len(world.cues), spare=2)
        return State(memory, by_rat(len(keys), self.beta, self.baseline))

    def predict(self, state: State, scene: Scene) -> Array:
        return self._retrieve(state, scene, support=np.zeros(0))

    def learn(self, state: State, scene: Scene, us: Array) -> State:
        from vlab.brains.kernels.situation import reweigh

        memory, now = state.memory, self._pattern(state, scene)
        us = us + 0.0  # patterns are compared by their bits, and -0.0 has other bits than 0.0
        now[:, -1] = us.view(np.uint64)
        known = memory.used.copy()
        slots = memory.enter(now)
        if self.reading == "default":
            memory.values[np.arange(len(slots)), slots] += 1
            return state
        # Weights that sum to 1 and a newcomer of 1 / K are in the ratio K / (K + 1) to 1 / (K + 1).
        new = np.flatnonzero(slots == known)
        memory.values[new, slots[new]] = 1 / np.maximum(known[new], 1)
        reweigh(memory.patterns, memory.values, memory.used, now, us, state.params)
        return state

    def insides(self, state: State, scene: Scene, us: float | None) -> Insides:
        patterns = [*state.memory.patterns[0, : state.memory.used[0]]]
        if self.reading == "default":
            patterns.append(self._pattern(state, scene)[0])
            patterns[-1][:-2] = 0
        support = np.zeros(state.memory.used[0] + 1)
        self._retrieve(state, scene, support)
        probability: dict[str, float] = defaultdict(float)
        for pattern, q in zip(patterns, support, strict=False):
            probability[_recall(pattern, scene.world).label] += float(q / support.sum())
        return {"situation probability": dict(probability)}

    def links(self, state: State, world: World) -> list[Link]:
        """Tie each situation to its members by its share of the memory's weight."""
        weights = state.memory.values[0, : state.memory.used[0]]
        links: list[Link] = []
        for pattern, weight in zip(state.memory.patterns[0], weights, strict=False):
            situation = _recall(pattern, world)
            nodes = [Node("cue", name) for name in situation.cues]
            nodes += [] if situation.context is None else [Node("context", situation.context)]
            nodes += [US] if situation.us else []
            share = float(weight / weights.sum())
            links += [(Node("cause", situation.label), node, share) for node in nodes]
        return links

    def _pattern(self, state: State, scene: Scene) -> Words:
        """Encode the scene as a situation without a US. Context 0 is the one unnamed box."""
        now = state.memory.pack(scene, len(scene.world.cues))
        if not self.context_blind:
            now[:, -2] = scene.context + 1
        return now

    def _retrieve(self, state: State, scene: Scene, support: Array) -> Array:
        from vlab.brains.kernels.situation import retrieve

        memory, now, literal = state.memory, self._pattern(state, scene), self.reading == "literal"
        stored = memory.patterns, memory.values, memory.used
        return retrieve(*stored, now, scene.impaired, state.params, literal, support)


def _recall(pattern: Words, world: World) -> Recalled:
    cues = tuple(world.cues[index] for index in members(pattern, len(world.cues)))
    context = (None, *world.contexts)[pattern[-2]]
    return Recalled(cues, context, float(pattern.view(np.float64)[-1]))
