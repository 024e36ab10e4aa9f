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


class Sample(NamedTuple):
    values: np.ndarray
    """(seeds, queries)"""
    terms: np.ndarray
    """(positives,) what each adds to the mean over queries, averaged over seeds."""
    deterministic: bool = False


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
        self.freedom = 1 / max(self._squared_sums(self._weights)) - 1

    def _squared_sums(self, values: np.ndarray) -> list[float]:
        return [float(np.square(np.bincount(side, values)).sum()) for side in self._sides]

    def variance(self, terms: np.ndarray) -> float:
        """Of the sum of `terms`, over the users and targets that a split might have drawn."""
        residuals = terms - self._weights * terms.sum()
        one_way = self._squared_sums(residuals)
        return max(*one_way, sum(one_way) - float(np.square(residuals).sum()))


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


def nothing_like(sample: Sample) -> Sample:
    """A model that scores nothing on the same queries. A model's own interval is that of its gap to this one."""
    return Sample(0 * sample.values[:1], 0 * sample.terms, deterministic=True)


def compare(first: Sample, second: Sample, clusters: Clusters | None) -> Gap:
    """One t-test whose variance is that of the seeds plus the clustered one of the paired positives."""
    gaps = first.values.mean(0) - second.values.mean(0)
    gap, trained = float(gaps.mean()), [sample.values for sample in (first, second) if not sample.deterministic]
    if any(len(values) < 2 for values in trained):
        return Gap(gap, note="not tested: one seed")
    if clusters is None or clusters.freedom < _NO_FREEDOM:
        return Gap(gap, note=_ONE_CLUSTER if clusters else NO_LABELS)
    seeds = [_variance_of_mean(values.mean(1)) for values in trained]
    drawn, seeds_alone = (clusters.variance(first.terms - second.terms), clusters.freedom), _t_test(gap, seeds)
    return _tested(gap, gaps, [*seeds, drawn], seeds_alone[0] if seeds_alone else None)


def compare_over_splits(first: Sequence[Sample], second: Sequence[Sample], clusters: Clusters | None) -> Gap:
    """A t-test of the mean gap over several splits.

    Its variance is the clustered one of all their positives, or that of the mean over splits if that is larger. The
    latter also holds the noise of training, so one seed for each split is enough.
    """
    pairs = list(zip(first, second, strict=True))
    gaps = [one.values.mean(0) - other.values.mean(0) for one, other in pairs]
    means = np.array([own.mean() for own in gaps])
    if clusters is None or clusters.freedom < _NO_FREEDOM:
        return Gap(float(means.mean()), note=_ONE_CLUSTER if clusters else NO_LABELS)
    terms = np.concatenate([one.terms - other.terms for one, other in pairs]) / len(pairs)
    variance = max((clusters.variance(terms), clusters.freedom), _variance_of_mean(means))
    return _tested(float(means.mean()), np.concatenate(gaps), [variance], None)


def _tested(gap: float, per_query: np.ndarray, variances: Sequence[tuple[float, float]], p_seeds: float | None) -> Gap:
    if (test := _t_test(gap, variances)) is None:
        return Gap(gap, note="not tested: no variance")
    (p_value, half), spread = test, float(per_query.std(ddof=1))
    return Gap(gap, gap - half, gap + half, p_value, p_seeds, gap / spread if spread**2 >= _NO_VARIANCE else None)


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
    return mean - half, mean + half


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
