"""Reads users' folders and tables."""
