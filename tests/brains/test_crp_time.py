"""`crp-time` and `song` against a sum over all histories, and the invariants of their filter."""

import copy
import math
import subprocess
import sys

import numpy as np
import pytest
from attrs import evolve
from crp_time_helpers import HOUR, WORLD, Trial, all_histories, scene_of, train
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from vlab.brains.crp_time import Song, TemporalCRP
from vlab.brains.crp_time.state import NEW, TRACE, TRIALS
from vlab.brains.interface import US, Node, Scene, World
from vlab.draws import rat_keys
from vlab.errors import VlabError

TWO = World(("A", "B"), ("X", "Y", "Z"))
MANY = 100_000


@st.composite
def histories(draw, longest=25, impaired=None):
    trials, time = [], 0
    for _ in range(draw(st.integers(1, longest))):
        time += draw(st.sampled_from([0, 180, 5 * HOUR, 23 * HOUR, 24 * HOUR, 720 * HOUR]))
        cues = draw(st.tuples(st.booleans(), st.booleans()))
        lesion = draw(st.integers(0, 4)) == 4 if impaired is None else impaired
        us = draw(st.sampled_from([0, 0, 1, 0.3]))
        trials.append(Trial(time, us, cues, draw(st.integers(0, 2)), lesion))
    return trials


brains = st.builds(
    TemporalCRP,
    alpha=st.floats(0.01, 5),
    decay=st.sampled_from([0, 0.01, 0.1, 0.2]),
    cause_floor=st.sampled_from([0, 0.1, 2]),
    trial_floor=st.sampled_from([0, 0.1]),
    feature_rule=st.sampled_from(["counts", "delta"]),
    us_start=st.floats(0.01, 0.9),
    rate_us=st.floats(0.1, 0.9),
    rate_no_us=st.floats(0.1, 0.9),
    rate_cue=st.floats(0.1, 0.9),
    use_context=st.booleans(),
    recent_outcome=st.booleans(),
    collapse_after=st.sampled_from([math.inf, 23]),
    particles=st.sampled_from([1, 7, 300]),
    max_causes=st.sampled_from([1, 2, 8]),
)


@pytest.mark.parametrize(
    ("brain", "expected"),
    [
        (TemporalCRP(), [0.5, 0.6594, 0.7436, 0.7747, 0.6410, 0.5433, 0.4998]),
        (TemporalCRP(recent_outcome=True), [0.5, 0.6560, 0.7426, 0.7779, 0.6432, 0.5411, 0.4899]),
        (Song(), [0.05, 0.3798, 0.6146, 0.5966, 0.3871, 0.2651, 0.2654]),
    ],
)
def test_the_oracle_and_the_filter_give_the_known_exact_values(brain, expected):
    hours = [0, 0.05, 0.1, 24.1, 24.15, 24.2, 744.2]
    trials = [Trial(round(hour * HOUR), index < 3) for index, hour in enumerate(hours)]
    assert_allclose(all_histories(brain, trials), expected, atol=5.1e-5)
    assert_allclose(train(brain, trials)[0][0], expected, atol=1e-3)


@given(brains, histories(longest=6))
def test_many_particles_give_the_sum_over_all_histories(brain, trials):
    exact = all_histories(brain, trials, TWO)
    found = train(evolve(brain, particles=MANY), trials, TWO)[0][0]
    assert_allclose(found[: len(exact)], exact, atol=2e-4)


