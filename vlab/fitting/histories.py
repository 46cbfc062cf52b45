"""Animals' trials as arrays: the distinct histories, and the scores that were taken along them."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from attrs import frozen
from numpy.typing import NDArray

from vlab.brains.interface import Array, World
from vlab.design.trials import Trial
from vlab.fitting.quadrature import Index
from vlab.lab.squad import describe

ANIMAL = ("group", "subject")


@frozen(eq=False)
class Histories:
    """Arrays are (trials, histories). Shorter histories are padded with trials that nobody reads.

    A cell is one scored trial of one history. `scored` has a row for each score, by animal, and
    names its `cell`; animal i has the rows from starts[i] to starts[i + 1].
    """

    world: World
    sorts: tuple[Array, Index, Array, NDArray[np.bool_]]  # as `describe` gives them
    sort: Index
    time: Index
    age: Array  # NaN where it is left to the agent
    lesion: NDArray[np.bool_]
    cells: tuple[Index, Index]  # trial and history
    scored: pl.DataFrame
    starts: Index

    @property
    def count(self) -> int:
        return self.sort.shape[1]

    @classmethod
    def of(cls, trials: pl.DataFrame, cues: Sequence[str], contexts: Sequence[str]) -> "Histories":
        """Gather whole histories, where each animal's rows are together and in order."""
        scored = pl.col("response").is_not_null()
        useful = scored.cum_sum(reverse=True).over(ANIMAL) > 0  # later trials change no score
        rows = trials.filter(useful).with_columns(
            slot=pl.int_range(pl.len()).over(ANIMAL),
            rat=pl.struct(ANIMAL).rle_id(),
            lesion=pl.col("lesion") != "",
        )
        keys = ["cues", "us", "probe", "context"]
        distinct = rows.select(keys).unique(maintain_order=True)
        rows = rows.join(distinct.with_row_index("sort"), on=keys, maintain_order="left")
        sorts = [
            Trial(tuple(filter(None, label.split("&"))), us, probe, context or None)
            for label, us, probe, context in distinct.iter_rows()
        ]
        magnitudes = tuple(sorted({trial.us for trial in sorts} - {0}))
        world = World(tuple(cues), tuple(contexts), magnitudes)

        facts = rows.select("sort", "time", pl.col("age").fill_null(-1), "lesion").to_numpy()
        slot, rat = (rows[key].to_numpy().astype(np.int64) for key in ("slot", "rat"))
        pasts = np.split(facts, np.flatnonzero(slot == 0)[1:])
        numbers: dict[bytes, int] = {}
        history = np.array([numbers.setdefault(past.tobytes(), len(numbers)) for past in pasts])
        firsts, length = np.unique(history, return_index=True)[1], slot.max() + 1
        padded = [_padded(pasts[first], length) for first in firsts]
        sort, time, age, lesion = np.ascontiguousarray(np.transpose(padded, (2, 1, 0)))

        has = rows["response"].is_not_null().to_numpy()
        places, cell = np.unique(slot[has] * len(firsts) + history[rat[has]], return_inverse=True)
        return cls(
            world,
            describe(sorts, world),
            sort.astype(np.int64),
            time.astype(np.int64),
            np.where(age < 0, np.nan, age),
            lesion > 0,
            np.divmod(places, len(firsts)),
            rows.filter(scored).drop("slot", "rat", "sort").with_columns(cell=cell),
            np.append(0, np.bincount(rat[has]).cumsum()),
        )


def _padded(past: Array, length: int) -> Array:
    extra = np.tile(past[-1], (length - len(past), 1))
    extra[:, 1] += 1 + np.arange(len(extra))  # the clock always moves
    return np.vstack([past, extra])
