"""Cross-validation over animals: fit to some, and predict the scores of the others."""

import numpy as np

from vlab import draws
from vlab.brains.interface import Array
from vlab.fitting.estimation import best_point
from vlab.fitting.histories import Histories
from vlab.fitting.likelihood import Likelihood
from vlab.fitting.quadrature import Index
from vlab.fitting.replay import Replay
from vlab.fitting.search import Surface


def deal(histories: Histories, folds: int, seed: int) -> list[Index]:
    """Deal the animals into folds, so that each group is spread evenly over them."""
    groups = histories.scored["group"].gather(histories.starts[:-1]).rank("dense").to_numpy()
    luck = draws.uniform(draws.rat_keys(seed, "folds", np.arange(len(groups))), 0)
    order = np.lexsort((luck, groups))
    return [np.sort(order[fold::folds]) for fold in range(folds)]


def held_out(replay: Replay | None, likelihood: Likelihood, fold: Index, starts: int) -> Array:
    """Give the log likelihood of each animal of a fold, after a fit that never saw the fold.

    The search starts afresh, since the best point for all animals would carry news of them.
    Without a `replay`, this is the baseline's.
    """
    others = likelihood.of(np.setdiff1d(np.arange(len(likelihood.starts) - 1), fold))
    if replay is None:
        predictions, line = np.zeros(likelihood.cells.max() + 1), others.flat.line
    else:
        best = best_point(Surface(replay, others), starts)
        predictions, line = replay(best.point[None])[0], best.peak.line
    return likelihood.of(fold).by_animal(predictions, line)
