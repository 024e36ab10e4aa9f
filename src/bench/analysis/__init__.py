"""Aggregation, significance tests and the comparison with published numbers."""
