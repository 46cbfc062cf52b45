"""What the lab writes down about one squad."""

from array import array
from typing import NamedTuple

import numpy as np
from attrs import Factory, define
from numpy.typing import NDArray

from vlab.brains.interface import Array, Insides, Link
from vlab.design.trials import Trial
from vlab.lab.schedule import Codes

LESIONS = ("", "hippocampus", "hippocampus (inactivated)")


class Block(NamedTuple):
    """A run of trials. Arrays are (trials,) or (trials, rats)."""

    phase: str
    session: int
    first: int  # how many trials of this phase came before
    time: NDArray[np.int64]
    lesion: NDArray[np.uint8]  # index into LESIONS
    trial: Codes  # index into Record.trials; one column if all rats share the order
    prediction: Array
    response: Array


@define
class Watched:
    """One rat's insides, trial by trial. A long run has millions, so they are packed."""

    names: dict[tuple[str, str], int] = Factory(dict)  # (quantity, label), numbered
    counts: list[int] = Factory(list)  # of values, on each trial
    codes: array = Factory(lambda: array("I"))
    values: array = Factory(lambda: array("d"))

    def add(self, insides: Insides) -> None:
        before, names = len(self.values), self.names
        for quantity, values in insides.items():
            self.codes.extend(names.setdefault((quantity, label), len(names)) for label in values)
            self.values.extend(values.values())
        self.counts.append(len(self.values) - before)


@define
class Record:
    """`insides` and `links` are filled only for a rat that is watched."""

    brain: str
    group: str
    subjects: NDArray[np.int64]
    age: float
    trials: dict[Trial, int] = Factory(dict)
    blocks: list[Block] = Factory(list)
    insides: Watched = Factory(Watched)
    links: list[Link] = Factory(list)
