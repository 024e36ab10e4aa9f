"""From the options of a command or a call to a split and a task. None of this needs torch.

With a study, whatever the options leave open is as in the study's experiment on the data set.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from bench.catalog import find_dataset, find_split, find_splits
from bench.data.spec import DatasetSpec, Holdout, SplitMethod, SplitSpec
from bench.evaluation.task import Task, TaskChoices
from bench.outputs import Inputs
from bench.results.experiments import EVERY_MODEL, Experiment
from bench.study.config import Study, study_file


def splits_of(experiment: Experiment, dataset: DatasetSpec) -> list[SplitSpec]:
    return find_splits(dataset, experiment.split, experiment.split_seeds, experiment.holdout)


def refers_to(given: str, dataset: DatasetSpec, study: Study) -> bool:
    """Whether the study means this data set by `given`, which is a name or a folder."""
    if given == dataset.name:
        return True
    is_folder = bool(dataset.config.path) and dataset.name not in study.data and given not in study.data
    return is_folder and Path(given).expanduser().resolve() == Path(dataset.config.path)


def experiments_on(dataset: DatasetSpec, study: Study | None) -> list[Experiment]:
    if study is None:
        return []
    return [own for own in study.experiments if any(refers_to(name, dataset, study) for name in own.datasets)]


def runs_model(experiment: Experiment, model: str, study: Study) -> bool:
    named = [*experiment.rows, *(name for sweep in experiment.sweeps for name in sweep.models)]
    return model in named or EVERY_MODEL in named or model in experiment.with_focus(study.focus).models


def _closest(
    dataset: DatasetSpec, study: Study | None, model: str, rank: str | None, has_split: Callable[[Experiment], bool]
) -> Experiment | None:
    """The first of the study's experiments on the data set, preferring those with this model, split and direction."""
    if study is None:
        return None

    def lists_the_same(experiment: Experiment) -> bool:
        return rank in (None, Task.of(splits_of(experiment, dataset)[0], experiment).rank)

    return max(
        experiments_on(dataset, study),
        key=lambda own: (has_split(own), lists_the_same(own), runs_model(own, model, study)),
        default=None,
    )


def split_spec(
    dataset: str,
    method: SplitMethod | None,
    seed: int | None,
    holdout: Holdout | None,
    study: Study | None,
    *,
    model: str = "",
    rank: str | None = None,
) -> SplitSpec:
    """`model` and `rank` help to choose among the study's experiments."""
    found = find_dataset(dataset, study.data, study.sources) if study else find_dataset(dataset)

    def has_split(experiment: Experiment) -> bool:
        return any(
            method in (None, own.method) and seed in (None, own.seed) and holdout in (None, own.holdout)
            for own in splits_of(experiment, found)
        )

    experiment = _closest(found, study, model, rank, has_split)
    if experiment is None:
        return find_split(found, method, seed or 0, holdout)
    first = splits_of(experiment, found)[0]
    if seed is None:
        seed = first.seed if method in (None, first.method) else 0
    return find_split(found, method or experiment.split, seed, holdout or experiment.holdout)


def _experiment_for(spec: SplitSpec, study: Study | None, model: str, rank: str | None) -> Experiment | None:
    if study is None:
        return None
    dataset = unsplit(spec, study)
    return _closest(dataset, study, model, rank, lambda own: spec.key in {s.key for s in splits_of(own, dataset)})


def unsplit(spec: SplitSpec, study: Study) -> DatasetSpec:
    """The data set as the study defines it, before the choice of a split changed its `split` and `holdout`."""
    own = spec.dataset
    return find_dataset(own.name if own.name in study.data else own.config.path or own.name, study.data, study.sources)


def task_for(spec: SplitSpec, choices: Mapping[str, Any], study: Study | None = None, model: str = "") -> Task:
    """`choices` has keys of `TaskChoices`."""
    given = {key: value for key, value in choices.items() if value}
    if experiment := _experiment_for(spec, study, model, given.get("rank")):
        stated = experiment.model_dump(include=set(TaskChoices.model_fields))
        given = stated | given | {"select": stated["select"] | given.get("select", {})}
    return Task.of(spec, TaskChoices.parse(given, "the task"))


def default_seed(spec: SplitSpec, task: Task, study: Study | None, model: str) -> int:
    """A fold's number, else the study's first seed, else 0."""
    if spec.training_seed is not None:
        return spec.training_seed
    experiment = _experiment_for(spec, study, model, task.rank)
    return (study.seeds or experiment.seeds)[0] if study and experiment else 0


def data_inputs(spec: SplitSpec, study: str | None, downloads: Path) -> Inputs:
    """What is read to get this split. `study` is the study's name or file."""
    inputs = Inputs.of_data(spec.dataset.config) | Inputs.of(*[study_file(study)] if study else [])
    return (
        inputs
        if spec.dataset.config.path
        else inputs | Inputs.of(*(downloads / name for name in spec.dataset.config.files.values()))
    )
