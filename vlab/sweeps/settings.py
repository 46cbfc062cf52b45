"""`sweep.json`: all that a sweep's results depend on, and how two sweeps differ."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from vlab import reading
from vlab.errors import VlabError
from vlab.reading import Place
from vlab.saving.record import RunRecord
from vlab.sweeps.grid import Grid

_WORDS = {
    "protocol": "the protocol",
    "agents": "the brains",
    "code": "the code of",
    "vary": "--vary",
    "vlab": "the version of vlab",
    "seed": "the seed",
    "name": "the protocol's name",
}


def describe(record: RunRecord, grid: Grid, digests: Mapping[str, str]) -> str:
    """Write the settings as JSON. Cores and clusters are not among them: they change no result."""

    def plain(value: Any) -> Any:
        return value.tolist() if hasattr(value, "tolist") else repr(value)

    vary = {axis.name: axis.values for axis in grid.axes}
    document = {**record.document, "vary": vary, "code": digests}
    written = json.dumps(document, indent=1, ensure_ascii=False, default=plain)
    return re.sub(r" at 0x[0-9a-fA-F]+>", ">", written) + "\n"  # an address is new each time


def check_same(saved: str, settings: str, folder: Path, *, finished: bool = False) -> None:
    """Refuse to mix the work of two sweeps. A `finished` one opens in any later version."""
    try:
        old = json.loads(saved)
    except (ValueError, RecursionError):
        old = None
    if not isinstance(old, dict):
        raise VlabError(f"{folder}: its sweep's settings are damaged. Add --force to start again.")
    reading.check_format(old, Place(str(folder)))
    new = json.loads(settings)
    changed = [
        " ".join([words, *_difference(old.get(key), new[key], key != "code")])
        for key, words in _WORDS.items()
        if json.dumps(old.get(key)) != json.dumps(new[key]) and not (finished and key == "vlab")
    ]
    if changed:
        raise VlabError(
            f"{folder}: holds a sweep with different settings. What changed: {changed[0]}. Change "
            "it back to resume, choose another --out, or add --force to start again."
        )


def _difference(old: Any, new: Any, quote: bool, path: tuple[str, ...] = ()) -> list[str]:
    """Lead to the first value that differs."""
    pairs = []
    if isinstance(old, dict) and isinstance(new, dict):
        pairs = [(key, old.get(key), new.get(key)) for key in old | new]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        rows = enumerate(zip(old, new, strict=True), 1)
        pairs = [(str(b.get("name", n)), a, b) for n, (a, b) in rows if isinstance(b, dict)]
    for key, before, after in pairs:
        if before != after:
            return _difference(before, after, quote, (*path, key))
    was, now = ("not given" if value is None else reading.shown(value) for value in (old, new))
    words = [f"at {'.'.join(path)}" if quote else repr(path[0])] if path else []
    return words + [f"(was {was}, is {now})"] * quote
