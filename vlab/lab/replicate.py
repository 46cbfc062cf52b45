"""Running an experiment many times over, with the rats of many replications in one squad."""

from collections.abc import Collection, Iterator

import numpy as np
import polars as pl
import simpy
from attrs import evolve, frozen

from vlab import draws
from vlab.brains.interface import World
from vlab.design.protocol import Group, Protocol
from vlab.lab.experiment import PROCEDURE_RATS, Batch, fits_a_squad, follow, squad_size, worlds
from vlab.lab.record import Record
from vlab.lab.squad import Squad
from vlab.lab.table import Tabulator
from vlab.rats.agent import Agent


def replication_seeds(seed: int, count: int) -> list[int]:
    """Give each replication its seed. They have 48 bits, so that a spreadsheet keeps them whole."""
    keys = draws.rat_keys(seed, "replications", np.arange(1, count + 1))
    return (keys >> np.uint64(16)).tolist()


@frozen
class Replications:
    """Whole experiments under one brain. Each has the rats that a run with its seed would have."""

    protocol: Protocol
    agent: Agent
    worlds: dict[str, World]  # by group
    seeds: list[int]

    @property
    def subjects(self) -> int:
        return self.protocol.groups[0].subjects

    def trials(
        self, groups: Collection[str], phases: Collection[str]
    ) -> Iterator[tuple[str, pl.DataFrame]]:
        """Yield a group and some of its rats' trials in `phases`, a squad at a time.

        `subject` counts from 0, on through the replications.
        """
        protocol = self.protocol
        together = protocol.procedure is None and fits_a_squad(self.agent)
        for records in self._together(groups) if together else self._apart(groups):
            for record in records:
                record.blocks = [block for block in record.blocks if block.phase in phases]
            if records := [record for record in records if record.blocks]:
                trials = (trial for record in records for trial in record.trials)
                tabulator = Tabulator.of(protocol, [self.agent.name], trials)
                yield records[0].group, pl.concat(map(tabulator.trials, records))

    def _together(self, groups: Collection[str]) -> Iterator[list[Record]]:
        numbers = np.arange(1, self.subjects + 1)
        for group in (group for group in self.protocol.groups if group.name in groups):
            keys = np.concatenate([draws.rat_keys(s, group.name, numbers) for s in self.seeds])
            size = squad_size(self.agent, group.size)
            for start in range(0, len(keys), size):
                yield [self._squad(group, keys[start : start + size], start)]

    def _squad(self, group: Group, keys: draws.Keys, start: int) -> Record:
        env, subjects = simpy.Environment(), np.arange(start, start + len(keys))
        world = self.worlds[group.name]
        squad = Squad(env, self.protocol, group, self.agent, world, subjects, keys)
        env.run(env.process(follow(squad, group)))
        return squad.finish()

    def _apart(self, groups: Collection[str]) -> Iterator[list[Record]]:
        """Run rats one by one. A procedure runs all its groups, since one may follow another."""
        together = (
            [self.worlds] if self.protocol.procedure else [{g: self.worlds[g]} for g in groups]
        )
        for index, seed in enumerate(self.seeds):
            protocol = evolve(self.protocol, seed=seed)
            for own in together:
                records = Batch(protocol, self.agent, own, range(1, self.subjects + 1)).run()
                for record in records:
                    record.subjects = record.subjects - 1 + index * self.subjects
                yield from ([r for r in records if r.group == group] for group in groups)


def replications(protocol: Protocol, agent: Agent, seeds: list[int]) -> Iterator[Replications]:
    """Cut replications of a protocol with equal groups into lots that fill a squad."""
    by_group, longest = worlds(protocol, agent), max(group.size for group in protocol.groups)
    rats = PROCEDURE_RATS if protocol.procedure else squad_size(agent, longest)
    step = max(1, rats // protocol.groups[0].subjects)
    for start in range(0, len(seeds), step):
        yield Replications(protocol, agent, by_group, seeds[start : start + step])
