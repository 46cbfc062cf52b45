"""The trial grammar.

order = mix {"then" mix}
mix   = item {"," item}
item  = [count] (trial | "(" order ")")
trial = [cue {"&" cue}] ("+" ["(" size ")"] | "-" | "?") ["@" context]
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from attrs import frozen

from vlab.design import limits
from vlab.errors import VlabError, suggest
from vlab.reading import Place, shown

RESERVED = "+-−–?&,;|/()@*"
_NAME = rf"(?:(?!(?i:then)\b)[^\s{re.escape(RESERVED)}]+\s*)+"
_SIZE = r"\(\s*((?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)\s*\)"


class Trial(NamedTuple):
    """One sort of trial. `cues` are in the protocol's order; `context` None means the phase's."""

    cues: tuple[str, ...]
    us: float = 0.0
    probe: bool = False
    context: str | None = None

    @property
    def label(self) -> str:
        """Name its cues as the tables do."""
        return "&".join(self.cues)


@frozen(slots=False)
class Order:
    """Mixes, one after another. A mix shuffles its items: so many of each trial or bracket."""

    mixes: tuple[tuple[tuple[int, "Trial | Order"], ...], ...] = ()

    @cached_property
    def counts(self) -> Counter[Trial]:
        """Count each sort of trial, in order of first mention."""
        counts: Counter[Trial] = Counter()
        for mix in self.mixes:
            for times, item in mix:
                for trial, count in (item.counts if isinstance(item, Order) else {item: 1}).items():
                    counts[trial] += times * count
        return counts

    @cached_property
    def size(self) -> int:
        return self.counts.total()


def parse_trials(written: str, place: Place, cues: Sequence[str] | None) -> Order:
    """Read a phase's trials. Where `cues` is None, each capital letter is a cue."""
    parser = _Parser(written, place, cues)
    order = parser.order(0) if written.strip() else Order()
    if not parser.take(r"\Z"):
        raise parser.expected("a comma (to shuffle) or 'then' (to keep the order)")
    return order


def parse_cues(written: str, place: Place, cues: Sequence[str] | None) -> tuple[str, ...]:
    """Read a compound such as "tone&light" or "AX", into the protocol's order."""
    found: list[str] = []
    for part in written.split("&") if written.strip() else ():
        cue = " ".join(part.split())
        if not cue:
            raise place.error(f"a cue is missing beside '&' in {shown(written)}. Name it.")
        if cues is not None and cue in cues:
            found.append(cue)
        elif cues is None and cue in ("CS", "US"):
            raise place.error(
                f"{cue!r} would be two cues, {cue[0]} and S. For one, add cues = [{cue!r}] at the "
                f"top; for both, write {cue[0]}&S. The US itself is the + after the cues."
            )
        elif all(letter.isupper() if cues is None else letter in cues for letter in cue):
            found.extend(cue)
        elif cues is None:
            raise place.error(
                f"unknown cue {shown(cue)}. Without a 'cues' list, each cue is one capital letter: "
                f"use those, or add cues = [{shown(cue)}] at the top."
            )
        else:
            fix = f"{suggest(cue, cues)}, or add it" if cues else "Add it"
            raise place.error(f"unknown cue {shown(cue)}. {fix} to 'cues'.")
    if len(set(found)) < len(found):
        raise place.error(f"a cue comes twice in {shown(written)}. Write each cue once.")
    return tuple(sorted(found, key=None if cues is None else cues.index))


def check_cue_name(cue: str, place: Place) -> None:
    """Refuse a declared name that could not be written in a trial."""
    if not re.fullmatch(rf"(?![\d.])(?>{_NAME})", cue):
        raise place.error(
            f"the cue {cue!r} cannot be written in a trial. Start it with a letter, and leave "
            f"out the word 'then' and the signs {RESERVED}"
        )


class _Parser:
    def __init__(self, written: str, place: Place, cues: Sequence[str] | None) -> None:
        self.written, self.place, self.cues = written, place, cues
        self.position = 0

    def take(self, pattern: str) -> re.Match[str] | None:
        match = re.compile(rf"\s*+(?>{pattern})").match(self.written, self.position)
        if match:
            self.position = match.end()
        return match

    def expected(self, wanted: str) -> VlabError:
        rest = self.written[self.position :].strip()
        where = f"at {shown(rest)}" if rest else "at the end"
        return self.place.error(f"cannot read {shown(self.written)} {where}. Write {wanted}.")

    def order(self, depth: int) -> Order:
        if depth > limits.DEPTH:
            raise self.place.error(f"brackets are nested too deeply. The limit is {limits.DEPTH}.")
        mixes = [self.mix(depth)]
        while self.take(r"(?i:then)\b"):
            mixes.append(self.mix(depth))
        order = Order(tuple(filter(None, mixes)))
        if order.size > limits.TRIALS:
            raise self.place.error(
                f"comes to {order.size:,} trials. The limit is {limits.TRIALS:,} for one rat."
            )
        return order

    def mix(self, depth: int) -> tuple[tuple[int, Trial | Order], ...]:
        items = [self.item(depth)]
        while self.take(","):
            items.append(self.item(depth))
        return tuple((times, item) for times, item in items if times and item != Order())

    def item(self, depth: int) -> tuple[int, Trial | Order]:
        count = self.take(r"([0-9]{1,15})(?![0-9.])")
        if not count and self.written[self.position :].lstrip()[:1].isdigit():
            raise self.expected(f"a whole number of trials, up to {limits.TRIALS:,}")
        times = int(count[1]) if count else 1
        if not self.take(r"\("):
            return times, self.trial()
        inner = self.order(depth + 1)
        if not self.take(r"\)"):
            raise self.expected("a comma, 'then' or the closing bracket")
        return times, inner

    def trial(self) -> Trial:
        compound = self.take(rf"((?:{_NAME}|&\s*)+)")
        cues = parse_cues(compound[1], self.place, self.cues) if compound else ()
        outcome = self.take(r"([-−–+?])")
        if not outcome:
            raise self.expected(
                "+ (US), - (no US) or ? (probe) after the cues" if cues else "a trial, as in 10 A+"
            )
        us = float(outcome[1] == "+")
        if us and self.take(r"(?=\()"):
            size = self.take(_SIZE)
            if not size or float(size[1]) > limits.US:
                raise self.expected(f"a US size from 0 to {limits.US:,}, as in A+(0.5)")
            us = float(size[1])
        context = None
        if self.take("@"):
            box = self.take(f"({_NAME})")
            if not box:
                raise self.expected("a context after @")
            context = " ".join(box[1].split())
        return Trial(cues, us, outcome[1] == "?", context)
