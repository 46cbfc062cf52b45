"""Speed and accuracy of `crp-time`.

Each design has 70 trials, shuffled for each rat. Speed is CPU time per rat through `vlab.run` on
one core, against the paper's 3000-particle filter on the same trials. (That filter has no clock,
so it is a yardstick for speed only.) Error is against the same rats with 100,000 particles.
"""

import time
from typing import Any

import numpy as np
import polars as pl

import vlab
from benchmarks.paper_filter import paper_filter

RATS, CHECKED_RATS, YARDSTICK_RATS, MANY = 500, 12, 10, 100_000

# Phases are a day apart.
DESIGNS = {
    "partial reinforcement": ["35 A+, 35 A-"],
    "biconditional": ["18 AX+, 17 AY-, 17 BX-, 18 BY+"],
    "negative patterning": ["20 A+, 20 B+, 30 AB-"],
    "reversal": ["15 A+, 15 B-", "15 A-, 15 B+", "5 A-, 5 B-"],
    "relative validity": ["15 AX+, 15 BX-", "8 AX+, 7 AX-, 7 BX+, 8 BX-", "5 X-, 5 A-"],
    "occasion setting": ["12 AX+, 12 X-, 11 BY-, 11 Y+", "12 AY+, 12 BX-"],
}


def simulate(phases: list[str], rats: int, **params: Any) -> tuple[pl.DataFrame, float]:
    """Return the trials, in order of rat and time, and the CPU seconds per rat."""
    protocol = vlab.protocol("".join(f'[[phases]]\ntrials = "{trials}"\n' for trials in phases))
    brain = vlab.brain("crp-time", **params)
    start = time.process_time()
    trials = vlab.run(protocol, brains=[brain], subjects=rats, seed=1, jobs=1).trials
    seconds = time.process_time() - start
    return trials.sort("subject", "time"), seconds / rats


def yardstick(trials: pl.DataFrame) -> float:
    """Return the paper's filter's CPU seconds per rat."""
    names = pl.col("cues").cast(pl.String).str.split("&")
    cues = sorted({cue for row in trials["cues"].unique() for cue in row.split("&")})
    table = trials.filter(pl.col("subject") <= YARDSTICK_RATS).select(
        "us", *(names.list.contains(cue).alias(cue) for cue in cues), context=0
    )
    rats = np.split(table.cast(pl.Int64).to_numpy(), YARDSTICK_RATS)
    rng, start = np.random.default_rng(1), time.process_time()
    for rat in rats:
        paper_filter(rat, (*[2] * (1 + len(cues)), 1), rng)
    return (time.process_time() - start) / len(rats)


def rows() -> list[dict[str, Any]]:
    """Measure each design."""
    simulate(["A+"], 2)  # imports and compiles
    table = []
    for design, phases in DESIGNS.items():
        trials, seconds = simulate(phases, RATS)
        paper = yardstick(trials)
        reference = simulate(phases, CHECKED_RATS, particles=MANY)[0]["prediction"].to_numpy()
        errors = trials["prediction"].to_numpy()[: len(reference)] - reference
        speedup, rmse = paper / seconds, float(np.sqrt(np.mean(errors**2)))
        table.append(
            {
                "design": design,
                "ms a rat": seconds * 1e3,
                "paper ms a rat": paper * 1e3,
                "speedup": speedup,
                "rmse": rmse,
            }
        )
    return table
