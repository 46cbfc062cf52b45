"""What `crp-time` and `song` predict in whole experiments.

The expected values are means from a plain particle filter for the same model. Those for the
default `song` agree within .01 with the results stored by Song, Jones, Monfils & Niv (2022).
"""

import math

import numpy as np
import pytest
from crp_time_helpers import HOUR, Trial, scene_of, train
from numpy.testing import assert_allclose

import vlab
from vlab.brains.crp_time import Song, TemporalCRP

RATS = 8
PLAIN = {"decay": 0, "cause_floor": 0}
BY_TRIAL = {"trial_floor": 0.1, "cause_floor": 0}
RECENT = {"recent_outcome": True}
SHOCKED = {"standard": (), "gradual": (1, 3, 6, 10, 15), "reverse": (1, 6, 10, 13, 15)}


def then(trials, hours, outcomes, **rest):
    """Add trials three minutes apart, the first `hours` after the last."""
    start = trials[-1].time + round(hours * HOUR) if trials else 0
    return trials + [Trial(start + 180 * t, int(us), **rest) for t, us in enumerate(outcomes)]


def probe(brain, trials, hours, **rest):
    state = train(brain, trials, rats=RATS)[1]
    return brain.predict(state, scene_of(then(trials, hours, "0", **rest)[-1:] * RATS)).mean()


TRAINED = then([], 0, "1" * 20)
EXTINGUISHED = then(TRAINED, 24, "0" * 50)


@pytest.mark.parametrize(
    ("params", "trials", "expected"),
    [
        ({}, EXTINGUISHED, [0.048, 0.067, 0.199, 0.470]),
        (PLAIN, EXTINGUISHED, [0.292] * 4),
        (BY_TRIAL, EXTINGUISHED, [0.078, 0.188, 0.261, 0.273]),
        (RECENT, EXTINGUISHED, [0.022, 0.025, 0.047, 0.126]),
        ({}, then(TRAINED, 0.05, "0" * 50), [0.292, 0.292, 0.298, 0.323]),
        ({}, TRAINED, [0.954, 0.950, 0.923, 0.881]),
        ({}, then(then([], 0, "0" * 20), 24, "0" * 50), [0.014, 0.016, 0.031, 0.087]),
    ],
)
def test_spontaneous_recovery_and_its_controls(params, trials, expected):
    found = [probe(TemporalCRP(**params), trials, hours) for hours in (0.05, 24, 48, 720)]
    assert_allclose(found, expected, atol=0.005)


def test_an_impaired_rat_does_not_recover():
    trials = [trial._replace(impaired=True) for trial in EXTINGUISHED]
    assert probe(TemporalCRP(), trials, 720, impaired=True) == pytest.approx(21 / 72)


@pytest.mark.parametrize(("box", "expected"), [(1, [0.679, 0.024, 0.184]), (0, [0.067, 0.185])])
def test_renewal(box, expected):
    trials = then(TRAINED, 24, "0" * 50, context=box)
    found = [probe(TemporalCRP(), trials, 24, context=test) for test in range(len(expected))]
    assert_allclose(found, expected, atol=0.005)


@pytest.mark.parametrize(
    ("params", "full", "within"),
    [
        (PLAIN, [0.95, 0.81, 0.68, 0.51], 0.01),
        (PLAIN | RECENT, [0.95, 0.80, 0.56, 0.15], 0.08),  # the reference itself has an SD of .02
        ({}, [0.95, 0.72, 0.30, 0.13], 0.01),
        (RECENT, [0.95, 0.28, 0.12, 0.06], 0.01),
    ],
)
def test_extinction_after_full_and_partial_reinforcement(params, full, within):
    def curve(outcomes):
        trials = then(then([], 0, outcomes), 24, "0" * 20)
        return train(TemporalCRP(**params), trials, rats=RATS)[0].mean(axis=0)[[20, 24, 29, 39]]

    assert_allclose(curve("1" * 20), full, atol=within)
    assert_allclose(curve("10110010100110100101"), [0.50, 0.42, 0.35, 0.27], atol=0.02)


@pytest.mark.parametrize(
    ("params", "recovery", "reinstatement"),
    [
        ({}, [0.234, 0.040, 0.327], [0.250, 0.179, 0.360]),
        ({"collapse_after": math.inf}, [0.191, 0.129, 0.183], [0.241, 0.331, 0.344]),
        ({"feature_rule": "counts"}, [0.424, 0.388, 0.388], [0.339, 0.422, 0.422]),
        ({"decay": 0}, [0.002, 0.030, 0.039], [0.020, 0.663, 0.671]),
        (BY_TRIAL, [0.059, 0.031, 0.039], [0.102, 0.096, 0.115]),
        ({"use_context": True}, [0.014, 0.036, 0.042], [0.107, 0.160, 0.176]),
    ],
)
def test_gradual_extinction_and_what_it_needs(params, recovery, reinstatement):
    brain, found = Song(**params), []
    for shocked in SHOCKED.values():
        trials = [Trial(time, 1) for time in (0, 180, 400)]
        trials = then(trials, 24, [t in shocked for t in range(1, 25)])
        rested, reminded = then(trials, 24, "0000"), then(trials, 24, "11", cues=(0,))
        found.append([probe(brain, rested, 720), probe(brain, reminded, 24)])
    assert_allclose(np.transpose(found), [recovery, reinstatement], atol=0.01)


@pytest.mark.parametrize(
    ("name", "first_test", "over_reverse"),
    [("recovery", [0.234, 0.040, 0.327], 0.068), ("reinstatement", [0.250, 0.179, 0.360], 0.02)],
)
def test_song_and_not_rw_shows_the_bundled_effects(name, first_test, over_reverse):
    results = vlab.run(f"gershman2013/{name}", brains=["song", "rw"], seed=1, jobs=1)
    song, rw = (results.claims().filter(brain=brain) for brain in ("song", "rw"))
    assert song["holds"].gather([0, 1, 3]).all()
    # For reinstatement this effect is as large as the margin, so its verdict is not asserted.
    assert song["effect"][2] == pytest.approx(over_reverse, abs=0.005)
    assert not rw["holds"].gather([2, 3]).any()
    for (group, shocked), expected in zip(SHOCKED.items(), first_test, strict=True):
        rat = results.trials.filter(brain="song", group=group, subject=1)
        extinction = rat.filter(phase="extinction")
        assert len(extinction) == 24
        assert tuple(extinction.filter(us=1)["trial"]) == shocked
        tested = rat.filter(phase=f"{name}_test", trial=1)["prediction"].item()
        assert tested == pytest.approx(expected, abs=0.01)
