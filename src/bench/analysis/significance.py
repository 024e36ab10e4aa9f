"""One test for each pair of models, with Holm's correction within its family.

The pairs of one focus model on a track are a family, and all other pairs on that track are another.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from bench.analysis.results import Results
from bench.analysis.rows import Row
from bench.analysis.statistics import ALPHA, Estimate, Gap, holm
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


def families(results: Results) -> dict[Row, list[Row]]:
    """For each focus row, all that it is compared with on its track, over all experiments that share that focus."""
    found: dict[Row, dict[Row, None]] = {}
    for grid in results.plan.grids:
        for track in grid.shown_tracks:
            rows = results.of(grid, track)
            for focus in (row for row in rows if row.name == grid.focus):
                found.setdefault(focus, {}).update(dict.fromkeys(row for row in rows if row is not focus))
    return {focus: list(others) for focus, others in found.items()}


def compare_pairs(
    estimates: Mapping[Row, Estimate | None],
    measure: Measure,
    focuses: Mapping[Row, Sequence[Row]],
    contenders: Sequence[Row],
) -> dict[tuple[Row, Row], Comparison]:
    """Each focus with its family and every pair of contenders, in both orders.

    A pair belongs to the first family that has it.
    """
    tests: dict[tuple[Row, Row], Comparison] = {}

    def lead(first: Row, second: Row) -> Gap:
        if (own := estimates[first]) and (theirs := estimates[second]):
            return own.lead_over(theirs)
        gap = first.run_means(measure).mean() - second.run_means(measure).mean()
        ran = all(single.records for row in (first, second) for single in row.singles)
        cause = "a record has only the means" if ran else "a split has no finished run"
        return Gap(float(gap), note=f"not tested: {cause}")

    stated = [[(focus, other) for other in others] for focus, others in focuses.items()]
    for family in [*stated, list(combinations(contenders, 2))]:
        pairs = [pair for pair in family if pair not in tests and all(row in estimates for row in pair)]
        gaps = [lead(*pair) for pair in pairs]
        for (first, second), gap, p_holm in zip(pairs, gaps, holm([gap.p_value for gap in gaps]), strict=True):
            tests[first, second] = Comparison(first, second, measure, gap, p_holm)
            tests[second, first] = tests[first, second].reversed()
    return tests
