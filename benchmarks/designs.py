"""Designs that grow along one dimension at a time. All are shuffled for each rat."""

import itertools


def design(rats=1000, trials=70, cues=3, groups=1, measure="freezing"):
    """A discrimination between neighbouring pairs of cues in one context, then a probe."""
    names = [f"cue{index}" for index in range(cues)]
    sorts = [f"{names[0]}+"]
    sorts += [f"{a}&{b}{'-+'[i % 2]}" for i, (a, b) in enumerate(itertools.pairwise(names))]
    each, extra = divmod(trials - 1, len(sorts))
    mix = ", ".join(f"{each + (index < extra)} {sort}" for index, sort in enumerate(sorts))
    return {
        "subjects": rats,
        "measure": measure,
        "cues": names,
        "groups": [f"group{index}" for index in range(groups)],
        "phases": [{"context": "box", "trials": mix}, {"trials": f"{names[1]}?"}],
        "expect": [{"high": {}, "low": 0.1}],
    }
