"""Theories of learning, one to a file, and the interface that they share."""
