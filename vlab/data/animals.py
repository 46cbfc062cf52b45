"""A second table that says who each animal is: its name, group, sex and so on."""

from pathlib import Path

import polars as pl

from vlab.data.files import ROW, find_files, read_sheets
from vlab.data.options import Options
from vlab.data.patterns import listed
from vlab.data.table import Table, cut, names_animals, top_rows
from vlab.errors import VlabError


def read_animals(path: Path, options: Options, notes: list[str]) -> Table:
    for sheet in read_sheets(find_files([path], None)[0]):
        for index, cells in top_rows(sheet):
            if names_animals(cells, options):
                return cut(sheet, index, cells, options, notes)
    raise VlabError(
        f"{path}: has no header that names the animals. --animals needs a table with a 'subject' "
        "column, and the columns to add."
    )


def identify(table: Table, animals: Table, notes: list[str]) -> None:
    """Add the columns of `animals`, matching rows on all the columns that both have filled in."""
    theirs = [name for name, text in animals.headings.items() if text and not animals.blank(name)]
    shared = [name for name in theirs if not table.blank(name)]
    added = [name for name in theirs if name not in shared]
    if not shared:
        raise animals.place.error(
            f"has no filled column in common with {table.place.file}. Head the column that "
            "identifies the animals alike in both."
        )
    keys = {
        f"_key{i}": pl.col(name).str.to_lowercase().fill_null("") for i, name in enumerate(shared)
    }
    known = animals.frame.select(*added, **keys, _there=ROW).unique(
        [*keys, *added], keep="first", maintain_order=True
    )
    rows = table.frame.drop(added, strict=False).with_columns(**keys)
    known = known.join(rows, list(keys), "semi", maintain_order="left")

    def described(row: pl.DataFrame) -> str:
        cells = zip(shared, row.select(list(keys)).row(0), strict=True)
        return ", ".join(f"{animals.headings[name]} {listed([value])}" for name, value in cells)

    if len(twice := known.filter(pl.len().over(list(keys)) > 1).sort(*keys, "_there")):
        raise animals.error(
            twice["_there"][1],
            f"has {described(twice)} as row {twice['_there'][0]:,} does, and differs from it. Keep "
            "one row for each animal.",
        )
    rows = rows.join(known, list(keys), "left", maintain_order="left")
    if len(unknown := rows.filter(pl.col("_there").is_null())):
        raise table.error(
            unknown[ROW][0], f"{animals.place.file} has no row with {described(unknown)}. Add one."
        )
    table.frame = rows.drop(*keys, "_there")
    table.headings |= {name: animals.headings[name] for name in added}
    notes.append(
        f"Matched rows to {animals.place.file} by {listed(animals.headings[n] for n in shared)}."
    )
