"""Protocols: reading and checking an experiment's design. Nothing here imports NumPy."""
