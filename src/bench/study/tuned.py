"""The settings that a study's tuning chose, for one run outside the study."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from bench.data.spec import DatasetSpec, SplitSpec
from bench.errors import BenchError
from bench.evaluation.task import Task
from bench.models.registry import Entry, Registry
from bench.results.published import store_folder
from bench.runs.job import Job
from bench.runs.store import Store
from bench.study.config import Rule, Study, Tuning
from bench.study.options import Setup, experiments_on, refers_to, runs_model, splits_of
from bench.study.plan import Plan
from bench.study.search import plan_search, tuning_for
from bench.study.settings import resolve, study_registry, take_backbone_settings
from bench.tuning.sampler import best_trial, final_value

_WITHOUT_TUNING = "To train without the study's tuning, add --untuned (in Python, `untuned=True`)."
AnyRule = TypeVar("AnyRule", Rule, Tuning)


class Tuned(NamedTuple):
    settings: dict[str, Any]
    origin: str
    """A sentence on where they come from, or on why there are none."""


def with_plain_names(rules: list[AnyRule], dataset: DatasetSpec, study: Study) -> list[AnyRule]:
    """The study's `settings` or `tuning`, in which the data set has its name even if they give its folder."""
    names = ([dataset.name if refers_to(name, dataset, study) else name for name in rule.datasets] for rule in rules)
    return [rule.model_copy(update={"datasets": own}) for rule, own in zip(rules, names, strict=True)]


def tuned_settings(setup: Setup, registry: Registry, entry: Entry, task: Task, overrides: Mapping[str, Any]) -> Tuned:
    """The values of the study's best trial, less those that `overrides` or an ablation set.

    If the study tunes the model and has no finished search for this split and direction, the run is refused.
    """
    dataset, spec, study = setup.dataset, setup.split, setup.study
    assert study is not None
    rules, tunings = with_plain_names(study.settings, dataset, study), with_plain_names(study.tuning, dataset, study)
    not_tuned = Tuned({}, f"The study {study.study} does not tune {entry.name} on {dataset.name}.")
    tuning = tuning_for(entry, dataset, task, tunings, rules)
    if tuning is None or entry.name not in study_registry(study).entries:
        return not_tuned
    # An ablation shares the search of its base model, so the study may run either of them.
    names = [own.name for own in registry.entries.values() if _takes_values_of(own, tuning[1])]
    experiments = [e for e in experiments_on(dataset, study) if any(runs_model(e, name, study) for name in names)]
    if not experiments:
        return not_tuned
    search = plan_search(registry, tuning[1], dataset, rules, tuning[0], ranks_targets=task.ranks_targets)
    given = take_backbone_settings(entry, overrides)[0]
    pinned = resolve(entry, dataset, rules, given, ranks_targets=task.ranks_targets).pinned
    if not (searched := [name for name in search.space if name not in pinned]):
        return Tuned({}, f"Every setting that the study {study.study} tunes is given, so no trial is read.")
    tracks = [(split, Task.of(split, own)) for own in experiments for split in splits_of(own, dataset)]
    same = [own for split, own in tracks if (split.key, own.rank) == (spec.key, task.rank)]
    if not same:
        others = dict.fromkeys(f"{split.label} (holdout {split.holdout}, rank {own.rank})" for split, own in tracks)
        raise BenchError(
            f"the study {study.study} tunes {entry.name} on {', '.join(others)}, and not on {spec.label} (holdout "
            f"{spec.holdout}, rank {task.rank}). Settings that were chosen there may have seen this run's test pairs. "
            "Use the study's name for the data, its split and its direction, or add this one to the study and run it. "
            + _WITHOUT_TUNING
        )
    store = Store(reuse=list(map(store_folder, study.reuse)))
    jobs = Job(split=spec, task=same[0], model=search.model, seed=0, search=search).trials
    if len(trials := list(filter(None, map(store.read, jobs)))) < len(jobs):
        if published := _published_choice(study, spec, entry, task, searched):
            return published
        places = " or ".join(map(str, [store.root, *store.reuse]))
        raise BenchError(
            f"the study {study.study} tunes {entry.name} on {dataset.name}, but only {len(trials)} of its {len(jobs)} "
            f"trials have a record in {places}. Run the study first in this folder, with `bench reproduce STUDY "
            f"--cores N`, or name a folder that has its records with `--config reuse=FOLDER`. {_WITHOUT_TUNING}"
        )
    best = best_trial(trials)
    if final_value(trials[best]) < 0:
        return Tuned({}, f"Every trial of {entry.name} in the study {study.study} diverged, so it chose no settings.")
    origin = f"The study {study.study} tuned {tuning[1].name} in {len(trials)} trial(s). The best is {jobs[best].key}."
    chosen = {name: trials[best].settings[name] for name in searched if name in trials[best].settings}
    return Tuned(chosen | trials[best].tuned_backbone, origin)


def _published_choice(study: Study, spec: SplitSpec, entry: Entry, task: Task, searched: list[str]) -> Tuned | None:
    """The tuned values of the published row that stands in for this run in the study, if one does."""
    shown = []
    with suppress(BenchError):  # the study may run only an ablation of the model
        narrowed = study.model_copy(update={"datasets": [spec.dataset.name], "models": [entry.name]})
        shown = list(Plan(narrowed).stand_ins.rows.values()) if study.reuse else []
    for row in shown:
        if (row.about.split.key, row.about.task.rank) == (spec.key, task.rank) and row.records and row.about.search:
            settings = next(iter(row.records.values())).settings
            origin = (
                f"The tuned values are those of the published row of {entry.name}. It was made with earlier settings, "
                "so this run does not repeat it."
            )
            return Tuned({name: settings[name] for name in searched if name in row.about.search.space}, origin)
    return None


def _takes_values_of(entry: Entry, searched: Entry) -> bool:
    if entry == searched:
        return True
    return entry.parent is not None and entry.ablation and _takes_values_of(entry.parent, searched)
