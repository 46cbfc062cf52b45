"""From the lab's records to polars tables."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import polars as pl
from attrs import frozen
from numpy.typing import ArrayLike

from vlab.design.protocol import Protocol
from vlab.design.trials import Trial
from vlab.lab.record import LESIONS, Record
from vlab.lab.schedule import Codes
from vlab.units import DAY


@frozen(slots=False)
class Tabulator:
    """Makes tables whose names are enums in the protocol's order: small, and sorted as declared."""

    protocol: Protocol
    brains: tuple[str, ...]
    cues: tuple[str, ...]

    @classmethod
    def of(cls, protocol: Protocol, brains: Sequence[str], trials: Iterable[Trial]) -> "Tabulator":
        return cls(protocol, tuple(brains), tuple(dict.fromkeys(trial.label for trial in trials)))

    @cached_property
    def _enums(self) -> dict[str, pl.Series]:
        protocol = self.protocol
        names = {
            "brain": self.brains,
            "group": [group.name for group in protocol.groups],
            **protocol.factors,
            "phase": protocol.phases,
            "lesion": LESIONS,
            "context": protocol.contexts or [""],
            "cues": self.cues,
        }
        return {
            key: pl.Series(list(values), dtype=pl.Enum(values)) for key, values in names.items()
        }

    def trials(self, record: Record) -> pl.DataFrame:
        """Give a row to each rat and trial, with each rat's rows together and in order of time."""
        blocks, rats, sorts = record.blocks, len(record.subjects), list(record.trials)
        sizes = [len(block.time) for block in blocks]
        length, protocol = sum(sizes), self.protocol

        def by_slot(values: ArrayLike, dtype: type) -> np.ndarray:
            return np.tile(np.asarray(values, dtype), rats)

        def by_rat(parts: list[np.ndarray]) -> np.ndarray:
            width = max(part.shape[1] for part in parts)
            joined = np.empty((width, length), parts[0].dtype)
            for part, end in zip(parts, np.cumsum(sizes), strict=True):
                joined[:, end - len(part) : end] = part.T
            return joined

        def by_sort(values: ArrayLike, dtype: type) -> np.ndarray:
            return spread(np.asarray(values, dtype).take(sort))

        def spread(values: np.ndarray) -> np.ndarray:
            return values.ravel() if len(values) == rats else np.tile(values[0], rats)

        sort = by_rat([block.trial for block in blocks])
        phase = np.repeat([protocol.phases.index(block.phase) for block in blocks], sizes)
        time = np.concatenate([block.time for block in blocks])
        contexts = [(protocol.contexts or [""]).index(trial.context or "") for trial in sorts]
        cues = [self._cue_codes[trial.label] for trial in sorts]
        scenes = np.unique(np.array([contexts, cues]), axis=1, return_inverse=True)[1].ravel()
        levels = next(group.levels for group in protocol.groups if group.name == record.group)
        constant = {"brain": record.brain, "group": record.group, **levels}
        numbers = np.concatenate([block.first + 1 + np.arange(len(block.time)) for block in blocks])
        lesion = np.concatenate([block.lesion for block in blocks])
        return pl.DataFrame(
            {
                **{key: self._constant(key, name, rats * length) for key, name in constant.items()},
                "subject": record.subjects.astype(np.int32).repeat(length),
                "phase": self._named("phase", by_slot(phase, np.uint32)),
                "session": by_slot(np.repeat([b.session for b in blocks], sizes), np.int32),
                "trial": by_slot(numbers, np.int32),
                "presentation": spread(_presentations(phase, scenes.take(sort))),
                "time": by_slot(time, np.int64),
                "age": by_slot(record.age + time / DAY, float),
                "lesion": self._named("lesion", by_slot(lesion, np.uint32)),
                "context": self._named("context", by_sort(contexts, np.uint32)),
                "cues": self._named("cues", by_sort(cues, np.uint32)),
                "us": by_sort([trial.us for trial in sorts], float),
                "probe": by_sort([trial.probe for trial in sorts], bool),
                "prediction": by_rat([block.prediction for block in blocks]).ravel(),
                "response": by_rat([block.response for block in blocks]).ravel(),
            }
        )

    @cached_property
    def _cue_codes(self) -> dict[str, int]:
        return {label: code for code, label in enumerate(self.cues)}

    def _named(self, column: str, codes: np.ndarray) -> pl.Series:
        return self._enums[column].gather(pl.Series(codes))

    def _constant(self, column: str, name: str, rows: int) -> pl.Series:
        return pl.Series([name], dtype=self._enums[column].dtype).new_from_index(0, rows)


def _presentations(phase: Codes, scene: Codes) -> np.ndarray:
    """Number each trial among those of its phase and scene; `scene` is (rats, trials).

    A squad's rats get the same trials in different orders. Sorted stably, all rows are alike, so
    one row's numbering serves for all.
    """
    cell = phase * (scene.max() + 1) + scene
    cell = cell.astype(np.min_scalar_type(cell.max()))  # short integers get a radix sort
    order = np.argsort(cell, axis=1, kind="stable")
    row = cell[0, order[0]]
    numbers = np.empty(cell.shape, np.int32)
    np.put_along_axis(numbers, order, np.arange(len(row)) - np.searchsorted(row, row) + 1, axis=1)
    return numbers
