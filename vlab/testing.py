"""The invariants that every brain must keep, to run on your own: `check_brain(MyBrain())`.

Each check puts a few rats through a seeded random history, in which they differ in cues, context,
outcome, clock, age and lesion, and raises a BrainError that says what went wrong.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from numbers import Real
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from vlab.brains.interface import Array, Node, Scene, World, refusal_of
from vlab.brains.params import declarations
from vlab.draws import Keys, rat_keys
from vlab.errors import BrainError, VlabError
from vlab.units import ADULT_AGE, DAY

WORLDS = (
    World(("A", "B", "C"), ("X", "Y"), magnitudes=(0.5, 1.0)),
    World(("A", "B")),
    World((), ("X", "Y")),
)
SCENE_ARRAYS = ("stimuli", "context", "time", "age", "lesion")


@attrs.frozen
class History:
    """What a squad goes through. Arrays are (trials, rats), and `cues` is (trials, rats, cues)."""

    world: World
    keys: Keys
    cues: Array
    context: np.ndarray
    time: np.ndarray
    age: Array
    lesion: np.ndarray
    us: Array

    @classmethod
    def random(cls, world: World, seed: int = 0, rats: int = 3, trials: int = 12) -> "History":
        rng, shape = np.random.default_rng(seed), (trials, rats)
        time = rng.choice([60, 140, DAY], shape).cumsum(axis=0)
        return cls(
            world,
            rat_keys(seed, "check", range(1, rats + 1)),
            cues=(rng.random((*shape, len(world.cues))) < 0.4).astype(float),
            context=rng.choice(range(len(world.contexts)) or [-1], shape),
            time=time,
            age=rng.choice([20.0, ADULT_AGE], rats) + time / DAY,
            lesion=rng.random(shape) < 0.25,
            us=rng.choice([0.0, *world.magnitudes], shape),
        )

    def alone(self, rat: int) -> "History":
        """Give one rat's history as a squad of one."""
        names = ("cues", "context", "time", "age", "lesion", "us")
        own = {name: getattr(self, name)[:, [rat]] for name in names}
        return attrs.evolve(self, keys=self.keys[[rat]], **own)

    def scene(self, trial: int) -> Scene:
        fields = self.cues, self.context, self.time, self.age, self.lesion
        return Scene.of(self.world, *(field[trial] for field in fields))

    def live(self, brain: Any) -> Iterator[tuple[Any, Scene, Array]]:
        """Yield each trial's state, scene and outcome, and then let the brain learn from it."""
        state = brain.start(self.world, self.keys.copy())
        for trial in range(len(self.us)):
            scene, us = self.scene(trial), self.us[trial].copy()
            yield state, scene, us
            state = brain.learn(state, scene, us)
            if state is None:
                raise BrainError("learn returned None. End it with `return state`.")

    def predictions(self, brain: Any) -> Array:
        """Return the brain's (trials, rats) predictions."""
        lived = self.live(brain)
        return np.array([np.array(brain.predict(state, scene)) for state, scene, _ in lived])


def predictions_are_finite(brain: Any, history: History) -> None:
    """A prediction is one finite number for each rat."""
    for trial, (state, scene, us) in enumerate(history.live(brain), 1):
        prediction = brain.predict(state, scene)
        if np.shape(prediction) != us.shape:
            raise BrainError(f"predict returned shape {np.shape(prediction)}, not {us.shape}.")
        if not np.isfinite(prediction).all():
            raise BrainError(f"predict returned {prediction} on trial {trial}.")


def scenes_are_only_read(brain: Any, history: History) -> None:
    """The scene and the outcome are left as they were."""
    state = brain.start(history.world, history.keys.copy())
    for trial, outcome in enumerate(history.us):
        scene, us, original = history.scene(trial), outcome.copy(), history.scene(trial)
        brain.predict(state, scene)
        state = brain.learn(state, scene, us)
        pairs = {f"scene.{n}": (getattr(scene, n), getattr(original, n)) for n in SCENE_ARRAYS}
        for name, (after, before) in {**pairs, "us": (us, outcome)}.items():
            if not np.array_equal(after, before):
                raise BrainError(f"{name} was changed on trial {trial + 1}. Work on a copy.")


def runs_repeat(brain: Any, history: History) -> None:
    """The same keys give the same results."""
    fix = "Keep all that changes in the state, and draw only from the keys (see vlab.draws)"
    _same(history.predictions(brain), history.predictions(brain), "on a second run", fix)


def probes_teach_nothing(brain: Any, history: History) -> None:
    """Predicting changes nothing."""
    probed = []
    for state, scene, _ in history.live(brain):
        brain.predict(state, attrs.evolve(scene, stimuli=_other_cues(scene)))
        brain.predict(state, scene)
        probed.append(np.array(brain.predict(state, scene)))
    _same(history.predictions(brain), probed, "after probes", "Change the state only in learn")


def outcomes_are_not_foreseen(brain: Any, history: History) -> None:
    """A prediction does not depend on its trial's outcome, or on later ones."""
    half = len(history.us) // 2
    changed = history.us.copy()
    changed[half:] = np.where(changed[half:] > 0, 0, max(history.world.magnitudes, default=0))
    # The array is kept as returned: one that learn overwrites would carry the outcome back.
    lived = attrs.evolve(history, us=changed).live(brain)
    kept = [brain.predict(state, scene) for state, scene, _ in lived]
    fix = "Return a new array from predict, not a part of the state"
    _same(history.predictions(brain)[: half + 1], kept[: half + 1], "with other outcomes", fix)


