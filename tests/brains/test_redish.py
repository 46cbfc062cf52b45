import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from one_rat import insides, lived, predictions, probes
from pytest import approx

from vlab.brains.redish import Redish

RUN = st.builds(
    "{} {}{}@{}".format,
    st.integers(1, 12),
    st.sampled_from(["", "A", "B", "AB"]),
    st.sampled_from(["-", "+1"]),
    st.sampled_from("XY"),
)
DESIGNS = st.lists(RUN, min_size=1, max_size=6).map(", ".join)


@given(DESIGNS)
def test_a_trial_changes_one_state_and_keeps_all_within_bounds(design):
    before = np.zeros(64)
    for learned, (state, _, _) in enumerate(lived(Redish(), design + ", A?@X")):
        after = np.pad(state.trials[0], (0, 64 - state.trials.shape[1]))
        assert after.sum() == learned and (after != before).sum() == min(learned, 1)
        assert state.error[0] <= 0 and state.used[0] == np.count_nonzero(after)
        assert (state.resting > 0).all() and (state.resting <= 1).all()
        assert (state.values >= 0).all() and (state.values <= ("+" in design)).all()
        assert (state.prototypes[..., 1] <= 1 / Redish().base_variance).all()
        before = after


@given(DESIGNS)
def test_names_and_the_unit_of_the_us_do_not_matter(design):
    values = np.array(predictions(Redish(), design))
    renamed = design.translate(str.maketrans("ABXY", "BAYX"))
    assert predictions(Redish(), renamed, unused="Q") == approx(values)
    assert predictions(Redish(error_scale=4), design.replace("+1", "+4")) == approx(4 * values)


@given(DESIGNS)
def test_a_rat_with_one_state_follows_the_delta_rule(design):
    expected = [0.0]
    for run in design.split(", "):
        for _ in range(int(run.split()[0])):
            expected.append(expected[-1] + 0.2 * (("+" in run) - expected[-1]))
    assert predictions(Redish(max_states=1), design) == approx(expected[:-1])
    assert predictions(Redish(), design.replace("X", "X!").replace("Y", "Y!")) == approx(
        expected[:-1]
    )


@pytest.mark.parametrize(
    ("params", "design", "value"),
    [
        ({}, "20 A+@X!, 20 A-@Y!, A?@X!", 0.011),
        ({}, "20 A+@X!, 20 A-@Y, A?@X", 0.791),
        ({}, "20 A+@X, 20 A-@Y, A?@X!", 0.791),
        ({"error_gain": 0}, "20 A+@X, 20 A-@Y, A?@X", 0.011),
    ],
)
def test_renewal_needs_a_split_in_extinction(params, design, value):
    assert probes(Redish(**params), design) == approx([value], abs=5e-4)


def test_insides_show_the_split():
    mind = insides(Redish(), "20 A+@X, A-@Y, A?@Y")
    assert mind["active state"] == {"state 1": 0, "state 2": 1}
    assert mind["state value"] == approx({"state 1": 0.7908, "state 2": 0}, abs=5e-5)
    assert list(mind["attention"].values()) == approx([0.9283] * 4, abs=5e-5)
