"""A row is one model's outcome on one track: its finished records, and the values and tests that follow from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from bench.analysis.statistics import Clusters, Gap, Sample, compare, compare_over_splits, nothing_like
from bench.evaluation.labels import Labels
from bench.evaluation.metrics import Ranks
from bench.evaluation.task import Measure
from bench.runs.record import Part, Record
from bench.study.grid import Cell
from bench.study.status import Status
from bench.study.tracks import Track


@dataclass(eq=False)
class Row:
    cell: Cell
    track: Track
    part: Part
    records: dict[int, Record]
    """The finished runs, by seed."""
    problems: dict[int, Status]
    """The others."""
    labels: Labels | None
    """Those of its split, if they are stored."""
    _means: dict[Measure, np.ndarray] = field(default_factory=dict, init=False)
    _last_sample: tuple[Measure, Sample] | None = field(default=None, init=False)

    @property
    def name(self) -> str:
        return self.cell.key.model

    @property
    def variant(self) -> str:
        """Without what only names the split."""
        return "main" if self.cell.key.variant == f"split={self.cell.key.split}" else self.cell.key.variant

    @property
    def title(self) -> str:
        return self.cell.title if self.variant == "main" else f"{self.cell.title} ({self.variant})"

    @property
    def seed_mark(self) -> str:
        """Marks a mean over fewer runs than were planned."""
        return f"[{len(self.records)}/{len(self.records) + len(self.problems)}]" if self.problems else ""

    @property
    def label(self) -> str:
        return f"{self.title} {self.seed_mark}".rstrip()

    def _ranks(self, measure: Measure) -> list[Ranks]:
        """Of all finished runs, or of none: a mean over some of them would not be marked."""
        found = [ranks for record in self.records.values() if (ranks := record.ranks_for(self.part, measure))]
        return found if len(found) == len(self.records) else []

    def has(self, measure: Measure) -> bool:
        return bool(self._ranks(measure))

    def sample(self, measure: Measure) -> Sample:
        """For a row of one split that has the measure."""
        if self._last_sample is None or self._last_sample[0] != measure:
            seeds, (_, metric, k) = self._ranks(measure), measure
            values, terms = (
                np.stack([r.values(metric, k) for r in seeds]),
                np.mean([r.terms(metric, k) for r in seeds], 0),
            )
            self._last_sample = measure, Sample(values, terms, self.cell.deterministic)
        return self._last_sample[1]

    def positives(self, measure: Measure) -> tuple[np.ndarray, np.ndarray] | None:
        """For a row of one split that has the measure: each positive's query, and the label of its candidate."""
        if self.labels is None:
            return None
        ranks = self._ranks(measure)[0]
        return ranks.queries[ranks.owners], self.labels.candidates[self.track.task.rank, self.part, measure.candidates]

    def clusters(self, measure: Measure) -> Clusters | None:
        """For a row that has the measure. They are the same for all such rows of its track."""
        positives = self.positives(measure)
        return Clusters([positives]) if positives else None

    def gap(self, other: Self | None, measure: Measure, clusters: Clusters | None) -> Gap:
        """Its lead over another row of its track, or over a model that scores nothing. Both have the measure."""
        own = self.sample(measure)
        return compare(own, other.sample(measure) if other else nothing_like(own), clusters)

    def interval(self, measure: Measure) -> tuple[float, float] | None:
        """The 95% interval of the mean, over runs, users and targets."""
        gap = self.gap(None, measure, self.clusters(measure)) if self.has(measure) else Gap(0)
        return None if gap.low is None or gap.high is None else (gap.low, gap.high)

    def run_means(self, measure: Measure) -> np.ndarray:
        """The values of which `mean` is the mean: one for each seed, or for each split of a pooled row."""
        if measure not in self._means:
            self._means[measure] = np.array([r.values(measure.metric, measure.k).mean() for r in self._ranks(measure)])
        return self._means[measure]

    def mean(self, measure: Measure) -> float | None:
        means = self.run_means(measure)
        return float(means.mean()) if len(means) else None


class PooledRow(Row):
    """One model over several splits, each of which counts alike. Its runs are numbered in order."""

    def __init__(self, track: Track, members: Sequence[Row]) -> None:
        records = [record for row in members for record in row.records.values()]
        problems = [status for row in members for status in row.problems.values()]
        first = members[0]
        super().__init__(first.cell, track, first.part, dict(enumerate(records)), dict(enumerate(problems)), None)
        self.members = members

    def run_means(self, measure: Measure) -> np.ndarray:
        return np.array([row.mean(measure) for row in self.members if row.records and self.has(measure)])

    def clusters(self, measure: Measure) -> Clusters | None:
        """None also if the row lacks a split."""
        splits = [found for row in self.members if row.records and (found := row.positives(measure))]
        return Clusters(splits) if len(splits) == len(self.members) else None

    def gap(self, other: Self | None, measure: Measure, clusters: Clusters | None) -> Gap:
        if not all(row.records for row in [*self.members, *(other.members if other else ())]):
            lead = self.run_means(measure).mean() - (other.run_means(measure).mean() if other else 0)
            return Gap(float(lead), note="not tested: a split has no finished run")
        own = [row.sample(measure) for row in self.members]
        theirs = [row.sample(measure) for row in other.members] if other else list(map(nothing_like, own))
        return compare_over_splits(own, theirs, clusters)


def by_score(rows: Iterable[Row], measure: Measure) -> list[Row]:
    """Those that have a value, best first."""
    return sorted((row for row in rows if row.has(measure)), key=lambda row: -row.run_means(measure).mean())
