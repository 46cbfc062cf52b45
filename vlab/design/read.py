"""From a bundled name, a file, TOML text or a dictionary to a checked protocol."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from attrs import evolve

from vlab import reading
from vlab.bundled import bundled
from vlab.design import limits
from vlab.design.claims import ClaimReader
from vlab.design.groups import Groups
from vlab.design.phases import PhaseReader
from vlab.design.protocol import MEASURES, Group, Protocol
from vlab.design.trials import check_cue_name
from vlab.errors import VlabError, suggest
from vlab.paths import PathLike, expanded, is_file
from vlab.reading import Place

ProtocolLike = Protocol | PathLike | Mapping[str, Any]

SUBJECTS = 12
_KEYS = (
    *("title", "source", "about", "subjects", "age", "measure", "cues", "contexts", "groups"),
    *("seed", "margin", "format", "phases", "expect"),
    *("observed", "observed_measure", "observed_falls", "observed_x"),
)
_subjects = partial(reading.whole, low=1, high=limits.SUBJECTS)


def protocol(source: ProtocolLike) -> Protocol:
    """Read a protocol from a path, a bundled name, TOML text of several lines, or a dictionary."""
    if isinstance(source, Protocol):
        return source
    if isinstance(source, Mapping):
        return from_document(source)
    if isinstance(source, str) and "\n" in source:
        return from_text(source)
    if not isinstance(source, str | os.PathLike):
        raise Place("protocol").wrong(source, "a bundled name, a path, TOML text or a dictionary")
    name, path = str(source), expanded(source)
    if not is_file(path):
        if name in bundled("protocols"):
            return read_bundled(name)
        if not path.suffix:
            raise VlabError(
                f"{name}: no such file or bundled protocol. {suggest(name, bundled('protocols'))}; "
                "`vlab list` shows them all."
            )
    return from_text(reading.read_text(path), path.stem, file=name)


def read_bundled(name: str) -> Protocol:
    """Read a bundled protocol, even where a file in the working folder has its name."""
    return from_text(reading.read_text(bundled("protocols")[name]), name)


def from_text(content: str, name: str = "protocol", *, file: str | None = None) -> Protocol:
    """Read TOML text. It never opens a file, so it is safe for text from a web page."""
    return from_document(reading.parse_toml(content, Place(file or name)), name, file=file)


def from_document(
    document: Mapping[str, Any],
    name: str = "protocol",
    *,
    file: str | None = None,
    procedure: Callable[..., Any] | None = None,
) -> Protocol:
    """Read parsed TOML. With a Python `procedure`, `phases` is only a list of names."""
    place = Place(file or name)
    reading.check_format(document, place)
    top = reading.table(document, place, _KEYS)
    if "phases" not in top:
        raise place.error('has no phases. Add [[phases]], and under it trials = "10 A+".')
    groups = Groups(top.get("groups", ["all"]), place.at("groups"))
    cues, contexts = (
        reading.names(top[key], place.at(key), limits.STIMULI) if key in top else None
        for key in ("cues", "contexts")
    )
    for cue in cues or ():
        check_cue_name(cue, place.at("cues"))
    phases = PhaseReader(groups, cues, contexts)
    if procedure is None:
        phases.read(top["phases"], place)
    else:
        phases.names += reading.names(top["phases"], place.at("phases"), limits.PHASES)
    subjects = groups.spread(top.get("subjects", {}), place.at("subjects"), _subjects)
    ages = groups.spread(top.get("age", {}), place.at("age"), reading.age)
    design = Protocol(
        name=name,
        title=reading.text(top.get("title", name), place.at("title")),
        source=reading.text(top.get("source", ""), place.at("source")),
        about=reading.text(top.get("about", ""), place.at("about")),
        measure=reading.word(top.get("measure", "freezing"), place.at("measure"), MEASURES),
        seed=reading.seed(top.get("seed", 0), place.at("seed")),
        cues=cues or (),
        contexts=contexts or tuple(phases.named_contexts),
        factors=groups.factors,
        phases=tuple(phases.names),
        groups=tuple(
            Group(
                name=group,
                levels=levels,
                subjects=subjects.get(group, SUBJECTS),
                age=ages.get(group),
                phases=tuple(phases.phases[group]),
            )
            for group, levels in groups.levels.items()
        ),
        document=top,
        procedure=procedure,
    )
    if cues is None:
        letters = sorted({cue for trial in design.counts for cue in trial.cues})
        design = evolve(design, cues=reading.names(letters, place.at("cues"), limits.STIMULI))
    claims = ClaimReader(design, groups)
    design = evolve(design, claims=claims.claims(top, place), observed=claims.observed(top, place))
    return evolve(design, document=reading.plain(top))


def overridden(design: Protocol, subjects: int | None = None, seed: int | None = None) -> Protocol:
    """Put a command's options in place of the protocol's own group size and seed."""
    if subjects is not None:
        subjects = _subjects(subjects, Place("subjects"))
        groups = tuple(evolve(group, subjects=subjects) for group in design.groups)
        design = evolve(design, groups=groups, document={**design.document, "subjects": subjects})
    if seed is not None:
        seed = reading.seed(seed, Place("seed"))
        design = evolve(design, seed=seed, document={**design.document, "seed": seed})
    return design
