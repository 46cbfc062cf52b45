"""Speed of `crp` over the paper's 3000-particle filter, and RMSE against exact inference.

1,500 rats, each with its own order, go through `vlab.run` on one core with no table cached. Times
are CPU times, the best of a few runs in turn. "Filter" is the merged filter without the table.
"""

import time
from statistics import geometric_mean

import numpy as np

import vlab
from benchmarks.paper_filter import paper_filter
from vlab.brains.crp.brain import PARTICLES
from vlab.brains.crp.exact import group_table

RATS, YARDSTICK_RATS, REPEATS = 1500, 6, 3

# Each phase is a context and its trials.
DESIGNS = {
    "partial reinforcement": [("box", "40 A+, 40 A-")],
    "partial, then extinction": [("box", "20 A+, 20 A-"), ("other", "30 A-")],
    "discrimination": [("box", "50 AX+, 50 BX-")],
    "conditioned inhibition": [("box", "20 A+, 20 AX-, 20 B+")],
    "negative patterning": [("box", "20 A+, 20 B+, 40 AB-")],
    "biconditional": [("box", "20 AX+, 20 BY+, 20 AY-, 20 BX-")],
}
# The filter's worst case of this length. It is too large for a quick table.
HARDEST = {"patterning with empty trials": [("box", "20 A+, 20 B+, 20 AB-, 20 -")]}


def simulate(phases, rats=RATS, **params):
    """Return the trials, and the CPU seconds per rat."""
    text = "".join(f'[[phases]]\ncontext = "{box}"\ntrials = "{mix}"\n' for box, mix in phases)
    protocol, brain = vlab.protocol(text), vlab.brain("crp", **params)
    group_table.cache_clear()
    start = time.process_time()
    trials = vlab.run(protocol, brains=[brain], subjects=rats, seed=1, jobs=1).trials
    return trials, (time.process_time() - start) / rats


def yardstick(trials):
    """Run the paper's filter on the first rats. Return its predictions and CPU seconds per rat."""
    first = trials.filter(trials["subject"] <= YARDSTICK_RATS).sort("subject", "time")
    shown = [set(cues.split("&")) - {""} for cues in first["cues"]]
    cues = sorted(set().union(*shown))
    contexts, boxes = np.unique(first["context"].to_list(), return_inverse=True)
    present = [[cue in trial for cue in cues] for trial in shown]
    table = np.column_stack([first["us"].to_numpy() > 0, present, boxes])
    sizes = (*[2] * (1 + len(cues)), len(contexts))
    rng, start = np.random.default_rng(1), time.process_time()
    predictions = [paper_filter(rat, sizes, rng) for rat in np.split(table, YARDSTICK_RATS)]
    return np.concatenate(predictions), (time.process_time() - start) / YARDSTICK_RATS


def measure(phases):
    def predictions(trials):
        return trials.sort("subject", "time")["prediction"].to_numpy()

    def rmse(values):
        return float(np.sqrt(np.mean((values - truth[: len(values)]) ** 2)))

    exact = simulate(phases, inference="exact")[0]
    truth, times = predictions(exact), []
    for _ in range(REPEATS):
        runs = simulate(phases), yardstick(exact), simulate(phases, particles=PARTICLES["merged"])
        times.append([seconds for _, seconds in runs])
    default, paper, alone = np.min(times, axis=0).tolist()
    return {
        "speedup": paper / default,
        "rmse": rmse(predictions(runs[0][0])),
        "filter speedup": paper / alone,
        "filter rmse": rmse(predictions(runs[2][0])),
        "paper rmse": rmse(runs[1][0]),
    }


def summarise(table):
    return {
        column: (max if "rmse" in column else geometric_mean)([row[column] for row in table])
        for column in table[0]
        if column != "design"
    }


def rows():
    """Measure each design. A summary gives the geometric mean of speed and the largest error."""
    for params in ({}, {"particles": 8}):  # imports and compiles
        simulate([("box", "A+, B-")], 2, **params)
    usual = [{"design": name, **measure(phases)} for name, phases in DESIGNS.items()]
    hardest = [{"design": name, **measure(phases)} for name, phases in HARDEST.items()]
    return [
        *usual,
        {"design": "all of the above", **summarise(usual)},
        *hardest,
        {"design": "all, with that one", **summarise(usual + hardest)},
    ]
