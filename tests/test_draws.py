import numpy as np
from scipy import stats

from vlab import draws

KEYS = draws.rat_keys(0, "all", np.arange(1, 201))
COUNTERS = np.arange(200)[:, None]


def test_bits_are_splitmix64():
    # The generator's published first outputs for the seed 1234567.
    first = draws.bits(np.array([1234567], np.uint64), [1, 2, 3])
    assert first.tolist() == [6457827717110365317, 3203168211198807973, 9817491932198370423]


def test_draws_have_their_distributions():
    assert stats.kstest(draws.uniform(KEYS, COUNTERS).ravel(), "uniform").pvalue > 0.01
    assert stats.kstest(draws.normal(KEYS, COUNTERS).ravel(), "norm").pvalue > 0.01


def test_rats_trials_streams_groups_and_seeds_are_uncorrelated():
    base = draws.normal(KEYS, COUNTERS)
    others = [
        np.roll(base, 1, 0),
        np.roll(base, 1, 1),
        draws.normal(draws.stream(KEYS, "x"), COUNTERS),
        draws.normal(draws.rat_keys(1, "all", np.arange(1, 201)), COUNTERS),
        draws.normal(draws.rat_keys(0, "other", np.arange(1, 201)), COUNTERS),
    ]
    for other in others:
        assert abs(np.corrcoef(base.ravel(), other.ravel())[0, 1]) < 4 / 200
