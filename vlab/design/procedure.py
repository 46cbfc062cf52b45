"""Protocols written in Python, for what TOML cannot say."""

import inspect
from collections.abc import Callable, Generator, Mapping, Sequence
from functools import partial
from typing import Any

from vlab.design.protocol import Protocol
from vlab.design.read import from_document
from vlab.errors import VlabError

Process = Callable[..., Generator[Any, Any, Any]]


def procedure(
    *,
    cues: Sequence[str],
    phases: Sequence[str] = ("phase 1",),
    together: bool = False,
    **keys: Any,
) -> Callable[[Process], Protocol]:
    """Turn a SimPy generator into a protocol.

    The generator is given one rat, as a `Squad` of one. With `together` it is given a dictionary
    of the rats that share a number, by group, so that one's trials can depend on another's.
    `phases` names the phases; the other keys are those of a protocol file.
    """

    def decorate(generator: Process) -> Protocol:
        if not inspect.isgeneratorfunction(generator):
            raise VlabError(
                f"{generator.__name__}: is not a generator. Yield each thing that takes time, "
                'as in: yield rat.give("tone+")'
            )
        document = {"cues": cues, "phases": phases, **keys}
        process = partial(_together if together else _apart, generator)
        return from_document(document, generator.__name__, procedure=process)

    return decorate


def _apart(generator: Process, env: Any, squads: Mapping[str, Any]) -> Generator[Any, Any, None]:
    yield env.all_of([env.process(generator(squad)) for squad in squads.values()])


def _together(generator: Process, _: Any, squads: Mapping[str, Any]) -> Generator[Any, Any, None]:
    yield from generator(squads)
