"""Train each rat to a criterion: `vlab run examples/criterion.py:criterion`."""

import vlab


@vlab.procedure(
    title="Renewal after training and extinction to a criterion",
    cues=["tone"],
    contexts=["A", "B"],
    groups=["ABA", "ABB"],
    phases=["training", "extinction", "test"],
    expect=[{"claim": "Fear returns in A", "high": {"group": "ABA"}, "low": {"group": "ABB"}}],
)
def criterion(rat):
    rat.begin("training", context="A")
    yield from until(rat, "tone+", lambda freezing: freezing > 60)
    yield rat.wait("1d")
    rat.begin("extinction", context="B")
    yield from until(rat, "tone-", lambda freezing: freezing < 15)
    yield rat.wait("1d")
    rat.begin("test", context="A" if rat.group == "ABA" else "B")
    yield rat.give("tone?")


def until(rat, trial, met, most=40):
    """Repeat a trial until two responses in a row meet the criterion."""
    streak = 0
    for _ in range(most):
        outcome = yield rat.give(trial)
        streak = streak + 1 if met(outcome.response.item()) else 0
        if streak == 2:
            return
