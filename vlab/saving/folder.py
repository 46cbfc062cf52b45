"""Writing a command's files: all of them or none, and never over earlier results unasked."""

import itertools
import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import filelock
import polars as pl

from vlab.errors import VlabError
from vlab.paths import PathLike, expanded

Out = PathLike | bool | None
"""A command's `out`: a folder, True for a new one, or False or None to write nothing."""

RUNS = Path("outputs", "runs")
_LOCK, _DRAFT, _MANIFEST = ".vlab-lock", ".vlab-draft", ".vlab-files"


class Folder(NamedTuple):
    """Files written directly in `draft` move to `final` at the end; folders there are scratch."""

    draft: Path
    final: Path


def is_saved(out: Out) -> bool:
    return out is not None and out is not False


def named_folder(out: Out) -> Path | None:
    return None if out is None or isinstance(out, bool) else expanded(out)


@contextmanager
def writing(
    out: Out, label: str, force: bool = False, sources: Sequence[str] = ()
) -> Iterator[Folder]:
    """Claim the folder `out`, or a new one named after `label`, for the length of the block.

    It may not hold any of `sources`: replacing a run's results would delete the trials being read.
    """
    named = named_folder(out)
    for file in map(Path, sources):
        if named and os.path.realpath(file.parent) == os.path.realpath(named):
            raise VlabError(f"{named}: holds the data ({file.name}). Choose another --out.")
    final = named or RUNS
    made = named is None or not os.path.lexists(final)
    try:
        final.mkdir(parents=True, exist_ok=True)
        if named is None:
            final = _new_folder(label)
        with locked(final):
            if not force and any(path.name not in (_LOCK, _DRAFT) for path in final.iterdir()):
                raise VlabError(
                    f"{final}: is not empty. Choose another --out, or add --force to replace "
                    "the results in it."
                )
            draft = final / _DRAFT
            shutil.rmtree(draft, ignore_errors=True)  # left by a run that was killed
            draft.mkdir()
            try:
                yield Folder(draft, final)
                _publish(draft, final)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    except (OSError, pl.exceptions.ComputeError) as error:
        if isinstance(error, OSError):
            cause = (
                "it is a file" if isinstance(error, FileExistsError) else error.strerror or error
            )
        elif str(error).startswith("parquet:"):  # how polars tells of a write that failed
            cause = "the disk may be full"
        else:
            raise
        raise VlabError(
            f"{final}: cannot be written ({cause}). Nothing was saved. Make room, or choose "
            "another --out."
        ) from error
    finally:
        if made:
            with suppress(OSError):
                final.rmdir()  # only if nothing came of it


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other commands out of a folder. The system frees the lock if the process dies."""
    lock = filelock.FileLock(folder / _LOCK, blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise VlabError(
            f"{folder}: another vlab command is writing here. Wait for it, or choose another --out."
        ) from None
    try:
        yield
    finally:
        with suppress(OSError):
            (folder / _LOCK).unlink()
        lock.release()


def holds_results(folder: Path) -> bool:
    return os.path.lexists(folder / _MANIFEST)


def file_name(label: str) -> str:
    """Make a user's text safe as part of a file's name."""
    return re.sub(r"[^\w-]+", "_", label).strip("_-")[:60] or "run"


def write_csv(table: pl.DataFrame | pl.LazyFrame, path: Path) -> None:
    """Write a table for a spreadsheet. Text that would run as a formula gets a leading quote."""
    frame, formula = table.lazy(), r"^([=+\-@\t\r])"
    guarded = {
        name: pl.col(name).cast(pl.String).str.replace(formula, "'$1")
        for name, dtype in frame.collect_schema().items()
        if dtype == pl.String
        or (isinstance(dtype, pl.Enum) and dtype.categories.str.contains(formula).any())
    }
    heads = {name: re.sub(formula, r"'\1", name) for name in frame.collect_schema()}
    frame.with_columns(**guarded).rename(heads).sink_csv(path)


def write_json(document: Any, path: Path) -> None:
    path.write_text(json.dumps(document, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def _new_folder(label: str) -> Path:
    stem = f"{file_name(label)}-{datetime.now():%Y%m%d-%H%M%S}"
    for count in itertools.count(1):
        with suppress(FileExistsError):
            folder = RUNS / (stem if count == 1 else f"{stem}-{count}")
            folder.mkdir()
            break
    return folder


def _publish(draft: Path, final: Path) -> None:
    """Move the new files in and the last command's out. A user's own files stay."""
    names = sorted(path.name for path in draft.iterdir() if path.is_file())
    (draft / _MANIFEST).write_text("\n".join(names), encoding="utf-8")
    if blocked := [name for name in names if (final / name).is_dir()]:
        raise VlabError(f"{final / blocked[0]}: is a folder. Move it, or choose another --out.")
    if (final / _MANIFEST).is_file():
        stale = set((final / _MANIFEST).read_text(encoding="utf-8").splitlines()) - set(names)
        for path in final.iterdir():
            if path.name in stale and path.is_file():
                path.unlink()
    for name in [*names, _MANIFEST]:
        (draft / name).replace(final / name)
