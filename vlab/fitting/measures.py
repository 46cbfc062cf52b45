"""How likely a score is at each latent value: `Response.draw` run backwards, for each measure."""

from functools import cache
from typing import ClassVar

import numpy as np
from scipy.special import gammaln, log_ndtr, ndtr

from vlab.brains.interface import Array
from vlab.fitting.quadrature import EXACT, Index, Table
from vlab.rats.response import Response, censored_mean

SILENT = Response().silent_at  # latent percent freezing at which a rat stops pressing


class Freezing:
    """A score between 0 and 100 has a normal density. One at or past an end has the tail's mass."""

    name: ClassVar = "freezing"
    parameters: ClassVar = ("floor", "ceiling", "between_sd", "within_sd")
    least_sd: ClassVar = 0.5

    def code(self, scores: Array) -> tuple[Array, Index]:
        """Give each score's y and kind, as the quadrature takes them."""
        return scores.clip(0, 100), np.select([scores <= 0, scores >= 100], [0, 1], EXACT)

    def latent(self, scores: Array) -> Array:
        """Guess the latent value behind each score."""
        return scores.clip(0, 100)

    def table(self, precision: float, log_presses: float) -> Table:
        return _tails()

    def mean(self, latent: Array, response: Response) -> Array:
        """Give the mean score over animals, where their mean latent value is `latent`."""
        return np.array([censored_mean(value, response.spread) for value in latent])


class Suppression:
    """A ratio has the probability of its bin, summed over both counts and the trial's noise.

    The simulator's ratios are fractions of whole numbers, and a real one that was rounded or
    averaged is not. Bins serve both. Their edges lie halfway between values with two decimals.
    """

    name: ClassVar = "suppression"
    parameters: ClassVar = (*Freezing.parameters, "presses")
    least_sd: ClassVar = 2.0
    edges: ClassVar = np.append(0, np.arange(0.045, 0.65, 0.05)) + 1e-9
    _lapse: ClassVar = 1e-6  # each bin's least probability, so that no score is impossible

    # Cells of latent freezing, finer towards silence, where one press in the mean matters most.
    _cuts: ClassVar = SILENT * (1 - np.linspace(1, 0, 49) ** 1.5)
    _rates: ClassVar = 1 - np.concatenate([[0], (_cuts[1:] + _cuts[:-1]) / 2, [SILENT]]) / SILENT

    def code(self, scores: Array) -> tuple[Array, Index]:
        return np.zeros_like(scores), np.searchsorted(self.edges, scores)

    def latent(self, scores: Array) -> Array:
        return SILENT * (2 - 1 / (1 - scores.clip(0, 0.55)))

    def table(self, precision: float, log_presses: float) -> Table:
        """Tabulate at 1 / within_sd and log(presses), with their derivatives by differences."""
        step, a, b = 0.3, 1e-3 * precision, 1e-3
        z = np.arange(-7, SILENT * precision + 7, step)
        cells = self._cells(self._cuts * (precision + np.array([[-a], [0], [a]])), z)
        bins = self._bins(np.exp(log_presses + np.array([-b, 0, b])))
        f = np.log(bins @ cells[:, None] + self._lapse)  # (precision, presses, bin, z)
        layers = [
            f[1, 1],
            (f[2, 1] - f[0, 1]) / (2 * a),
            (f[1, 2] - f[1, 0]) / (2 * b),
            (f[2, 1] - 2 * f[1, 1] + f[0, 1]) / a**2,
            (f[2, 2] - f[2, 0] - f[0, 2] + f[0, 0]) / (4 * a * b),
            (f[1, 2] - 2 * f[1, 1] + f[1, 0]) / b**2,
        ]
        table = Table.through(np.stack(layers, axis=2), z[0], step)
        table.pieces[:, [0, -1], :, 1:] = 0  # beyond these the rate is at its limit
        return table

    def mean(self, latent: Array, response: Response) -> Array:
        before, during = self._counts(np.array([response.presses]))
        counts = np.arange(before.shape[1])
        ratios = before[0] @ (counts / np.maximum(counts + counts[:, None], 1)) @ during[0]
        return ratios @ self._cells(self._cuts[None] / response.spread, latent / response.spread)[0]

    def _cells(self, cuts: Array, z: Array) -> Array:
        """Give a unit normal's mass around each z between cuts, as (rows of cuts, cells, z)."""
        return np.diff(ndtr(cuts[..., None] - z), axis=1, prepend=0, append=1)

    def _counts(self, presses: Array) -> tuple[Array, Array]:
        """Give P(count) before the cue, (presses, counts), and in it, (presses, counts, cells)."""
        counts = np.arange(presses.max() + 7 * np.sqrt(presses.max()) + 7)[:, None]
        rates = np.maximum(presses[:, None, None] * self._rates, 1e-300)
        during = np.exp(counts * np.log(rates) - rates - gammaln(counts + 1))
        before = during[:, :, 0] * (counts.T > 0)
        return before / before.sum(axis=1, keepdims=True), during

    def _bins(self, presses: Array) -> Array:
        """Give P(bin) in each cell, as (presses, bins, cells)."""
        before, during = self._counts(presses)
        size = before.shape[1]
        at_least = np.append(before[:, ::-1].cumsum(axis=1)[:, ::-1], 0 * before[:, :1], axis=1)
        needed = np.ceil(np.arange(size) * (1 / self.edges[:, None] - 1)).clip(0, size)
        below = at_least[:, needed.astype(int)] @ during
        return np.diff(below, axis=1, prepend=0, append=1).clip(0)


Measure = Freezing | Suppression
MEASURES: dict[str, Measure] = {"freezing": Freezing(), "suppression": Suppression()}


@cache
def _tails() -> Table:
    z = np.arange(-40, 40, 1 / 16)
    table = Table.through(log_ndtr([-z, z])[..., None], z[0], 1 / 16)
    table.pieces[:, [0, -1], :, 3] = 0  # this far out, a tail's logarithm is a parabola
    return table
