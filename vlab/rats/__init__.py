"""Rats: a brain with its parameters, an age, perhaps a lesion, and a way of responding."""