def rats_are_independent(brain: Any, history: History) -> None:
    """A rat is the same, to the last bit, alone or in a squad."""
    alone = [history.alone(rat).predictions(brain) for rat in range(len(history.keys))]
    fix = "Share nothing between rats, and add up with vlab.brains.interface.total"
    _same(history.predictions(brain), np.hstack(alone), "alone", fix)


def parameters_may_vary(brain: Any, history: History) -> None:
    """With `per_rat`, a parameter given for each rat acts as it does on that rat alone."""
    if not getattr(brain, "per_rat", False):
        return
    rats = range(len(history.keys))
    values: dict[str, Array] = {}
    for name, declared in declarations(brain).items():
        value = getattr(brain, name)
        if declared.kind in ("number", "per_stimulus") and isinstance(value, Real):
            varied = float(value) * np.linspace(1, 0.8, len(rats))
            with suppress(VlabError):  # it stays a plain number if these are out of range
                attrs.evolve(brain, **values, **{name: varied})
                values[name] = varied
    if not values:
        return
    own = [attrs.evolve(brain, **{k: float(v[rat]) for k, v in values.items()}) for rat in rats]
    alone = np.hstack([history.alone(rat).predictions(own[rat]) for rat in rats])
    fix = "Let each parameter be a (rats,) array, or set per_rat = False"
    _same(history.predictions(attrs.evolve(brain, **values)), alone, "with plain numbers", fix)


def impairment_is_declared(brain: Any, history: History) -> None:
    """With `impairment = None`, lesion and youth do nothing."""
    if getattr(brain, "impairment", "not stated") is None:
        age, lesion = np.full_like(history.age, ADULT_AGE), np.zeros_like(history.lesion)
        intact = attrs.evolve(history, age=age, lesion=lesion).predictions(brain)
        fix = "Say in `impairment` what they do"
        _same(history.predictions(brain), intact, "as an intact adult", fix)


def insides_are_well_formed(brain: Any, history: History) -> None:
    """Insides and links are finite numbers under names, and looking at them changes nothing."""
    history, watched = history.alone(0), []
    for trial, (state, scene, us) in enumerate(history.live(brain)):
        if hasattr(brain, "insides"):
            insides = brain.insides(state, scene, float(us[0]) if trial % 3 else None)
            if not _table_of(insides, lambda quantity: _table_of(quantity, _finite)):
                raise BrainError(f"insides returned {insides!r}, not {{name: {{label: number}}}}.")
        for link in brain.links(state, history.world) if hasattr(brain, "links") else ():
            match link:
                case (Node(), Node(), weight) if _finite(weight):
                    pass
                case _:
                    raise BrainError(f"links returned {link!r}, not (Node, Node, number).")
        watched.append(np.array(brain.predict(state, scene)))
    _same(history.predictions(brain), watched, "when watched", "Change the state only in learn")


INVARIANTS = (
    predictions_are_finite,
    scenes_are_only_read,
    runs_repeat,
    probes_teach_nothing,
    outcomes_are_not_foreseen,
    rats_are_independent,
    parameters_may_vary,
    impairment_is_declared,
    insides_are_well_formed,
)


def check_history(brain: Any, history: History) -> None:
    """Check every invariant on one history."""
    for invariant in INVARIANTS:
        try:
            invariant(brain, deepcopy(history))
        except Exception as error:
            how = error if isinstance(error, VlabError) else f"It raised {error!r}."
            world = history.world
            raise BrainError(
                f"{type(brain).__name__} fails {invariant.__name__} with cues {list(world.cues)} "
                f"and contexts {list(world.contexts)}. {invariant.__doc__} But: {how}"
            ) from error


def check_brain(brain: Any, seed: int = 0, worlds: Sequence[World] = WORLDS) -> None:
    """Raise a BrainError unless a brain, or its class, keeps every invariant.

    A world that it refuses is tried again with a US of size 1 only, and then left out.
    """
    brain = brain() if isinstance(brain, type) else brain
    plain = [attrs.evolve(w, magnitudes=(1.0,)) if refusal_of(brain, w) else w for w in worlds]
    accepted = [world for world in plain if not refusal_of(brain, world)]
    if not accepted:
        raise BrainError(f"{type(brain).__name__} refuses every world. Pass others as `worlds`.")
    for world in accepted:
        check_history(brain, History.random(world, seed))


def _same(expected: Array, actual: ArrayLike, when: str, fix: str) -> None:
    other = np.asarray(actual)
    for trial, rat in np.argwhere(expected != other):
        raise BrainError(
            f"rat {rat + 1} predicts {expected[trial, rat]} on trial {trial + 1}, and "
            f"{other[trial, rat]} {when}. {fix}."
        )


def _other_cues(scene: Scene) -> Array:
    stimuli = scene.stimuli.copy(order="F")
    stimuli[:, : len(scene.world.cues)] = 1 - scene.cues
    return stimuli


def _table_of(table: Any, fits: Callable[[Any], bool]) -> bool:
    return isinstance(table, Mapping) and all(
        isinstance(key, str) and fits(value) for key, value in table.items()
    )


def _finite(value: Any) -> bool:
    return isinstance(value, Real) and math.isfinite(value)
