"""The arithmetic of the leaderboard: arrays in, numbers out. It imports nothing else from `bench`.

docs/protocol.md gives the reasons for each method.
"""

#: The level of every test. Intervals cover 1 - ALPHA.
ALPHA = 0.05
