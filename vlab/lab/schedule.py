"""Each rat's own order of trials."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vlab import draws
from vlab.design.trials import Order, Trial

Codes = NDArray[np.intp]


def expand(item: Order | Trial, keys: draws.Keys, codes: Mapping[Trial, int]) -> Codes:
    """Lay trials out by their codes: (rats, trials), or (1, trials) if all rats share the order."""
    if isinstance(item, Trial):
        return np.array([[codes[item]]])
    runs = []
    for index, mix in enumerate(item.mixes):
        own = draws.stream(keys, f"mix/{index}")
        parts = [
            _repeat(times, part, draws.stream(own, f"item/{place}"), codes)
            for place, (times, part) in enumerate(mix)
        ]
        run = _side_by_side(parts)
        if len(mix) > 1:
            sizes = [1 if isinstance(part, Trial) else part.size for _, part in mix]
            run = _shuffle(run, np.repeat(sizes, [times for times, _ in mix]), own)
        runs.append(run)
    return _side_by_side(runs)


def _repeat(times: int, item: Order | Trial, keys: draws.Keys, codes: Mapping[Trial, int]) -> Codes:
    if isinstance(item, Trial) or not _is_shuffled(item):
        return np.tile(expand(item, keys, codes), times)
    afresh = draws.bits(keys[:, None], np.arange(times))
    return expand(item, afresh.ravel(), codes).reshape(len(keys), -1)


def _is_shuffled(order: Order) -> bool:
    return any(
        len(mix) > 1 or (isinstance(mix[0][1], Order) and _is_shuffled(mix[0][1]))
        for mix in order.mixes
    )


def _side_by_side(parts: list[Codes]) -> Codes:
    if len(parts) == 1:
        return parts[0]
    rows = max(map(len, parts))
    return np.hstack([np.broadcast_to(part, (rows, part.shape[1])) for part in parts])


def _shuffle(run: Codes, sizes: Codes, keys: draws.Keys) -> Codes:
    """Shuffle units of `sizes` trials by sorting words of a unit's random bits over a column."""
    columns = np.arange(run.shape[1], dtype=np.uint64)
    low = np.uint64(2 ** len(columns).bit_length() - 1)
    words = draws.bits(keys[:, None], np.repeat(np.arange(len(sizes)), sizes))
    words &= ~low
    words |= columns
    words.sort()
    words &= low
    order = words.view(np.int64)
    return run[0].take(order) if len(run) == 1 else np.take_along_axis(run, order, 1)


class Step(NamedTuple):
    """One call on a squad's brain. Each rat faces its `slot`; the prediction counts for `rats`."""

    slot: int | Codes
    rats: slice | Codes
    teaches: bool


def steps(probe: NDArray[np.bool_]) -> Iterator[Step]:
    """Walk a squad through its trials, where `probe` is (trials, rats).

    A brain learns for all of its rats at once. Where a shuffle gives one rat a probe and another a
    learning trial, the second waits for the first. Each is still shown its own clock time.
    """
    if (probe == probe[:, :1]).all():
        for slot, is_probe in enumerate(probe[:, 0].tolist()):
            yield Step(slot, slice(None), not is_probe)
        return
    length, everyone = len(probe), np.arange(probe.shape[1])
    ahead = np.zeros_like(everyone)
    while (going := ahead < length).any():
        slots = np.minimum(ahead, length - 1)
        probing = going & probe[slots, everyone]
        moving = probing if probing.any() else going
        yield Step(slots, everyone[moving], not probing.any())
        ahead = ahead + moving
