"""The left-hand side of `--vary`: which parameter of a brain, or which value of the protocol."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

from attrs import frozen

from vlab import reading
from vlab.brains.params import OTHER_CONTEXTS, OTHERS, declarations
from vlab.design import limits, phases
from vlab.design.groups import Groups
from vlab.design.protocol import Protocol
from vlab.design.trials import Order, Trial, parse_trials
from vlab.design.writing import write_item, write_trials
from vlab.errors import VlabError, suggest
from vlab.rats.agent import Agent
from vlab.rats.read import split_key
from vlab.reading import Place, shown
from vlab.sweeps.values import read_values

Vary = Mapping[str, Any] | Iterable[str] | str

_TOP = ("subjects", "age", "seed")
_PHASE = tuple(key for key in phases.KEYS if key != "name")
_TRIAL = re.compile(r"([^.]*?(?:\+\([^)]*\)|[-−–+?])(?:@[^.]*)?)(?:\.(.*))?")


@frozen
class Target:
    """A value in a protocol: `key` at the top or in a phase, or there the count of one `trial`."""

    key: str
    groups: tuple[str, ...]
    phase: int | None = None
    trial: Trial | None = None

    def overlaps(self, other: "Target") -> bool:
        apart = self.trial and other.trial and self.trial != other.trial
        same = (self.phase, self.key) == (other.phase, other.key)
        return same and not apart and not set(self.groups).isdisjoint(other.groups)


@frozen
class Axis:
    """One thing that varies. `target` is a place in the protocol, or the name of a brain."""

    name: str
    values: tuple[Any, ...]
    target: Target | str

    def reaches(self, brain: str) -> bool:
        return isinstance(self.target, Target) or self.target == brain


def read_axes(vary: Vary, protocol: Protocol, agents: Sequence[Agent]) -> tuple[Axis, ...]:
    """Read {"rw.beta_on": [0.1, 0.2]}, or texts such as "rw.beta_on=0.1,0.2"."""
    listed = [vary] if isinstance(vary, str) else vary or ()
    pairs = listed.items() if isinstance(listed, Mapping) else map(_split, listed)
    axes = []
    for key, values in pairs:
        name = reading.name(key, Place("--vary"))
        place = Place(f"--vary {name}")
        axes.append(Axis(name, read_values(values, place), _target(name, protocol, agents, place)))
    if not axes:
        raise VlabError("nothing is varied. Add --vary, as in --vary rw.beta_on=0.1,0.2,0.4.")
    for one, other in combinations(axes, 2):
        first, second = one.target, other.target
        clash = isinstance(first, Target) and isinstance(second, Target) and first.overlaps(second)
        if clash or (first == second and same_parameter(one.name, other.name, str(first))):
            raise VlabError(f"--vary {one.name} and {other.name} set the same value. Keep one.")
    return tuple(axes)


def same_parameter(one: str, other: str, brain: str) -> bool:
    """Compare two keys of a brain. A parameter's letter case is free, and a stimulus's is not."""
    if not (one.startswith(f"{brain}.") and other.startswith(f"{brain}.")):
        return False
    first, second = (key[len(brain) + 1 :].partition(".") for key in (one, other))
    return (first[0].casefold(), first[2]) == (second[0].casefold(), second[2])


def edited(protocol: Protocol, changes: Iterable[tuple[Axis, Any]]) -> dict[str, Any]:
    """Give the protocol's document with each axis at a value."""
    document, groups = dict(protocol.document), _groups(protocol)
    if protocol.procedure is None:
        document["phases"] = [_folded(row) for row in document["phases"]]
    for axis, value in changes:
        target, place = axis.target, Place(f"--vary {axis.name}")
        assert isinstance(target, Target)
        row = document if target.phase is None else document["phases"][target.phase]
        counting = target.trial or (target.key == "trials" and isinstance(value, int | float))
        if target.groups == groups.names and not counting:
            row[target.key] = value
            continue
        table = groups.spread(row.get(target.key, {}), place, lambda entry, _: entry)
        for group in target.groups:
            if counting:
                count = reading.whole(value, place, 0, limits.TRIALS)
                order = parse_trials(table[group], place, protocol.cues)
                table[group] = write_trials(_counted(order, count, target, protocol, place))
            else:
                table[group] = value
        row[target.key] = table
    return document


def flattened(protocol: Protocol, axes: Iterable[Axis]) -> Iterator[str]:
    """Note each axis that removes a difference between groups, which claims may rest on."""
    for axis in axes:
        target = axis.target
        if isinstance(target, str) or any(isinstance(value, Mapping) for value in axis.values):
            continue
        groups = [group for group in protocol.groups if group.name in target.groups]
        owners = [g if target.phase is None else g.phases[target.phase] for g in groups]
        if len({_present(owner, target, axis.values[0]) for owner in owners} - {()}) > 1:
            yield (
                f"{axis.name} differs between groups in the protocol, and the sweep makes it the "
                f"same in all. To vary one group alone, write {axis.name}.{groups[0].name}."
            )


