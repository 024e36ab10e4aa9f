"""Each experiment's focus model against the other rows, with Holm's correction."""

from dataclasses import dataclass

from bench.analysis.results import Measure, Results, Row
from bench.analysis.statistics import ALPHA, Gap, compare, holm
from bench.evaluation.protocol import protocol_for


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


Comparisons = dict[tuple[Row, Row, Measure], Comparison]


def families(results: Results) -> dict[Row, list[Row]]:
    """For each focus row, all that it is compared with on its split, over all experiments that share that focus."""
    found: dict[Row, dict[Row, None]] = {}
    for grid in results.plan.grids:
        for split in grid.splits:
            rows = results.of(grid, split)
            for focus in (row for row in rows if row.name == grid.focus):
                found.setdefault(focus, {}).update(dict.fromkeys(row for row in rows if row is not focus))
    return {focus: list(others) for focus, others in found.items()}


def compare_all(results: Results) -> Comparisons:
    comparisons = {}
    for focus, others in families(results).items():
        for measure in map(Measure._make, protocol_for(focus.cell.split.dataset.config.cold).measures):
            if own := focus.sample(measure):
                gaps = {row: compare(own, sample) for row in others if (sample := row.sample(measure))}
                for (row, gap), p_holm in zip(gaps.items(), holm([gap.p_value for gap in gaps.values()]), strict=True):
                    comparisons[focus, row, measure] = Comparison(focus, row, measure, gap, p_holm)
    return comparisons
