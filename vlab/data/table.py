"""Finding a sheet's header, and what each column means."""

import re
from collections.abc import Callable, Iterator, Sequence

import polars as pl
from attrs import define

from vlab.data import limits
from vlab.data.files import ROW, Sheet
from vlab.data.options import ROLES, Options
from vlab.data.patterns import key, listed, tidy
from vlab.errors import VlabError, suggest
from vlab.reading import MAX_NAME, Place
from vlab.words import counted

Cells = Sequence[str]
_NUMERIC = r"^[\d.,%-]+$"
_OTHER_NAMES = {
    "subject": r"(subject|rat|mouse|animal)(id|no|number|name)?|id",
    "response": r"(%|pct|percent)?(freezing|freeze)(%|pct|percent)?|suppression(ratio)?",
    "trial": r"trial(no|number)",
    "cues": r"cue|stimulus",
    "us": r"shock",
    "excluded": r"exclude",
}


@define
class Table:
    """Rows under a header. A column is named by its role, or else by ":" and its heading's key.

    `headings` gives each column's heading as the file spells it. A repeated heading gets a "*"
    and its position after the key.
    """

    place: Place
    frame: pl.DataFrame
    headings: dict[str, str]

    def find(self, heading: str) -> str | None:
        """Name the column that the user means, by its role or by its heading."""
        if key(heading) in ROLES and key(heading) in self.headings:
            return key(heading)
        return self.headed(heading)

    def headed(self, heading: str) -> str | None:
        found = [name for name, text in self.headings.items() if key(text) == key(heading)]
        if len(found) > 1:
            raise _twice(self.place, heading)
        return found[0] if found else None

    def need(self, heading: str, option: str) -> str:
        if (name := self.find(heading)) is None:
            fix = suggest(heading, filter(None, self.headings.values()))
            raise self.place.error(
                f"has no column {listed([heading])}, which {option} names. {fix}."
            )
        return name

    def put(self, name: str, values: pl.Expr, heading: str = "") -> None:
        self.frame = self.frame.with_columns(values.alias(name))
        self.headings[name] = heading or name

    def move(self, name: str, new: str) -> None:
        self.frame = self.frame.rename({name: new})
        self.headings[new] = self.headings.pop(name)

    def blank(self, name: str) -> bool:
        return name not in self.headings or not self.frame[name].count()

    def error(self, row: int, cause_and_fix: str) -> VlabError:
        return Place(self.place.file, (*self.place.words, f"row {row:,}")).error(cause_and_fix)


def top_rows(sheet: Sheet) -> Iterator[tuple[int, Cells]]:
    """Go through the rows that could be the header."""
    top = sheet.cells.head(min(limits.HEADER_ROW, limits.HEADER_CELLS // sheet.cells.width + 1))
    for index, row in enumerate(top.drop(ROW).iter_rows(buffer_size=16)):
        yield index, [tidy(cell[: 2 * MAX_NAME])[:MAX_NAME] if cell else "" for cell in row]


def name_columns(headings: Cells, options: Options, place: Place) -> list[str]:
    """Give roles first as the user says, then by vlab's own names, then by other usual names."""
    keys = list(map(key, headings))
    roles: dict[int, str] = {}

    def claim(role: str, test: Callable[[str], object]) -> None:
        found = [i for i, text in enumerate(keys) if text and i not in roles and test(text)]
        if len(found) > 1 and keys[found[0]] == keys[found[1]]:
            raise _twice(place, headings[found[0]])
        if len(found) > 1:
            raise place.error(
                f"{listed(headings[i] for i in found)} could each be the {role}. Choose, as in "
                f'--column "{role}={headings[found[0]]}".'
            )
        roles.update(dict.fromkeys(found, role))

    for role, heading in options.columns.items():
        claim(role, key(heading).__eq__)
    free = [role for role in ROLES if role not in options.columns]
    for role in free:
        claim(role, role.__eq__)
    for role in free:
        if role in _OTHER_NAMES and role not in roles.values():
            claim(role, re.compile(_OTHER_NAMES[role]).fullmatch)
    names: dict[str, None] = {}
    for index, text in enumerate(keys):
        name = roles.get(index, f":{text}")
        names[f"{name}*{index}" if name in names else name] = None
    return list(names)


def names_animals(cells: Cells, options: Options) -> bool:
    """Tell whether a row has a heading for the subject, and something else."""
    keys = [key(cell) for cell in cells if cell]
    if chosen := options.columns.get("subject"):
        return len(keys) > 1 and any(key(part) in keys for part in (chosen, *chosen.split("+")))
    return len(keys) > 1 and any(re.fullmatch(_OTHER_NAMES["subject"], text) for text in keys)


def cut(sheet: Sheet, index: int, headings: Cells, options: Options, notes: list[str]) -> Table:
    """Take the rows under the header at `index`, without repeats of the header or footnotes."""
    names = name_columns(headings, options, sheet.place)
    cells = sheet.cells.clone()
    cells.columns = [ROW, *names]
    header = cells.row(index, named=True)
    repeat = pl.all_horizontal(
        pl.col(name).eq_missing(header[name]) for name in names if header[name]
    )
    table = Table(
        sheet.place, cells[index + 1 :].filter(~repeat), dict(zip(names, headings, strict=True))
    )
    if sum(map(bool, headings)) > 2:
        _drop_remarks(table, notes)
    first, *_, last = (i for i, heading in enumerate(headings) if heading)
    for index in range(first, last):
        if not headings[index] and not table.blank(names[index]):
            notes.append(
                f"Column {index + 1} of {sheet.place.file} has no heading, and was not used."
            )
    for name in names[last + 1 :]:
        # A number past the last heading has been pushed there, and so has its row's score.
        spilled = table.frame.filter(pl.col(name).str.contains(_NUMERIC))
        if len(spilled) or (name == names[last + 1] and not table.blank(name)):
            raise table.error(
                (spilled if len(spilled) else table.frame.drop_nulls(name))[ROW][0],
                "has more cells than the header. Give that column a heading; or, if a comma has "
                "split a number or a name, put it in quotes or save with semicolons.",
            )
    return table


def _drop_remarks(table: Table, notes: list[str]) -> None:
    """Leave out rows of one cell that stand under the table, or are words at its side."""
    lone = pl.sum_horizontal(pl.exclude(ROW).is_not_null()) == 1
    rows = table.frame.filter(lone)
    if rows.is_empty():
        return
    texts = rows.select(pl.coalesce(pl.exclude(ROW))).to_series()
    filled = [name for name in table.headings if not table.blank(name)]
    leading = [name for name in filled if name in ROLES or name == filled[0]]
    end = table.frame.filter(~lone)[ROW].max() or 0
    within = pl.any_horizontal(pl.col(leading).is_not_null()) | texts.str.contains(_NUMERIC)
    for row, *cells in rows.filter(within, pl.col(ROW) < end).head(1).rows():
        raise table.error(
            row,
            f"holds only {listed(filter(None, cells))}. If it heads a block of animals, put that "
            "in a 'group' column on each of their rows. Otherwise complete the row or delete it.",
        )
    notes.append(
        f"Left out {counted(len(rows), 'row')} of a single cell in {table.place.file}: "
        f"{listed(texts)}."
    )
    table.frame = table.frame.filter(~lone)


def _twice(place: Place, heading: str) -> VlabError:
    return place.error(f"has two columns headed {listed([heading])}. Rename or delete one.")
