"""From sheets of any layout to one table of text with a row for each trial."""

import re
from collections.abc import Sequence

import polars as pl

from vlab.data import limits, videofreeze, wide
from vlab.data.animals import identify, read_animals
from vlab.data.files import ROW, Sheet
from vlab.data.options import ROLES, Options
from vlab.data.patterns import compile_pattern, key, listed, tidy
from vlab.data.rows import SOURCE, Rows
from vlab.data.table import Cells, Table, cut, name_columns, names_animals, top_rows
from vlab.errors import VlabError
from vlab.reading import MAX_NAME, Place

_NEEDED = (
    "vlab needs a header, and then either a row for each trial (columns such as subject, group, "
    "phase, trial, response) or a row for each animal (subject, group, ext 1, ext 2, ...), with "
    "the group on every row. Motion traces must be scored first. See docs/data.md."
)
_OF_AN_ANIMAL = re.compile(
    r"sex|gender|strain|genotype|treatment|drug|condition|cohort|squad|batch|cage|litter|experiment"
)
_DATE = r"(?<!\d)(\d{2,4}[-._]\d\d[-._]\d{2,4}|\d{6}|\d{8})(?!\d)"


def gather(books: Sequence[Sequence[Sheet]], options: Options) -> Rows:
    """Stack the sheets of all files."""
    notes: list[str] = []
    found = [each for book in books for each in _with_headers(book, options, notes)]
    animals = options.animals and read_animals(options.animals, options, notes)
    labels = _labels([sheet for sheet, _, _ in found], by_tab=not options.sheet_names)
    asked = [("--factor", name) for name in options.factors]
    asked += [("--where", condition.column) for condition in options.where]
    asked += [("--rename", renaming.column) for renaming in options.rename]
    joined = [part for text in options.columns.values() if "+" in text for part in text.split("+")]
    unused, widened = list[str](), list[str]()
    tables, columns, total = list[Table](), dict[str, str](), 0
    for (sheet, index, headings), label in zip(found, labels, strict=True):
        table = cut(sheet, index, headings, options, notes)
        if table.frame.is_empty():
            raise sheet.place.error("has a header and no rows under it. Is it the right file?")
        if exported := videofreeze.is_header(headings):
            videofreeze.keep_cues(table, options, notes)
        _add_name_fields(table, sheet.stem, options.file_names, "--file-names", options)
        _add_name_fields(table, sheet.tab, options.sheet_names, "--sheet-names", options)
        if not exported and "response" not in table.headings:
            scores = wide.score_columns(table.headings, options)
            widened += [table.headings[name] for name in scores]
            wide.lengthen(table, scores)
        if animals:
            if exported:
                videofreeze.set_run_aside(animals)
            identify(table, animals, notes)
        _complete(table, label, options, notes)
        if exported:
            videofreeze.name_by_chamber(table, len(found), notes)
        columns |= {name: table.need(name, option) for option, name in asked}
        if not exported:
            used = {*ROLES, *columns.values(), *map(table.headed, joined)}
            spare = {name: t for name, t in table.headings.items() if t and name not in used}
            _refuse_namesakes(table, spare, [*dict.fromkeys(columns.values())])
            unused += spare.values()
        kept = {*ROLES, *columns.values(), ROW, wide.HEADING}
        table.frame = table.frame.select(name for name in table.frame.columns if name in kept)
        table.frame = table.frame.with_columns(pl.lit(len(tables), pl.UInt16).alias(SOURCE))
        tables.append(table)
        if (total := total + len(table.frame)) > limits.ROWS:
            raise sheet.place.error(
                f"takes the data over the limit of {limits.ROWS:,} rows. Read fewer files."
            )
    if widened:
        notes.append(f"Read each of these columns as a trial: {listed(dict.fromkeys(widened))}.")
    if unused:
        notes.append(f"Columns that were not used: {listed(dict.fromkeys(unused), 12)}.")
    frame = pl.concat([table.frame for table in tables], how="diagonal")
    return Rows(frame, tables, columns, notes)


def _with_headers(
    book: Sequence[Sheet], options: Options, notes: list[str]
) -> list[tuple[Sheet, int, Cells]]:
    """Find the header of each sheet that was asked for, or of the only one that has scores."""
    found, faults = [], []
    for sheet in book:
        if header := _header(sheet, options):
            found.append((sheet, *header))
        else:
            faults.append(sheet)
    if not found or (faults and options.sheet):
        raise _unreadable(max(faults, key=lambda sheet: len(sheet.cells)), options)
    if len(found) > 1 and not options.sheet:
        raise VlabError(
            f"{book[0].place.file}: has scores in the sheets {listed(s.tab for s, _, _ in found)}. "
            "Choose with --sheet, which may be repeated; --sheet '*' reads them all. If each is a "
            "group, add --sheet-names '{group}'."
        )
    if skipped := [sheet.tab for sheet in faults if len(sheet.cells)]:
        notes.append(f"Found no table of scores in the sheets {listed(skipped)}.")
    return found


