"""The brains' compiled inner loops. A brain imports its own when a rat starts, as numba is slow
to load. Each loops over rats one at a time, so a rat's numbers cannot depend on its squad.
"""
