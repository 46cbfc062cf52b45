"""Sheets with a row for each animal and a column for each trial."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

import polars as pl

from vlab import reading
from vlab.data import limits
from vlab.data.options import Options
from vlab.data.patterns import compile_pattern, key
from vlab.data.table import Cells, Table
from vlab.reading import Place

HEADING = "_heading"
Fields = dict[str, str]
Key = TypeVar("Key")
_FIELDS = ("phase", "session", "trial", "cues", "context", "us")
_NUMBER = r"(\d{1,6})(?:\.0)?"
_UNIT = re.compile(r"(?i)[ _]*[(\[]?(%|% ?freezing|freezing|freezing ?\(?%)[)\]]?$")
_NUMBERED = re.compile(f"(.*?){_NUMBER}")
_BLOCK = re.compile(r"(.*?)(\d{1,6})( ?(?:-|–|\.\.|to) ?|[ _])(\d{1,6})")
_LAST_WORD = r"(?i)(?:^|(?<=[\W\d_]))({})$"
_NOT_A_PHASE = re.compile(_LAST_WORD.format("trials?|t|cs|cues?|tones?|freezing"))
_CUE = re.compile(_LAST_WORD.format("tone|light|noise|click|clicker|buzzer|odou?r"))
_PAUSE = re.compile(r"(?i)(?<![a-z])(iti|isi|(pre|post)[ _-]?(cs|tone|cue))(?![a-z])")
_SUMMARY = re.compile(
    r"(?i)(?<![a-z])(means?|avg|average|sem|sum|total|unnamed|column|weight)(?![a-z])"
)
_BREAKS = " _.-#:"


def stacked(header: Cells, above: Sequence[Cells]) -> Cells:
    """Join the rows of a header such as "Extinction" over "1, 2, 3". `above` is nearest first.

    A heading in an upper row reaches right up to the next, as a merged cell does. What stands over
    the columns before the scores is a title.
    """
    joined = list(header)
    nearest = above[0] if above else ()
    lifted = [i for i, text in enumerate(nearest) if not header[i] and re.fullmatch(_NUMBER, text)]
    if len(lifted) > 1:  # pandas writes the trials' numbers above the row that names the animals
        joined = [nearest[i] if i in lifted else text for i, text in enumerate(header)]
        above = above[1:]
    # A block is read alone, since its count starts again under each phase.
    found = _read({i: _plain({i: text})[i] for i, text in enumerate(joined)})
    numbered = list(found)
    if not above or not numbered or any("phase" in fields for fields in found.values()):
        return joined
    bands = [above[0][0] if 0 in numbered else ""]
    for text in above[0][1:]:
        bands.append(text or bands[-1])
    title = above[0][0] and len({bands[i] for i in numbered}) == 1
    if bands[numbered[0]] and not title and not above[0][0].endswith(":"):
        for index in numbered:
            joined[index] = f"{bands[index]} {joined[index]}"
    return joined


def score_columns(headings: dict[str, str], options: Options) -> dict[str, Fields]:
    """Find the columns of scores, and what each one's heading says of its trial."""
    named = [*options.factors, *(c.column for c in options.where), *options.columns.values()]
    taken = {key(part) for heading in named for part in (heading, *heading.split("+"))}
    free = {
        n: text for n, text in headings.items() if n[0] == ":" and text and key(text) not in taken
    }
    if options.headings:
        return _by_pattern(free, options.headings)
    free = _plain({name: text for name, text in free.items() if not _SUMMARY.search(text)})
    found = _read(free)
    found = {name: f for name, f in found.items() if not _PAUSE.search(free[name])} or found
    signed = any("cues" in fields for fields in found.values())
    if "phase" in headings or not all(fields.keys() & {"phase"} for fields in found.values()):
        # Then words in the headings tell cues apart, or are the only names that phases have.
        role = "cues" if "phase" in headings else "phase"
        stems = {name: _stem(free[name]) for name in found}
        if role == "cues" and signed and not any("phase" in fields for fields in found.values()):
            return found
        if len(set(map(str.casefold, stems.values()))) > 1 and not (signed and role == "phase"):
            return {n: {role: stems[n] or "trial", "trial": found[n]["trial"]} for n in found}
        if role == "cues":
            return {name: {"trial": fields["trial"]} for name, fields in found.items()}
    return found if len(found) > 1 else {}


