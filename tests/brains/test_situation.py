import pytest
from hypothesis import given
from hypothesis import strategies as st
from one_rat import insides, predictions, probes
from pytest import approx

from vlab.brains.interface import World
from vlab.brains.situation import Situation

CUES = st.sampled_from(["", "A", "B", "AB", "BC", "ABC"])
TRIAL = st.builds(
    "{}{}@{}".format, CUES, st.sampled_from(["-", "+1", "+0.5"]), st.sampled_from("XY")
)
TRIALS = st.lists(TRIAL, min_size=1, max_size=20)
READINGS = st.sampled_from(["default", "literal"])
TESTS = ", A?@X, AB?@Y, ?@X"


@given(TRIALS, READINGS)
def test_predictions_and_situations_are_probabilities_whatever_the_names(trials, reading):
    brain, design = Situation(reading=reading), " ".join(trials) + TESTS
    values = predictions(brain, design)
    assert all(0 <= value <= 1 for value in values)
    assert "+" in design or not any(values)
    assert predictions(brain, design.translate(str.maketrans("ABXY", "BAYX")), "Q") == approx(
        values
    )
    q = insides(brain, design)["situation probability"].values()
    assert min(q) >= 0 and sum(q) == approx(1)


@given(TRIALS, READINGS)
def test_a_blind_rat_lives_in_one_box(trials, reading):
    design = " ".join(trials) + TESTS
    one_box = predictions(Situation(reading=reading), design.replace("Y", "X"))
    assert predictions(Situation(reading=reading, context_blind=True), design) == approx(one_box)
    if reading == "default":
        lesioned = design.replace("X", "X!").replace("Y", "Y!")
        assert predictions(Situation(), lesioned) == approx(one_box)


@given(TRIALS, TRIAL)
def test_order_is_nothing_size_scales_and_outcomes_push_one_way(trials, extra):
    design, brain = " ".join(trials), Situation()
    values = probes(brain, design + TESTS)
    assert probes(brain, " ".join(sorted(trials)) + TESTS) == approx(values)
    halved = design.replace("+0.5", "+0.25").replace("+1", "+0.5")
    assert [2 * value for value in probes(brain, halved + TESTS)] == approx(values)
    assert (values[0] > 0) == any("A" in trial and "+" in trial for trial in trials)
    assert probes(brain, f"{design} A+@X{TESTS}")[0] > values[0]
    if "-" in extra:
        after = probes(brain, f"{design} {extra}{TESTS}")
        assert all(new <= old + 1e-12 for new, old in zip(after, values, strict=True))


@pytest.mark.parametrize("design", ["30 A+@X", "30 A+"])
def test_acquisition_has_its_closed_form(design):
    assert predictions(Situation(), design) == approx([8 * n / (8 * n + 5) for n in range(30)])


def test_renewal_returns_when_inactivation_ends():
    design = "10 A+@X!, 10 A-@Y!, A?@X!, A?@Y!, A?@X, A?@Y"
    assert probes(Situation(), design) == approx([0.381, 0.381, 0.464, 0.316], abs=5e-4)


def test_situations_are_labelled_as_trials():
    q = insides(Situation(), "20 A-@X, 40 A+@X, A?@X")["situation probability"]
    assert q["A+@X"] == approx(0.604, abs=5e-4) and list(q) == ["A-@X", "A+@X", "-@X"]
    q = insides(Situation(), "AB+, A+0.5, A?")["situation probability"]
    assert list(q) == ["A&B+", "A+(0.5)", "-"]


def test_a_us_above_one_is_refused():
    assert "has 2" in Situation().refusal(World(("A",), magnitudes=(1.0, 2.0)))
