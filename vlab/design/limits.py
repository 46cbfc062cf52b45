"""How large a protocol may be. Each limit is checked before anything is expanded."""

from vlab.units import DAY

TRIALS = 100_000  # for one rat
SUBJECTS = 10_000_000  # in one group
GROUPS = 1_000
PHASES = 1_000
GROUP_PHASES = 100_000  # groups times phases
STIMULI = 100  # cues, and contexts
DEPTH = 20
WAIT = 10_000 * DAY
US = 1_000_000
