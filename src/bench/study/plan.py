"""Expands a study into cells and jobs, and refuses a faulty one before any job starts."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from bench.catalog import builtin_sources, find_dataset
from bench.data.spec import DatasetSpec, SplitSpec
from bench.errors import BenchError, unknown
from bench.evaluation.task import Task
from bench.models.registry import Entry
from bench.runs.job import Job
from bench.runs.store import STORE, Store
from bench.study.config import EVERY_MODEL, Experiment, Study, Sweep
from bench.study.grid import Cell, CellKey, Grid
from bench.study.outside import NOTE, outside_jobs
from bench.study.search import plan_search, tuning_for
from bench.study.settings import model_spec, resolve, resolve_backbone, study_registry
from bench.study.tracks import Track, Tracks, splits_of


class Plan:
    def __init__(self, study: Study, root: Path = STORE, report_folder: Path | None = None) -> None:
        self.study, self.registry = study, study_registry(study)
        self.report_folder = report_folder or Path("reports", study.study)
        self.store = Store(root, [Path(folder) for folder in study.reuse])
        self.cells: dict[CellKey, Cell] = {}
        self.declined: dict[tuple[str, str], str] = {}
        """For a data set and a model, why there is no run."""
        self._datasets: dict[str, DatasetSpec] = {}
        self._first_split: dict[str, str] = {}
        spelt_out = [experiment.spelt_out(self._serving(experiment)) for experiment in study.experiments]
        self._experiments = [experiment.focused_on(study.focus) for experiment in spelt_out]
        self._check_names()
        self.rules = [rule.model_copy(update={"datasets": self._names(rule.datasets)}) for rule in study.settings]
        self.tunings = [rule.model_copy(update={"datasets": self._names(rule.datasets)}) for rule in study.tuning]
        # All tracks come first: a job's task has the metrics and Ks of every experiment that shares it.
        tracks = Tracks()
        grids = [
            Grid(experiment, self._tasks(experiment, tracks), contest=given.focus is None)
            for experiment, given in zip(self._experiments, spelt_out, strict=True)
        ]
        self.grids = [grid for grid in map(self._fill, grids) if grid.cells or grid.sweeps]
        if not self.cells:
            reasons = "".join(f" {model} declines {data}: {why}." for (data, model), why in self.declined.items())
            raise BenchError(
                f"nothing to run: no experiment has one of these models on one of these data sets.{reasons}"
            )

    @cached_property
    def splits(self) -> list[SplitSpec]:
        return list({track.split.key: track.split for track in self.tracks}.values())

    @cached_property
    def tracks(self) -> list[Track]:
        """Those with a cell. None is pooled."""
        return list(dict.fromkeys(cell.track for cell in self.cells.values()))

    @cached_property
    def pools(self) -> list[Track]:
        """The pooled tracks."""
        tracks = (track for grid in self.grids for track in grid.tasks)
        return list(dict.fromkeys(track for track in tracks if track.members and track.first in self.tracks))

    @cached_property
    def runs(self) -> list[Job]:
        return list({job.key: job for cell in self.cells.values() for job in cell.jobs.values()}.values())

    @cached_property
    def searches(self) -> dict[str, list[Job]]:
        """The trials of each search, by `Job.search_key`."""
        return {key: job.trials for key, job in {job.search_key: job for job in self.runs if job.search}.items()}

    @cached_property
    def jobs(self) -> list[Job]:
        """The runs, with the trials and backbones that they build on."""
        fitted = [*self.runs, *(trial for trials in self.searches.values() for trial in trials)]
        return list({job.key: job for job in [*fitted, *(job.backbone for job in fitted if job.backbone)]}.values())

    @property
    def needed(self) -> list[Path]:
        """The records and audits without which the study is incomplete."""
        records = [self.store.record(job) for job in self.jobs if job.role != "backbone"]
        return [*records, *map(self.store.audit, self.splits)]

    @property
    def evidence(self) -> list[Path]:
        """All files that the study's results are made from."""
        return [*self.needed, *map(self.store.labels, self.splits)]

    def _dataset(self, reference: str) -> DatasetSpec:
        if reference not in self._datasets:
            spec = find_dataset(reference, self.study.data, self.study.sources)
            if any(other.name == spec.name and other != spec for other in self._datasets.values()):
                raise BenchError(f"two different data sets are named '{spec.name}'; name them under `data`")
            self._datasets[reference] = spec
        return self._datasets[reference]

    def _names(self, references: Iterable[str]) -> list[str]:
        """A folder may be named by its path, or by the name that it gets."""
        known = [spec.name for spec in self._datasets.values()]
        return [reference if reference in known else self._dataset(reference).name for reference in references]

    def _serving(self, experiment: Experiment) -> list[str]:
        """The models, without ablations, that serve one of its data sets."""
        kinds = {self._dataset(name).config.cold for name in experiment.datasets}
        return [name for name in self.registry.contenders if not all(map(self.registry[name].model.declines, kinds))]

    def _check_names(self) -> None:
        study, registry = self.study, self.registry
        datasets = [self._dataset(name).name for experiment in study.experiments for name in experiment.datasets]
        models = [
            name for e in self._experiments for name in [*e.rows, *(m for sweep in e.sweeps for m in sweep.models)]
        ]
        for name in study.outside:
            if name in registry.entries:
                raise BenchError(f"outside.{name}: two different models are named '{name}'")
        for name in models:
            if name not in study.outside:
                registry.ranked(name)
        if study.focus and all(experiment.focus != study.focus for experiment in self._experiments):
            raise BenchError(f"focus: no experiment compares models, so {study.focus} has none to join")
        for what, wanted, present in (
            ("data set", self._names(study.datasets), datasets),
            ("model", study.models, models),
        ):
            for name in wanted:
                if name not in present:
                    raise BenchError(f"the study {study.study} cannot be narrowed: {unknown(what, name, set(present))}")
        for rule in study.settings:
            for name in rule.models:
                fields = registry[name].model.Config.model_fields
                for key in rule.set:
                    if key not in fields:
                        raise BenchError(f"settings of {name}: {unknown('key', key, fields)}")
        for tuning in study.tuning:
            for name in [*(name for name in tuning.models if name != EVERY_MODEL), *tuning.spaces]:
                if not registry.ranked(name).space:
                    raise BenchError(f"tuning: {name} has no search space")
        for name in study.data:
            self._dataset(name)
        used = {file for spec in self._datasets.values() for file in spec.config.files.values()}
        for file in study.sources:
            if file not in used and file not in builtin_sources():
                raise BenchError(f"sources: {unknown('file', file, builtin_sources())}")
        for folder in self.store.reuse:
            if not (folder / "records").is_dir():
                raise BenchError(f"reuse: {folder} has no folder `records`")

    def _tasks(self, experiment: Experiment, tracks: Tracks) -> dict[Track, Task]:
        tasks, wanted = {}, self._names(self.study.datasets)
        for dataset in {self._dataset(name).name: self._dataset(name) for name in experiment.datasets}.values():
            if dataset.name in (wanted or [dataset.name]):
                splits = splits_of(experiment, dataset)
                tasks[tracks.add(experiment, splits)] = Task.of(splits[0], experiment)
        return tasks

    def _fill(self, grid: Grid) -> Grid:
        study, experiment = self.study, grid.experiment
        for track in (member for own in grid.tasks for member in own.singles):
            split, variant = track.split, self._variant(track.split)
            seeds = [split.seed] if split.method == "folds" else list(dict.fromkeys(study.seeds or experiment.seeds))
            for name in self._kept(experiment.rows, split.dataset):
                if name in study.outside:
                    grid.cells.append(self._outside_cell(name, track, variant, seeds))
                    continue
                entry = self.registry[name]
                grid.cells.append(self._cell(entry, track, variant, seeds))
                tuning = tuning_for(entry, split.dataset, self.tunings, self.rules)
                if tuning and tuning[0].untuned and variant == "main":
                    self._cell(entry, track, "untuned", seeds, tune=False)
            for sweep in experiment.sweeps:
                for value, cell in self._sweep(sweep, track, seeds):
                    grid.sweeps.setdefault(sweep.name, []).append((value, cell))
        return grid

    def _variant(self, split: SplitSpec) -> str:
        """Further released or random splits of a data set get a variant of their own, so that `main` names one."""
        if split.method in ("folds", "time"):
            return "main"
        first = self._first_split.setdefault(split.dataset.name, split.label)
        return "main" if first == split.label else f"split={split.label}"

    def _kept(self, names: Iterable[str], dataset: DatasetSpec) -> Iterator[str]:
        for name in names:
            if name not in (self.study.models or [name]):
                continue
            if name not in self.study.outside and (reason := self.registry[name].model.declines(dataset.config.cold)):
                self.declined[dataset.name, name] = reason
            else:
                yield name

    def _sweep(self, sweep: Sweep, track: Track, seeds: list[int]) -> Iterator[tuple[Any, Cell]]:
        for entry in map(self.registry.ranked, self._kept(sweep.models, track.dataset)):
            for value in sweep.values:
                yield value, self._cell(entry, track, f"{sweep.name}={value}", seeds, {sweep.setting: value})

    def _cell(
        self,
        entry: Entry,
        track: Track,
        variant: str,
        seeds: list[int],
        overrides: Mapping[str, Any] | None = None,
        *,
        tune: bool = True,
    ) -> Cell:
        dataset, model, ranks_targets = track.dataset, entry.model, track.task.ranks_targets
        resolved = resolve(entry, dataset, self.rules, overrides, ranks_targets=ranks_targets)
        spec = model_spec(self.registry, entry, dataset, self.rules, resolved.settings)
        tuning = tuning_for(entry, dataset, self.tunings, self.rules) if tune else None
        search = tuning and plan_search(
            self.registry, tuning[1], dataset, self.rules, tuning[0], ranks_targets=ranks_targets
        )
        pinned = sorted(resolved.pinned & set(search.space)) if search else []
        key = CellKey(dataset.name, track.label, entry.name, variant, track.task.rank)
        test = not self.study.validation_only
        # A model with no randomness is stored under seed 0, whichever seed it is listed under.
        once = model.deterministic and not model.backbone
        backbone = resolve_backbone(self.registry, entry, dataset, self.rules, resolved.settings)
        notes = [*resolved.notes, *(backbone.notes if backbone else ())]
        cell = Cell(key, track, entry.title, once, model.reference, resolved.official, notes)
        if search and search.model != spec:
            cell.tuned_as = self.registry[search.model.name].title
        jobs = {
            seed: Job(
                split=track.split,
                task=track.task,
                model=spec,
                seed=0 if once else seed,
                search=search,
                pinned=pinned,
                test=test,
            )
            for seed in seeds
        }
        return self._register(cell, jobs)

    def _outside_cell(self, name: str, track: Track, variant: str, seeds: list[int]) -> Cell:
        if self.study.validation_only:
            raise BenchError(f"outside.{name}: outside lists are test results, which `validation_only` does not show")
        outside = self.study.outside[name]
        key = CellKey(track.dataset.name, track.label, name, variant, track.task.rank)
        cell = Cell(key, track, outside.title or name, outside.deterministic, notes=[NOTE])
        return self._register(cell, outside_jobs(name, outside, track, seeds))

    def _register(self, cell: Cell, jobs: dict[int, Job]) -> Cell:
        """Experiments that share a cell pool their seeds."""
        cell = self.cells.setdefault(cell.key, cell)
        for seed, job in jobs.items():
            if cell.jobs.get(seed, job).key != job.key:
                raise BenchError(f"two sweeps give {cell.key.model} the variant '{cell.key.variant}'; rename one")
            if not (cell.deterministic and cell.jobs):
                cell.jobs[seed] = job
        return cell
