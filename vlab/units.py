"""The lab's units: a clock of whole seconds, and ages in postnatal days."""

DAY = 86_400
SECONDS = {"d": DAY, "h": 3_600, "min": 60, "s": 1}
ADULT_AGE = 90.0
MATURE_AGE = 22.0  # the hippocampus of a younger rat counts as impaired (Gershman et al. 2010)
