"""A protocol's text as a grid of groups by phases. It may hold mistakes, which are located."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from attrs import frozen

from vlab import reading
from vlab.design.groups import Groups
from vlab.design.phases import KEYS
from vlab.errors import VlabError
from vlab.reading import Place
from vlab.web import limits

GROUP_KEYS = ("subjects", "age")
PHASE_KEYS = tuple(key for key in KEYS if key != "name")
LIST_KEYS = ("cues", "contexts")
TOP_KEYS = ("title", "measure", "seed", *LIST_KEYS)
NOWHERE = Place("")


class Spot(NamedTuple):
    """A field of the grid. `phase` is None for a value of the whole experiment, and `group` for
    one of all groups. A claim has the key "expect", and its index for `phase`."""

    key: str
    phase: int | None = None
    group: int | None = None


@frozen
class Grid:
    """Every value as it is typed, and "" where it is left to its default."""

    groups: Groups
    phases: list[str]
    claims: list[str]
    values: dict[Spot, str]  # lacks the spot for all groups where they differ

    def locate(self, error: VlabError) -> Spot | None:
        """Find the field that a mistake stands in, if the grid has one."""
        match error.path:
            case ("expect", int(index), *_):
                return Spot("expect", index)
            case ("phases", int(phase), "name"):
                return Spot("name", phase)
            case ("phases", int(phase), str(key), *rest) if key in PHASE_KEYS:
                return Spot(key, phase, self._first(rest))
            case (str(key), *rest) if key in GROUP_KEYS:
                return Spot(key, None, self._first(rest))
            case (str(key), *_) if key in TOP_KEYS:
                return Spot(key)
        return None

    def _first(self, keys: list[Any]) -> int | None:
        with suppress(IndexError, VlabError):
            return self.groups.names.index(self.groups.find(keys[0], NOWHERE)[0])
        return None


def read_grid(text: str) -> Grid:
    """Lay a protocol out. Raise if its mistake is one that a grid cannot show."""
    limits.within("characters in the protocol", len(text), limits.TEXT, "Shorten it")
    top = folded(reading.parse_toml(text, NOWHERE), NOWHERE)
    groups = Groups(top.get("groups", ["all"]), NOWHERE.at("groups"))
    rows = reading.rows(top.get("phases", []), NOWHERE.at("phases"))
    limits.within(
        "groups × phases", len(groups.names) * max(len(rows), 1), limits.CELLS, "Use fewer"
    )
    values = {Spot(key): _typed(top.get(key, "")) for key in TOP_KEYS}

    def spread(table: dict[str, Any], key: str, phase: int | None, place: Place) -> None:
        given = groups.spread(table.get(key, {}), place.at(key), lambda value, _: _typed(value))
        typed = [given.get(name, "") for name in groups.names]
        if key in ("lesion", "inactivate"):
            typed = ["" if word.casefold() == "none" else word for word in typed]
        values.update({Spot(key, phase, group): each for group, each in enumerate(typed)})
        if len(set(typed)) == 1:
            values[Spot(key, phase)] = typed[0]

    for key in GROUP_KEYS:
        spread(top, key, None, NOWHERE)
    phases = []
    for index, row in enumerate(rows):
        place = NOWHERE.row("phases", index, f"phase {index + 1}")
        phase = folded(row, place)
        phases.append(_typed(phase.get("name", f"phase {index + 1}")))
        for key in PHASE_KEYS:
            spread(phase, key, index, place)
    # A value for all groups is checked once for each, by the server, while other visitors wait.
    written = sum(len(value) for spot, value in values.items() if spot.group is not None)
    limits.within("characters in all the groups' cells", written, limits.TEXT, "Shorten them")
    claims = [
        _typed(folded(row, NOWHERE.at("expect")).get("claim", f"claim {index + 1}"))
        for index, row in enumerate(reading.rows(top.get("expect", []), NOWHERE.at("expect")))
    ]
    return Grid(groups, phases, claims, values)


def folded(table: Any, place: Place) -> dict[str, Any]:
    """Put a table's keys in lower case, whichever they are."""
    if not isinstance(table, Mapping):
        raise place.wrong(table, "a table")
    return reading.table(table, place, {key.casefold() for key in table})


def _typed(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return str(value).replace("\n", " ")
