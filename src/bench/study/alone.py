"""One run outside any study, with all of its state in one folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from bench.data.spec import SplitSpec
from bench.data.split import Split
from bench.errors import BenchError, NonFiniteError
from bench.models.registry import Registry
from bench.study.cells import CellKey
from bench.study.config import load_study
from bench.study.execute import execute
from bench.study.jobs import Job
from bench.study.metrics_file import write_metrics
from bench.study.settings import model_spec, resolve, study_registry
from bench.study.store import RunFolder
from bench.training.devices import DeviceChoice
from bench.training.record import Part, Record
from bench.training.run import own_folder


def plan_run(
    spec: SplitSpec,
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
    if reason := entry.model.declines(spec.dataset.config.cold):
        raise BenchError(f"{model} declines {spec.dataset.name}: {reason}")
    resolved = resolve(entry, spec.dataset, rules, settings)
    return Job(
        split=spec, model=model_spec(registry, entry, spec.dataset, rules, resolved.settings), seed=seed, test=test
    )


def run_alone(job: Job, split: Split, out: Path, device: DeviceChoice) -> Record:
    """Carry out `job`, with all of its state in `out`."""
    store = RunFolder(out)
    with own_folder(out / "datasets"):  # one lock for the whole call; `execute` takes that of `out` itself
        split.dataset.save(store.dataset(job.split.dataset))
        split.save(store.split(job.split))
        if job.backbone:
            execute(job.backbone, store, device)
        execute(job, store, device, replace_result=True)
        record = Record.load(store.own_record(job))
        key = CellKey(record.dataset, record.split, record.model, "main")
        files: dict[Part, Path] = {"validation": out / "validation.csv", "test": out / "metrics.csv"}
        for part, path in files.items():
            if part in record.ranks:
                write_metrics(path, [(key, job.seed, record)], part)
            else:
                path.unlink(missing_ok=True)
    if record.divergence:
        raise NonFiniteError(record.divergence)
    return record
