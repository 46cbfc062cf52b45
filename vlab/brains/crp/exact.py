"""Two ways to read exact predictions from a table: one for a whole group, or one for each rat."""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from attrs import define, evolve, frozen

from vlab.brains.crp.clusters import (
    SHOCK,
    STIMULI,
    Features,
    Index,
    distinct,
    number_words,
    scene_words,
    trial_rows,
)
from vlab.brains.interface import Array, Scene
from vlab.draws import Keys
from vlab.errors import BrainError

if TYPE_CHECKING:
    from vlab.brains.crp.table import Table

Row = tuple[float, ...]

# Limits on `cost`. The filter takes over where a table would keep a small run waiting.
QUICK, BEARABLE = 3e8, 4e10
RANGE = 1e200  # a table's sums must stay within this factor of 1
ADVICE = "Use inference = 'merged', or fewer trials or kinds of trial."


def cost(counts: Iterable[int], width: int) -> float:
    """Estimate the work for a table, in multiplications, with an allowance for its memory."""
    *outer, last = [count + 1.0 for count in counts] or [1.0]
    rows = math.prod(size * (size + 1) / 2 for size in outer) * last
    return rows * (last / 2 + 4) + math.prod(outer) * last * (width + 2) * 200


@lru_cache(maxsize=4)
def group_table(
    features: Features, plan: tuple[tuple[Row, int], ...], alpha: float
) -> "Table | None":
    """Build the table that a group's squads share, or None if floating point cannot hold it."""
    from vlab.brains.crp.table import Table

    table = Table(features, [row for row, _ in plan], [n for _, n in plan], [alpha] * len(plan))
    return table if table.sums.min() > 1 / RANGE and table.sums.max() < RANGE else None


@define
class GroupExact:
    """Intact rats with one set of trials. A rat's whole state is its count of each kind."""

    table: "Table"
    alpha: float
    kinds: Keys  # (kinds,) the word of each axis of the table
    nodes: Index  # (rats,) flat count vectors

    @classmethod
    def naive(
        cls, features: Features, plan: dict[Row, int], alpha: float, rats: int
    ) -> "GroupExact | None":
        table = group_table(features, tuple(plan.items()), alpha)  # type: ignore[arg-type]
        if table is None:
            return None
        rows = np.array(list(plan))
        kinds = scene_words(rows[:, STIMULI:]) + number_words(rows[:, SHOCK])
        return cls(table, alpha, kinds, np.zeros(rats, np.int64))

    def predict(self, scene: Scene) -> Array:
        rats, places = distinct(scene_words(scene.stimuli))
        result = np.empty(len(places))
        for place, rat in enumerate(rats):
            alike = np.flatnonzero(places == place)
            result[alike] = self.table.predict(self.nodes[alike], scene.stimuli[rat], self.alpha)
        return result

    def learn(self, scene: Scene, outcome: Array) -> None:
        words, shape = scene_words(scene.stimuli) + number_words(outcome), self.table.shape
        axes = (words == self.kinds[:, None]).argmax(axis=0)
        strides = (shape.prod() // shape.cumprod())[axes]
        full = self.nodes // strides % shape[axes] == shape[axes] - 1
        if (full | (self.kinds[axes] != words) | scene.impaired).any():
            raise BrainError(
                "crp was given a trial that its world does not list, or an impaired one in an "
                "intact world. Correct the world's `kinds` and `intact`, or leave them out."
            )
        self.nodes += strides


@frozen
class History:
    """One rat's trials, counted by kind within each spell of being intact or impaired."""

    features: Features
    alpha: float
    kinds: tuple[tuple[int, float, Row], ...] = ()  # spell, alpha, trial
    counts: tuple[int, ...] = ()
    table: "Table | None" = None

    def predict(self, stimuli: Array, impaired: bool) -> float:
        if self.table is None:
            return float(self.features.us_prior)
        last = np.array([len(self.table.sums) - 1])
        return self.table.predict(last, stimuli, 0.0 if impaired else self.alpha)[0]

    def after(self, trial: Row, impaired: bool) -> "History":
        from vlab.brains.crp.table import Table

        alpha = 0.0 if impaired else self.alpha
        if self.kinds:
            spell, previous, _ = self.kinds[-1]
            kind = spell + (alpha != previous), alpha, trial
        else:  # the first trial always opens a cluster, and every partition has that one
            kind = (0, alpha, trial) if alpha else (0, 1.0, trial)
        tally = dict(zip(self.kinds, self.counts, strict=True))
        tally[kind] = tally.get(kind, 0) + 1
        kinds, counts = tuple(tally), tuple(tally.values())
        if cost(counts, self.features.width) > BEARABLE:
            raise BrainError(
                f"crp cannot sum over all partitions of {sum(counts)} trials. {ADVICE}"
            )
        _, openings, trials = zip(*kinds, strict=True)
        table = Table(self.features, trials, counts, openings, self.table)
        if not table.sums[-1] > table.sums.max() / RANGE:
            raise BrainError(f"crp's exact sums leave the range of floating point. {ADVICE}")
        return evolve(self, kinds=kinds, counts=counts, table=table)


@define
class RatExact:
    """Any rats: each one's table grows with its trials. Rats that are alike share a history."""

    histories: list[History]

    @classmethod
    def naive(cls, features: Features, alphas: Array) -> "RatExact":
        shared: dict[History, History] = {}
        each = (History(features.of_rat(rat), float(alpha)) for rat, alpha in enumerate(alphas))
        return cls([shared.setdefault(history, history) for history in each])

    def predict(self, scene: Scene) -> Array:
        rats = zip(self.histories, scene.stimuli, scene.impaired, strict=True)
        return np.array([history.predict(stimuli, impaired) for history, stimuli, impaired in rats])

    def learn(self, scene: Scene, outcome: Array) -> None:
        trials = map(tuple, trial_rows(scene.stimuli, outcome).T.tolist())
        steps = list(zip(self.histories, trials, scene.impaired.tolist(), strict=True))
        results = {step: History.after(*step) for step in set(steps)}
        self.histories = [results[step] for step in steps]
