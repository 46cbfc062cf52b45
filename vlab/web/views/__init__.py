"""The parts of the page, each with its actions, its jobs and its outputs."""
