"""A user's own code, named on purpose as "file.py:Name"."""

import re
import sys
import traceback
from hashlib import blake2b
from pathlib import Path
from types import ModuleType
from typing import Any

from vlab import reading
from vlab.errors import BrainError, VlabError, suggest
from vlab.paths import expanded

_REFERENCE = re.compile(r"(.+\.py)(?::(\w*))?", re.DOTALL)


def is_reference(source: object) -> bool:
    return isinstance(source, str) and _REFERENCE.fullmatch(source) is not None


def load_reference(reference: str) -> Any:
    """Run the file and return the named thing, in a form that worker processes can receive."""
    import cloudpickle

    file, name = _REFERENCE.findall(reference)[0]
    path = expanded(file)
    source = reading.read_text(path)
    digest = blake2b(f"{path.resolve()}{source}".encode(), digest_size=8).hexdigest()
    module = sys.modules.get(f"vlab_own_{digest}")
    if module is None:
        module = ModuleType(f"vlab_own_{digest}")
        module.__file__ = str(path.resolve())
        sys.modules[module.__name__] = module
        if (folder := str(path.resolve().parent)) not in sys.path:
            sys.path.append(folder)  # so that it can import its neighbours, as a script can
        try:
            exec(compile(source, module.__file__, "exec"), vars(module))
        except Exception as error:
            del sys.modules[module.__name__]
            raise BrainError(f"{file}: cannot be loaded. {fault(error)}") from error
        cloudpickle.register_pickle_by_value(module)
    if name not in vars(module):
        own = [
            key
            for key, value in vars(module).items()
            if getattr(value, "__module__", None) == module.__name__ or hasattr(value, "procedure")
        ]
        cause = f"has nothing called {name!r}" if name else "needs a name after it"
        fix = suggest(name, own) if own else "Define it there"
        raise VlabError(f"{file}: {cause}. {fix}, as in {file}:{own[-1] if own else 'Name'}.")
    return vars(module)[name]


def fault(error: Exception) -> str:
    """Word an exception from a user's code, with the last line of theirs that it passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    package = str(Path(__file__).parents[1])
    theirs = [
        frame
        for frame in frames
        if "site-packages" not in frame.filename and not frame.filename.startswith((package, "<a"))
    ]
    last = (theirs or frames)[-1:]
    where = "".join(f" (at {Path(frame.filename).name}, line {frame.lineno})" for frame in last)
    return f"{type(error).__name__}: {str(error).strip()}{where}"
