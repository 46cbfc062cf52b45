"""Finding the best point of the unit cube, where the likelihood may have ridges and steps."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vlab import draws
from vlab.brains.interface import Array
from vlab.fitting.likelihood import Likelihood, Peak
from vlab.fitting.replay import Replay

TIE = 1e-3  # log likelihoods this close are the same
_AT_ONCE = 4_000_000  # predictions held in memory


class Visit(NamedTuple):
    """A point, with the best response model there."""

    point: Array
    peak: Peak

    @property
    def height(self) -> float:
        return self.peak.height


class Surface:
    """The log likelihood over a brain's free parameters. It remembers every point that it saw."""

    def __init__(self, replay: Replay, likelihood: Likelihood) -> None:
        self.replay, self.likelihood, self.size = replay, likelihood, len(replay.axes)
        self.visits: dict[bytes, Visit] = {}
        self._record = -np.inf

    def visit(self, asked: Sequence[tuple[Array, Visit | None]]) -> list[list[Visit]]:
        """Visit sets of (points, size), each with a visit nearby. They run as one squad."""
        new = {
            point.tobytes(): (point, near and near.peak.line)
            for points, near in asked
            for point in points
            if point.tobytes() not in self.visits
        }
        rows, size = list(new.values()), _AT_ONCE // self.replay.histories.sort.size + 1
        for part in (rows[first : first + size] for first in range(0, len(rows), size)):
            seen: dict[bytes, Peak] = {}  # on a step, many points predict the same
            found = self.replay(np.array([point for point, _ in part]))
            for (point, line), predictions in zip(part, found, strict=True):
                if (key := predictions.tobytes()) not in seen:
                    seen[key] = self.likelihood.peak(predictions, line, record=self._record)
                    self._record = max(self._record, seen[key].height)
                self.visits[point.tobytes()] = Visit(point, seen[key])
        return [[self.visits[point.tobytes()] for point in points] for points, _ in asked]

    def polished(self, visit: Visit) -> Visit:
        predictions = self.replay(visit.point[None])[0]
        return visit._replace(peak=self.likelihood.peak(predictions, visit.peak.line, exact=True))


def maximise(surface: Surface, starts: int) -> Visit:
    """Scan the cube and climb from its best points, then scan each axis through the top.

    Where predictions jump, narrow peaks hide between the points, so ever smaller cubes around the
    top get the same treatment.
    """
    size, axes = surface.size, surface.replay.axes
    own = np.array([[axis.place(axis.start) for axis in axes]])
    best = surface.visit([(own, None)])[0][0]
    if not size:
        return surface.polished(best)
    spread = _spread(size, surface.replay.seed)
    for width in (1, 1 / 2, 1 / 4, 1 / 8, 1 / 16):
        if width == 1 / 2 and not _jumps(surface.replay, best.point):
            break
        corner = (_snapped(best.point, width / 4) - width / 2).clip(0, 1 - width)
        scanned = surface.visit([(corner + width * spread, best if width < 1 else None)])[0]
        chosen: list[Visit] = []
        for visit in sorted([best, *scanned], key=lambda visit: -visit.height):
            gaps = (np.abs(visit.point - other.point).max() for other in chosen)
            if len(chosen) < starts and all(gap > 0.15 * width for gap in gaps):
                chosen.append(visit)
        best = highest([best, *climb(surface, chosen, range(size), width / 16, chosen[0].height)])
    for _ in range(5 * (size > 1)):
        lines = [(along(best.point, k, np.linspace(0, 1, 25)), best) for k in range(size)]
        found = highest([best, *itertools.chain(*surface.visit(lines))])
        if found is best:
            break
        best = climb(surface, [found], range(size), 1 / 32)[0]
    return surface.polished(best)


def _jumps(replay: Replay, point: Array) -> bool:
    """Tell whether predictions jump near a point, by more than a particle filter's noise."""
    for axis, place in enumerate(_snapped(point, 1 / 32).clip(1 / 8, 7 / 8)):
        found = replay(along(point, axis, place + np.arange(-8, 9) / 64)).clip(0, 1)
        slope, bend = (np.sqrt((np.diff(found, n, axis=0) ** 2).mean(axis=1)).max() for n in (1, 2))
        if bend > max(0.6 * slope, 0.01):
            return True
    return False


def _snapped(point: Array, step: float) -> Array:
    """Round to a grid, so that searches with like tops ask for the same predictions."""
    return np.round(point / step) * step


