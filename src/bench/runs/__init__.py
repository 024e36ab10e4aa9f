"""A run: its identity, its training loop and checkpoints, its device, its record, the store, and the worker."""
