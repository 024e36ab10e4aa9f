"""Tests and intervals on the values of held-out pairs. docs/protocol.md gives the reasons for each choice."""

import gc
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special, stats
from statsmodels.stats.multitest import multipletests

ALPHA = 0.05
NO_LABELS = "not tested: the records lack their split's labels; add `--fetch` to `bench report` on this study"
_ONE_CLUSTER = "not tested: one user or one target"
_NO_VARIANCE, _NO_FREEDOM = 1e-24, 1e-9
#: An outlier is this many robust deviations from the median (Iglewicz and Hoaglin), and far enough to matter.
_OUTLIER_SCORE, _OUTLIER_SHARE, _OUTLIER_DISTANCE = 3.5, 0.10, 0.002


class Sample(NamedTuple):
    values: np.ndarray
    """(seeds, queries)"""
    terms: np.ndarray
    """(positives,) what each adds to the mean over queries, averaged over seeds."""
    deterministic: bool = False


class Residuals(NamedTuple):
    """A model's terms less their share of its mean. They are linear in the terms, so a pair's are a difference."""

    by_query: np.ndarray
    by_candidate: np.ndarray
    each: np.ndarray

    def less(self, other: "Residuals") -> "Residuals":
        return Residuals(*map(np.subtract, self, other))

    @property
    def variance(self) -> float:
        """Of the mean, over the users and targets that a split might have drawn."""
        by_query, by_candidate, each = (float(sums @ sums) for sums in self)
        return max(by_query, by_candidate, by_query + by_candidate - each)


