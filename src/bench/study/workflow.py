"""What the Snakefile asks about a plan. A job's `key` here is the wildcard of its rule."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bench.data.catalog import rough_size
from bench.data.spec import DatasetSpec
from bench.models.base import Resources
from bench.runs.store import record_name
from bench.study.config import Study, load_study
from bench.study.plan import Plan


class Workflow:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.splits = {split.key: split for split in plan.splits}
        self.datasets = {split.dataset.key: split.dataset for split in plan.splits}
        self.jobs = {record_name(job): job for job in plan.jobs}
        self.study_json = plan.study.model_dump_json(exclude_defaults=True)
        self._trials = {search: list(map(plan.store.record, trials)) for search, trials in plan.searches.items()}

    def models(self, *, gpu: bool) -> list[str]:
        names = [name for name, entry in self.plan.registry.entries.items() if entry.model.uses_gpu == gpu]
        return names if gpu else [*names, *self.plan.study.outside]

    def inputs(self, key: str) -> list[Path]:
        job, store = self.jobs[key], self.plan.store
        backbone = [store.factors(job.backbone)] if job.backbone else []
        # All jobs of one search read the first so many of the same trials.
        trials = self._trials[job.search_key][: job.search.trials] if job.search else []
        return [store.dataset(job.split.dataset), store.split(job.split), *backbone, *trials]

    def arguments(self, key: str) -> list[str]:
        study = self.plan.study
        reuse = [f"--reuse={folder}" for folder in study.reuse]
        return [self.jobs[key].model_dump_json(), f"--jobs-per-gpu={study.jobs_per_gpu}", *reuse]

    def resources(self, key: str) -> Resources:
        job = self.jobs[key]
        # Scoring outside lists costs about what a count does.
        model = self.plan.registry["random" if job.role == "outside" else job.model.base].model
        return model.resources(rough_size(job.split.dataset))

    @staticmethod
    def data_memory(dataset: DatasetSpec) -> int:
        return min(2000 + rough_size(dataset).pairs // 1000, 64_000)


def plan_workflow(config: Mapping[str, Any], *, has_file: bool) -> Workflow:
    return Workflow(Plan(Study.parse(dict(config), "config") if has_file else load_study("papers", config)))
