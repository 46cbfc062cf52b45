"""Run a brain on trials written in order: "5 A+@X, 3 (A+ AB-), A+0.5, A?"."""

import re

import numpy as np

from vlab.brains.interface import Scene, World
from vlab.draws import rat_keys

TRIAL = re.compile(r"([A-Z]*)([-+?])([\d.]*)(?:@(\w))?(!?)")  # "!" is a lesion on that trial


def written(design):
    for run in design.split(","):
        times, words = re.fullmatch(r"\s*(\d* )?\(?(.*?)\)?", run).groups()
        yield from [TRIAL.fullmatch(word).groups("") for word in words.split()] * int(times or 1)


def lived(brain, design, unused=""):
    """Yield the state and scene before each trial, and whether it is a probe."""
    trials = list(written(design))
    cues = sorted({cue for trial in trials for cue in trial[0]} | set(unused))
    world = World(tuple(cues), tuple(sorted({trial[3] for trial in trials} - {""})))
    state = brain.start(world, rat_keys(0, "test", [1]))
    for present, sign, size, context, lesion in trials:
        box = world.contexts.index(context) if context else -1
        scene = Scene.of(world, [[cue in present for cue in cues]], box, lesion=bool(lesion))
        yield state, scene, sign == "?"
        if sign != "?":
            state = brain.learn(state, scene, np.array([float(size or sign == "+")]))


def predictions(brain, design, unused=""):
    return [brain.predict(state, scene)[0] for state, scene, _ in lived(brain, design, unused)]


def probes(brain, design):
    return [brain.predict(state, scene)[0] for state, scene, probe in lived(brain, design) if probe]


def insides(brain, design):
    """Look inside on the last trial, which must be a probe."""
    *_, (state, scene, _) = lived(brain, design)
    return brain.insides(state, scene, None)