def lengthen(table: Table, scores: dict[str, Fields]) -> None:
    """Give each score its own row."""
    if len(table.frame) * len(scores) > limits.ROWS:
        raise table.place.error(f"has over {limits.ROWS:,} scores, the limit. Read a part of them.")
    roles = list(dict.fromkeys(role for fields in scores.values() for role in fields))
    if both := [role for role in roles if role in table.headings]:
        raise table.place.error(
            f"has a column {table.headings[both[0]]!r} and also numbered columns such as "
            f"{table.headings[next(iter(scores))]!r}. If a row is one trial, name the scores with "
            f"--column response=NAME. If a row is one animal, add --column {both[0]}=."
        )
    meanings = pl.DataFrame(
        [[name, table.headings[name], *map(fields.get, roles)] for name, fields in scores.items()],
        dict.fromkeys(["_column", HEADING, *roles], pl.String),
        orient="row",
    )
    kept = [name for name in table.frame.columns if name not in scores]
    long = table.frame.unpivot(
        list(scores), index=kept, variable_name="_column", value_name="response"
    )
    table.frame = long.join(meanings, "_column", maintain_order="left").drop("_column")
    table.headings = {n: text for n, text in table.headings.items() if n not in scores}
    table.headings |= {role: role for role in (*roles, "response")}


def has_blocks(headings: Iterable[str | None]) -> bool:
    """Tell whether one sheet's headings of scores include blocks of trials, such as "Ext 1-5"."""
    texts = {text: _UNIT.sub("", text) for text in headings if text}
    return _plain(texts) != texts


def _stem(heading: str) -> str:
    return re.sub(r"\d+(\.0)?$", "", heading).rstrip(" _.#:")


def _read(texts: Mapping[Key, str]) -> dict[Key, Fields]:
    """Read the headings that are trials. Whether a word is a cue depends on the others."""
    signed = any("cs+" in text.casefold() for text in texts.values())
    cues = {cue[1].casefold() for text in texts.values() if (cue := _CUE.search(_stem(text)))}
    found = {name: _fields(text, signed, len(cues) > 1) for name, text in texts.items()}
    return {name: fields for name, fields in found.items() if fields}


def _plain(headings: dict[Key, str]) -> dict[Key, str]:
    """Drop "(%)", and make "Ext 1-5, Ext 6-10" into "Ext 1, Ext 2". "Ext 1-1" is no block."""
    headings = {name: _UNIT.sub("", text) for name, text in headings.items()}
    found = {name: block for name, text in headings.items() if (block := _BLOCK.fullmatch(text))}
    lasts: dict[str, list[int]] = {}
    numbered = {}
    for name, block in sorted(found.items(), key=lambda item: int(item[1][2])):
        earlier, first, last = lasts.setdefault(block[1], []), int(block[2]), int(block[4])
        if not (earlier[-1] if earlier else 0) < first < last:
            return headings
        earlier.append(last)
        numbered[name] = f"{block[1]}{len(earlier)}"
    if len(found) == len(lasts) and any(block[3] in " _" for block in found.values()):
        return headings  # without a dash, only a series shows that they are blocks
    # Beside single trials of the same phase, blocks are their means.
    single = {_stem(text) for name, text in headings.items() if name not in found}
    return headings | {name: text * (_stem(text) not in single) for name, text in numbered.items()}


def _fields(heading: str, signed: bool, worded: bool) -> Fields:
    """Read "Ext 3", "ext_trial_3" or "3"; if `signed`, "Test CS- 3"; if `worded`, "Test tone 3"."""
    if not (match := _NUMBERED.fullmatch(heading)):
        return {}
    fields, stem = {"trial": match[2]}, match[1]
    if signed and (cue := re.search(r"(?i)(cs[+-])[ _.#]*$", stem)):
        fields["cues"], stem = cue[1].upper(), stem[: cue.start()]
    elif worded and (cue := _CUE.search(stem.rstrip(_BREAKS))):
        fields["cues"], stem = cue[1], stem[: cue.start()]
    elif signed or worded:
        fields["cues"] = "CS"
    if phase := _NOT_A_PHASE.sub("", stem.rstrip(_BREAKS)).rstrip(_BREAKS):
        fields["phase"] = phase
    return fields


def _by_pattern(free: dict[str, str], patterns: Sequence[str]) -> dict[str, Fields]:
    place, found = Place("--headings"), dict[str, Fields]()
    for pattern in patterns:
        regex, fields = compile_pattern(pattern, place)
        roles = [reading.word(field, place, _FIELDS) for field in fields]
        for name, text in free.items():
            if name not in found and (match := regex.fullmatch(text)):
                said = dict(zip(roles, match.groups(), strict=True)) or {"phase": text}
                found[name] = {"trial": "1"} | {
                    role: value.strip(" _.") for role, value in said.items()
                }
    return {name: found[name] for name in free if name in found}
