"""Reading real animals' scores into the table of trials that a run makes."""
