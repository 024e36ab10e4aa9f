"""Exact ranking and the metrics computed from it."""
