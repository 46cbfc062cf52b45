"""One protocol under every brain, with as many rats as each needs."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl
from attrs import frozen

from vlab.analysis.claims import mean_predictions
from vlab.analysis.observed import compare
from vlab.analysis.summary import CELL, exact_mean
from vlab.brains.interface import Array
from vlab.design.protocol import Protocol
from vlab.design.read import overridden
from vlab.errors import BrainError
from vlab.lab.admission import admit, refusal
from vlab.lab.experiment import PROCEDURE_RATS, squad_size
from vlab.lab.minds import watch
from vlab.lab.simulate import count_rows, simulate
from vlab.rats.agent import Agent
from vlab.scoring import estimates
from vlab.scoring.estimates import BLOCKS, Correlation, Verdict

_GROWTH, _SQUADS = 4, 10  # of a group from round to round, and the most squads in it
_ROWS = 5_000_000  # of trials at once


@frozen(eq=False)
class Cell:
    """One brain on one protocol. A brain that refused it has no rats, and its reason as a note."""

    rats: int = 0
    notes: tuple[str, ...] = ()
    verdict: Verdict | None = None  # on all claims together
    claims: tuple[Verdict, ...] = ()
    curves: pl.DataFrame | None = None  # mean predictions by presentation
    correlation: Correlation | None = None
    fitted: Array | None = None  # the prediction for each observed mean

    @property
    def settled(self) -> bool:
        return all(found.settled for found in (self.verdict, self.correlation) if found)


class Row(NamedTuple):
    """One protocol, with its cells by brain."""

    protocol: Protocol
    family: str
    cells: Mapping[str, Cell]


def score_protocol(agents: Sequence[Agent], protocol: Protocol) -> dict[str, Cell]:
    """Run each brain with more and more rats, until its cell is settled or its rounds are over."""
    cells, waiting = {}, {}
    for agent in agents:
        reason = refusal(protocol, agent)
        cells[agent.name] = Cell(notes=(f"{agent.name}: {reason}",) if reason else ())
        if reason is None:
            waiting[agent.name] = _rounds(protocol, agent)
    for rats in sorted({rats for rounds in waiting.values() for rats in rounds}):
        design = overridden(protocol, subjects=rats)
        due = [agent for agent in agents if rats in waiting.get(agent.name, ())]
        together = max(1, _ROWS // count_rows(design, agents[:1]))
        for start in range(0, len(due), together):
            cells |= _measure(design, due[start : start + together])
        for agent in due:
            if cells[agent.name].settled:
                del waiting[agent.name]
    return cells


def _rounds(protocol: Protocol, agent: Agent) -> list[int]:
    """Choose group sizes. The size of a brain's squads, and not the clock, tells how slow it is.

    A few rats can all miss a rare outcome, such as a state that splits in one order of trials out
    of twenty, and their standard error would not show it. So verdicts start with many rats.
    """
    squad = PROCEDURE_RATS if protocol.procedure else squad_size(agent, 1)
    trials = count_rows(overridden(protocol, subjects=1), [agent])
    most = min(_SQUADS * squad, _ROWS // trials)
    first = min(math.ceil(squad / 256), most // BLOCKS) if protocol.claims else 1
    sizes = [BLOCKS * max(first, 1)]
    while sizes[-1] * _GROWTH <= most:
        sizes.append(sizes[-1] * _GROWTH)
    return sizes


def _measure(protocol: Protocol, agents: Sequence[Agent]) -> dict[str, Cell]:
    try:
        trials = simulate(protocol, agents)
    except BrainError as error:
        raise BrainError(f"{protocol.name}: {error}") from error
    names = [agent.name for agent in agents]
    # Each block poses as a brain, so that its means are taken exactly as a run takes them.
    blocks = [str(index) for index in range(len(agents) * BLOCKS)]
    block = pl.col("brain").to_physical().cast(pl.UInt32) * BLOCKS + pl.col("subject") % BLOCKS
    dealt = trials.with_columns(brain=block.cast(pl.UInt32)).collect()
    dealt = dealt.with_columns(dealt["brain"].cast(pl.String))

    @cache
    def insides() -> pl.DataFrame:
        owners = pl.DataFrame({"brain": np.repeat(names, BLOCKS), "block": blocks})
        seen = watch(protocol, agents).insides.cast({"brain": pl.String})
        return seen.join(owners, on="brain", maintain_order="left").with_columns(brain="block")

    parts = protocol.comparisons
    means = mean_predictions(protocol.selectors, blocks, dealt.lazy(), insides)
    fitted = compare(protocol.observed, blocks, dealt.lazy())["prediction"].to_numpy()
    curves = _curves(trials) if parts else {}
    cells = {}
    for index, agent in enumerate(agents):
        own = {key: values.reshape(-1, BLOCKS)[index] for key, values in means.items()}
        points = fitted.reshape(len(agents), BLOCKS, -1)[index].T
        cells[agent.name] = Cell(
            rats=protocol.groups[0].subjects,
            notes=admit(protocol, [agent])[1],
            verdict=estimates.verdict(parts, own) if parts else None,
            claims=tuple(estimates.verdict(claim.parts, own) for claim in protocol.claims),
            curves=curves.get((agent.name,)),
            correlation=estimates.correlation(protocol.observed, points)
            if protocol.observed
            else None,
            fitted=points.mean(axis=1),
        )
    return cells


def _curves(trials: pl.LazyFrame) -> dict[tuple[object, ...], pl.DataFrame]:
    means = trials.group_by(CELL).agg(prediction=exact_mean(pl.col("prediction"))).sort(CELL)
    return means.cast({pl.Enum: pl.String}).collect().partition_by("brain", as_dict=True)
