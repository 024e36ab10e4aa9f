"""A trained run in use: its lists, targets that are new to it, and its fit on all pairs.

It may import `runs`, `evaluation`, `models` and the packages below those.
"""
