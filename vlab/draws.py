"""Random numbers that belong to one rat.

A draw is a hash of the rat's key and a counter (SplitMix64; Steele, Lea & Flood 2014). There is no
generator state to share, so a rat's draws cannot depend on its squad, its group's size or the
worker that runs it, and a whole squad still draws in one array operation.
"""

from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Keys = NDArray[np.uint64]
GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def mix(z: Any) -> Any:
    """Scramble 64-bit words. Plain arithmetic, so that numba kernels can compile it too."""
    z = z ^ (z >> np.uint64(30))
    z *= np.uint64(0xBF58476D1CE4E5B9)
    z ^= z >> np.uint64(27)
    z *= np.uint64(0x94D049BB133111EB)
    z ^= z >> np.uint64(31)
    return z


def bits(keys: Keys, counters: ArrayLike) -> Keys:
    """Draw number `counters` of each key as 64 random bits. The two broadcast together."""
    return mix(keys + np.array(counters, np.uint64, ndmin=1) * GOLDEN)


def stream(keys: Keys, purpose: str) -> Keys:
    """Derive keys for one purpose, so that drawing more for it leaves every other alone."""
    return mix(keys ^ _word(purpose))


def rat_keys(seed: int, group: str, subjects: ArrayLike) -> Keys:
    """Give each numbered rat of a group its key."""
    return bits(np.array([_word(f"{seed}/{group}")]), subjects)


def uniform(keys: Keys, counters: ArrayLike) -> NDArray[np.float64]:
    """Draw from [0, 1)."""
    return (bits(keys, counters) >> np.uint64(11)).view(np.int64).astype(float) * 2.0**-53


def normal(keys: Keys, counters: ArrayLike) -> NDArray[np.float32]:
    """Draw from the standard normal, by Box-Muller on the two halves of one word."""
    word = bits(keys, counters)
    radius = (word >> np.uint64(33)).astype(np.int32).astype(np.float32)
    radius += np.float32(0.5)
    radius *= np.float32(2.0**-31)
    angle = word.astype(np.int32).astype(np.float32)
    angle *= np.float32(np.pi * 2.0**-31)
    return np.sqrt(np.float32(-2) * np.log(radius)) * np.cos(angle)


def _word(text: str) -> np.uint64:
    return np.uint64(int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), "little"))
