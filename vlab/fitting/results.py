"""The results of a fit."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import polars as pl

from vlab.errors import VlabError
from vlab.fitting.intervals import DROP
from vlab.rats.agent import Agent
from vlab.results.folder import PathLike, writing

if TYPE_CHECKING:
    from vlab.figures.canvas import Figure


@attrs.frozen(kw_only=True, eq=False, repr=False)
class Fit:
    """Tables, as docs/fitting.md describes them, and each fitted brain as an agent for `run`.

    `recovery` and `recovered` are None unless the fit was asked to `recover`.
    """

    name: str
    measure: str
    fits: pl.DataFrame
    comparison: pl.DataFrame
    curves: pl.DataFrame
    profiles: pl.DataFrame
    recovery: pl.DataFrame | None
    recovered: pl.DataFrame | None
    agents: Mapping[str, Agent]
    notes: tuple[str, ...]
    settings: Mapping[str, Any]
    folder: Path | None = None

    @property
    def best(self) -> str:
        """The brain with the lowest BIC, which may be "no learning"."""
        return str(self.comparison.sort("bic", maintain_order=True)["brain"][0])

    def plot(self) -> "Figure":
        """Draw each brain's fit over the data, the best first."""
        from vlab.figures.fit import fit_figure

        ranked = self.comparison.sort("bic", maintain_order=True)["brain"]
        brains = [name for name in ranked if name in self.agents]
        return fit_figure(self.curves, brains, self.measure, f"Fits to {self.name}")

    def plot_profiles(self) -> "Figure":
        """Draw the profile likelihood of each free parameter of a brain."""
        from vlab.figures.fit import profile_figure

        if self.profiles.is_empty():
            raise VlabError("there are no profiles. Fit with intervals and a free parameter.")
        return profile_figure(self.profiles, self.fits, DROP)

    def report(self) -> str:
        """The report, as one self-contained HTML page."""
        from vlab.fitting.report import pictures, report

        return report(self, pictures(self))

    def save(self, out: PathLike | None = None, *, force: bool = False) -> Path:
        """Write the tables, agent files, figures and report into `out` or a new folder."""
        from vlab.fitting.report import write_fit

        with writing(out, f"fit-{self.name}", force) as folder:
            write_fit(self, folder.draft)
        return folder.final

    def __repr__(self) -> str:
        return f"<Fit of {', '.join(self.agents)} to {self.name!r}: {self.best} is best by BIC>"

    def _repr_html_(self) -> str:
        from vlab.fitting.report import glance

        return glance(self)