def _present(owner: Any, target: Target, sample: Any) -> Any:
    """Give the value that an axis replaces in a group or phase, or () if it leaves it alone."""
    if target.trial:
        return owner.trials.counts[target.trial] or ()
    if target.key == "trials" and not isinstance(sample, str):
        return tuple(times for mix in owner.trials.mixes for times, _ in mix)
    return getattr(owner, target.key, ())


def _counted(order: Order, count: int, target: Target, protocol: Protocol, place: Place) -> Order:
    """Put `count` before the target's trial, or if it names none before the only item."""

    def replaced(inner: Order) -> Order:
        return Order(tuple(tuple(entry(*each) for each in mix) for mix in inner.mixes))

    def entry(times: int, item: Trial | Order) -> tuple[int, Trial | Order]:
        if target.trial in (None, item):
            return count, item
        return times, replaced(item) if isinstance(item, Order) else item

    if target.trial is None and sum(map(len, order.mixes)) > 1:
        name = f"{protocol.phases[target.phase or 0]}.{write_item(next(iter(order.counts)))}"
        raise place.error(
            f"{shown(write_trials(order))} has several counts. Name the trial to count, as in "
            f"--vary '{name}={count},...', or give whole lists of trials in double quotes."
        )
    return replaced(order)


def _split(written: Any) -> tuple[str, str]:
    key, equals, values = str(written).partition("=")
    if not equals:
        raise VlabError(f"--vary {written}: has no values. Write NAME=A,B,C.")
    return key, values


def _target(name: str, protocol: Protocol, agents: Sequence[Agent], place: Place) -> Target | str:
    brains = {agent.name: agent for agent in agents}
    owners = [*brains, *protocol.phases]
    head, _, rest = name.partition(".")
    if not any(name.startswith(f"{owner}.") for owner in owners):
        if head.casefold() in _TOP:
            if rest and head.casefold() == "seed":
                raise place.error("all groups share one seed. Write --vary seed=1,2,3.")
            return Target(head.casefold(), _chosen(rest, protocol, place))
        raise place.error(
            f"{head!r} is not {'a brain or a phase of this run' if rest else 'enough'}. "
            + (f"{suggest(head, [*owners, *_TOP])}, or add a brain with --brain. " if rest else "")
            + "The forms are BRAIN.PARAM, PHASE.KEY, PHASE.TRIAL, subjects, age and seed."
        )
    owner, rest = split_key(name, owners, place)
    if owner not in brains:
        return _in_phase(protocol.phases.index(owner), rest, protocol, place)
    if owner in protocol.phases:
        raise place.error(f"{owner!r} is both a brain and a phase. Rename the phase.")
    parameter, _, stimulus = rest.partition(".")
    declared = declarations(brains[owner].brain).get(parameter)
    if stimulus and declared and declared.kind == "per_stimulus":
        boxes = [mark + context for context in protocol.contexts for mark in ("", "@")]
        reading.known(stimulus, place, "stimulus", [*protocol.cues, *boxes, OTHERS, OTHER_CONTEXTS])
    return owner


def _in_phase(index: int, rest: str, protocol: Protocol, place: Place) -> Target:
    if protocol.procedure:
        raise place.error("a Python procedure sets its own phases. Vary subjects, age or a brain.")
    key, _, level = rest.partition(".")
    if key.casefold() in _PHASE:
        target = Target(key.casefold(), _chosen(level, protocol, place), index)
    elif match := _TRIAL.fullmatch(rest):
        trial = next(iter(parse_trials(match[1], place, protocol.cues).counts), Trial(()))
        target = Target("trials", _chosen(match[2], protocol, place), index, trial)
    else:
        raise place.error(f"a phase has no {key!r}. {suggest(key, _PHASE)}, or a trial such as A+.")
    given = [group.phases[index] for group in protocol.groups if group.name in target.groups]
    if target.trial and not any(target.trial in phase.trials.counts for phase in given):
        there = " and ".join(dict.fromkeys(shown(phase.written) for phase in given[:4]))
        raise place.error(f"there is no such trial to count. The phase has {there}.")
    return target


def _chosen(level: str | None, protocol: Protocol, place: Place) -> tuple[str, ...]:
    groups = _groups(protocol)
    return tuple(groups.find(level, place)) if level else groups.names


def _groups(protocol: Protocol) -> Groups:
    return Groups(protocol.factors or [group.name for group in protocol.groups], Place("groups"))


def _folded(row: Mapping[str, Any]) -> dict[str, Any]:
    return reading.table(row, Place("phases"), phases.KEYS)
