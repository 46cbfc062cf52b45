"""A user's own code: a digest that changes when it does, and the modules that it lives in.

Code in a file is known by that file's text, and by that of the user's other modules that it
imports. Code from a notebook or script has no file to itself, so it is known by its bytecode and
by the global values that it reads. Libraries are known by name alone.
"""

import site
import sys
import sysconfig
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, partial
from hashlib import blake2b
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import attrs
import numpy as np

_VLAB = Path(__file__).resolve().parents[1]


class OwnCode:
    """Walks from a brain or a procedure through all that it can call."""

    def __init__(self, root: Any) -> None:
        self.modules: list[ModuleType] = []
        self._hash = blake2b(digest_size=16)
        self._seen: dict[int, Any] = {}  # holds each value, so that its id is not reused
        for cls in type(root).__mro__:  # a brain from an installed package is the user's too
            if (file := _file(_home(cls))) and not file.is_relative_to(_VLAB):
                self._hash.update(file.read_bytes() if attrs.has(cls) else b"")
        self._walk(root)
        self.digest = self._hash.hexdigest()

    def _walk(self, *values: Any) -> None:
        for value in values:
            if value is None or isinstance(value, str | bytes | int | float | complex | np.generic):
                self._hash.update(f"{value!r};".encode())
            elif isinstance(value, tuple):
                self._walk(len(value), *value)
            elif id(value) not in self._seen:
                self._seen[id(value)] = value
                self._walk(*self._parts(value))

    def _parts(self, value: Any) -> list[Any]:
        if isinstance(value, ModuleType):
            return self._module(value)
        if isinstance(value, type | FunctionType):
            return _definition(value)
        if isinstance(value, CodeType):
            return [value.co_code, value.co_names, *value.co_consts]
        if isinstance(value, np.ndarray):
            return [value.shape, value.tolist() if value.dtype.hasobject else value.tobytes()]
        if isinstance(value, Mapping):
            return list(value.items())
        if isinstance(value, list | set | frozenset):
            return value if isinstance(value, list) else sorted(value, key=repr)
        if isinstance(value, partial):
            return [value.func, value.args, value.keywords]
        if attrs.has(type(value)):
            return [type(value), attrs.asdict(value, recurse=False)]
        wrapped = [getattr(value, name, None) for name in ("__wrapped__", "fget", "func")]
        bare = not callable(value) and type(value).__module__ in ("__main__", "types")
        return [type(value), *wrapped, getattr(value, "__dict__", None) if bare else None]

    def _module(self, module: ModuleType) -> list[Any]:
        file = _file(module)
        if file is None or _is_library(file):
            return [module.__name__]
        if file.suffix == ".py":  # a compiled module cannot travel
            self.modules.append(module)
        used = (v if isinstance(v, ModuleType) else _home(v) for v in list(vars(module).values()))
        return [file.read_bytes(), *(m for m in used if (f := _file(m)) and not _is_library(f))]


def _definition(value: Any) -> list[Any]:
    home = _home(value)
    file = _file(home)
    named = getattr(home, value.__qualname__, None) is value
    if value.__module__ in sys.builtin_module_names and value.__module__ != "__main__":
        return [value.__qualname__]
    if file and (named or _is_library(file)):
        return [value.__qualname__, home]
    if isinstance(value, type):
        own = sorted(vars(value).items())
        return [*value.__bases__, *(item for item in own if not _is_made(*item))]
    cells = []
    for cell in value.__closure__ or ():
        with suppress(ValueError):  # a cell that is not yet filled
            cells.append(cell.cell_contents)
    read = [value.__globals__.get(name) for name in _names(value.__code__)]
    return [value.__code__, value.__defaults__, value.__kwdefaults__, *cells, *read]


def _is_made(name: str, member: Any) -> bool:
    """Tell what Python and attrs add to a class from what its author wrote."""
    if isinstance(member, FunctionType):
        return member.__code__.co_filename.startswith("<attrs") or name.endswith("state__")
    return name.startswith("__") or name == "_abc_impl"


def _names(code: CodeType) -> list[str]:
    inner = (name for each in code.co_consts if isinstance(each, CodeType) for name in _names(each))
    return [*code.co_names, *inner]


def _home(value: Any) -> ModuleType | None:
    name = getattr(value, "__module__", None)
    return sys.modules.get(name) if isinstance(name, str) and name != "__main__" else None


def _file(module: ModuleType | None) -> Path | None:
    name = getattr(module, "__file__", None)
    return Path(name).resolve() if name and Path(name).is_file() else None


def _is_library(file: Path) -> bool:
    return any(map(file.is_relative_to, _libraries()))


@cache
def _libraries() -> list[Path]:
    folders = [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]
    return [_VLAB, *(Path(folder).resolve() for folder in folders)]
