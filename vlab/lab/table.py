"""From the lab's records to polars tables."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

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
        sort = _by_rat([block.trial for block in blocks])

        def spread(values: np.ndarray) -> np.ndarray:
            return values.ravel() if len(values) == rats else np.tile(values[0], rats)

        def by_sort(values: ArrayLike, dtype: type) -> np.ndarray:
            table: np.ndarray = np.asarray(values, dtype)
            return spread(table.take(sort)) if np.ptp(table + 0) else table[:1].repeat(rows)

        rows, boxes = rats * sort.shape[1], self.protocol.contexts or ("",)
        contexts = [boxes.index(trial.context or "") for trial in sorts]
        cues = [self._cue_codes[trial.label] for trial in sorts]
        scenes = np.unique(np.multiply(contexts, len(self.cues)) + cues, return_inverse=True)[1]
        levels = next(group.levels for group in self.protocol.groups if group.name == record.group)
        constant = {"brain": record.brain, "group": record.group, **levels}
        timetable = self._timetable(record)
        phase = timetable["phase"].head(sort.shape[1]).to_physical().to_numpy()
        return pl.DataFrame(
            {
                **{key: self._constant(key, name, rows) for key, name in constant.items()},
                "subject": record.subjects.astype(np.int32).repeat(sort.shape[1]),
                **{key: timetable[key] for key in ("phase", "session", "trial")},
                "presentation": spread(_presentations(phase, scenes, sort)),
                **{key: timetable[key] for key in ("time", "age", "lesion")},
                "context": self._named("context", by_sort(contexts, self._code_type("context"))),
                "cues": self._named("cues", by_sort(cues, self._code_type("cues"))),
                "us": by_sort([trial.us for trial in sorts], float),
                "probe": by_sort([trial.probe for trial in sorts], bool),
                "prediction": _by_rat([block.prediction for block in blocks]).ravel(),
                "response": _by_rat([block.response for block in blocks]).ravel(),
            }
        )

    def _timetable(self, record: Record) -> dict[str, pl.Series]:
        """Make the columns that are alike for a squad's rats. Like squads share their memory."""
        blocks, rats = record.blocks, len(record.subjects)
        sizes = [len(block.time) for block in blocks]
        phase = [self.protocol.phases.index(block.phase) for block in blocks]
        trial = [block.first + 1 + np.arange(len(block.time), dtype=np.int32) for block in blocks]
        time = np.concatenate([block.time for block in blocks])
        one_rat = {
            "phase": np.repeat(np.array(phase, self._code_type("phase")), sizes),
            "session": np.repeat(np.array([block.session for block in blocks], np.int32), sizes),
            "trial": np.concatenate(trial),
            "time": time,
            "age": record.age + time / DAY,
            "lesion": np.concatenate([block.lesion for block in blocks]),
        }
        for key, values in one_rat.items():
            mark = (rats, values.tobytes())
            if self._last.get(key, (None,))[0] != mark:
                tiled = np.tile(values, rats)
                self._last[key] = (
                    mark,
                    self._named(key, tiled) if key in self._enums else pl.Series(tiled),
                )
        return {key: self._last[key][1] for key in one_rat}

    def __getstate__(self) -> dict[str, Any]:
        """Leave the caches behind when going to a worker."""
        return {"protocol": self.protocol, "brains": self.brains, "cues": self.cues}

    @cached_property
    def _last(self) -> dict[str, tuple[Any, pl.Series]]:
        return {}

    @cached_property
    def _cue_codes(self) -> dict[str, int]:
        return {label: code for code, label in enumerate(self.cues)}

    def _code_type(self, column: str) -> type:
        return self._enums[column].to_physical().to_numpy().dtype.type

    def _named(self, column: str, codes: np.ndarray) -> pl.Series:
        return pl.Series(codes).cat.to(self._enums[column].dtype)

    def _constant(self, column: str, name: str, rows: int) -> pl.Series:
        return pl.Series([name], dtype=self._enums[column].dtype).new_from_index(0, rows)


def _by_rat(parts: list[np.ndarray]) -> np.ndarray:
    """Join (trials, rats) blocks into (rats, trials), or one row if every block has one column."""
    joined = np.empty((max(part.shape[1] for part in parts), sum(map(len, parts))), parts[0].dtype)
    start = 0
    for part in parts:
        joined[:, start : start + len(part)] = part.T
        start += len(part)
    return joined


def _presentations(phase: np.ndarray, scenes: Codes, sort: Codes) -> np.ndarray:
    """Number each trial among those of its phase and scene; `sort` is (rats, trials).

    A squad's rats get the same trials in different orders. Sorted stably, all rows are alike, so
    one row's numbering serves for all.
    """
    short = np.min_scalar_type((int(phase.max()) + 1) * len(scenes))  # for NumPy's radix sort
    cell = scenes.astype(short).take(sort)
    cell += (phase.astype(np.int64) * len(scenes)).astype(short)
    order = np.argsort(cell, axis=1, kind="stable")
    row = cell[0, order[0]]
    order += np.arange(0, order.size, len(row))[:, None]
    numbers = np.empty(cell.shape, np.int32)
    numbers.ravel()[order] = (np.arange(len(row)) - np.searchsorted(row, row) + 1).astype(np.int32)
    return numbers
