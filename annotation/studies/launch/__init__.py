"""Setting a study up, estimating its cost and watching it run."""
