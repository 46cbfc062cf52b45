"""The component reports of Med Associates' VideoFreeze.

A report has a row for each animal and component, a span of time that the experimenter named. Its
`Trial` is the run of chambers, not a cue's presentation, and it does not record shocks.
"""

import re

import polars as pl

from vlab.data.options import Options
from vlab.data.patterns import fits, key, listed, tidy
from vlab.data.table import Cells, Table
from vlab.words import counted

_SCORE, _COMPONENT, _RUN, _BOX = ":pctcomponenttimefreezing", ":componentname", ":run", ":box"
_BETWEEN_CUES = re.compile(
    r"(?i)(pre|post|base|acclim|habit)|.*(?<![a-z])(iti|isi|bl|us|shock|trace|interval)(?![a-z])"
)


def is_header(cells: Cells) -> bool:
    return {_SCORE, _COMPONENT} <= {f":{key(cell)}" for cell in cells}


def set_run_aside(table: Table) -> None:
    """Keep `Trial` from being read as vlab's trial, in a report or a table of its animals."""
    if key(table.headings.get("trial", "")) == "trial" and _RUN not in table.headings:
        table.move("trial", _RUN)


def keep_cues(table: Table, options: Options, notes: list[str]) -> None:
    """Make a trial of each component that is a cue. "tone 03" is a presentation of "tone"."""
    set_run_aside(table)
    if "response" not in table.headings:
        table.move(_SCORE, "response")
    column = table.need("Component Name", "a VideoFreeze report")
    names = table.frame[column].drop_nulls().unique(maintain_order=True).to_list()
    if not names:
        raise table.place.error("its Component Name column is empty. Export it with components.")
    cues = {name: re.sub(r"[\s_#.]*\d+$", "", tidy(name)) or "CS" for name in names}
    if not any("+" in cue for cue in cues.values()):  # "tone-1", but "CS-1" beside "CS+1"
        cues = {name: cue.rstrip("- ") or "CS" for name, cue in cues.items()}
    if options.components:
        kept = [name for name in names if any(fits(name, w) for w in options.components)]
    else:
        kept = [name for name in names if not _BETWEEN_CUES.match(name)]
    if not kept:
        raise table.place.error(
            f"has no component that is {'wanted' if options.components else 'a cue'}. Choose among "
            f"{listed(names)} with --component."
        )
    if others := dict.fromkeys(cues[name] for name in names if name not in kept):
        notes.append(
            f"Left out the VideoFreeze components {listed(others)} (choose with --component)."
        )
    table.frame = table.frame.filter(pl.col(column).is_in(kept) | pl.col(column).is_null())
    order = {name: str(index + 1) for index, name in enumerate(kept)}
    for role, values in (("trial", order), ("cues", cues)):
        if role not in table.headings:
            table.put(role, pl.col(column).replace_strict(values, default=None), "Component Name")


def name_by_chamber(table: Table, files: int, notes: list[str]) -> None:
    """Tell unnamed animals apart by run and chamber, which holds within one session only."""
    if not table.blank("subject") or not {_RUN, _BOX} <= table.headings.keys():
        return
    if files > 1:
        raise table.place.error(
            f"its Animal column is empty, so animals cannot be followed through "
            f"{counted(files, 'file')}: they may have changed chambers. Add --animals with a table "
            "of Trial, Box, subject and group (and phase, if they moved), or, if each always had "
            "the same run and chamber, --column subject=Trial+Box."
        )
    table.put("subject", pl.format("run {}, {}", _RUN, _BOX), "Animal")
    notes.append("The Animal column is empty, so each run and chamber is one animal.")
