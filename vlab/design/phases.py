"""Reading `[[phases]]` into what each group does."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from attrs import evolve

from vlab import reading
from vlab.design import limits
from vlab.design.groups import Groups
from vlab.design.protocol import Phase
from vlab.design.times import seconds, spoken
from vlab.design.trials import Order, parse_trials
from vlab.errors import suggest
from vlab.reading import Place
from vlab.units import DAY

ITI, DURATION = 120, 20

_SETTINGS: dict[str, tuple[Callable[[Any, Place], Any], Any]] = {
    "after": (seconds, DAY),
    "sessions": (partial(reading.whole, low=1, high=limits.TRIALS), 1),
    "every": (seconds, DAY),
    "iti": (seconds, ITI),
    "duration": (partial(seconds, least=1), DURATION),
    "lesion": (reading.lesion, False),
    "inactivate": (reading.lesion, False),
}
KEYS = ("name", "trials", "context", *_SETTINGS)


class PhaseReader:
    """Reads phases in order. `cues` and `contexts` are those declared, or None."""

    def __init__(
        self, groups: Groups, cues: Sequence[str] | None, contexts: Sequence[str] | None
    ) -> None:
        self.groups, self.cues, self.contexts = groups, cues, contexts
        self.names: list[str] = []
        self.phases: dict[str, list[Phase]] = {group: [] for group in groups.names}
        self.named_contexts: dict[str, None] = {}
        only = contexts[0] if contexts and len(contexts) == 1 else None
        self._context = dict.fromkeys(groups.names, only)
        self._sizes = dict.fromkeys(groups.names, 0)
        self._nowhere: tuple[Place, str] | None = None  # the first trials without a context

    def read(self, value: Any, file: Place) -> None:
        rows = reading.rows(value, file.at("phases"))
        most = min(limits.PHASES, limits.GROUP_PHASES // len(self.groups.names))
        if not 0 < len(rows) <= most:
            raise file.at("phases").error(f"has {len(rows):,} phases. Give 1 to {most:,}.")
        for index, row in enumerate(rows):
            self._read_phase(row, file.row("phases", index, f"phase {index + 1}"))
        if self._nowhere and (self.contexts or self.named_contexts):
            place, group = self._nowhere
            raise place.at("context").error(
                f"the group {group!r} has no context yet, in a protocol that has contexts. "
                "Name the one that it starts in."
            )
        for group, size in self._sizes.items():
            if not size:
                raise file.error(f"the group {group!r} has no trials in any phase. Give it some.")

    def _read_phase(self, value: Any, place: Place) -> None:
        row = reading.table(value, place, KEYS)
        name = reading.name(row.get("name", f"phase {len(self.names) + 1}"), place.at("name"))
        reading.distinct([*self.names, name], place.at("name"))
        if "trials" not in row:
            raise place.error("has no 'trials'. Add them, as in trials = \"10 A+\".")

        def spread(key: str, read: Callable[[Any, Place], Any]) -> dict[str, Any]:
            return self.groups.spread(row.get(key, {}), place.at(key), read)

        self._context.update(spread("context", self._read_context))
        trials = spread("trials", self._read_trials)
        given = {key: spread(key, read) for key, (read, _) in _SETTINGS.items()}
        defaults = {key: default for key, (_, default) in _SETTINGS.items()}
        if not self.names:
            defaults["after"] = 0  # there is no earlier phase to wait after
        phases = {}
        for group in self.groups.names:
            if group not in trials:
                raise place.at("trials").error(
                    f'has nothing for the group {group!r}. Give trials, or "" for the home cage.'
                )
            settings = {key: given[key].get(group, defaults[key]) for key in _SETTINGS}
            written, order = trials[group]
            phases[group] = Phase(
                name=name, written=written, trials=order, context=self._context[group], **settings
            )
            self._check(phases[group], group, place)
        longest = max(phase.length for phase in phases.values())
        for group, phase in phases.items():
            self.phases[group].append(phase if phase.trials.size else evolve(phase, rest=longest))
        self.names.append(name)

    def _check(self, phase: Phase, group: str, place: Place) -> None:
        self._sizes[group] += phase.trials.size * phase.sessions
        if self._sizes[group] > limits.TRIALS:
            raise place.at("trials").error(
                f"brings the group {group!r} to {self._sizes[group]:,} trials. "
                f"The limit is {limits.TRIALS:,} for one rat."
            )
        if phase.sessions > 1 and phase.session_length > phase.every:
            raise place.at("every").error(
                f"a session lasts {spoken(phase.session_length)}, so the next cannot start after "
                f"{spoken(phase.every)}. Lengthen 'every', or shorten 'iti'."
            )
        if phase.context is None and any(trial.context is None for trial in phase.trials.counts):
            self._nowhere = self._nowhere or (place, group)

    def _read_trials(self, value: Any, place: Place) -> tuple[str, Order]:
        written = reading.text(value, place)
        order = parse_trials(written, place, self.cues)
        for trial in order.counts:
            if trial.context:
                self._read_context(trial.context, place)
        return " ".join(written.split()), order

    def _read_context(self, value: Any, place: Place) -> str:
        context = reading.name(value, place)
        if self.contexts is not None and context not in self.contexts:
            fix = f"{suggest(context, self.contexts)}, or add it" if self.contexts else "Add it"
            raise place.error(f"unknown context {context!r}. {fix} to 'contexts'.")
        twins = (
            c for c in self.named_contexts if c != context and c.casefold() == context.casefold()
        )
        if self.contexts is None and (twin := next(twins, None)):
            raise place.error(
                f"the contexts {twin!r} and {context!r} differ only in letter case. Use one "
                "spelling, or list both in 'contexts'."
            )
        self.named_contexts[context] = None
        if len(self.named_contexts) > limits.STIMULI:
            raise place.error(f"names too many contexts. The limit is {limits.STIMULI}.")
        return context
