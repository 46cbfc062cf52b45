import numpy as np
import pytest
from scipy import stats

import vlab
from vlab import draws
from vlab.rats.response import Response, _poisson

KEYS = draws.rat_keys(0, "all", np.arange(1, 20_001))


def respond(prediction, measure="freezing", **params):
    return Response(**params).draw(
        np.full((4, len(KEYS)), float(prediction)), measure, KEYS, "test"
    )


def test_floor_and_ceiling_are_mean_freezing_and_the_response_saturates():
    assert respond(0).mean() == pytest.approx(2, abs=0.15)
    assert respond(1).mean() == pytest.approx(75, abs=0.4)
    assert respond(0.4).mean() == pytest.approx(Response().mean_freezing(0.4), abs=0.4)
    assert np.array_equal(respond(-3), respond(0)) and np.array_equal(respond(7), respond(1))


def test_spreads_are_those_of_real_rats():
    conditioned, extinguished = respond(1), respond(0.45)
    assert 12 < conditioned.mean(axis=0).std() < 20
    assert 11 < np.sqrt(conditioned.var(axis=0, ddof=1).mean()) < 20
    assert 20 < extinguished.mean() < 35
    assert 0.08 < (extinguished == 0).mean() < 0.29


def test_suppression_runs_from_a_half_to_nearly_nothing():
    means = [respond(p, "suppression").mean() for p in (0, 0.3, 0.6, 1)]
    assert means == sorted(means, reverse=True)
    assert 0.45 < means[0] <= 0.5 and 0 < means[-1] < 0.15
    assert np.isfinite(respond(1, "suppression", presses=1)).all()


def test_without_noise_freezing_is_a_line():
    assert (respond(0.3, floor=0, ceiling=100, between_sd=0, within_sd=0) == 30).all()


@pytest.mark.parametrize("rate", [0.01, 3, 20, 500])
def test_press_counts_are_poisson(rate):
    share = draws.uniform(KEYS[:2000], 0)
    assert np.array_equal(
        _poisson(np.full(2000, float(rate)), share), stats.poisson.ppf(share, rate)
    )


@pytest.mark.parametrize(
    ("params", "message"),
    [({"floor": 80}, "below 'ceiling'"), ({"floor": 0}, "mean of 0"), ({"celing": 9}, "'ceiling'")],
)
def test_an_impossible_response_model_is_refused(params, message):
    with pytest.raises(vlab.VlabError, match=message):
        vlab.brain("rw", response=params)
