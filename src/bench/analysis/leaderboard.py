"""Each model's value, interval and place on each track, and the test of each pair. All that shows one reads it here."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from bench.analysis.results import Results
from bench.analysis.rows import Row, by_score
from bench.analysis.significance import Comparison, compare_pairs, families
from bench.evaluation.task import Measure
from bench.study.tracks import Track


class Standing:
    """The named models of one track in one measure."""

    def __init__(self, results: Results, track: Track, measure: Measure, focuses: Mapping[Row, Sequence[Row]]) -> None:
        self.track, self.measure = track, measure
        valued, contenders = [row for row in results.on(track) if row.has(measure)], results.contenders(track)
        clusters = next(filter(None, (row.clusters(measure) for row in valued)), None)
        unsorted = {row: row.estimate(measure, clusters) for row in valued}
        self.values = {row: float(row.run_means(measure).mean()) for row in by_score(valued, measure)}
        #: The contenders that have a value, best first.
        self.rows = [row for row in self.values if row in contenders]
        estimates = {row: unsorted[row] for row in self.values}
        self.intervals = {row: estimate.interval() if estimate else None for row, estimate in estimates.items()}
        self.tests = compare_pairs(estimates, measure, focuses, self.rows)
        self.places = {row: self._place(row) for row in self.rows}
        sums = {
            row: np.concatenate([estimate.residuals.by_query, estimate.residuals.by_candidate])
            for row in self.rows
            if (estimate := estimates[row]) and estimate.residuals
        }
        self._covered = {row: index for index, row in enumerate(sums)}
        stacked = np.array(list(sums.values()))
        self._covariance = stacked @ stacked.T

    def above(self, first: Row, second: Row) -> bool:
        """Whether the first is significantly above the second."""
        test = self.tests.get((first, second))
        return bool(test and test.significant and test.gap.gap > 0)

    def _place(self, row: Row) -> int | None:
        """None for a row that no test can judge: with one seed, any model would be first."""
        higher = self.rows[: self.rows.index(row)]
        judged = self.intervals[row] or any(self.tests[other, row].p_holm is not None for other in higher)
        return 1 + sum(self.above(other, row) for other in higher) if judged else None

    @property
    def pairs(self) -> list[Comparison]:
        """Each pair once, with the higher mean first."""
        return [self.tests[pair] for pair in combinations(self.rows, 2)]

    def covariance(self, rows: Sequence[Row]) -> np.ndarray | None:
        """Of these rows' means, from the users and the targets that the split drew. None if that is not known."""
        if not all(row in self._covered for row in rows):
            return None
        indices = [self._covered[row] for row in rows]
        return self._covariance[np.ix_(indices, indices)]


class Leaderboard:
    """A study's standings, each computed when it is first asked for."""

    def __init__(self, results: Results) -> None:
        self.results, self.families = results, families(results)
        self._standings: dict[tuple[Track, Measure], Standing] = {}

    def standing(self, track: Track, measure: Measure) -> Standing:
        if (track, measure) not in self._standings:
            self._standings[track, measure] = Standing(self.results, track, measure, self.focuses(track))
        return self._standings[track, measure]

    def focuses(self, track: Track) -> dict[Row, list[Row]]:
        """The track's focus models, each with the rows of its family."""
        return {focus: others for focus, others in self.families.items() if focus.track is track}

    @property
    def tracks(self) -> list[Track]:
        return list(dict.fromkeys(track for grid in self.results.plan.grids for track in grid.shown_tracks))

    def at_selection(self, track: Track) -> list[Measure]:
        """The selecting metric and K, in each view."""
        return [self.results.headline(track)._replace(candidates=view) for view in track.task.views]

    def standings(self, track: Track) -> list[Standing]:
        """In each of the track's measures in which a model has a value."""
        measures = dict.fromkeys([*self.results.measures(track), *self.at_selection(track)])
        return [standing for measure in measures if (standing := self.standing(track, measure)).rows]

    def against_family(self, focus: Row, measure: Measure) -> Iterator[Comparison]:
        tests = self.standing(focus.track, measure).tests
        return (tests[focus, other] for other in self.families[focus] if (focus, other) in tests)
