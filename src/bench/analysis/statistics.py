"""Tests and intervals on per-query values. docs/protocol.md gives the reasons for each choice."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import stats

ALPHA = 0.05
BLOCKS = 20
_NO_VARIANCE = 1e-24


class Sample(NamedTuple):
    values: np.ndarray
    """(seeds, queries)"""
    deterministic: bool = False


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


def _variance_of_mean(values: np.ndarray) -> tuple[float, int]:
    """With its degrees of freedom."""
    return float(values.var(ddof=1)) / len(values), len(values) - 1


def _t_test(mean: float, variances: Sequence[tuple[float, int]]) -> tuple[float, float] | None:
    """The two-sided p-value and the 95% half-width, with Satterthwaite's degrees of freedom."""
    total = sum(variance for variance, _ in variances)
    if total < _NO_VARIANCE:
        return None
    freedom = total**2 / sum(variance**2 / degrees for variance, degrees in variances)
    error = total**0.5
    return float(2 * stats.t.sf(abs(mean) / error, freedom)), float(stats.t.isf(ALPHA / 2, freedom) * error)


def compare(first: Sample, second: Sample) -> Gap:
    """One t-test whose variance is that of the seeds plus that of the paired queries."""
    gaps = first.values.mean(0) - second.values.mean(0)
    gap, trained = float(gaps.mean()), [sample.values for sample in (first, second) if not sample.deterministic]
    if any(len(values) < 2 for values in trained):
        return Gap(gap, note="not tested: one seed")
    if len(gaps) < 2:
        return Gap(gap, note="not tested: one query")
    seeds = [_variance_of_mean(values.mean(1)) for values in trained]
    both, seeds_alone = _t_test(gap, [*seeds, _variance_of_mean(gaps)]), _t_test(gap, seeds)
    if both is None:
        return Gap(gap, note="not tested: no variance")
    spread = float(gaps.std(ddof=1))
    effect = gap / spread if spread**2 >= _NO_VARIANCE else None
    return Gap(gap, gap - both[1], gap + both[1], both[0], seeds_alone[0] if seeds_alone else None, effect)


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's adjusted p-values. What was not tested is not part of the family."""
    tested = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    running = 0.0
    for place, (p, index) in enumerate(tested):
        adjusted[index] = running = min(1.0, max(running, (len(tested) - place) * p))
    return adjusted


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


def friedman(samples: Sequence[Sample]) -> Ranking | str:
    """Blocks are the means over seeded groups of queries. Returns the reason if there can be no test."""
    if len(samples) < 3:
        return "not tested: fewer than three models"
    if any(len(sample.values) < 2 and not sample.deterministic for sample in samples):
        return "not tested: one seed"
    values = np.stack([sample.values.mean(0) for sample in samples], 1)
    if len(values) < BLOCKS:
        return f"not tested: fewer than {BLOCKS} queries"
    groups = np.array_split(np.random.RandomState(0).permutation(len(values)), BLOCKS)
    blocks = np.stack([values[group].mean(0) for group in groups])
    if not np.ptp(blocks, axis=1).any():
        return "not tested: no variance"
    import scikit_posthocs  # slow to import, and aggregation does without it

    pairwise = scikit_posthocs.posthoc_nemenyi_friedman(blocks).to_numpy()
    return Ranking(float(stats.friedmanchisquare(*blocks.T).pvalue), stats.rankdata(-blocks, axis=1).mean(0), pairwise)
