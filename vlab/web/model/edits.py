"""Edits made in the grid, applied to the protocol's text. Comments and all other keys stay."""

import itertools
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from vlab import reading
from vlab.errors import VlabError
from vlab.web.model.grid import (
    GROUP_KEYS,
    LIST_KEYS,
    NOWHERE,
    PHASE_KEYS,
    TOP_KEYS,
    Grid,
    read_grid,
)

EMPTY = """title = "My experiment"
groups = ["experimental", "control"]

[[phases]]
name = "phase 1"
trials = ""
"""
_NUMERIC = ("subjects", "age", "sessions", "seed")


def edited(text: str, edit: str, **arguments: Any) -> str:
    """Apply one of `EDITS`, by name."""
    grid = read_grid(text)
    try:
        document = tomlkit.parse(text)
    except TOMLKitError as error:
        raise VlabError(f"the grid cannot change this text ({error}). Edit it as TOML.") from None
    EDITS[edit](document, grid, **arguments)
    changed = tomlkit.dumps(document)
    read_grid(changed)  # no edit may leave a text that the grid cannot show
    return changed


def set_value(
    document: Any,
    grid: Grid,
    key: str,
    value: str,
    phase: int | None = None,
    group: int | None = None,
) -> None:
    """Set a field for one group or for all. A blank leaves it to its default."""
    reading.known(key, NOWHERE, "key", (*TOP_KEYS, *GROUP_KEYS) if phase is None else PHASE_KEYS)
    table = document if phase is None else _get(document, "phases", [])[phase]
    new = _stored(key, value)
    if group is None:
        _put(table, key, new)
    else:
        _put_for_group(table, key, grid, grid.groups.names[group], new)


def add_phase(document: Any, grid: Grid, phase: int) -> None:
    """Put an empty phase before the one at this index, or at the end."""
    _pin_phases(document, grid, last=phase == len(grid.phases))
    row = tomlkit.table()
    row.update(name=_unused("phase", len(grid.phases), grid.phases), trials="")
    _insert(document, "phases", phase, row)


def rename_phase(document: Any, grid: Grid, phase: int, value: str) -> None:
    old = grid.phases[phase]
    new = _new_name(value, old, grid.phases)
    _put(_get(document, "phases", [])[phase], "name", new)
    _rename_in_selectors(document, "phase", old, new)


def remove_phase(document: Any, grid: Grid, phase: int) -> None:
    _pin_phases(document, grid, last=phase == len(grid.phases) - 1)
    _delete(document, "phases", phase)


def add_group(document: Any, grid: Grid) -> None:
    """Add a group that is treated like the last."""
    names = _listed(document, grid)
    last, new = grid.groups.names[-1], _unused("group", len(names), grid.groups.names)
    names.append(new)
    for table, key in _by_group(document):
        given = _entries(table, key)
        if last in given:
            _put(table, key, {**given, new: given[last]})


def rename_group(document: Any, grid: Grid, group: int, value: str) -> None:
    old = grid.groups.names[group]
    new = _listed(document, grid)[group] = _new_name(value, old, grid.groups.names)
    for table, key in _by_group(document):
        given = _entries(table, key)
        _put(table, key, {new if name == old else name: each for name, each in given.items()})
    _rename_in_selectors(document, "group", old, new)


def remove_group(document: Any, grid: Grid, group: int) -> None:
    del _listed(document, grid)[group]
    for table, key in _by_group(document):
        given = _entries(table, key)
        given.pop(grid.groups.names[group], None)
        _put(table, key, given or None)


def add_claim(document: Any, grid: Grid, first: str, relation: str, second: str, at: str) -> None:
    """Claim that in the phase `at`, one group responds "more than" another or "the same as" it."""
    if first == second:
        raise VlabError("A claim compares two groups. Choose different ones.")
    sides = [_inline({"group": name, "phase": at}) for name in (first, second)]
    row = tomlkit.table()
    row["claim"] = f"In {at}, {first} responds {relation} {second}"
    row.update(
        {"same": sides} if relation == "the same as" else {"high": sides[0], "low": sides[1]}
    )
    _insert(document, "expect", len(grid.claims), row)


def remove_claim(document: Any, grid: Grid, claim: int) -> None:
    _delete(document, "expect", claim)


EDITS: dict[str, Callable[..., None]] = {
    edit.__name__: edit
    for edit in (
        *(set_value, add_phase, rename_phase, remove_phase),
        *(add_group, rename_group, remove_group, add_claim, remove_claim),
    )
}


def _stored(key: str, typed: str) -> Any:
    if not typed.strip():
        return "" if key == "trials" else None
    if key in LIST_KEYS:
        return [name.strip() for name in typed.split(",") if name.strip()]
    if key in _NUMERIC and re.fullmatch(r"\s*[0-9]{1,18}(\.[0-9]+)?\s*", typed):
        return float(typed) if "." in typed else int(typed)
    return typed


