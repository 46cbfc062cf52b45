"""`vlab reproduce`."""

from collections.abc import Iterable

import attrs
import polars as pl

from vlab import reading
from vlab.commands.run import results_of
from vlab.commands.setup import Brains, Setup, set_up
from vlab.errors import VlabError
from vlab.lab.simulate import simulate
from vlab.papers.layouts import PAPERS
from vlab.papers.reproduction import FIGURES, Reproduction
from vlab.rats import read as rats
from vlab.rats.read import Settings
from vlab.reading import Place
from vlab.results.folder import PathLike, writing
from vlab.scoring.catalogue import read_bundled
from vlab.workers import Progress, cores, in_order

_BESIDE = ("redish", "rw")


def reproduce(
    brains: Brains = None,
    *,
    figures: Iterable[str] | str | None = None,
    seed: int | None = None,
    set: Settings = (),
    jobs: int = 1,
    out: PathLike | bool = False,
    force: bool = False,
    progress: Progress | None = None,
) -> Reproduction:
    """Remake the figures of Gershman, Blei & Niv (2010) and Srivastava & Schrater (2014).

    brains: as for `run`; by default the core four, with the paper's own first.
    figures: papers or single figures, as "gershman2010" or "gershman2010/figure2"; by default all.

    The other arguments are those of `run`.
    """
    default = [*(paper.brain for paper in PAPERS.values()), *_BESIDE]
    agents = rats.agents(default if brains is None else brains, set)
    setups = {}
    for name in _chosen(figures):
        leading = (PAPERS[name.partition("/")[0]].brain, *_BESIDE) if brains is None else ()
        first = [agent for wanted in leading for agent in agents if agent.name == wanted]
        ordered = [*first, *(agent for agent in agents if agent.name not in leading)]
        setups[name] = set_up(read_bundled(name), ordered, seed=seed)
    cores(jobs)
    saving = out is not False and out is not None

    def stage(index: int) -> Progress | None:
        """Count the runs and then, if they are to be saved, their drawing."""
        return progress and (lambda done, n: progress(index * n + done, (1 + saving) * n))

    def reproduced() -> Reproduction:
        tables = in_order(_trials, list(setups.values()), jobs, stage(0))
        pairs = zip(setups.items(), tables, strict=True)
        return Reproduction({name: results_of(s, table.lazy()) for (name, s), table in pairs})

    if out is False or out is None:
        return reproduced()
    with writing(None if out is True else out, "reproduce", force) as folder:
        reproduction = attrs.evolve(reproduced(), folder=folder.final)
        reproduction.draw(stage(1))
        reproduction.write(folder.draft)
    return reproduction


def _chosen(figures: Iterable[str] | str | None) -> list[str]:
    names = PAPERS if figures is None else [figures] if isinstance(figures, str) else figures
    wanted = {reading.known(name, Place("figure"), "figure", [*PAPERS, *FIGURES]) for name in names}
    if not wanted:
        raise VlabError("no figure was given. Name one, or leave the option out for them all.")
    return [name for name in FIGURES if wanted & {name, name.partition("/")[0]}]


def _trials(setup: Setup) -> pl.DataFrame:
    return simulate(setup.protocol, setup.agents).collect()
