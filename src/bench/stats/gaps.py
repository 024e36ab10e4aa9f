"""The interval of one model's mean, and the test of the gap between two models on one data set.

A *positive* is a held-out pair. It belongs to a query, for which a list is made, and names a candidate for that list.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from bench.stats import ALPHA

#: Smaller variances and degrees of freedom are rounding errors of zero.
_NO_VARIANCE, _NO_FREEDOM = 1e-24, 1e-9


class Sample(NamedTuple):
    """One model's results on one split."""

    values: np.ndarray
    """(seeds, queries) the metric."""
    terms: np.ndarray
    """(positives,) what each positive adds to the mean over queries, averaged over seeds."""
    deterministic: bool = False
    """Whether the model has no randomness, so that one seed is enough."""


class Residuals(NamedTuple):
    """A model's terms minus their share of its mean: summed for each query, summed for each candidate, and singly.

    They are linear in the terms, so the residuals of a gap are the difference of the two models' residuals.
    """

    by_query: np.ndarray
    by_candidate: np.ndarray
    each: np.ndarray

    def less(self, other: "Residuals") -> "Residuals":
        return Residuals(*map(np.subtract, self, other))

    @property
    def variance(self) -> float:
        """The variance of the mean over the users and targets that a split might have drawn."""
        by_query, by_candidate, each = (float(sums @ sums) for sums in self)
        return max(by_query, by_candidate, by_query + by_candidate - each)


class Clusters:
    """The positives of one or more splits, grouped by their query and by their candidate.

    A cold split draws targets, and one target can hold the positives of hundreds of users. So neither side's positives
    are independent, and the variance is clustered both ways (Cameron, Gelbach and Miller, JBES 2011).
    """

    def __init__(self, splits: Sequence[tuple[np.ndarray, np.ndarray]]) -> None:
        """Each split gives two (positives,) arrays, which number its queries and candidates alike in all splits."""
        self._sides = [np.concatenate(side) for side in zip(*splits, strict=True)]
        counts = [(np.bincount(queries), queries) for queries, _ in splits]
        self._weights = np.concatenate([1 / (own[ids] * np.count_nonzero(own) * len(splits)) for own, ids in counts])
        #: Degrees of freedom: Kish's effective number of clusters on the side that has fewer, minus 1.
        self.freedom = 1 / max(float(sums @ sums) for sums in self._sums(self._weights)) - 1

    def _sums(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        queries, candidates = self._sides
        return np.bincount(queries, values), np.bincount(candidates, values)

    def residuals(self, terms: np.ndarray) -> Residuals:
        each = terms - self._weights * terms.sum()
        return Residuals(*self._sums(each), each)


@dataclass(frozen=True)
class Gap:
    """The first model's mean minus the second's. What could not be computed is None, and `note` says why."""

    gap: float
    low: float | None = None
    high: float | None = None
    p_value: float | None = None
    p_seeds: float | None = None
    """The p-value of Welch's test on the means of the seeds alone."""
    effect_size: float | None = None
    """The gap in standard deviations of the per-query gaps."""
    note: str = ""

    def reversed(self) -> "Gap":
        low, high, effect = (None if value is None else -value for value in (self.high, self.low, self.effect_size))
        return replace(self, gap=-self.gap, low=low, high=high, effect_size=effect)


class _Variance(NamedTuple):
    value: float
    freedom: float

    @classmethod
    def of_mean(cls, values: np.ndarray) -> "_Variance":
        return cls(float(values.var(ddof=1)) / len(values), len(values) - 1)


class _TTest(NamedTuple):
    p_value: float
    half_width: float
    """Half the width of the 95% interval."""


def _t_test(mean: float, variances: Sequence[_Variance]) -> _TTest | None:
    """A two-sided test on the sum of the variances, with Satterthwaite's degrees of freedom. None if that sum is 0."""
    total = sum(variance.value for variance in variances)
    if total < _NO_VARIANCE:
        return None
    freedom = total**2 / sum(variance.value**2 / variance.freedom for variance in variances)
    error = total**0.5
    p_value = 2 * special.stdtr(freedom, -abs(mean) / error)
    return _TTest(float(p_value), float(special.stdtrit(freedom, 1 - ALPHA / 2) * error))


class Estimate:
    """One model's mean on one split, or pooled over several, with all that a test needs to know of that model.

    On one split there is one test. Its variance is that of the seeds plus the clustered variance of the positives.

    A pooled gap must pass two tests: one on the clustered variance of all splits' positives, and the paired t-test over
    the splits. The second covers the noise of training, so one seed for each split is enough. The gap gets the larger
    p-value and the wider interval.
    """

    def __init__(self, splits: Sequence[Sample], clusters: Clusters) -> None:
        self._pooled, self._trained = len(splits) > 1, not splits[0].deterministic
        self._per_query = np.concatenate([split.values.mean(0) for split in splits])
        seeds = [split.values.mean(1) for split in splits]
        #: The mean of each seed, or of each of several splits.
        self._runs = np.array([means.mean() for means in seeds]) if self._pooled else seeds[0]
        self._freedom = clusters.freedom
        self.residuals = clusters.residuals(np.concatenate([split.terms for split in splits]) / len(splits))

    def lead_over(self, other: "Estimate") -> Gap:
        """Both estimates must have been made with the same clusters."""
        gap = self._test([self, other], self.residuals.less(other.residuals))
        spread = float((self._per_query - other._per_query).std(ddof=1)) if gap.p_value is not None else 0
        return replace(gap, effect_size=gap.gap / spread) if spread**2 >= _NO_VARIANCE else gap

    def interval(self) -> tuple[float, float] | None:
        """The 95% interval of the mean, cut off at 0 and 1. None where a gap could not be tested either."""
        gap = self._test([self], self.residuals)
        return None if gap.low is None or gap.high is None else (max(gap.low, 0.0), min(gap.high, 1.0))

    def _test(self, sides: Sequence["Estimate"], residuals: Residuals) -> Gap:
        """Test the first side's mean, minus the second's if there is one, against zero."""
        gap = float(self._runs.mean() - sum(side._runs.mean() for side in sides[1:]))
        seeds = [] if self._pooled else [side._runs for side in sides if side._trained]
        if any(len(means) < 2 for means in seeds):
            return Gap(gap, note="not tested: one seed")
        if self._freedom < _NO_FREEDOM:
            return Gap(gap, note="not tested: one user or one target")
        over_seeds = list(map(_Variance.of_mean, seeds))
        attempts = [_t_test(gap, [*over_seeds, _Variance(residuals.variance, self._freedom)])]
        if self._pooled:
            attempts.append(_t_test(gap, [_Variance.of_mean(self._runs - sum(side._runs for side in sides[1:]))]))
        if not (tests := [test for test in attempts if test]):
            return Gap(gap, note="not tested: no variance")
        p_value, half = max(test.p_value for test in tests), max(test.half_width for test in tests)
        seeds_alone = _t_test(gap, over_seeds)
        return Gap(gap, gap - half, gap + half, p_value, seeds_alone.p_value if seeds_alone else None)


def seed_interval(means: np.ndarray) -> tuple[float, float] | None:
    """The 95% t-interval of a mean over seeds, for fixed queries. None for one seed."""
    if len(means) < 2:
        return None
    mean = float(means.mean())
    half = test.half_width if (test := _t_test(mean, [_Variance.of_mean(means)])) else 0.0
    return max(mean - half, 0.0), min(mean + half, 1.0)