@pytest.mark.parametrize("preset", [TemporalCRP, Song])
def test_thinning_is_right_on_average_where_few_histories_fit(preset):
    trials = [Trial(t * 2 * HOUR, t % 3 == 0, (t % 2, t % 3 == 0), t // 5) for t in range(8)]
    brain = preset(alpha=1.0, particles=30)
    found = train(brain, trials, TWO, rats=400)[0]
    assert found[:, -1].std() > 1e-4
    assert_allclose(found.mean(axis=0), all_histories(brain, trials, TWO), atol=1e-3)


def test_an_unlikely_split_survives_until_it_is_needed():
    # In a biconditional design with a small alpha, one cause leads for dozens of trials.
    kinds = [((1, 0, 1, 0), 1), ((1, 0, 0, 1), 0), ((0, 1, 1, 0), 0), ((0, 1, 0, 1), 1)]
    order = np.random.default_rng(3).permutation(72) % 4
    trials = [Trial(140 * t, kinds[k][1], kinds[k][0]) for t, k in enumerate(order)]
    world = World(tuple("ABXY"))
    reference = train(TemporalCRP(alpha=0.01, particles=30_000), trials, world, seed=9)[0]
    found = train(TemporalCRP(alpha=0.01), trials, world, rats=20)[0]
    assert abs(reference[0, -1] - 0.5) > 0.3
    assert np.sqrt(np.mean((found - reference) ** 2)) < 0.01


@given(brains, histories())
def test_predicting_changes_nothing_even_across_a_collapse(brain, trials):
    predictions, state = train(brain, trials, TWO)
    before = copy.deepcopy(state)
    scene = scene_of([trials[-1]._replace(time=trials[-1].time + 48 * HOUR)], TWO)
    assert 0 < brain.predict(state, scene)[0] < 1
    brain.insides(state, scene, 1.0)
    for old, new in zip(before, state, strict=True):
        assert_array_equal(old, new)
    assert_array_equal(train(brain, trials, TWO)[0], predictions)


@given(brains, histories())
def test_each_history_accounts_for_every_trial(brain, trials):
    state, most = brain.start(TWO, rat_keys(0, "all", [1])), 0
    for count, trial in enumerate(trials, 1):
        state = brain.learn(state, scene_of([trial], TWO), np.array([trial.us]))
        rows = slice(state.particles[0])
        members, used = state.members[0, rows], state.used[0, rows]
        causes = state.causes[0, members]
        assert_array_equal(causes[..., TRIALS].sum(axis=1), count)
        assert np.all((causes[..., TRACE] >= 0) & (causes[..., TRACE] <= causes[..., TRIALS]))
        assert_array_equal((members != NEW).sum(axis=1), used)
        assert used.max() <= max(1, most + (not trial.impaired))
        assert set(state.places[0, : state.live[0]]) == {NEW, *members.flat}
        most = used.max()


@given(brains, histories(), st.integers(-(10**9), 10**9), st.sampled_from([2, 8]))
def test_the_clock_has_no_origin_and_no_unit(brain, trials, shift, scale):
    moved = [trial._replace(time=trial.time * scale + shift) for trial in trials]
    slower = evolve(brain, decay=brain.decay / scale, collapse_after=brain.collapse_after * scale)
    assert_array_equal(train(slower, moved, TWO)[0], train(brain, trials, TWO)[0])


@given(histories())
def test_without_decay_time_is_irrelevant(trials):
    plain, at_once = TemporalCRP(decay=0, cause_floor=0), [t._replace(time=0) for t in trials]
    assert_array_equal(train(plain, trials, TWO)[0], train(plain, at_once, TWO)[0])


@given(brains, histories(impaired=True))
def test_a_rat_impaired_from_the_start_counts_shocks(brain, trials):
    predictions, state = train(evolve(brain, feature_rule="counts"), trials, TWO)
    shocks = np.cumsum([0] + [trial.us > 0 for trial in trials[:-1]])
    assert_allclose(predictions[0], (shocks + 1) / (np.arange(len(trials)) + 2))
    assert (state.particles[0], state.used[0, 0]) == (1, 1)


def test_youth_impairs_as_a_lesion_does():
    brain = TemporalCRP()
    state = brain.start(WORLD, rat_keys(0, "all", [1, 2, 3]))
    scene = Scene.of(WORLD, [[1]] * 3, 0, age=[21, 90, 22], lesion=[False, True, False])
    young, lesioned, weaned = brain.predict(brain.learn(state, scene, np.ones(3)), scene)
    assert young == lesioned == pytest.approx(2 / 3)
    assert weaned < 0.665


@given(brains, st.lists(histories(), min_size=3, max_size=3))
def test_a_rat_is_the_same_alone_and_among_rats_with_other_trials_and_parameters(brain, lives):
    varied = {
        "alpha": [0.1, 3, 0.5],
        "decay": [0, 0.1, 1],
        "collapse_after": [23, math.inf, 1],
        "us_start": [0.05, 0.5, 0.2],
        "rate_cue": [0.2, 0.1, 0.6],
    }
    keys = rat_keys(0, "all", [1, 2, 3])
    mixed = evolve(brain, **{name: np.array(values, float) for name, values in varied.items()})
    singles = [
        evolve(brain, **{n: values[rat] for n, values in varied.items()}) for rat in range(3)
    ]
    squad = mixed.start(TWO, keys)
    alone = [single.start(TWO, keys[[rat]]) for rat, single in enumerate(singles)]
    for trials in zip(*lives, strict=False):
        scene, us = scene_of(trials, TWO), np.array([trial.us for trial in trials])
        squad = mixed.learn(squad, scene, us)
        for rat, single in enumerate(singles):
            own = scene_of([trials[rat]], TWO)
            alone[rat] = single.learn(alone[rat], own, us[[rat]])
            assert single.predict(alone[rat], own)[0] == mixed.predict(squad, scene)[rat]


@pytest.mark.parametrize("preset", [TemporalCRP, Song])
@pytest.mark.parametrize("world", [World(()), World((), ("X", "Y")), World(("A",))])
def test_a_world_may_lack_cues_or_contexts(preset, world):
    cues, context = (1,) * len(world.cues), len(world.contexts) - 1
    trials = [Trial(180 * t, t < 3, cues, context) for t in range(5)]
    found = train(preset(particles=MANY), trials, world)[0][0]
    assert_allclose(found, all_histories(preset(), trials, world), atol=1e-4)


@pytest.mark.parametrize("preset", [TemporalCRP, Song])
@pytest.mark.parametrize("impaired", [False, True])
def test_the_most_surprising_trial_after_a_long_life_is_still_possible(preset, impaired):
    world = World(tuple(map(str, range(100))))
    trials = [Trial(t, 1, (1,) * 100, -1, impaired) for t in range(1500)]
    trials += [Trial(10**9 + t, 0, (0,) * 100, -1, impaired) for t in range(3)]
    predictions = train(preset(cause_floor=0), trials, world)[0][0]
    assert np.all((predictions > 0) & (predictions <= 1))
    assert predictions[-1] < predictions[1499]


def test_insides_weigh_the_old_cause_against_a_new_one():
    brain = TemporalCRP()
    state, scene = train(brain, [Trial(0, 1)])[1], scene_of([Trial(0, 0)])
    old, new = 1.1 * 2 / 3 * 2 / 4, 0.1 * 1 / 2 * 1 / 3  # prior weight, cue, context
    probe, omission = brain.insides(state, scene, None), brain.insides(state, scene, 0.0)
    assert probe["cause prior"] == pytest.approx({"cause 1": 11 / 12, "cause 2": 1 / 12})
    assert probe["cause probability"]["cause 2"] == pytest.approx(new / (old + new))
    assert omission["cause probability"]["cause 2"] == pytest.approx(new / (old * 2 / 3 + new))
    impaired = brain.insides(state, scene_of([Trial(0, 0, impaired=True)]), None)
    assert impaired["cause probability"] == {"cause 1": 1}


def test_links_show_a_training_cause_and_an_extinction_cause():
    trials = [Trial(180 * t, 1) for t in range(8)]
    trials += [Trial(24 * HOUR + 180 * t, 0, context=1) for t in range(18)]
    links = TemporalCRP().links(train(TemporalCRP(), trials)[1], WORLD)
    weights = {(cause.name, node): weight for cause, node, weight in links}
    assert weights["cause 1", US] == pytest.approx(9 / 10)
    assert weights["cause 2", US] == pytest.approx(1 / 20)
    assert weights["cause 2", Node("context", "Y")] == pytest.approx(19 / 21)
    assert {node.kind for _, node, _ in Song().links(train(Song(), trials)[1], WORLD)} == {
        "us",
        "cue",
    }


def test_notes_say_what_it_cannot_see():
    assert TemporalCRP().notes(WORLD) == []
    assert "size" in TemporalCRP().notes(World(("A",), magnitudes=(0.5, 1.0)))[0]
    assert "contexts" in Song().notes(WORLD)[0]


@pytest.mark.parametrize("bad", [{"alpha": 0}, {"collapse_after": -1}, {"feature_rule": "count"}])
def test_a_preset_checks_the_parameters_that_it_changes(bad):
    with pytest.raises(VlabError, match=next(iter(bad))):
        Song(**bad)


def test_making_the_brain_does_not_import_numba():
    code = "import sys, vlab.brains.crp_time as m; m.Song(); sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
