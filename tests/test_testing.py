import numpy as np
import pytest
from attrs import frozen
from hypothesis import given, settings
from hypothesis import strategies as st

from vlab.brains.interface import World, total
from vlab.brains.registry import brain_class, brain_names
from vlab.errors import BrainError
from vlab.testing import History, check_brain, check_history


@pytest.mark.parametrize("name", brain_names())
@settings(max_examples=3)
@given(seed=st.integers(0, 2**32))
def test_every_brain_keeps_the_invariants(name, seed):
    check_brain(brain_class(name), seed)


@pytest.mark.parametrize("name", brain_names())
def test_every_brain_runs_or_refuses_the_barest_and_the_fullest_world(name):
    brain = brain_class(name)()
    for world in World(()), World(tuple(f"c{i}" for i in range(100)), ("X",)):
        if not (hasattr(brain, "refusal") and brain.refusal(world)):
            check_history(brain, History.random(world, rats=2, trials=4))


@frozen
class Sound:
    rate: float = 0.2
    impairment = None
    per_rat = True

    def start(self, world, keys):
        return np.zeros(len(keys))

    def predict(self, state, scene):
        return state.copy()

    def learn(self, state, scene, us):
        state += self.rate * (us - state)
        return state


def writes(self, state, scene, us):
    scene.stimuli[:] = 0
    return state


FAULTS = [
    ("predict", lambda _, v, scene: v[:, None], r"are_finite.*shape \(3, 1\)"),
    ("predict", lambda _, v, scene: v + np.nan, "are_finite.*nan"),
    ("predict", lambda _, v, scene: v + scene.cues[:, 0], r"cues \[\].*IndexError"),
    ("learn", lambda _, v, scene, us: None, "return state"),
    ("learn", writes, "only_read.*scene.stimuli"),
    ("start", lambda _, w, keys: np.random.default_rng().random(len(keys)), "runs_repeat"),
    ("predict", lambda _, v, scene: np.add(v, total(scene.cues), out=v) + 0, "teach_nothing"),
    ("predict", lambda _, v, scene: v, "not_foreseen"),
    ("learn", lambda _, v, scene, us: v + us.mean(), "independent"),
    ("learn", lambda self, v, scene, us: v + np.mean(self.rate), "may_vary"),
    ("learn", lambda _, v, scene, us: v + scene.impaired, "is_declared"),
    ("insides", lambda _, v, scene, us: {"weight": v}, "well_formed.*insides"),
    ("links", lambda _, v, world: [("A", "US", 1.0)], "well_formed.*links"),
    ("refusal", lambda _, world: "no", "refuses every world"),
]


def test_a_sound_brain_passes():
    check_brain(Sound())


@pytest.mark.parametrize(("method", "fault", "message"), FAULTS)
def test_a_broken_brain_is_told_which_invariant_it_breaks(method, fault, message):
    with pytest.raises(BrainError, match=message):
        check_brain(type("Broken", (Sound,), {method: fault})())
