"""From the options of a command or a call to a split and a task. None of this needs torch."""

from collections.abc import Mapping
from typing import Any

from bench.data.catalog import find_dataset, find_split
from bench.data.spec import Holdout, SplitMethod, SplitSpec
from bench.evaluation.task import Task, TaskChoices
from bench.study.config import load_study


def split_spec(
    dataset: str, method: SplitMethod | None, seed: int, holdout: Holdout | None, study: str | None
) -> SplitSpec:
    """`study` names a study whose `data` and `sources` apply."""
    config = load_study(study) if study else None
    found = find_dataset(dataset, config.data, config.sources) if config else find_dataset(dataset)
    return find_split(found, method, seed, holdout)


def task_for(spec: SplitSpec, choices: Mapping[str, Any], study: str | None = None) -> Task:
    """`choices` has keys of `TaskChoices`. What it leaves empty is as in the study's first experiment on this data."""
    given = {key: value for key, value in choices.items() if value}
    experiments = load_study(study).experiments if study else []
    if own := [experiment for experiment in experiments if spec.dataset.name in experiment.datasets]:
        stated = own[0].model_dump(include=set(TaskChoices.model_fields))
        given = stated | given | {"select": stated["select"] | given.get("select", {})}
    return Task.of(spec, TaskChoices.parse(given, "the task"))
