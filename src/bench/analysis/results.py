"""A study's records, laid out as its plan is. Runs that are missing or diverged are kept in view."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench.analysis.statistics import Clusters, Sample, own_interval
from bench.data.audit import Audit, require_same_data
from bench.data.catalog import find_split
from bench.data.spec import SplitSpec
from bench.errors import BenchError
from bench.evaluation.labels import Labels
from bench.evaluation.metrics import Ranks
from bench.evaluation.protocol import protocol_for
from bench.study.cells import Cell, Grid
from bench.study.plan import Plan
from bench.study.status import Status, job_status
from bench.training.record import Part, Record
from bench.training.tuning import best_trial

_METRIC_NAMES = {"recall": "Recall", "ndcg": "NDCG", "ndcg_hits": "NDCG-hits"}


class Measure(NamedTuple):
    candidates: str
    metric: str
    k: int

    def __str__(self) -> str:
        return f"{_METRIC_NAMES[self.metric]}@{self.k}"


def headline(split: SplitSpec, candidates: str = "all", metric: str = "recall") -> Measure:
    return Measure(candidates, metric, protocol_for(split.dataset.config.cold).headline_k)


@dataclass(eq=False)
class Row:
    """One cell's outcome."""

    cell: Cell
    part: Part
    records: dict[int, Record]
    """The finished runs, by seed."""
    problems: dict[int, Status]
    """The others."""
    labels: Labels | None
    """Those of its split, if they are stored."""
    _seed_means: dict[Measure, np.ndarray] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.cell.key.model

    @property
    def title(self) -> str:
        variant = self.cell.key.variant
        return (
            self.cell.title if variant == "main" or variant.startswith("split=") else f"{self.cell.title} ({variant})"
        )

    @property
    def seed_mark(self) -> str:
        """Marks a mean over fewer seeds than were planned."""
        return f"[{len(self.records)}/{len(self.cell.jobs)}]" if self.problems else ""

    @property
    def label(self) -> str:
        return f"{self.title} {self.seed_mark}".rstrip()

    def _ranks(self, measure: Measure) -> list[Ranks]:
        views = (record.ranks.get(self.part, {}).get(measure.candidates) for record in self.records.values())
        return list(filter(None, views))

    def has(self, measure: Measure) -> bool:
        return bool(self._ranks(measure))

    def sample(self, measure: Measure) -> Sample:
        """For a row that has the measure."""
        seeds, (_, metric, k) = self._ranks(measure), measure
        terms = np.mean([ranks.terms(metric, k) for ranks in seeds], 0)
        return Sample(np.stack([ranks.values(metric, k) for ranks in seeds]), terms, self.cell.deterministic)

    def clusters(self, measure: Measure) -> Clusters | None:
        """For a row that has the measure. They are the same for all rows of its split."""
        if self.labels is None:
            return None
        return Clusters(self._ranks(measure)[0].owners, self.labels.candidates[self.part, measure.candidates])

    def interval(self, measure: Measure) -> tuple[float, float] | None:
        """The 95% interval of the mean, over seeds, users and targets."""
        return own_interval(self.sample(measure), self.clusters(measure)) if self.has(measure) else None

    def seed_means(self, measure: Measure) -> np.ndarray:
        if measure not in self._seed_means:
            means = [ranks.values(measure.metric, measure.k).mean() for ranks in self._ranks(measure)]
            self._seed_means[measure] = np.array(means)
        return self._seed_means[measure]

    def mean(self, measure: Measure) -> float | None:
        means = self.seed_means(measure)
        return float(means.mean()) if len(means) else None


def by_score(rows: Iterable[Row], measure: Measure) -> list[Row]:
    """Those that have a value, best first."""
    return sorted((row for row in rows if row.has(measure)), key=lambda row: -row.seed_means(measure).mean())


class Results:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.study, store = plan, plan.study, plan.store
        self.part: Part = "validation" if plan.study.validation_only else "test"
        self._records = {job.key: Record.load(path) for job in plan.jobs if (path := store.record(job)).exists()}
        self.audits = {split.key: Audit.load(path) for split in plan.splits if (path := store.audit(split)).exists()}
        self.labels = {split.key: Labels.load(path) for split in plan.splits if (path := store.labels(split)).exists()}
        self.rows = {key: self._row(cell) for key, cell in plan.cells.items()}
        for split in plan.splits:
            require_same_data(split, self._data_digests(split))
        for row in self.rows.values():
            self._check_tuning(row)

    def _data_digests(self, split: SplitSpec) -> set[str]:
        """Of the split's records, audit and labels, and of its prepared data if that is here."""
        store = self.plan.store
        keys = [job.key for job in self.plan.jobs if job.split.key == split.key]
        digests = {self._records[key].data_digest for key in keys if key in self._records}
        digests |= {stored[split.key].digest for stored in (self.audits, self.labels) if split.key in stored}
        if store.reuse and store.has_split(split):
            digests.add(store.load_split(split).digest)
        return digests

    def _check_tuning(self, row: Row) -> None:
        """Two machines may choose differently in one search, and their records then have the same names."""
        job, trials = next(iter(row.cell.jobs.values())), self.trials(row)
        if job.search is None:
            return
        choices = [record.settings for record in row.records.values()]
        choices += [trials[best_trial(trials)].settings] if len(trials) == job.search.trials else []
        if any(job.settings_with(choice) != job.settings_with(choices[0]) for choice in choices):
            raise BenchError(
                f"the records of {row.name} on {row.cell.key.dataset} come from two tuning searches that chose "
                f"different settings. Keep the records under {Path(job.key).parent} from one folder only."
            )

    def _row(self, cell: Cell) -> Row:
        found = {seed: self._records.get(job.key) for seed, job in cell.jobs.items()}
        records = {seed: record for seed, record in found.items() if record and not record.divergence}
        problems = {seed: job_status(job, self.plan.store) for seed, job in cell.jobs.items() if seed not in records}
        return Row(cell, self.part, records, problems, self.labels.get(cell.split.key))

    def trials(self, row: Row) -> list[Record]:
        """The finished trials behind a row's settings."""
        trials = next(iter(row.cell.jobs.values())).trials
        return [self._records[trial.key] for trial in trials if trial.key in self._records]

    def on(self, split: SplitSpec, *, every: bool = False) -> list[Row]:
        """The named models on a split; with `every`, sweeps and untuned twins too."""
        rows = [row for row in self.rows.values() if row.cell.key[:2] == (split.dataset.name, split.label)]
        return rows if every else [row for row in rows if row.cell.key in self._named]

    @cached_property
    def _named(self) -> set[tuple[str, ...]]:
        return {cell.key for grid in self.plan.grids for cell in grid.cells}

    def of(self, grid: Grid, split: SplitSpec) -> list[Row]:
        """An experiment's rows on one split, then the study's reference models on it."""
        own = [self.rows[cell.key] for cell in grid.cells if cell.split.key == split.key]
        rows = dict.fromkeys([*own, *(row for row in self.on(split) if row.cell.reference)])
        return sorted(rows, key=lambda row: row.cell.reference and row.name != grid.focus)

    def split_title(self, split: SplitSpec) -> str:
        """Names the split unless it is the data set's default."""
        default = split.label == find_split(split.dataset).label
        return split.dataset.title if default else f"{split.dataset.title}, split {split.label}"

    @cached_property
    def first_splits(self) -> list[SplitSpec]:
        """One split for each data set."""
        first: dict[str, SplitSpec] = {}
        for split in self.plan.splits:
            first.setdefault(split.dataset.name, split)
        return list(first.values())
