"""The protocols and agents that come with vlab."""

from functools import cache
from pathlib import Path

_UNPREFIXED = ("examples", "phenomena")


@cache
def bundled(folder: str) -> dict[str, Path]:
    """Map each name under "protocols" or "agents" to its file.

    A name is the file's path, as in "published/unblocking"; examples and phenomena go by their
    file name alone.
    """
    package = Path(__file__).parent
    root = package / folder if (package / folder).is_dir() else package.parent / folder  # checkout
    found = {}
    for path in sorted(root.rglob("*.toml")):
        relative = path.relative_to(root).with_suffix("")
        found[relative.name if relative.parts[0] in _UNPREFIXED else relative.as_posix()] = path
    return found
