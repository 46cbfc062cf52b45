"""The latent-cause model of Gershman, Blei & Niv (2010)."""

from vlab.brains.crp.brain import CRP

__all__ = ["CRP"]
