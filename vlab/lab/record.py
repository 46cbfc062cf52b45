"""What the lab writes down about one squad."""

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
class Record:
    """`insides` (one for each trial) and `links` are filled only for a rat that is watched."""

    brain: str
    group: str
    subjects: NDArray[np.int64]
    age: float
    trials: dict[Trial, int] = Factory(dict)
    blocks: list[Block] = Factory(list)
    insides: list[Insides] = Factory(list)
    links: list[Link] = Factory(list)
