"""The yardstick: the particle filter of Gershman, Blei & Niv (2010), in careful NumPy.

It runs one rat at a time, and is vectorised over particles.
"""

import numpy as np


def paper_filter(trials, sizes, rng, alpha=0.1, particles=3000):
    """Predict the US before each outcome.

    `trials` is an integer array with a row (US, 0 or 1 for each cue, context) for each trial, and
    `sizes` gives the number of values that each column can take.
    """
    sizes = np.asarray(sizes)
    columns = trials + (sizes.cumsum() - sizes)  # one column of `tally` for each value
    tally = np.zeros((particles, 4, sizes.sum()), np.int16)
    opened, everyone = np.zeros(particles, int), np.arange(particles)
    predictions = []
    for seen, observed in enumerate(columns):
        if opened.max() == tally.shape[1]:
            tally = np.pad(tally, [(0, 0), (0, 2), (0, 0)])

        # Draw from the prior: a point past the last cluster's share opens a new one.
        held = tally[..., 0] + tally[..., 1]
        points = rng.random((particles, 1)) * (seen + alpha)
        drawn = np.minimum((held.cumsum(axis=1) <= points).sum(axis=1), opened)

        own, size = tally[everyone, drawn], held[everyone, drawn]
        fits = (own[:, observed] + 1) / (size[:, None] + sizes)
        weights = fits[:, 1:].prod(axis=1)
        predictions.append(weights @ ((own[:, 1] + 1) / (size + 2)) / weights.sum())

        tally[everyone[:, None], drawn[:, None], observed] += 1
        ladder = (weights * fits[:, 0]).cumsum()
        parents = ladder.searchsorted(np.sort(rng.random(particles)) * ladder[-1])
        tally, opened = tally[parents], np.maximum(opened, drawn + 1)[parents]
    return np.array(predictions)
