"""A squad: rats of one group that go through the lab together. Its methods are the primitives
on which TOML protocols and Python procedures both run."""

import math
from collections.abc import Generator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import simpy
from attrs import evolve
from numpy.typing import NDArray

from vlab import draws, reading
from vlab.brains.interface import Array, Scene, World
from vlab.design import limits
from vlab.design.phases import DURATION, ITI
from vlab.design.protocol import Group, Protocol
from vlab.design.times import seconds
from vlab.design.trials import Order, Trial, parse_trials
from vlab.lab.learner import Learner
from vlab.lab.record import Block, Record
from vlab.lab.schedule import Codes, expand, steps
from vlab.rats.agent import Agent
from vlab.reading import Place
from vlab.units import ADULT_AGE, DAY, MATURE_AGE

Time = int | str  # seconds, or as in a protocol: "2min"

_LONGEST = 10**15  # seconds; a home cage lasts as long as any phase can
_parse = lru_cache(maxsize=256)(parse_trials)  # a procedure gives the same few trials many times


class Outcome(NamedTuple):
    """What the experimenter sees of some trials, as (trials, rats)."""

    response: Array
    prediction: Array


class Squad:
    """Methods that take time return a SimPy event, to be yielded."""

    def __init__(
        self,
        env: simpy.Environment,
        protocol: Protocol,
        group: Group,
        agent: Agent,
        world: World,
        subjects: NDArray[np.int64],
        keys: draws.Keys,
        watch: bool = False,
    ) -> None:
        self.env, self.group, self.levels = env, group.name, group.levels
        self.subjects = subjects
        self._protocol, self._agent, self._world, self._keys = protocol, agent, world, keys
        self._place, self._watch = Place(protocol.name), watch
        self._learner = Learner(agent, world, keys)
        self.record = Record(agent.name, group.name, subjects, starting_age(group, agent))
        self.matures = env.timeout(max(0, math.ceil((MATURE_AGE - self.record.age) * DAY)))
        self._lesioned = agent.lesion and not protocol.lesions
        self._inactivated = self._busy = False
        self._away_until: float = 0
        self._context = protocol.contexts[0] if len(protocol.contexts) == 1 else None
        self._phase, self._session = protocol.phases[0], 1
        self._given = dict.fromkeys(protocol.phases, 0)

    @property
    def age(self) -> float:
        """Postnatal days, now."""
        return self.record.age + self.env.now / DAY

    def begin(self, phase: str, context: str | None = None, *, inactivate: bool = False) -> None:
        """Start a phase, in a new context or else the last one."""
        self._phase = reading.known(phase, self._place, "phase", self._protocol.phases)
        if self._given[phase]:
            raise self._place.error(f"the phase {phase!r} begins twice. Use next_session().")
        self._session, self._inactivated = 1, inactivate
        if context is not None:
            self.move(context)

    def next_session(self) -> None:
        self._session += 1

    def move(self, context: str) -> None:
        self._context = reading.known(context, self._place, "context", self._protocol.contexts)

    def wait(self, time: Time) -> simpy.Event:
        """Stay in the home cage."""
        length = self._seconds(time, "wait")
        self._away_until = self.env.now + length
        return self.env.timeout(length)

    def lesion(self, after: Time = 0) -> simpy.Event:
        """Book surgery on the hippocampus. It happens on time, whether or not anyone waits."""
        surgery = self.env.timeout(self._seconds(after, "after"))
        surgery.callbacks.append(lambda _: setattr(self, "_lesioned", True))
        return surgery

    def give(
        self, trials: str | Order, iti: Time = ITI, duration: Time = DURATION
    ) -> simpy.Process:
        """Give trials, each after an `iti`. The event's value is their `Outcome`."""
        if not isinstance(trials, Order):
            trials = _parse(reading.text(trials, self._place), self._place, self._world.cues)
        if self._busy or self.env.now < self._away_until:
            raise self._place.error(
                "a rat is given trials during others, or during a wait. Yield each give and wait."
            )
        if sizes := {trial.us for trial in trials.counts} - {0, *self._world.magnitudes}:
            self._learner.admit(evolve(self._world, magnitudes=tuple(sorted(sizes))))
        if not 0 < trials.size <= limits.TRIALS - sum(self._given.values()):
            raise self._place.error(
                f"a rat of {self.group!r} is given no trials, or over {limits.TRIALS:,} in all. "
                "Check that each loop of the procedure ends."
            )
        self._busy = True
        timing = self._seconds(iti, "iti"), self._seconds(duration, "duration", least=1)
        return self.env.process(self._run(trials, *timing))

    def finish(self) -> Record:
        if self._busy or not self.record.blocks:
            raise self._place.error(
                f"a rat of {self.group!r} has had no trials, or is left in the middle of some. "
                "Yield each give()."
            )
        if self._watch:
            self.record.links = self._learner.links(self._world)
        return self.record

    def _run(self, order: Order, iti: int, duration: int) -> Generator[simpy.Event, Any, Outcome]:
        env, learner, rats = self.env, self._learner, len(self._keys)
        first = self._given[self._phase]
        trials = [self._placed(trial) for trial in order.counts]
        keys = draws.stream(self._keys, f"order/{self._phase}/{first}")
        codes = {trial: code for code, trial in enumerate(order.counts)}
        schedule = np.ascontiguousarray(expand(order, keys, codes).T)
        stimuli, context, us, probe = describe(trials, self._world)
        onsets = int(env.now) + iti + np.arange(order.size) * (iti + duration)
        lesions = np.zeros(order.size, np.uint8)
        predictions = np.empty((order.size, rats))
        everyone = np.arange(rats)
        for slot, active, teaches in steps(probe.take(schedule)):
            together = isinstance(slot, int)
            time = np.full(rats, onsets[slot])
            yield env.timeout(int(onsets[slot] if together else time.min()) - env.now)
            kind: Codes = schedule[slot] if together else schedule[slot, everyone]
            kind = kind if len(kind) == rats else kind.repeat(rats)
            lesions[slot] = lesion = 1 if self._lesioned else 2 * self._inactivated
            scene = Scene(
                self._world,
                stimuli.take(kind, axis=1).T,
                context.take(kind),
                time,
                self.record.age + time / DAY,
                np.full(rats, lesion > 0),
            )
            with learner.guard():
                prediction = learner.predict(scene)
                if together:
                    predictions[slot] = prediction
                else:
                    predictions[np.asarray(slot)[active], active] = np.asarray(prediction)[active]
                if self._watch:
                    self.record.insides.add(
                        learner.insides(scene, us[kind[0]] if teaches else None)
                    )
                if teaches:
                    learner.learn(scene, us.take(kind))
        yield env.timeout(int(onsets[-1]) + duration - env.now)

        learner.check(predictions, self._phase, first)
        measure = self._protocol.measure
        responses = self._agent.response.draw(predictions, measure, self._keys, self._phase, first)
        known = self.record.trials
        recorded = np.array([known.setdefault(trial, len(known)) for trial in trials])[schedule]
        self.record.blocks.append(
            Block(
                self._phase, self._session, first, onsets, lesions, recorded, predictions, responses
            )
        )
        self._given[self._phase] += order.size
        self._busy = False
        return Outcome(responses, predictions)

    def _placed(self, trial: Trial) -> Trial:
        context, contexts = trial.context or self._context, self._protocol.contexts
        if context is not None:
            reading.known(context, self._place, "context", contexts)
        elif contexts:
            raise self._place.error("a rat is given trials in no context. Move it to one first.")
        return trial._replace(context=context)

    def _seconds(self, time: Time, key: str, least: int = 0) -> int:
        if isinstance(time, str):
            return seconds(time, self._place.at(key), least)
        return reading.whole(time, self._place.at(f"{key}, in seconds"), least, _LONGEST)


def starting_age(group: Group, agent: Agent) -> float:
    """The protocol's age comes first, and then the agent's."""
    return next(age for age in (group.age, agent.age, ADULT_AGE) if age is not None)


def describe(trials: list[Trial], world: World) -> tuple[Array, Codes, Array, NDArray[np.bool_]]:
    """Turn sorts of trial into arrays: stimuli as (stimuli, sorts), then context, US and probe."""
    stimuli = np.zeros((len(world.stimuli), len(trials)))
    for code, trial in enumerate(trials):
        present = [*trial.cues, *([f"@{trial.context}"] if trial.context else [])]
        stimuli[[world.stimuli.index(label) for label in present], code] = 1
    context = [world.contexts.index(trial.context) if trial.context else -1 for trial in trials]
    us, probe = [trial.us for trial in trials], [trial.probe for trial in trials]
    return stimuli, np.array(context), np.array(us, float), np.array(probe)
