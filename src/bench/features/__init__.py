"""Encoders of content. Each is fitted on some targets, and can then transform any."""
