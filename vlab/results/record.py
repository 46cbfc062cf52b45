"""`run.json`: all that is needed to repeat a run."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from vlab import __version__, reading
from vlab.design import read as designs
from vlab.design.protocol import Protocol
from vlab.errors import VlabError
from vlab.rats import read as rats
from vlab.rats.agent import Agent
from vlab.reading import Place

_MAX_BYTES = 20_000_000
_KEYS = ("format", "vlab", "seed", "name", "procedure", "protocol", "agents", "notes")


class RunRecord(NamedTuple):
    """`agents` are documents, as in agent files, so that a record opens without their code."""

    protocol: Protocol
    agents: tuple[Mapping[str, Any], ...]
    notes: tuple[str, ...]

    @property
    def document(self) -> dict[str, Any]:
        return {
            "format": reading.FORMAT,
            "vlab": __version__,
            "seed": self.protocol.seed,
            "name": self.protocol.name,
            "procedure": self.protocol.procedure is not None,
            "protocol": self.protocol.document,
            "agents": self.agents,
            "notes": self.notes,
        }


def read_record(path: Path) -> RunRecord:
    place = Place(str(path))
    try:
        document = json.loads(reading.read_text(path, _MAX_BYTES))
    except (ValueError, RecursionError) as error:
        raise place.error(f"is not valid JSON: {error}. Use a run.json as vlab wrote it.") from None
    reading.check_format(document, place)
    if not isinstance(document, dict) or not document.keys() >= set(_KEYS):
        raise place.error("is not the record of a run. Use a run.json that `vlab run` wrote.")
    top = reading.table(document, place, _KEYS)
    design = designs.from_document(
        top["protocol"],
        reading.text(top["name"], place.at("name")),
        file=str(path),
        procedure=_unsaved if top["procedure"] else None,
    )
    agents = reading.rows(top["agents"], place.at("agents"))
    for agent in agents:
        if not isinstance(agent, dict) or not all(
            isinstance(agent.get(key), kind)
            for key, kind in {"name": str, "brain": str, "params": dict, "response": dict}.items()
        ):
            raise place.at("agents").wrong(agent, "a name, brain, params and response for each")
    notes = tuple(map(str, reading.rows(top["notes"], place.at("notes"))))
    return RunRecord(designs.overridden(design, seed=top["seed"]), tuple(agents), notes)


def revive(record: RunRecord, path: Path, given: Sequence[Agent]) -> list[Agent]:
    """Choose the brains for a repeat.

    They are the record's, unless others are `given`. A given class of the user's own that the
    record names is not another brain: it supplies the code that the record may not load.
    """
    wanted = {_class_name(agent["brain"]) for agent in record.agents if ":" in agent["brain"]}
    own = {_class_name(agent.origin): agent for agent in given if ":" in agent.origin}
    if given and not (len(own) == len(given) and own.keys() <= wanted):
        return list(given)
    return [
        rats.from_document(
            agent,
            agent["name"],
            Place(str(path), (f"agent {index + 1}",)),
            own.get(_class_name(agent["brain"])) if ":" in agent["brain"] else None,
        )
        for index, agent in enumerate(record.agents)
    ]


def _class_name(origin: str) -> str:
    return origin.rpartition(":")[2]


def _unsaved(*_: Any) -> NoReturn:
    raise VlabError(
        "this run followed a Python procedure, which run.json does not hold. Run its file again "
        "with the same seed."
    )
