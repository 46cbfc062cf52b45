"""Latent causes with a clock: one algorithm, and its presets `crp-time` and `song`."""

from vlab.brains.crp_time.brain import Song, TemporalCRP

__all__ = ["Song", "TemporalCRP"]