def climb(
    surface: Surface,
    starts: Sequence[Visit],
    moving: Sequence[int],
    radius: float,
    goal: float = -np.inf,
) -> list[Visit]:
    """Climb from each start in step, along the axes `moving`.

    A climber looks around it at its radius, which copes with steps, and then towards the top of
    the parabola through what it saw, which follows ridges. Its radius shrinks as its moves do.
    One that is far below `goal` and hardly rising gives up, as does one on another's heels.
    """
    best, size = list(starts), len(moving)
    stencil, slopes = _stencil(size)
    onto = np.eye(surface.size)[list(moving)]
    radii = dict.fromkeys(range(len(best) if size else 0), radius)
    for _ in range(60):
        if not radii:
            break
        # The stencil is moved inside the cube, so that its parabola is right at a bound too.
        centres = {i: best[i].point.copy() for i in radii}
        for i, centre in centres.items():
            centre[moving] = centre[moving].clip(radii[i], 1 - radii[i])
        around = surface.visit([(centres[i] + radii[i] * stencil @ onto, best[i]) for i in radii])
        leaps = []
        for (i, centre), seen in zip(centres.items(), around, strict=True):
            heights = np.array([visit.height for visit in seen])
            room = np.array([-centre[moving], 1 - centre[moving]]) / radii[i]
            moves = _leaps(slopes @ heights, room) if np.isfinite(heights).all() else stencil[:0]
            leaps.append(((centre + radii[i] * moves @ onto).clip(0, 1), highest(seen)))
        for i, seen, landed in zip(centres, around, surface.visit(leaps), strict=True):
            top = max([best[i], *landed, *seen], key=lambda visit: visit.height)
            moved = np.abs(top.point - best[i].point).max()
            gain = top.height - best[i].height if np.isfinite(top.height) else 0
            level = all(top.height - visit.height < 20 * TIE for visit in seen)
            if gain > TIE / 10:
                best[i] = top
            radii[i] = radii[i] / 4 if gain < TIE else min(max(moved / 2, radii[i] / 4), radii[i])
            hopeless = radii[i] < radius / 5 and goal - top.height > 3 + 20 * gain
            following = len(moving) == surface.size and any(
                other.height > top.height and np.abs(other.point - top.point).max() < radii[i] / 2
                for other in best
                if other is not best[i]
            )
            if hopeless or following or (gain < TIE and (level or radii[i] < 5e-4)):
                del radii[i]
    return best


def highest(visits: Sequence[Visit]) -> Visit:
    """Pick the first of the visits that tie for the top."""
    top = max(visit.height for visit in visits)
    return next(visit for visit in visits if visit.height >= top - TIE)


def along(point: Array, axis: int, places: Array) -> Array:
    """Copy a point to each of some places on one axis."""
    points = np.tile(point, (len(places), 1))
    points[:, axis] = places
    return points


def _spread(size: int, seed: int) -> Array:
    """Cover the cube evenly: by a grid on one axis, or else an additive sequence from the seed."""
    if size < 2:
        return np.linspace(0, 1, 33 * size).reshape(33 * size, size)
    root = max(np.roots([1, *[0] * (size - 1), -1, -1]).real)
    shift = draws.uniform(draws.rat_keys(seed, "starts", 0), np.arange(size))
    return (shift + np.arange(64 * size)[:, None] / root ** np.arange(1, size + 1)) % 1


def _stencil(size: int) -> tuple[Array, Array]:
    """Give offsets that fix a parabola, and the matrix from their heights to its derivatives."""
    eye = np.eye(size)
    pairs = [eye[j] + eye[k] for j, k in itertools.combinations(range(size), 2)]
    ahead = np.array([*eye, *pairs]).reshape(len(eye) + len(pairs), size)
    offsets = np.vstack([np.zeros((1, size)), ahead, -ahead])
    squares = (offsets[:, :, None] * offsets[:, None]).reshape(len(offsets), -1) / 2
    return offsets, np.linalg.pinv(np.hstack([np.ones((len(offsets), 1)), offsets, squares]))[1:]


def _leaps(derivatives: Array, room: Array) -> Array:
    """Propose moves up a parabola, in radii, that stay between the rows of `room`."""
    size = room.shape[1]
    slope, bend = derivatives[:size], -derivatives[size:].reshape(size, size)
    moves = []
    for reach in (8, 2):
        move, free = np.zeros(size), np.ones(size, bool)
        while free.any():
            sizes, axes = np.linalg.eigh(bend[free][:, free])
            pull = (slope - bend @ (move * ~free))[free] @ axes
            move[free] = axes @ (pull / np.maximum(sizes, np.abs(pull) / reach + 1e-9))
            over = (move < room[0]) | (move > room[1])
            move, free = move.clip(*room), free & ~over
            if not over.any():
                break
        moves.append(move)
    return np.array(moves)