class Clusters:
    """The positives of one or more splits, grouped by their query and by their candidate.

    A cold split draws targets, and one target can hold the positives of hundreds of users. So neither side's positives
    are independent, and the variance is clustered both ways (Cameron, Gelbach and Miller, JBES 2011).
    """

    def __init__(self, splits: Sequence[tuple[np.ndarray, np.ndarray]]) -> None:
        """For each split, the (positives,) labels from 0 of queries and candidates. A cluster spans the splits."""
        self._sides = [np.concatenate(side) for side in zip(*splits, strict=True)]
        counts = [(np.bincount(queries), queries) for queries, _ in splits]
        self._weights = np.concatenate([1 / (own[ids] * np.count_nonzero(own) * len(splits)) for own, ids in counts])
        #: How many equal clusters would weigh as much as those of the more uneven side, less one.
        self.freedom = 1 / max(float(sums @ sums) for sums in self._sums(self._weights)) - 1

    def _sums(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        queries, candidates = self._sides
        return np.bincount(queries, values), np.bincount(candidates, values)

    def residuals(self, terms: np.ndarray) -> Residuals:
        each = terms - self._weights * terms.sum()
        return Residuals(*self._sums(each), each)


@dataclass(frozen=True)
class Gap:
    """The first model's mean less the second's. What could not be computed is None, and `note` says why."""

    gap: float
    low: float | None = None
    high: float | None = None
    p_value: float | None = None
    p_seeds: float | None = None
    effect_size: float | None = None
    """The gap in standard deviations of the per-query gaps."""
    note: str = ""

    def reversed(self) -> "Gap":
        low, high, effect = (None if value is None else -value for value in (self.high, self.low, self.effect_size))
        return replace(self, gap=-self.gap, low=low, high=high, effect_size=effect)


def _variance_of_mean(values: np.ndarray) -> tuple[float, int]:
    """With its degrees of freedom."""
    return float(values.var(ddof=1)) / len(values), len(values) - 1


def _t_test(mean: float, variances: Sequence[tuple[float, float]]) -> tuple[float, float] | None:
    """The two-sided p-value and the 95% half-width, with Satterthwaite's degrees of freedom."""
    total = sum(variance for variance, _ in variances)
    if total < _NO_VARIANCE:
        return None
    freedom = total**2 / sum(variance**2 / degrees for variance, degrees in variances)
    error = total**0.5
    return float(2 * special.stdtr(freedom, -abs(mean) / error)), float(special.stdtrit(freedom, 1 - ALPHA / 2) * error)


class Estimate:
    """One model's mean on a track, with all that a test needs of that model alone.

    On one split, a test's variance is that of the seeds plus the clustered one of the paired positives. Over several,
    it is the clustered one of all their positives, or that of the mean over splits if that is larger. The latter also
    holds the noise of training, so one seed for each split is enough.
    """

    def __init__(self, splits: Sequence[Sample], clusters: Clusters | None) -> None:
        self._pooled, self._trained = len(splits) > 1, not splits[0].deterministic
        self._per_query = np.concatenate([split.values.mean(0) for split in splits])
        seeds = [split.values.mean(1) for split in splits]
        #: The mean of each seed, or of each of several splits.
        self._runs = np.array([means.mean() for means in seeds]) if self._pooled else seeds[0]
        self._freedom = clusters.freedom if clusters else 0
        terms = np.concatenate([split.terms for split in splits]) / len(splits)
        self.residuals = clusters.residuals(terms) if clusters else None

    def lead_over(self, other: "Estimate") -> Gap:
        residuals = self.residuals.less(other.residuals) if self.residuals and other.residuals else None
        gap = self._test([self, other], residuals)
        spread = float((self._per_query - other._per_query).std(ddof=1)) if gap.p_value is not None else 0
        return replace(gap, effect_size=gap.gap / spread) if spread**2 >= _NO_VARIANCE else gap

    def interval(self) -> tuple[float, float] | None:
        """The 95% interval of the mean, within the range of every metric. None where a gap could not be tested."""
        gap = self._test([self], self.residuals)
        return None if gap.low is None or gap.high is None else (max(gap.low, 0.0), min(gap.high, 1.0))

    def _test(self, sides: Sequence["Estimate"], residuals: Residuals | None) -> Gap:
        """Of the first side's mean, less the second's if there is one."""
        gap = float(self._runs.mean() - sum(side._runs.mean() for side in sides[1:]))
        trained = [] if self._pooled else [side._runs for side in sides if side._trained]
        if any(len(runs) < 2 for runs in trained):
            return Gap(gap, note="not tested: one seed")
        if residuals is None or self._freedom < _NO_FREEDOM:
            return Gap(gap, note=_ONE_CLUSTER if residuals else NO_LABELS)
        seeds, drawn = list(map(_variance_of_mean, trained)), (residuals.variance, self._freedom)
        if self._pooled:
            drawn = max(drawn, _variance_of_mean(self._runs - sum(side._runs for side in sides[1:])))
        if (test := _t_test(gap, [*seeds, drawn])) is None:
            return Gap(gap, note="not tested: no variance")
        (p_value, half), seeds_alone = test, _t_test(gap, seeds)
        return Gap(gap, gap - half, gap + half, p_value, seeds_alone[0] if seeds_alone else None)


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's adjusted p-values. What was not tested is not part of the family."""
    tested = [p for p in p_values if p is not None]
    gc.freeze()  # statsmodels collects garbage in each call, which takes 0.2 s once torch is loaded
    adjusted = iter(multipletests(tested, method="holm")[1].tolist() if tested else ())
    gc.unfreeze()
    return [None if p is None else next(adjusted) for p in p_values]


def seed_interval(means: np.ndarray) -> tuple[float, float] | None:
    """The 95% t-interval of a mean over seeds, for fixed queries. None for one seed."""
    if len(means) < 2:
        return None
    mean = float(means.mean())
    _, half = _t_test(mean, [_variance_of_mean(means)]) or (1.0, 0.0)
    return max(mean - half, 0.0), min(mean + half, 1.0)


def outliers(means: np.ndarray) -> list[int]:
    """The places of those among four or more runs that lie far from the others."""
    if len(means) < 4:
        return []
    median = float(np.median(means))
    deviation = float(np.median(abs(means - median)) / special.ndtri(0.75))
    far = max(_OUTLIER_SCORE * deviation, _OUTLIER_SHARE * median, _OUTLIER_DISTANCE)
    return np.flatnonzero(abs(means - median) > far).tolist()


@dataclass(frozen=True)
class Ranking:
    """Friedman's test over all models, and Nemenyi's for each pair. Rank 1 is best."""

    p_value: float
    mean_ranks: np.ndarray
    pairwise: np.ndarray


def friedman(means: np.ndarray) -> Ranking | None:
    """`means` is (splits, models). None if there are fewer than three of either, or if no two models differ."""
    if min(means.shape) < 3 or not np.ptp(means, axis=1).any():
        return None
    import scikit_posthocs  # slow to import, and aggregation does without it

    pairwise = scikit_posthocs.posthoc_nemenyi_friedman(means).to_numpy()
    return Ranking(float(stats.friedmanchisquare(*means.T).pvalue), stats.rankdata(-means, axis=1).mean(0), pairwise)
