"""An experiment as SimPy processes, cut into squads that can run anywhere, in any order."""

from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from typing import Any

import numpy as np
import simpy
from attrs import frozen

from vlab import draws
from vlab.brains.interface import Kind, World
from vlab.design.protocol import Group, Protocol
from vlab.errors import VlabError
from vlab.lab.record import Record
from vlab.lab.squad import Squad, starting_age
from vlab.rats.agent import Agent
from vlab.rats.own import fault
from vlab.units import MATURE_AGE

# Large enough that Python's overhead vanishes, small enough that arrays stay in the cache.
# Not a power of two: rows that far apart share cache lines, which slows every transpose.
SQUAD_RATS, SQUAD_ROWS = 4000, 1_000_000
PROCEDURE_RATS = 32  # to a batch; each runs alone


@frozen
class Batch:
    """Some numbered rats under one brain: of one group, or under a procedure of every group."""

    protocol: Protocol
    agent: Agent
    worlds: dict[str, World]  # by group
    subjects: range

    def run(self, watch: bool = False) -> list[Record]:
        groups = [group for group in self.protocol.groups if group.name in self.worlds]
        alone = self.protocol.procedure is not None or not fits_a_squad(self.agent)
        squads = [range(n, n + 1) for n in self.subjects] if alone else [self.subjects]
        return [record for rats in squads for record in self._run_together(groups, rats, watch)]

    def _run_together(self, groups: list[Group], rats: range, watch: bool) -> list[Record]:
        protocol, env = self.protocol, simpy.Environment()
        subjects = np.arange(rats.start, rats.stop)
        squads = {}
        for group in groups:
            if rats.start <= group.subjects:
                keys = draws.rat_keys(protocol.seed, group.name, subjects)
                world = self.worlds[group.name]
                squads[group.name] = Squad(
                    env, protocol, group, self.agent, world, subjects, keys, watch
                )
        if protocol.procedure is None:
            env.run(env.process(follow(squads[groups[0].name], groups[0])))
        else:
            try:
                env.run(env.process(protocol.procedure(env, squads)))
            except VlabError:
                raise
            except Exception as error:
                cause = error  # SimPy raises a copy in each process that the first passes through
                while isinstance(cause.__cause__, Exception):
                    cause = cause.__cause__
                raise VlabError(f"{protocol.name}: the procedure raised {fault(cause)}") from error
        return [squad.finish() for squad in squads.values()]


def follow(squad: Squad, group: Group) -> Generator[simpy.Event, Any, None]:
    """Take a squad through its group's phases."""
    for phase in group.phases:
        yield squad.wait(phase.after)
        if phase.lesion:
            yield squad.lesion()
        squad.begin(phase.name, phase.context, inactivate=phase.inactivate)
        if not phase.trials.size:
            yield squad.wait(phase.rest)
            continue
        for session in range(phase.sessions):
            if session:
                yield squad.wait(phase.every - phase.session_length)
                squad.next_session()
            yield squad.give(phase.trials, phase.iti, phase.duration)


def batches(
    protocol: Protocol, agents: Sequence[Agent], only: range | None = None
) -> Iterator[Batch]:
    """Cut an experiment, or `only` some rats of each group, into batches in the table's order."""
    for agent in agents:
        by_group = worlds(protocol, agent)
        for groups in [protocol.groups] if protocol.procedure else zip(protocol.groups):
            rats = range(1, max(group.subjects for group in groups) + 1)
            rats = rats[only.start - 1 : only.stop - 1] if only else rats
            size = PROCEDURE_RATS if protocol.procedure else squad_size(agent, groups[0].size)
            own = {group.name: by_group[group.name] for group in groups}
            for start in range(0, len(rats), size):
                yield Batch(protocol, agent, own, rats[start : start + size])


def squad_size(agent: Agent, trials: int) -> int:
    limit = getattr(agent.brain, "squad_limit", SQUAD_RATS) if fits_a_squad(agent) else 64
    return max(1, min(limit, SQUAD_RATS, SQUAD_ROWS // trials))


def worlds(protocol: Protocol, agent: Agent) -> dict[str, World]:
    """Tell a brain, for each group, what its rats can meet."""
    cues, contexts = protocol.cues, protocol.contexts
    if protocol.procedure:
        return {group.name: World(cues, contexts) for group in protocol.groups}
    magnitudes = tuple(sorted({trial.us for trial in protocol.counts} - {0}))
    lesioned, found = agent.lesion and not protocol.lesions, {}
    for group in protocol.groups:
        counts: Counter[tuple[tuple[int, ...], int, float]] = Counter()
        for phase in group.phases:
            for trial, count in phase.counts.items():
                if not trial.probe:
                    context = contexts.index(trial.context) if trial.context else -1
                    counts[tuple(map(cues.index, trial.cues)), context, trial.us] += count
        impaired = (
            lesioned
            or starting_age(group, agent) < MATURE_AGE
            or any(phase.lesion or phase.inactivate for phase in group.phases)
        )
        kinds = tuple(Kind(*kind, count) for kind, count in sorted(counts.items()))
        found[group.name] = World(cues, contexts, magnitudes, kinds, intact=not impaired)
    return found


def fits_a_squad(agent: Agent) -> bool:
    return not agent.varying or getattr(agent.brain, "per_rat", False)
