"""One test for each pair of models, corrected within the pair's family."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from bench.evaluation.task import Measure
from bench.results.rows import Row
from bench.stats.families import Corrected, correct
from bench.stats.gaps import Estimate, Gap

Pair = tuple[Row, Row]


@dataclass(frozen=True)
class Comparison:
    """The test of the lead of `focus` over `other`."""

    focus: Row
    other: Row
    measure: Measure
    gap: Gap
    corrected: Corrected

    @property
    def tested(self) -> bool:
        return self.gap.p_value is not None

    @property
    def significant(self) -> bool:
        return self.corrected.significant

    def reversed(self) -> "Comparison":
        return replace(self, focus=self.other, other=self.focus, gap=self.gap.reversed())


def compare_pairs(
    estimates: Mapping[Row, Estimate | None], measure: Measure, families: Iterable[Sequence[Pair]]
) -> dict[Pair, Comparison]:
    """The tests of all pairs of the families, in both orders. A pair is left out unless both rows have an entry."""

    def lead(first: Row, second: Row) -> Gap:
        if (own := estimates[first]) and (theirs := estimates[second]):
            return own.lead_over(theirs)
        gap = first.run_means(measure).mean() - second.run_means(measure).mean()
        ran = all(single.records for row in (first, second) for single in row.singles)
        cause = "a record has only the means" if ran else "a split has no finished run"
        return Gap(float(gap), note=f"not tested: {cause}")

    tests: dict[Pair, Comparison] = {}
    for family in families:
        pairs = [pair for pair in family if all(row in estimates for row in pair)]
        gaps = [lead(*pair) for pair in pairs]
        for (first, second), gap, corrected in zip(pairs, gaps, correct([gap.p_value for gap in gaps]), strict=True):
            tests[first, second] = Comparison(first, second, measure, gap, corrected)
            tests[second, first] = tests[first, second].reversed()
    return tests
