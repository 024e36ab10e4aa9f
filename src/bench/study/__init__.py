"""A study: from its config to the jobs that it needs, and from their records to its result set. It trains nothing.

It may import every other package. Only the command line and `bench.api` import it.
"""
