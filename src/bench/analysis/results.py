"""A study's records, laid out as its plan is. Runs that are missing or diverged are kept in view."""

from functools import cached_property
from pathlib import Path

from bench.analysis.rows import PooledRow, Row
from bench.data.audit import Audit, require_same_data
from bench.data.spec import SplitSpec
from bench.errors import BenchError
from bench.evaluation.labels import Labels
from bench.evaluation.task import Measure
from bench.results.record import Part, Record
from bench.study.grid import Cell, Grid
from bench.study.plan import Plan
from bench.study.status import job_status
from bench.study.tracks import Track
from bench.tuning.sampler import best_trial


class Results:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.study, store = plan, plan.study, plan.store
        self.part: Part = "validation" if plan.study.validation_only else "test"
        self._records = {job.key: Record.load(path) for job in plan.jobs if (path := store.best_record(job))}
        self.audits = {split.key: Audit.load(path) for split in plan.splits if (path := store.audit(split)).exists()}
        self.labels = {split.key: Labels.load(path) for split in plan.splits if (path := store.labels(split)).exists()}
        self.rows = {key: self._row(cell) for key, cell in plan.cells.items()}
        self.pooled_rows = [row for track in plan.pools for row in self._pool(track)]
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
        return Row(cell, cell.track, self.part, records, problems, self.labels.get(cell.track.split.key))

    def trials(self, row: Row) -> list[Record]:
        """The finished trials behind a row's settings."""
        trials = next(iter(row.cell.jobs.values())).trials
        return [self._records[trial.key] for trial in trials if trial.key in self._records]

    def _pool(self, track: Track) -> list[PooledRow]:
        """A row for each model that is planned on all of the track's splits."""
        named = [{(row.name, row.variant): row for row in self.rows.values() if row.track is m} for m in track.members]
        return [PooledRow(track, [own[key] for own in named]) for key in named[0] if all(key in own for own in named)]

    def on(self, track: Track, *, every: bool = False) -> list[Row]:
        """The named models on a track; with `every`, sweeps and untuned twins too."""
        rows = [row for row in [*self.rows.values(), *self.pooled_rows] if row.track is track]
        return rows if every else [row for row in rows if row.variant == "main"]

    def find(self, track: Track, name: str, variant: str) -> Row | None:
        return next((row for row in self.on(track, every=True) if (row.name, row.variant) == (name, variant)), None)

    def _listed_in(self, grid: Grid, track: Track) -> list[Row]:
        named = {row.name: row for row in self.on(track)}
        return [named[cell.key.model] for cell in grid.cells if cell.track is track.first and cell.key.model in named]

    def of(self, grid: Grid, track: Track) -> list[Row]:
        """An experiment's rows on one track, and then the study's reference models on it.

        A table of ablations does without the reference models if a contest of all models shows them already.
        """
        contests = (other for other in self.plan.grids if other.contest and not other.experiment.ablation)
        alone = grid.experiment.ablation and any(track.first in contest.tracks for contest in contests)
        references = [] if alone else [row for row in self.contenders(track) if row.cell.reference]
        rows = self._listed_in(grid, track) + references
        return sorted(dict.fromkeys(rows), key=lambda row: row.cell.reference and row.name != grid.focus)

    def contenders(self, track: Track) -> list[Row]:
        """The named models on a track that compete for a place.

        Of an experiment of ablations only the full model does, since copies of a good model would push all others down.
        """
        competing: set[Row] = set()
        for grid in self.plan.grids:
            rows = self._listed_in(grid, track)
            full = [row for row in rows if grid.experiment.ablation and row.name == grid.focus]
            competing.update(full or rows)
        return [row for row in self.on(track) if row in competing]

    def ablations(self, track: Track) -> dict[Row, list[Row]]:
        """For each full model on a track, those of its ablations that are no contenders."""
        found: dict[Row, list[Row]] = {}
        contenders = self.contenders(track)
        for grid in (grid for grid in self.plan.grids if grid.experiment.ablation):
            rows = self._listed_in(grid, track)
            for full in (row for row in rows if row.name == grid.focus):
                known = found.setdefault(full, [])
                known += [row for row in rows if row not in contenders and row not in known]
        return found

    def has_view(self, track: Track, view: str) -> bool:
        """Whether the view has a positive in the part that is shown, as far as the stored labels tell."""
        labels = filter(None, (self.labels.get(member.split.key) for member in track.singles))
        return view in track.task.views and all(len(own.candidates[track.task.rank, self.part, view]) for own in labels)

    def selection(self, track: Track) -> Measure:
        """The measure that selects on this data, as far as the stored labels tell."""
        labels, task = self.labels.get(track.split.key), track.task
        return task.selection_among(labels.validation_candidates[task.rank]) if labels else task.select

    def headline(self, track: Track) -> Measure:
        """The measure that heads the findings: the one that selects, unless its view has nothing to show."""
        measure = self.selection(track)
        return measure if self.has_view(track, measure.candidates) else measure._replace(candidates="all")

    def deciding(self, track: Track) -> Measure:
        """The measure that may name a winner.

        Where every positive is cold, `all` rewards a model that merely pushes warm targets down. `cold` then decides.
        """
        measure = self.headline(track)
        return measure._replace(candidates="cold") if track.only_cold_positives else measure

    def measures(self, track: Track) -> list[Measure]:
        """Those in which models are tested."""
        return list(dict.fromkeys([*track.task.measures, self.headline(track), self.deciding(track)]))

    @cached_property
    def main_tracks(self) -> list[Track]:
        """Each experiment's track on each of its data sets. Splits that only serve a pool are not among them."""
        planned = {*self.plan.tracks, *self.plan.pools}
        return list(dict.fromkeys(track for grid in self.plan.grids for track in grid.tasks if track in planned))
