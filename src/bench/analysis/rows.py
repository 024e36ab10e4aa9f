"""A row is one model's outcome on one track: its finished records, and the values that follow from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from bench.evaluation.labels import Labels
from bench.evaluation.metrics import Ranks
from bench.evaluation.task import Measure
from bench.results.record import Part, Record
from bench.stats.gaps import Clusters, Estimate, Sample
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
    def singles(self) -> Sequence["Row"]:
        """The rows of one split that it is made of."""
        return [self]

    @property
    def selects(self) -> bool:
        """Whether validation picks its epoch or its settings."""
        return next(iter(self.cell.jobs.values())).selects

    @property
    def seconds(self) -> float | None:
        """The mean training time of its runs."""
        times = [record.seconds for record in self.records.values() if record.seconds is not None]
        return float(np.mean(times)) if times else None

    @property
    def on_gpu(self) -> bool:
        """Whether any of its runs was trained on one."""
        return any(record.on_gpu for record in self.records.values())

    @property
    def planned(self) -> int:
        """The number of its runs, finished or not."""
        return len(self.records) + len(self.problems)

    @property
    def seed_mark(self) -> str:
        """Marks a mean over fewer runs than were planned."""
        return f"[{len(self.records)}/{self.planned}]" if self.problems else ""

    @property
    def label(self) -> str:
        return f"{self.title} {self.seed_mark}".rstrip()

    def _ranks(self, measure: Measure) -> list[Ranks]:
        """Of all finished runs, or of none: a mean over some of them would not be marked."""
        found = [ranks for record in self.records.values() if (ranks := record.ranks_for(self.part, measure))]
        return found if len(found) == len(self.records) else []

    def has(self, measure: Measure) -> bool:
        return bool(self.records) and all(record.gives(self.part, measure) for record in self.records.values())

    def sample(self, measure: Measure) -> Sample:
        """For a row of one split that has the measure's ranks."""
        seeds, (_, metric, k) = self._ranks(measure), measure
        values = np.stack([ranks.values(metric, k) for ranks in seeds])
        self._means[measure] = values.mean(1)
        return Sample(values, np.mean([ranks.terms(metric, k) for ranks in seeds], 0), self.cell.deterministic)

    def positives(self, measure: Measure) -> tuple[np.ndarray, np.ndarray] | None:
        """For a row of one split that has the measure: each positive's query, and the label of its candidate."""
        if self.labels is None or not self._ranks(measure):
            return None
        ranks = self._ranks(measure)[0]
        return ranks.queries[ranks.owners], self.labels.candidates[self.track.task.rank, self.part, measure.candidates]

    def clusters(self, measure: Measure) -> Clusters | None:
        """For a row that has the measure. All such rows of a track have the same, or None if they lack a split."""
        splits = [found for row in self.singles if row.records and (found := row.positives(measure))]
        return Clusters(splits) if len(splits) == len(self.singles) else None

    def estimate(self, measure: Measure, clusters: Clusters | None) -> Estimate | None:
        """For a row that has the measure. None without clusters, or if a split has no finished run or only means."""
        if clusters is None or not all(row._ranks(measure) for row in self.singles):
            return None
        return Estimate([row.sample(measure) for row in self.singles], clusters)

    def interval(self, measure: Measure) -> tuple[float, float] | None:
        """The 95% interval of the mean, over runs, users and targets. A `Standing` has those of a whole track."""
        estimate = self.estimate(measure, self.clusters(measure)) if self.has(measure) else None
        return estimate.interval() if estimate else None

    def run_means(self, measure: Measure) -> np.ndarray:
        """The values of which `mean` is the mean: one for each seed, or for each split of a pooled row."""
        if measure not in self._means:
            records = self.records.values() if self.has(measure) else ()
            self._means[measure] = np.array([record.mean(self.part, measure) for record in records])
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
        self._members = members

    @property
    def singles(self) -> Sequence[Row]:
        return self._members

    def run_means(self, measure: Measure) -> np.ndarray:
        return np.array([row.mean(measure) for row in self._members if row.records and self.has(measure)])


def by_score(rows: Iterable[Row], measure: Measure) -> list[Row]:
    """Those that have a value, best first."""
    return sorted((row for row in rows if row.has(measure)), key=lambda row: -row.run_means(measure).mean())
