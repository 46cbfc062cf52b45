"""What the user says about a data file, checked."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from attrs import frozen

from vlab import reading
from vlab.data.patterns import key, tidy
from vlab.design.protocol import MEASURES
from vlab.errors import VlabError, suggest
from vlab.paths import PathLike, expanded
from vlab.reading import Place

ROLES = (
    *("subject", "group", "phase", "session", "trial", "cues", "context", "us", "response"),
    *("excluded", "time", "age", "lesion", "probe", "presentation", "brain", "prediction"),
)
"""What a column can mean."""

Texts = str | Iterable[str]
Pairs = Mapping[str, Any] | Texts


class Condition(NamedTuple):
    column: str
    values: tuple[str, ...]
    keeps: bool

    def __str__(self) -> str:
        return f"{self.column}{'=' if self.keeps else '!='}{','.join(self.values)}"


class Renaming(NamedTuple):
    column: str
    old: str
    new: str


@frozen(kw_only=True)
class Options:
    """The keywords of `read_data`, which docs/data.md describes as options of the command line."""

    columns: Mapping[str, str]  # by role; "" where the file's column of that name is not to be read
    measure: str | None
    units: str | None
    sheet: tuple[str, ...]
    where: tuple[Condition, ...]
    factors: tuple[str, ...]
    fill: Mapping[str, str]
    rename: tuple[Renaming, ...]
    missing: tuple[str, ...]
    phases: tuple[str, ...]
    groups: tuple[str, ...]
    headings: tuple[str, ...]
    file_names: str | None
    sheet_names: str | None
    components: tuple[str, ...]
    animals: Path | None

    @classmethod
    def of(
        cls,
        *,
        columns: Pairs = (),
        measure: str | None = None,
        units: str | None = None,
        sheet: Texts = (),
        where: Pairs = (),
        factors: Texts = (),
        fill: Pairs = (),
        rename: Pairs = (),
        missing: Texts = (),
        phases: Texts = (),
        groups: Texts = (),
        headings: Texts = (),
        file_names: str | None = None,
        sheet_names: str | None = None,
        components: Texts = (),
        animals: PathLike | None = None,
    ) -> "Options":
        return cls(
            columns=_by_role(columns, "--column", "subject=ID"),
            measure=measure and reading.word(measure, Place("--measure"), MEASURES),
            units=units and reading.word(units, Place("--units"), ("percent", "proportion")),
            sheet=_texts(sheet or ["*"] * bool(sheet_names)),
            where=tuple(
                Condition(name.rstrip("! "), _texts(values.split(",")), not name.endswith("!"))
                for name, values in _pairs(where, "--where", "experiment=1")
            ),
            factors=reading.distinct(commas(factors), Place("--factor")),
            fill=_by_role(fill, "--fill", "cues=tone"),
            rename=tuple(_renaming(*pair) for pair in _pairs(rename, "--rename", "group:1=sham")),
            missing=_texts(missing),
            phases=commas(phases),
            groups=commas(groups),
            headings=_texts(headings),
            file_names=file_names or None,
            sheet_names=sheet_names or None,
            components=commas(components),
            animals=expanded(animals) if animals else None,
        )

    @property
    def document(self) -> dict[str, Any]:
        """The options that were set, as JSON that `of` takes back."""
        written = {
            "where": list(map(str, self.where)),
            "rename": [f"{column}:{old}={new}" for column, old, new in self.rename],
            "animals": self.animals and str(self.animals),
        }
        values = {name: written.get(name, getattr(self, name)) for name in self.__annotations__}
        return {name: value for name, value in values.items() if value}


def commas(values: Texts | None) -> tuple[str, ...]:
    """Read a list that is given by repeating an option, or with commas."""
    return tuple(part for text in _texts(values) for part in _texts(text.split(",")) if part)


def _texts(values: Any) -> tuple[str, ...]:
    return tuple(tidy(str(value)) for value in reading.several(values) if value is not None)


def _pairs(values: Pairs | None, option: str, example: str) -> list[tuple[str, str]]:
    if isinstance(values, Mapping):
        return [(tidy(name), ",".join(_texts(value))) for name, value in values.items()]
    pairs = []
    for text in _texts(values):
        name, sign, value = text.partition("=")
        if not sign or not name.strip():
            raise Place(option).wrong(text, f"a name, = and a value, as in {example}")
        pairs.append((name.strip(), value.strip()))
    return pairs


def _by_role(values: Pairs, option: str, example: str) -> dict[str, str]:
    chosen: dict[str, str] = {}
    for name, value in _pairs(values, option, example):
        if (role := key(name)) not in ROLES:
            fix = f"Write {key(value)}={name}" if key(value) in ROLES else suggest(name, ROLES)
            raise VlabError(f"{option}: {reading.shown(name)} is not a column of vlab's. {fix}.")
        if role in chosen:
            raise VlabError(f"{option}: {role!r} is given twice. Keep one.")
        chosen[role] = value
    return chosen


def _renaming(name: str, new: str) -> Renaming:
    column, colon, old = name.partition(":")
    if not colon:
        raise Place("--rename").wrong(f"{name}={new}", "COLUMN:OLD=NEW, as in group:1=sham")
    return Renaming(column.strip(), old.strip(), new)
