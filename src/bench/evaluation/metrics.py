"""Per-query metrics from the ranks of the positives."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bench.evaluation.protocol import DEPTH

#: Entry r is the discounted gain of hits at all of the ranks 1 to r.
_GAIN = np.concatenate([[0], np.cumsum(1 / np.log2(np.arange(2, DEPTH + 2)))])


@dataclass(frozen=True)
class Ranks:
    """Where each positive stands, query after query. Every per-query value up to K = 100 follows from it exactly."""

    queries: np.ndarray
    """(queries,) their ids, ascending."""
    counts: np.ndarray
    """(queries,) the positives of each."""
    above: np.ndarray
    """(positives,) candidates with a higher score, capped at the depth."""
    tied: np.ndarray
    """(positives,) candidates with the same score, itself included; 1 where `above` is at its cap."""

    @cached_property
    def owners(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.counts)), self.counts)

    def _per_query(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.owners, values, len(self.counts))

    def hits(self, k: int) -> np.ndarray:
        """(positives,) the chance of being in the top `k`, over all orders of tied candidates."""
        return np.clip(k - self.above.astype(int), 0, self.tied) / self.tied

    def values(self, metric: str, k: int) -> np.ndarray:
        """(queries,) `recall`, `ndcg` or `ndcg_hits` at `k`."""
        gains, ideal = self._gains(metric, k)
        return self._per_query(gains) / ideal

    def terms(self, metric: str, k: int) -> np.ndarray:
        """(positives,) what each adds to the metric's mean over queries."""
        gains, ideal = self._gains(metric, k)
        return gains / ideal[self.owners] / len(self.counts)

    def _gains(self, metric: str, k: int) -> tuple[np.ndarray, np.ndarray]:
        """What each positive earns, and what each query's sum of that is divided by."""
        if not 1 <= k <= DEPTH:
            raise ValueError(f"K must be from 1 to {DEPTH}, not {k}")
        if metric == "recall":
            return self.hits(k), self.counts
        if metric == "ndcg":
            above = self.above.astype(int)
            gains = (_GAIN[np.minimum(above + self.tied, k)] - _GAIN[np.minimum(above, k)]) / self.tied
            return gains, _GAIN[np.minimum(self.counts, k)]
        if metric == "ndcg_hits":
            above = np.minimum(self._shuffled, k)
            gains = _GAIN[np.minimum(above + 1, k)] - _GAIN[above]
            return gains, _GAIN[np.maximum(self._per_query(above < k).astype(int), 1)]
        raise ValueError(f"no metric is named {metric!r}")

    @cached_property
    def _shuffled(self) -> np.ndarray:
        """(positives,) candidates above each once ties are broken by a seeded shuffle."""
        above, rng = self.above.astype(int), np.random.RandomState(0)
        shared = np.flatnonzero(self.tied > 1)
        shared = shared[np.lexsort((above[shared], self.owners[shared]))]
        changes = np.flatnonzero(np.diff(self.owners[shared] * (DEPTH + 1) + above[shared])) + 1
        for group in np.split(shared, changes) if len(shared) else ():
            above[group] += rng.permutation(self.tied[group[0]])[: len(group)]
        return above
