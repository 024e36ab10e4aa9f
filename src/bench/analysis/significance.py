"""One test for each pair of models, with Holm's correction within its family.

The pairs of one focus model on a track are a family, and all other pairs on that track are another.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations

from bench.analysis.results import Results
from bench.analysis.rows import Row
from bench.analysis.statistics import ALPHA, Gap, holm
from bench.evaluation.task import Measure


@dataclass(frozen=True)
class Comparison:
    focus: Row
    other: Row
    measure: Measure
    gap: Gap
    p_holm: float | None

    @property
    def significant(self) -> bool:
        return self.p_holm is not None and self.p_holm < ALPHA

    def reversed(self) -> "Comparison":
        return Comparison(self.other, self.focus, self.measure, self.gap.reversed(), self.p_holm)


Comparisons = dict[tuple[Row, Row, Measure], Comparison]


def families(results: Results) -> dict[Row, list[Row]]:
    """For each focus row, all that it is compared with on its track, over all experiments that share that focus."""
    found: dict[Row, dict[Row, None]] = {}
    for grid in results.plan.grids:
        for track in grid.shown_tracks:
            rows = results.of(grid, track)
            for focus in (row for row in rows if row.name == grid.focus):
                found.setdefault(focus, {}).update(dict.fromkeys(row for row in rows if row is not focus))
    return {focus: list(others) for focus, others in found.items()}


def _answer(pairs: Iterable[tuple[Row, Row]], measure: Measure, earlier: Comparisons) -> Comparisons:
    """A test for each of these pairs on one track. Those that `earlier` lacks, in either order, form a new family."""
    keys = [(first, second, measure) for first, second in pairs if first.has(measure) and second.has(measure)]
    known = earlier | {
        (other, focus, on): test.reversed() for (focus, other, on), test in earlier.items() if on == measure
    }
    if new := [key for key in keys if key not in known]:
        clusters = next(filter(None, (first.clusters(measure) for first, _, _ in new)), None)
        gaps = [first.gap(second, measure, clusters) for first, second, _ in new]
        for key, gap, p_holm in zip(new, gaps, holm([gap.p_value for gap in gaps]), strict=True):
            known[key] = Comparison(*key, gap, p_holm)
    return {key: known[key] for key in keys}


def compare_all(results: Results) -> Comparisons:
    """Each focus row against the rows of its family, in every measure."""
    comparisons: Comparisons = {}
    for focus, others in families(results).items():
        for measure in results.measures(focus.track):
            comparisons |= _answer(((focus, row) for row in others), measure, comparisons)
    return comparisons


def compare_pairs(rows: Sequence[Row], measure: Measure, comparisons: Comparisons) -> Comparisons:
    """Each of a track's rows against each later one. A pair in `comparisons` keeps the answer that it has there."""
    return _answer(combinations(rows, 2), measure, comparisons)
