"""The arithmetic of the leaderboard: arrays in, numbers out. It imports nothing else from `bench`.

docs/protocol.md gives the reasons for each method. Slow libraries are imported where they are called, since a study
loads this package each time it is planned.
"""

#: The level of every test. Intervals cover 1 - ALPHA.
ALPHA = 0.05