def _put_for_group(table: Any, key: str, grid: Grid, group: str, new: Any) -> None:
    """Set one group's value. Entries by level stay, but for the one that covered this group."""
    names, old = grid.groups.names, _get(table, key)
    if isinstance(old, Mapping):
        given: dict[str, Any] = {}
        for label, value in _entries(table, key).items():
            covered = grid.groups.find(label, NOWHERE)
            given |= dict.fromkeys(covered if group in covered else [label], value)
    else:
        given = dict.fromkeys(
            names if old is not None else (), table.unwrap().get(_key(table, key))
        )
    given = {label: value for label, value in (given | {group: new}).items() if value is not None}
    spread = grid.groups.spread(given, NOWHERE, lambda value, _: value)
    alike = all(spread.get(name) == new for name in names)
    _put(table, key, new if alike else given or None)


def _key(table: Any, key: str) -> str:
    """Find a key as the user spelled it."""
    return next((own for own in table if own.casefold() == key), key)


def _get(table: Any, key: str, default: Any = None) -> Any:
    return table.get(_key(table, key), default)


def _entries(table: Any, key: str) -> dict[str, Any]:
    return {" ".join(label.split()): each for label, each in _get(table, key).unwrap().items()}


def _put(table: Any, key: str, value: Any) -> None:
    """Set a key, or with None remove it. A table that is there already keeps its layout."""
    own = _key(table, key)
    old = table.get(own)
    spread_out = isinstance(old, Mapping) and not isinstance(old, tomlkit.items.InlineTable)
    if spread_out and isinstance(value, dict):
        old.update({label: each for label, each in value.items() if old.get(label) != each})
        for label in old.keys() - value.keys():
            del old[label]
        return
    if value is None or spread_out:
        table.pop(own, None)
    if value is not None:
        table[own] = _inline(value) if isinstance(value, dict) else value


def _inline(entries: dict[str, Any]) -> Any:
    table = tomlkit.inline_table()
    table.update(entries)
    return table


def _insert(document: Any, key: str, index: int, row: Any) -> None:
    rows = document.setdefault(_key(document, key), tomlkit.aot())
    if isinstance(rows, tomlkit.items.AoT):
        row.add(tomlkit.nl())
        if 0 < index == len(rows) and not rows[-1].as_string().endswith("\n\n"):
            rows[-1].add(tomlkit.nl())
        rows.insert(index, row)
    else:
        rows.insert(index, _inline(dict(row)))


def _delete(document: Any, key: str, index: int) -> None:
    del _get(document, key, [])[index]
    if not _get(document, key):
        _put(document, key, None)


def _unused(noun: str, count: int, names: Collection[str]) -> str:
    return next(name for n in itertools.count(count + 1) if (name := f"{noun} {n}") not in names)


def _new_name(value: str, old: str, names: Collection[str]) -> str:
    new = reading.name(value, NOWHERE.at("name"))
    reading.distinct([*(name for name in names if name != old), new], NOWHERE)
    return new


def _listed(document: Any, grid: Grid) -> Any:
    if grid.groups.factors:
        raise VlabError("These groups are crossed factors. Change their levels as TOML.")
    return document.setdefault(_key(document, "groups"), list(grid.groups.names))


def _by_group(document: Any) -> list[tuple[Any, str]]:
    """List the values that are tables by group."""
    places = [(document, key) for key in GROUP_KEYS]
    places += [(row, key) for row in _get(document, "phases", []) for key in PHASE_KEYS]
    return [(table, key) for table, key in places if isinstance(_get(table, key), Mapping)]


def _selectors(document: Any) -> Iterator[Any]:
    """Yield each outermost selector of the claims and the observed means."""
    found = [*_as_list(_get(document, "observed"))]
    for row in _get(document, "expect", []):
        found += [_get(row, "high"), _get(row, "low"), *_as_list(_get(row, "same"))]
    return (each for each in found if isinstance(each, Mapping))


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _rename_in_selectors(document: Any, key: str, old: str, new: str) -> None:
    selectors = list(_selectors(document))
    for selector in selectors:
        selectors += [s for k in ("minus", "over") if isinstance(s := _get(selector, k), Mapping)]
        named = _get(selector, key, "")
        if isinstance(named, list):
            _put(selector, key, [new if str(name) == old else name for name in named])
        elif str(named) == old:
            _put(selector, key, new)


def _pin_phases(document: Any, grid: Grid, *, last: bool) -> None:
    """Write out the names that go by position, so that no claim comes to mean another phase."""
    for row, name in zip(_get(document, "phases", []), grid.phases, strict=True):
        if _get(row, "name") is None:
            row["name"] = name
    for selector in _selectors(document) if last and grid.phases else ():
        if _get(selector, "phase") is None:
            selector["phase"] = grid.phases[-1]
