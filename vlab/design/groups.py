"""A protocol's groups, and the names by which the rest of the file refers to them."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from vlab import reading
from vlab.design import limits
from vlab.errors import suggest
from vlab.reading import Place

T = TypeVar("T")

# A factor gets a column beside these in the tables.
_COLUMNS = {
    *("brain", "group", "subject", "phase", "session", "trial", "presentation", "time", "age"),
    *("lesion", "context", "cues", "us", "probe", "prediction", "response", "n", "sem"),
}


class Groups:
    """The groups in order, each with its level of every factor."""

    def __init__(self, value: Any, place: Place) -> None:
        self.factors: dict[str, tuple[str, ...]] = {}
        if isinstance(value, Mapping):
            self.factors = _factors(value, place)
            self.levels = {
                "/".join(cell): dict(zip(self.factors, cell, strict=True))
                for cell in itertools.product(*self.factors.values())
            }
        else:
            self.levels = {name: {} for name in reading.names(value, place, limits.GROUPS)}
        if not value or not self.levels:
            raise place.error("has an empty list. Name at least one group, or leave it out.")
        self.names = tuple(self.levels)
        self._members: dict[str, set[str]] = defaultdict(set)
        for group, levels in self.levels.items():
            for factor, level in levels.items():
                self._members[level].add(group)
                self._members[f"{factor}={level}"].add(group)

    def find(self, key: Any, place: Place) -> list[str]:
        """List the groups that fit a group's name, a level, or levels joined by "/"."""
        label = reading.name(key, place)
        if label in self.levels:
            return [label]
        fitting = set(self.names)
        for level in map(str.strip, label.split("/")):
            owners = [factor for factor, levels in self.factors.items() if level in levels]
            if len(owners) > 1:
                raise place.error(
                    f"{level!r} is a level of both {owners[0]!r} and {owners[1]!r}. "
                    f'Write "{owners[0]}={level}" or "{owners[1]}={level}".'
                )
            fitting &= self._members.get(level, set())
        if not fitting:
            known = [*itertools.chain(*self.factors.values()), *self.names]
            raise place.error(f"unknown group or level {label!r}. {suggest(label, known)}.")
        return [group for group in self.names if group in fitting]

    def spread(self, value: Any, place: Place, read: Callable[[Any, Place], T]) -> dict[str, T]:
        """Read one value for all groups, or a table by group or level that may leave some out."""
        if not isinstance(value, Mapping):
            return dict.fromkeys(self.names, read(value, place))
        values: dict[str, T] = {}
        keys: dict[str, str] = {}
        for key, entry in value.items():
            if isinstance(entry, Mapping):
                raise place.at(key).error(
                    'is a table. Put a name with a dot in quotes, as in "0.5".'
                )
            fitting = self.find(key, place)
            checked = read(entry, place.at(key))
            for group in fitting:
                if group in keys:
                    raise place.error(
                        f"both {keys[group]!r} and {key!r} fit the group {group!r}. "
                        "Name each group once, in full if need be."
                    )
                keys[group], values[group] = key, checked
        return values


def _factors(value: Mapping[str, Any], place: Place) -> dict[str, tuple[str, ...]]:
    factors = {}
    for key, levels in value.items():
        factor = reading.name(key, place)
        if factor.casefold() in _COLUMNS or factor[0] in "*^":  # polars reads those as patterns
            raise place.error(
                f"a factor cannot be called {factor!r}, which the tables of results use. "
                f"Rename it, as in '{factor.strip('*^$')}_level'."
            )
        factors[factor] = reading.names(levels, place.at(key), limits.GROUPS)
        if any("/" in level for level in factors[factor]):
            raise place.at(key).error("a level has a '/', which joins levels. Rename it.")
    if (count := math.prod(map(len, factors.values()))) > limits.GROUPS:
        raise place.error(f"crosses into {count:,} groups. The limit is {limits.GROUPS:,}.")
    return factors
