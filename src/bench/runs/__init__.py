"""One run: its job, training loop, checkpoints and device, the store that it writes to, and the worker that does it.

It may import `results`, `evaluation`, `models` and the packages below those.
"""
