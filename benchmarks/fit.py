"""What a fit costs, and how well it recovers simulated brains.

python -m benchmarks.fit                         # the costs
python -m benchmarks.fit recovery                # about ten minutes
python -m benchmarks.fit recovery suppression 10 # another measure, and data sets for each brain
"""

import sys
import time

import polars as pl

import vlab
from benchmarks.timing import show
from vlab.brains.registry import CORE

RATS, TARGET_SECONDS = 80, 60

# Each truth is away from its brain's defaults, since those are among the search's starts.
TRUTHS = {
    "crp": {"alpha": 0.3},
    "situation": {"beta": 0.6, "baseline": 3.0},
    "rw": {"beta_on": 0.3, "beta_off": 0.15},
    "redish": {"learning_rate": 0.3, "threshold": 0.2},
}
RESPONSE = {"floor": 5, "ceiling": 70, "between_sd": 14, "within_sd": 17, "presses": 25}


def design(training="8 tone+", extinction="16 tone-", measure="freezing"):
    """A short renewal experiment in four groups."""
    tested = {"ABA": "A", "ABB": "B", "ABC": "C", "AAA": "A"}
    phases = [
        {"name": "training", "context": "A", "trials": training},
        {"name": "extinction", "context": {g: g[1] for g in tested}, "trials": extinction},
        {"name": "test", "context": tested, "trials": "4 tone-"},
    ]
    return {"cues": ["tone", "light"], "groups": [*tested], "measure": measure, "phases": phases}


def rows():
    """Time the four core brains on 80 rats, in seconds of one core."""
    cases = {
        "28 trials": design(),
        "74 trials": design("20 tone+", "50 tone-"),
        "28 trials, shuffled": design("4 tone+, 4 light-", "8 tone-, 8 light-"),
        "28 trials, suppression": design(measure="suppression"),
    }
    table = []
    for name, protocol in cases.items():
        trials = vlab.run(protocol, "rw", subjects=RATS // 4).trials
        vlab.fit(trials.head(28), protocol=protocol, intervals=False, starts=1)  # compiles
        seconds = []
        for options in ({"intervals": False}, {"folds": 0}):
            start = time.process_time()
            vlab.fit(trials, protocol=protocol, **options)
            seconds.append(time.process_time() - start)
        table.append(
            {
                "fit of four brains to 80 rats": name,
                "with cross-validation (s)": seconds[0],
                "target": f"at most {TARGET_SECONDS}",
                "with intervals instead (s)": seconds[1],
            }
        )
    return table


def recovery_rows(measure="freezing", replications=100):
    """Simulate 60 rats with `vlab.run`, then count right choices and intervals that cover."""
    protocol = design(measure=measure)
    for brain, params in TRUTHS.items():
        agent = vlab.brain(brain, response=RESPONSE, **params)
        truth = params | {f"response.{name}": value for name, value in RESPONSE.items()}
        rivals, right, fits = [name for name in CORE if name != brain], 0, []
        for seed in range(1, int(replications) + 1):
            trials = vlab.run(protocol, agent, subjects=15, seed=seed).trials
            own = vlab.fit(trials, brain, protocol=protocol, folds=0)
            others = vlab.fit(trials, rivals, protocol=protocol, folds=0, intervals=False)
            right += own.comparison()["bic"][0] < others.comparison()["bic"].min()
            fits.append(own.fits().filter(brain=brain))
        true = pl.col("parameter").replace_strict(truth, return_dtype=float)
        covered = (
            pl.concat(fits)
            .group_by("parameter", maintain_order=True)
            .agg(true.is_between("low", "high").sum().alias("times"))
        )
        counts = {name.removeprefix("response."): n for name, n in covered.iter_rows()}
        yield {
            "truth": brain,
            "data sets": replications,
            "chosen by BIC": right,
            "covered: brain": ", ".join(f"{name} {counts.pop(name)}" for name in params),
            **counts,
        }


if __name__ == "__main__":
    show(list(recovery_rows(*sys.argv[2:])) if sys.argv[1:2] == ["recovery"] else rows())
