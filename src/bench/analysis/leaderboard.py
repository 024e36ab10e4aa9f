"""Each model's value, interval and place on each track, and the test of each pair. All that shows one reads it here."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from bench.analysis.results import Results
from bench.analysis.rows import Row, by_score
from bench.analysis.significance import Comparison, compare_pairs
from bench.evaluation.task import Measure
from bench.stats.places import places
from bench.study.tracks import Track


class Standing:
    """The named models of one track in one measure, with their tests and places.

    All pairs of contenders are one family of tests. Each full model with its ablations is another.
    """

    def __init__(self, results: Results, track: Track, measure: Measure) -> None:
        self.track, self.measure = track, measure
        valued, contenders = by_score(results.on(track), measure), results.contenders(track)
        self.values = {row: float(row.run_means(measure).mean()) for row in valued}
        #: The contenders that have a value. Those with all of their runs come first, and in each group the best.
        self.rows = sorted((row for row in valued if row in contenders), key=lambda row: bool(row.problems))
        #: The contenders of which no run has finished.
        self.unfinished = [row for row in contenders if not row.records]
        clusters = next(filter(None, (row.clusters(measure) for row in valued)), None)
        estimates = {row: row.estimate(measure, clusters) for row in valued}
        self.intervals = {row: estimate.interval() if estimate else None for row, estimate in estimates.items()}
        self._pairs = list(combinations((row for row in valued if row in contenders), 2))
        ablations = [[(full, row) for row in rows] for full, rows in results.ablations(track).items()]
        self.tests = compare_pairs(estimates, measure, [self._pairs, *ablations])
        complete = [row for row in self.rows if not row.problems]
        above = np.array([[self.above(first, second) for second in complete] for first in complete], bool, ndmin=2)
        found = places(np.array([self.values[row] for row in complete]), above) if complete else []
        #: Best first. A model with a missing or diverged run has no place, since its mean covers only the other runs.
        self.places = dict(zip(complete, found, strict=True))

    def above(self, first: Row, second: Row) -> bool:
        """Whether the first is significantly above the second."""
        test = self.tests.get((first, second))
        return bool(test and test.significant and test.gap.gap > 0)

    @property
    def pairs(self) -> list[Comparison]:
        """Each pair of contenders once, with the higher mean first."""
        return [self.tests[pair] for pair in self._pairs]


class Leaderboard:
    """A study's standings, each computed when it is first asked for."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self._standings: dict[tuple[Track, Measure], Standing] = {}
        #: For each focus row, the rows that the report sets it against. This has no effect on any test.
        self.rivals: dict[Row, list[Row]] = {}
        for grid in results.plan.grids:
            for rows in (results.of(grid, track) for track in grid.shown_tracks):
                for focus in (row for row in rows if row.name == grid.focus):
                    known = self.rivals.setdefault(focus, [])
                    known += [row for row in rows if row is not focus and row not in known]

    def standing(self, track: Track, measure: Measure) -> Standing:
        if (track, measure) not in self._standings:
            self._standings[track, measure] = Standing(self.results, track, measure)
        return self._standings[track, measure]

    def focuses(self, track: Track) -> list[Row]:
        return [focus for focus in self.rivals if focus.track is track]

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

    def against_rivals(self, focus: Row, measure: Measure) -> Iterator[Comparison]:
        tests = self.standing(focus.track, measure).tests
        return (tests[focus, other] for other in self.rivals[focus] if (focus, other) in tests)
