"""The latent-cause brain: its parameters, and the choice of an engine for its posterior."""

from typing import Any, ClassVar, Protocol

import numpy as np
from attrs import define, frozen

from vlab.brains.crp import exact
from vlab.brains.crp.clusters import Features, planned_trials
from vlab.brains.crp.concentration import Concentration
from vlab.brains.crp.sampled import Bootstrap, Particles
from vlab.brains.interface import Array, Insides, Link, Scene, World
from vlab.brains.params import Number, choice, flag, integer, number
from vlab.draws import Keys
from vlab.errors import BrainError

PARTICLES = {"merged": 128, "bootstrap": 3000, "map": 1, "exact": 128}
SAMPLERS = {"bootstrap": Bootstrap, "map": Particles}
WITNESS_PARTICLES = 1024


class Engine(Protocol):
    """A squad's posterior, which `learn` changes in place."""

    def predict(self, scene: Scene) -> Array: ...

    def learn(self, scene: Scene, outcome: Array) -> None: ...


@define
class State:
    features: Features
    engine: Engine
    # Tables and merged particles forget which cluster came first. So a squad of one, whose mind
    # may be asked for, also runs a filter that remembers.
    witness: Any


@frozen(kw_only=True)
class CRP:
    """Trials are sorted into clusters, one for each hidden cause (Gershman, Blei & Niv, 2010).

    P(cluster k) = N_k / (t + alpha), and P(new cluster) = alpha / (t + alpha)
    P(feature i = j | k) = (N_ijk + 1) / (N_k + S_i), for the US, each cue and the context
    prediction = P(US | cues, context), over all partitions of the past and clusters of this trial
    """

    alpha: Number = number(0.1, "[0, 1000000]", "readiness to infer a new cause", free=True)
    inference: str = choice("merged", tuple(PARTICLES), "how the posterior is computed")
    particles: int = integer(
        0, "[0, 100000]", "hypotheses kept; 0 means 128 for merged and 3000 for bootstrap"
    )
    us_prior: Number = number(0.5, "(0, 1)", "the US that a new cause is expected to bring")
    us_prior_trials: Number = number(2.0, "[0.001, 1000000]", "how many trials that prior is worth")
    learn_alpha: bool = flag(False, "infer alpha, from an exponential prior whose mean is alpha")
    graded_us: bool = flag(False, "treat the US as a real number, not as present or absent")
    us_noise: Number = number(0.25, "[0.001, 1000000]", "spread of a graded US within one cause")

    impairment: ClassVar[str | None] = (
        "Alpha is 0: the rat infers no new cause, and goes on using those that it has."
    )
    per_rat: ClassVar[bool] = True

    @property
    def squad_limit(self) -> int:
        """Keep a squad's particles few enough to stay in the processor's cache."""
        budget = {"merged": 50_000, "bootstrap": 2**15, "map": 2**13, "exact": 2**18}
        return max(budget[self.inference] // self._particles, 1)

    def refusal(self, world: World) -> str | None:
        if self.inference != "exact":
            return None
        if self.learn_alpha:
            return "exact inference needs a fixed alpha. Use inference = 'merged' to learn it."
        features = self._features(world)
        counts = planned_trials(world, features).values()
        if exact.cost(counts, features.width) > exact.BEARABLE:
            return (
                f"exact inference cannot sum over all partitions of {sum(counts)} trials of "
                f"{len(counts)} kinds. {exact.ADVICE}"
            )
        return None

    def notes(self, world: World) -> list[str]:
        if self.graded_us or len(set(world.magnitudes)) < 2:
            return []
        sizes = ", ".join(f"{size:g}" for size in sorted(set(world.magnitudes)))
        return [
            f"The US comes in several sizes ({sizes}), which this brain cannot tell apart: any US "
            "above 0 counts as present. Set graded_us = true to let it see them."
        ]

    def start(self, world: World, keys: Keys) -> State:
        if reason := self.refusal(world):
            raise BrainError(f"crp: {reason}")
        features, rats = self._features(world), len(keys)
        engine = self._engine(world, features, keys)
        if self.inference in SAMPLERS or self._own_budget:
            return State(features, engine, engine)
        witness = self._filter(features, 1, WITNESS_PARTICLES, ordered=True) if rats == 1 else None
        return State(features, engine, witness)

    def predict(self, state: State, scene: Scene) -> Array:
        return state.engine.predict(scene)

    def learn(self, state: State, scene: Scene, us: Array) -> State:
        outcome = state.features.outcome(us)
        state.engine.learn(scene, outcome)
        if state.witness is not None and state.witness is not state.engine:
            state.witness.learn(scene, outcome)
        return state

    def insides(self, state: State, scene: Scene, us: float | None) -> Insides:
        return {"cluster posterior": state.witness.mind().posterior(scene, us)}

    def links(self, state: State, world: World) -> list[Link]:
        return state.witness.mind().links(world)

    @property
    def _own_budget(self) -> bool:
        """Whoever sets `particles` wants to see what that many do, so nothing replaces them."""
        return self.inference in ("merged", "bootstrap") and self.particles > 0

    @property
    def _particles(self) -> int:
        return int(self.particles) if self._own_budget else PARTICLES[self.inference]

    def _features(self, world: World) -> Features:
        priors = self.us_prior, self.us_prior_trials, self.us_noise
        return Features(len(world.cues), len(world.contexts), self.graded_us, *priors)

    def _concentration(self, rats: int) -> Concentration:
        return Concentration.naive(self.alpha, self.learn_alpha, rats)

    def _filter(self, features: Features, rats: int, particles: int, ordered: bool = False) -> Any:
        from vlab.brains.crp.merged import Merged

        return Merged.naive(features, self._concentration(rats), particles, ordered)

    def _engine(self, world: World, features: Features, keys: Keys) -> Engine:
        """Choose by the design and the parameters, and never by the number of rats."""
        rats, is_exact = len(keys), self.inference == "exact"
        if sampler := SAMPLERS.get(self.inference):
            return sampler.naive(features, self._concentration(rats), self._particles, keys)
        varies = self.learn_alpha or any(map(np.ndim, (self.alpha, *features.of_us)))
        plan = planned_trials(world, features)
        pays = not self._own_budget and exact.cost(plan.values(), features.width) <= exact.QUICK
        shared = plan and world.intact and not varies and (is_exact or pays)
        if shared and (group := exact.GroupExact.naive(features, plan, float(self.alpha), rats)):
            return group
        if is_exact:
            return exact.RatExact.naive(features, np.full(rats, self.alpha, float))
        return self._filter(features, rats, self._particles)
