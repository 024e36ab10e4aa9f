"""What is measured on each kind of data."""

from typing import NamedTuple

from bench.data.spec import Kind

#: Ranks are kept exactly down to this depth, which is the largest K.
DEPTH = 100

#: Raised whenever a change to the ranking or to the training loop moves results.
PROTOCOL_REVISION = 1


class Protocol(NamedTuple):
    views: tuple[str, ...]
    metrics: tuple[str, ...]
    ks: tuple[int, ...]
    headline_k: int
    """Epochs and settings are selected on validation recall at this K, over all candidates."""

    @property
    def measures(self) -> list[tuple[str, str, int]]:
        return [(view, metric, k) for view in self.views for metric in self.metrics for k in self.ks]


def protocol_for(kind: Kind) -> Protocol:
    if kind == "bundles":
        return Protocol(("all", "cold"), ("recall", "ndcg"), (10, 20), 20)
    return Protocol(("all",), ("recall", "ndcg", "ndcg_hits"), (10, 20, 50, 100), 100)
