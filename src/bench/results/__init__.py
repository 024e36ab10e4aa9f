"""Results as data: records, result sets, and the leaderboards and tests that follow from them.

It may import `stats`, the tasks and metrics of `evaluation`, and the data packages. It imports no torch, no model and
no plan, so that results open without the code that made them.
"""
