"""A yoked control: `vlab run examples/yoked.py:yoked`."""

import vlab


@vlab.procedure(
    title="Freezing cancels the next shock, for the master and its yoked partner",
    cues=["tone"],
    groups=["master", "yoked"],
    phases=["omission", "test"],
    together=True,
)
def yoked(rats):
    master, partner = rats["master"], rats["yoked"]
    trial = "tone+"
    for _ in range(30):
        own = master.give(trial)
        yield own & partner.give(trial)  # the same trial at the same time
        trial = "tone-" if own.value.response.item() > 40 else "tone+"
    yield master.wait("1d")
    for rat in (master, partner):
        rat.begin("test")
    yield master.give("tone?") & partner.give("tone?")
