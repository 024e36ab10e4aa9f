"""Hyperparameter search: search spaces, the sampler that proposes trials, and the pruner that stops poor ones.

Of `bench`, this package may import only `storage`. Importing it must not load torch.
"""
