"""Users' paths. These use `os.path`, since `Path`'s own methods raise on an overlong name and on
a file such as "~$scores.xlsx", where a message about the file is wanted."""

import os
from pathlib import Path

PathLike = str | os.PathLike[str]

is_file, is_folder = os.path.isfile, os.path.isdir


def expanded(path: PathLike) -> Path:
    """Put the home folder in place of a leading ~."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
