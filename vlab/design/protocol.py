"""An experiment's design, checked and resolved for each group. Times are in seconds."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal

from attrs import field, frozen

from vlab.design.trials import Order, Trial

MEASURES = ("freezing", "suppression")


@frozen(kw_only=True)
class Phase:
    """What one group does in one phase."""

    name: str
    written: str  # the trials as the user wrote them
    trials: Order  # of one session; empty in the home cage
    context: str | None
    after: int
    sessions: int
    every: int
    iti: int
    duration: int
    lesion: bool
    inactivate: bool
    rest: int = 0  # in the home cage, while the other groups run

    @property
    def session_length(self) -> int:
        return self.trials.size * (self.iti + self.duration)

    @property
    def length(self) -> int:
        if not self.trials.size:
            return self.rest
        return (self.sessions - 1) * self.every + self.session_length

    @property
    def counts(self) -> Counter[Trial]:
        """Count each sort of trial over all sessions, with its context filled in."""
        counts: Counter[Trial] = Counter()
        for trial, count in self.trials.counts.items():
            counts[trial._replace(context=trial.context or self.context)] += count * self.sessions
        return counts


@frozen(kw_only=True)
class Group:
    name: str
    levels: Mapping[str, str]  # by factor; empty where groups are a plain list
    subjects: int
    age: float | None  # None leaves it to the agent
    phases: tuple[Phase, ...]  # empty under a Python procedure

    @property
    def size(self) -> int:
        """Count one rat's trials."""
        return sum(phase.trials.size * phase.sessions for phase in self.phases)


@frozen(kw_only=True)
class Selector:
    """Some of an experiment's trials. None selects all; ranges include both ends."""

    groups: tuple[str, ...]
    phase: str
    cues: tuple[str, ...] | None = None  # labels, as in the `cues` column
    context: str | None = None
    session: tuple[int, int] | None = None
    presentations: tuple[int, int] | None = None
    inside: tuple[str, str] | None = None  # quantity and label, read in place of the prediction


@frozen
class Score:
    """(of - minus) / over, where a selector stands for its mean over rats."""

    of: Selector | float
    minus: "Score | None" = None
    over: "Score | None" = None

    def selectors(self) -> Iterator[Selector]:
        if isinstance(self.of, Selector):
            yield self.of
        for part in (self.minus, self.over):
            if part:
                yield from part.selectors()


@frozen(kw_only=True)
class Comparison:
    """How `first` should stand to `second`. `bound` is the margin for tests on responses."""

    kind: Literal["above", "not below", "same"]
    first: Score
    second: Score
    margin: float
    bound: float | None = None

    def selectors(self) -> Iterator[Selector]:
        yield from self.first.selectors()
        yield from self.second.selectors()


@frozen
class Claim:
    """A statement that holds if all of its parts do."""

    text: str
    parts: tuple[Comparison, ...]


@frozen(kw_only=True)
class Observation:
    """One published mean."""

    selector: Selector
    value: float
    series: str
    x: float | None = None


@frozen(kw_only=True)
class Observed:
    """A study's means. `falls` is true where more conditioning lowers its measure."""

    rows: tuple[Observation, ...]
    measure: str
    falls: bool
    x: str


@frozen(kw_only=True)
class Protocol:
    """A whole experiment. `document` is what it was read from, and what a run saves."""

    name: str
    title: str
    source: str
    about: str
    measure: str
    seed: int
    cues: tuple[str, ...]
    contexts: tuple[str, ...]
    factors: Mapping[str, tuple[str, ...]]
    phases: tuple[str, ...]
    groups: tuple[Group, ...] = field(repr=False)
    claims: tuple[Claim, ...] = field(default=(), repr=False)
    observed: Observed | None = field(default=None, repr=False)
    document: Mapping[str, Any] = field(repr=False)
    procedure: Callable[..., Any] | None = field(default=None, repr=False)

    @property
    def counts(self) -> Counter[Trial]:
        """Count each sort of trial, for one rat of every group, in order of first mention."""
        counts: Counter[Trial] = Counter()
        for index in range(len(self.phases) if self.procedure is None else 0):
            for group in self.groups:
                counts.update(group.phases[index].counts)
        return counts

    @property
    def comparisons(self) -> list[Comparison]:
        """List the parts of all its claims."""
        return [part for claim in self.claims for part in claim.parts]

    @property
    def selectors(self) -> list[Selector]:
        """List the selectors of all its claims."""
        return [selector for part in self.comparisons for selector in part.selectors()]

    @property
    def lesions(self) -> bool:
        """Tell whether it has any surgery or inactivation of its own."""
        return any(p.lesion or p.inactivate for group in self.groups for p in group.phases)
