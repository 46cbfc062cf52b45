"""What every command that simulates does first: read and check its protocol and brains."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from vlab.brains.registry import CORE
from vlab.design import read as designs
from vlab.design.protocol import Protocol
from vlab.design.read import ProtocolLike
from vlab.errors import VlabError
from vlab.lab.admission import admit
from vlab.rats import read as rats
from vlab.rats.agent import Agent
from vlab.rats.own import is_reference, load_reference
from vlab.rats.read import BrainLike, Settings
from vlab.results.record import read_record, revive

Brains = Iterable[BrainLike] | BrainLike | None


class Setup(NamedTuple):
    protocol: Protocol
    agents: tuple[Agent, ...]
    notes: tuple[str, ...]


def set_up(
    protocol: ProtocolLike,
    brains: Brains = None,
    subjects: int | None = None,
    seed: int | None = None,
    settings: Settings = (),
) -> Setup:
    """Resolve a command's arguments. `protocol` may also be a run.json or "file.py:procedure"."""
    if _names(protocol, ".json"):
        path = Path(str(protocol))
        record = read_record(path)
        protocol = record.protocol
        brains = revive(record, path, () if brains is None else rats.agents(brains))
    design = designs.overridden(find_protocol(protocol), subjects, seed)
    agents = rats.agents(CORE if brains is None else brains, settings)
    return Setup(design, *admit(design, agents, asked_for=brains is not None))


def find_protocol(source: ProtocolLike) -> Protocol:
    if not is_reference(source) or "\n" in str(source):
        return designs.protocol(source)
    found = load_reference(str(source))
    if not isinstance(found, Protocol):
        raise VlabError(f"{source}: is not a protocol. Put @vlab.procedure(...) above it.")
    return found


def _names(source: ProtocolLike, suffix: str) -> bool:
    return isinstance(source, str | os.PathLike) and str(source).lower().endswith(suffix)