def _header(sheet: Sheet, options: Options) -> tuple[int, Cells] | None:
    above: list[Cells] = []
    for index, cells in top_rows(sheet):
        if videofreeze.is_header(cells):
            return index, cells
        if names_animals(cells, options) or (options.animals and sum(map(bool, cells)) > 2):
            if "response" in name_columns(cells, options, sheet.place):
                return index, cells
            headings = wide.stacked(cells, above)
            named = dict(zip(name_columns(headings, options, sheet.place), headings, strict=True))
            if (
                "response" not in options.columns
                and names_animals(cells, options)
                and wide.score_columns(named, options)
            ):
                return index, headings
        above = [cells, *above[:1]]
    return None


def _unreadable(sheet: Sheet, options: Options) -> VlabError:
    rows = [cells for _, cells in top_rows(sheet)]
    if not rows:
        return sheet.place.error("is empty. Is it the right file?")
    header = next((cells for cells in rows if names_animals(cells, options)), None)
    likely = header or max(rows[:20], key=lambda cells: sum(c[:1].isalpha() for c in cells))
    role = "response" if header else "subject"
    if role in options.columns:
        cause = f"has no column {listed([options.columns[role]])}, which --column names"
    elif header and options.headings:
        cause = f"has no column that fits --headings {listed(options.headings)}"
    else:
        cause = f"no heading says which column has the {'scores' if header else 'animals'}"
    return sheet.place.error(
        f"{cause}. The likeliest header has {listed(filter(None, likely), 12)}. If one of these is "
        f"the {'score' if header else 'animal'}, add --column {role}=NAME. Otherwise {_NEEDED}"
    )


def _add_name_fields(
    table: Table, label: str, pattern: str | None, option: str, options: Options
) -> None:
    """Take columns from the name of a file or sheet."""
    if not pattern:
        return
    regex, fields = compile_pattern(pattern, Place(option))
    if not (match := regex.fullmatch(tidy(label))):
        raise table.place.error(
            f"its name does not fit {option} {listed([pattern])}. Change the pattern, which "
            f"stands for {listed([label])}."
        )
    names = name_columns(fields, options, table.place)
    for name, field, value in zip(names, fields, match.groups(), strict=True):
        table.put(key(field) if key(field) in ROLES else name, pl.lit(value), field)


def _complete(table: Table, label: str, options: Options, notes: list[str]) -> None:
    """Add the roles that join columns, that the user fills in, and the phase if there is none."""
    for role, heading in options.columns.items():
        if heading and role not in table.headings:
            parts = [heading] if table.find(heading) else heading.split("+")
            names = [table.headed(part) or table.need(part, "--column") for part in parts]
            table.put(role, pl.concat_str(names, separator="-"), heading)
    for role, value in options.fill.items():
        filler = pl.lit(value or None, pl.String)
        table.put(
            role,
            pl.col(role).fill_null(filler) if role in table.headings else filler,
            table.headings.get(role, ""),
        )
    if "subject" not in table.headings:
        raise table.place.error("has no column that names the animals. Add --column subject=NAME.")
    if "phase" not in table.headings:
        table.put("phase", pl.lit(label))
        notes.append("There is no phase column, so phases are named after the files or sheets.")
    for role, heading in table.headings.items():
        if role in ("subject", "response") and key(heading) != role and role not in options.columns:
            notes.append(f"Read the column {heading!r} as the {role}.")


def _refuse_namesakes(table: Table, spare: dict[str, str], chosen: list[str]) -> None:
    """Without trial numbers to clash, rat 1 of each sex would pass for one rat with two trials."""
    if "trial" in table.headings or "presentation" in table.headings:
        return
    roles = ("subject", "group", "phase", "session", "cues", "context")
    keys = {name for name in (*roles, *chosen) if name in table.frame.columns}
    for name, heading in spare.items():
        if _OF_AN_ANIMAL.fullmatch(key(heading)):
            differs = pl.col(name) != pl.col(name).drop_nulls().first().over(keys)
            for row, subject in table.frame.filter(differs).select(ROW, "subject").head(1).rows():
                raise table.error(
                    row,
                    f"{listed([subject or ''])} has another {heading!r} than in an earlier row of "
                    f'the same phase. If it is another animal, add "--factor {heading}" or '
                    f'"--column subject={table.headings["subject"]}+{heading}". If it is the same, '
                    f'add "--column context={heading}" or a trial column.',
                )


def _labels(sheets: Sequence[Sheet], by_tab: bool) -> list[str]:
    """Name a phase after its sheet, or its file without date, batch numbers or a shared ending."""
    files, tabs = {s.place.file for s in sheets}, {s.tab for s in sheets}
    if by_tab and len(tabs) > 1 and len(files) < len(sheets):
        return [sheet.tab for sheet in sheets]
    stems = [
        re.sub(_DATE, "", tidy(sheet.stem), count=1).strip(" _-.") or sheet.stem for sheet in sheets
    ]
    stems = [re.sub(r"(?<=[^\W\d_])(\d+)([ _-]\d+)+$", r"\1", stem) for stem in stems]
    while len(set(stems)) > 1:
        ends = [re.search(r"(?<=.)[ _-][^ _-]*$", stem) for stem in stems]
        if len({end and end[0] for end in ends}) > 1 or not ends[0]:
            break
        stems = [stem[: -len(ends[0][0])] for stem in stems]
    return [stem[:MAX_NAME] for stem in stems]
