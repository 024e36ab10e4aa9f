"""Each model's value, interval and place on each track, and the test of each pair, as the rows of two files."""

from collections.abc import Iterator
from typing import Any

from bench.analysis.results import Results
from bench.analysis.rows import Row, by_score
from bench.analysis.significance import Comparisons, compare_pairs
from bench.evaluation.task import Measure

_WHERE = ("dataset", "split", "rank")
LEADERBOARD_COLUMNS = (*_WHERE, "model", *Measure._fields, "value", "low", "high", "place")
PAIR_COLUMNS = (
    *(*_WHERE, *Measure._fields, "model", "against"),
    *("gap", "gap_low", "gap_high", "p_value", "p_holm", "significant"),
)


class Leaderboard:
    def __init__(self, results: Results, comparisons: Comparisons) -> None:
        """A pair that `comparisons` has keeps that answer."""
        self.places: list[tuple[Any, ...]] = []
        self.pairs: list[tuple[Any, ...]] = []
        for track in dict.fromkeys(track for grid in results.plan.grids for track in grid.shown_tracks):
            where, selecting = (track.dataset.name, track.label, track.task.rank), results.headline(track)
            at_selection = [selecting._replace(candidates=view) for view in track.task.views]
            for measure in dict.fromkeys([*results.measures(track), *at_selection]):
                rows = by_score(results.on(track), measure)
                tests = compare_pairs(rows, measure, comparisons)
                self.places += ((*where, *place) for place in _places(rows, measure, tests))
                for test in tests.values() if measure in at_selection else ():
                    figures = test.gap.gap, test.gap.low, test.gap.high, test.gap.p_value, test.p_holm, test.significant
                    self.pairs.append((*where, *measure, test.focus.name, test.other.name, *figures))


def _places(rows: list[Row], measure: Measure, tests: Comparisons) -> Iterator[tuple[Any, ...]]:
    """`rows` are best first. One that no test can judge has no place: with one seed, any model would be first."""
    for position, row in enumerate(rows):
        above, interval = [tests[other, row, measure] for other in rows[:position]], row.interval(measure)
        judged = interval or any(test.p_holm is not None for test in above)
        place = 1 + sum(test.significant for test in above) if judged else None
        yield row.name, *measure, row.mean(measure), *(interval or (None, None)), place
