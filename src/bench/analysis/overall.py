"""The order of models over several data sets. docs/protocol.md gives the rules."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from bench.analysis.leaderboard import Standing
from bench.analysis.results import Results
from bench.analysis.rows import Row
from bench.analysis.statistics import ALPHA
from bench.study.tracks import Track

RESAMPLES = 2000


@dataclass(frozen=True)
class Overall:
    """One model over several data sets."""

    rows: list[Row]
    """One for each of them."""
    mean_rank: float
    interval: tuple[float, float] | None
    place: int | None

    @property
    def seconds(self) -> float | None:
        """Its training time on all of them together."""
        times = [seconds for row in self.rows if (seconds := row.seconds) is not None]
        return sum(times) if len(times) == len(self.rows) else None


def comparable_tracks(results: Results) -> list[list[Track]]:
    """The sets of two or more data sets over which an order means something.

    Such a set has cold targets, one kind of split, and either one kind of task or mostly the same models. Generated and
    real data never share one.
    """
    by_protocol: dict[tuple[str, bool], dict[tuple[str, str], Track]] = {}
    for track in results.main_tracks:
        split, method = track.split, track.split.method if track.split.method in ("folds", "time") else "single"
        if results.on(track) and (method == "time" or split.holdout in ("targets", "both")):
            alike = by_protocol.setdefault((method, track.dataset.generated), {})
            alike.setdefault((track.dataset.name, track.task.rank), track)
    found = []
    for tracks in by_protocol.values():
        by_task: dict[tuple[str, str], list[Track]] = {}
        for track in tracks.values():
            by_task.setdefault((track.task.kind, track.task.rank), []).append(track)
        names = [{row.name for row in results.contenders(track)} for track in tracks.values()]
        each_once = len({dataset for dataset, _ in tracks}) == len(tracks)
        if len(by_task) > 1 and each_once and 2 * len(set.intersection(*names)) > len(set.union(*names)):
            found.append(list(tracks.values()))
        found += [own for own in by_task.values() if len(own) > 1]
    return found


def overall_order(standings: Sequence[Standing]) -> list[Overall]:
    """The models that have a value in each standing, by their mean rank among themselves. Rank 1 is best."""
    named = [{row.name: row for row in standing.rows} for standing in standings]
    models = [[own[name] for own in named] for name in named[0] if all(name in own for own in named)]
    if len(models) < 2:
        return []
    values = np.array([[s.values[row] for s, row in zip(standings, rows, strict=True)] for rows in models])
    mean_ranks, bounds = _ranks(values.T).mean(0).tolist(), _rank_intervals(standings, models)
    order = []
    for index, (rows, mean_rank) in enumerate(zip(models, mean_ranks, strict=True)):
        judged = all(standing.places[row] for standing, row in zip(standings, rows, strict=True))
        place = 1 + sum(above(standings, other, rows) for other in models) if judged else None
        order.append(Overall(rows, mean_rank, bounds[index] if judged and bounds else None, place))
    return sorted(order, key=lambda model: (model.mean_rank, model.place or len(order)))


def _ranks(values: np.ndarray) -> np.ndarray:
    """Along the last axis. Values that differ by rounding alone are tied."""
    return stats.rankdata(-values.round(9), axis=-1)


def above(standings: Sequence[Standing], first: Sequence[Row], second: Sequence[Row]) -> bool:
    """By the pair's own tests: significantly above on at least half of the data sets, and below on none."""
    pairs = list(zip(standings, first, second, strict=True))
    wins = sum(standing.above(own, other) for standing, own, other in pairs)
    return 2 * wins >= len(pairs) and not any(standing.above(other, own) for standing, own, other in pairs)


def _rank_intervals(standings: Sequence[Standing], models: Sequence[Sequence[Row]]) -> list[tuple[float, float]]:
    """95% of the mean ranks when the data sets are drawn with replacement, and each one's values are resampled.

    Empty if a data set's values cannot be.
    """
    rng, ranks = np.random.default_rng(0), []
    for standing, rows in zip(standings, zip(*models, strict=True), strict=True):
        if (values := resampled_values(standing, rows, rng)) is None:
            return []
        ranks.append(_ranks(values))
    shape = RESAMPLES, len(standings)
    means = np.array(ranks)[rng.integers(len(standings), size=shape), rng.integers(RESAMPLES, size=shape)].mean(1)
    return [(low, high) for low, high in np.quantile(means, [ALPHA / 2, 1 - ALPHA / 2], axis=0).T.tolist()]


def resampled_values(standing: Standing, rows: Sequence[Row], rng: np.random.Generator) -> np.ndarray | None:
    """(resamples, rows) means over runs that are drawn with replacement, plus the noise of users and targets.

    That noise is what a standard normal multiplier on each user's and each target's residuals would give. It is drawn
    from their covariance, at a cost that does not grow with the data.
    """
    if (covariance := standing.covariance(rows)) is None:
        return None
    # The symmetric root is unique, so that every processor draws the same values. Equal models stay equal.
    variances, axes = np.linalg.eigh(covariance)
    root = axes * np.sqrt(np.where(variances > 1e-12 * variances.max(), variances, 0)) @ axes.T
    runs = [row.run_means(standing.measure) for row in rows]
    picks = {count: rng.integers(count, size=(RESAMPLES, count)) for count in sorted(set(map(len, runs)))}
    means = np.stack([own[picks[len(own)]].mean(1) for own in runs], axis=1)
    return means + rng.standard_normal(means.shape) @ root
