"""Tasks, exact ranking, and the metrics computed from it."""
