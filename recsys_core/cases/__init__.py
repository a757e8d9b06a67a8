"""Tasks, splits, eligibility and the batch of cases that every model reads."""
