"""One run outside any study, with all of its state in one folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from bench.data.spec import SplitSpec
from bench.data.split import Split
from bench.errors import BenchError, NonFiniteError
from bench.evaluation.task import Task
from bench.models.registry import Registry
from bench.runs.devices import DeviceChoice
from bench.runs.job import Job
from bench.runs.metrics_file import ListedRun, write_metrics
from bench.runs.record import Part, Record
from bench.runs.run import own_folder
from bench.runs.store import RunFolder
from bench.runs.worker import execute
from bench.study.config import load_study
from bench.study.settings import model_spec, resolve, study_registry


def plan_run(
    spec: SplitSpec,
    task: Task,
    model: str,
    seed: int,
    settings: Mapping[str, Any],
    plugins: Sequence[str | Path],
    study: str | None,
    *,
    test: bool,
) -> Job:
    """The one job of a run outside a study. Faults in its names or settings show before any data is read."""
    paths = [str(path) for path in plugins]
    config = load_study(study) if study else None
    registry = (
        study_registry(config.model_copy(update={"plugins": [*config.plugins, *paths]})) if config else Registry(paths)
    )
    entry, rules = registry.ranked(model), config.settings if config else []
    if reason := entry.model.declines(task.kind):
        raise BenchError(f"{model} declines {spec.dataset.name}: {reason}")
    resolved = resolve(entry, spec.dataset, rules, settings, ranks_targets=task.ranks_targets)
    planned = model_spec(registry, entry, spec.dataset, rules, resolved.settings)
    return Job(split=spec, task=task, model=planned, seed=seed, test=test)


def run_in_folder(job: Job, split: Split, out: Path, device: DeviceChoice) -> Record:
    """Carry out `job`, with all of its state in `out`."""
    store = RunFolder(out)
    with own_folder(out / "datasets"):  # one lock for the whole call; `execute` takes that of `out` itself
        split.dataset.save(store.dataset(job.split.dataset))
        split.save(store.split(job.split))
        if job.backbone:
            execute(job.backbone, store, device)
        execute(job, store, device, replace_result=True)
        record = Record.load(store.own_record(job))
        files: dict[Part, Path] = {"validation": out / "validation.csv", "test": out / "metrics.csv"}
        for part, path in files.items():
            if part in record.ranks:
                write_metrics(path, [ListedRun(record, "main", job.seed, job.task)], part)
            else:
                path.unlink(missing_ok=True)
    if record.divergence:
        raise NonFiniteError(record.divergence)
    return record
