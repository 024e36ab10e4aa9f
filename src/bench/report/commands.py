"""The `bench run` that repeats a run of a study."""

import math
import shlex
from pathlib import Path
from typing import Any

import yaml

from bench.analysis.rows import Row
from bench.evaluation.task import Task, TaskChoices
from bench.runs.job import Job
from bench.study.plan import Plan
from bench.study.settings import model_spec, resolve

STUDY_FILE = "study.yaml"


def study_text(plan: Plan) -> str:
    """The study as it ran, with whatever `--config` changed."""
    study = plan.study.model_copy(update={"settings": plan.rules})
    return yaml.safe_dump(study.model_dump(mode="json", exclude_defaults=True), sort_keys=False)


def needs_study(plan: Plan, row: Row) -> bool:
    """Whether the study defines the run's data, its model or its backbone's settings, which no option can."""
    if row.cell.outside:
        return False
    study, dataset, entry = plan.study, row.track.dataset, plan.registry[row.name]
    spec = next(iter(row.cell.jobs.values())).model
    return (
        dataset.name in study.data
        or any(file in study.sources for file in dataset.config.files.values())
        or any(entry.name in experiment.variants for experiment in study.experiments)
        or spec != model_spec(plan.registry, entry, dataset, [], spec.settings)
        or (spec.backbone is not None and spec.backbone.plugin not in ("", entry.plugin))
    )


def repeat_command(plan: Plan, row: Row) -> str:
    """For a row's first finished run. Empty if there is none, or if its lists were made outside."""
    single = next((own for own in row.singles if own.records), None)
    if single is None or row.cell.outside:
        return ""
    seed, record = next(iter(single.records.items()))
    job, entry, with_study = single.cell.jobs[seed], plan.registry[row.name], needs_study(plan, row)
    split, dataset = job.split, job.split.dataset
    words = ["bench", "run", dataset.name if dataset.name in plan.study.data else dataset.config.path or dataset.name]
    words += [entry.name, "--split", split.method]
    words += ["--split-seed", str(split.seed)] * (split.method in ("random", "folds"))
    words += ["--holdout", split.holdout] * (split.method != "time")
    words += ["--seed", str(job.seed)] * (split.method != "folds")
    if with_study:
        words += ["--study", str(plan.report_folder / STUDY_FILE)]
        if plan.study.tuning:  # the command states the tuned values itself, and so needs no trial's record
            words.append("--untuned")
    elif entry.plugin:
        given = (path for path in plan.study.plugins if Path(path).expanduser().resolve() == Path(entry.plugin))
        words += ["--plugin", str(Path(next(given, entry.plugin)).expanduser())]
    words += _task_options(job, in_full=with_study)
    usual = resolve(entry, dataset, plan.rules if with_study else [], ranks_targets=job.task.ranks_targets).settings
    for name, value in job.settings_with(record.settings).items():
        words += ["--set", f"{name}={as_yaml(value)}"] * (value != usual[name])
    words += ["--validation-only"] * plan.study.validation_only
    return shlex.join([*words, "--out", f"runs/{dataset.name}-{entry.name}"])


def _task_options(job: Job, *, in_full: bool) -> list[str]:
    """What is listed, and the rest where it departs from the defaults. A study has its own, hence `in_full`."""
    task, words = job.task, ["--rank", job.task.rank]
    usual = None if in_full else Task.of(job.split, TaskChoices(rank=task.rank))
    for name, value in task.select._asdict().items():
        words += [] if usual and getattr(usual.select, name) == value else ["--select", f"{name}={value}"]
    if not usual or usual.metrics != task.metrics:
        words += [word for metric in task.metrics for word in ("--metric", metric)]
    if not usual or usual.ks != task.ks:
        words += [word for k in task.ks for word in ("-k", str(k))]
    return words


def as_yaml(value: Any) -> str:
    """On one line, as `--set` reads it."""
    return yaml.safe_dump([value], default_flow_style=True, width=math.inf, allow_unicode=True).strip()[1:-1]
