"""The order of models over several data sets. docs/protocol.md gives the rules."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

import numpy as np

from bench.analysis.leaderboard import Standing
from bench.analysis.results import Results
from bench.analysis.rows import Row
from bench.stats.overall import mean_rank_intervals, mean_ranks, shares_of_best
from bench.stats.places import ranks
from bench.study.tracks import Track


@dataclass(frozen=True)
class Overall:
    """One model over several data sets."""

    rows: list[Row]
    """One for each data set."""
    values: list[float]
    """Its mean on each data set."""
    mean_rank: float
    interval: tuple[float, float]
    """The 95% interval of the mean rank, from resampling the data sets."""
    share_of_best: float
    """Its value over the best model's value, averaged over the data sets."""
    place: int
    """Its position by the mean rank."""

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


def overall_order(standings: Sequence[Standing], among: Container[str] | None = None) -> list[Overall]:
    """The models that have a place in every standing, by their mean rank among themselves. Rank 1 is best.

    With `among`, only the models with those names take part.
    """
    named = [{row.name: row for row in standing.places} for standing in standings]
    names = [name for name in named[0] if all(name in own for own in named) and (among is None or name in among)]
    if len(names) < 2:
        return []
    means = np.array([[s.values[own[name]] for name in names] for s, own in zip(standings, named, strict=True)])
    best = np.array([max(standing.values[row] for row in standing.places) for standing in standings])
    averages, intervals, shares = mean_ranks(means), mean_rank_intervals(means), shares_of_best(means, best)
    positions = ranks(-averages, "min")
    order = [
        Overall(
            rows=[own[name] for own in named],
            values=means[:, index].tolist(),
            mean_rank=float(averages[index]),
            interval=(float(intervals[index, 0]), float(intervals[index, 1])),
            share_of_best=float(shares[index]),
            place=int(positions[index]),
        )
        for index, name in enumerate(names)
    ]
    return sorted(order, key=lambda model: (model.place, -model.share_of_best))
