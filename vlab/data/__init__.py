"""Real animals: reading their scores into a table like a run's, and analysing it."""
