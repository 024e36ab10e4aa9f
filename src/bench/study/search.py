"""Which models a study tunes, and over what."""

from bench.data.spec import DatasetSpec
from bench.errors import BenchError
from bench.evaluation.task import Task
from bench.models.base import Model
from bench.models.registry import Entry, Registry
from bench.results.description import ModelSpec, Search
from bench.results.experiments import EVERY_MODEL
from bench.study.config import Rule, Tuning
from bench.study.settings import model_spec, resolve
from bench.study.winners import needed_epochs, starts
from bench.tuning.space import Between


def tuning_for(
    entry: Entry, dataset: DatasetSpec, task: Task, tunings: list[Tuning], rules: list[Rule]
) -> tuple[Tuning, Entry] | None:
    """The rule that covers the entry, and the entry that is searched: an ablation takes its base model's choice."""
    tunings = [tuning for tuning in tunings if dataset.name in (tuning.datasets or [dataset.name])]
    if len({(tuning.trials, tuning.prune, tuning.at_once, tuning.winners) for tuning in tunings}) > 1:
        raise BenchError(
            f"tuning: the models on {dataset.name} must all get the same number of trials, `prune`, `at_once` and "
            "`winners`"
        )
    if not entry.model.reads_content and "warm" not in task.views:  # every trial would be at chance
        return None
    for searched in reversed(entry.lineage):
        for tuning in tunings:
            if searched.name in tuning.models:
                return tuning, searched
    base = next(layer for layer in reversed(entry.lineage) if not layer.ablation)
    if not entry.space:
        return None
    official = resolve(base, dataset, rules).official
    covering = (tuning for tuning in tunings if EVERY_MODEL in tuning.models or not (tuning.models or official))
    return next(((tuning, base) for tuning in covering), None)


def plan_search(
    registry: Registry, entry: Entry, dataset: DatasetSpec, rules: list[Rule], tuning: Tuning, *, ranks_targets: bool
) -> Search:
    resolved = resolve(entry, dataset, rules, ranks_targets=ranks_targets)
    model = model_spec(registry, entry, dataset, rules, resolved.settings, ranks_targets=ranks_targets)
    search = _search(entry, model, resolved.pinned, dataset, tuning, ranks_targets=ranks_targets)
    if model.backbone is None:
        return search
    if isinstance(search.space.get("embedding_size"), Between):
        raise BenchError(f"{entry.name} needs a list of values for `embedding_size`, since each has its own backbone")
    given = entry.model.backbone_settings(model.settings)
    for name in search.space.keys() - {"embedding_size"}:
        if entry.model.backbone_settings(model.settings | {name: None}) != given:
            raise BenchError(f"{entry.name} cannot search `{name}`: its backbone is planned before the search")
    backbone = _search(
        registry.backbone_of(entry), model.backbone, set(given), dataset, tuning, ranks_targets=ranks_targets
    )
    return search.model_copy(update={"backbone": backbone}) if tuning.backbones and backbone.space else search


def _search(
    entry: Entry, model: ModelSpec, pinned: set[str], dataset: DatasetSpec, tuning: Tuning, *, ranks_targets: bool
) -> Search:
    """A search of `model`, which is `entry` with its settings. The `pinned` ones are not searched."""
    stated = {name: values for layer in entry.lineage for name, values in tuning.spaces.get(layer.name, {}).items()}
    idle = entry.model.idle_settings(ranks_targets=ranks_targets)
    own = (
        {} if stated and tuning.whole_spaces else {name: entry.space[name] for name in entry.space if name not in idle}
    )
    space = {
        name: values if isinstance(values, Between) else list(values)
        for name, values in {**own, **stated}.items()
        if name not in pinned
    }
    for name, values in space.items():
        ends = [values.low, values.high] if isinstance(values, Between) else values
        configs = [
            entry.model.Config.parse({**model.settings, name: end}, f"search space of {entry.name}") for end in ends
        ]
        if isinstance(values, list):  # YAML reads 1e-3 as text
            space[name] = [
                getattr(c, name) if isinstance(end, str) else end for c, end in zip(configs, ends, strict=True)
            ]
    prune, uses_winners = tuning.prune and entry.model.stages is not Model.stages, tuning.winners and not entry.plugin
    return Search(
        model=model,
        space=space,
        trials=tuning.trials,
        at_once=tuning.at_once,
        prune=prune,
        starts=starts(entry.name, dataset, space, model.settings) if uses_winners else [],
        unpruned_epochs=needed_epochs(entry.name, dataset) if uses_winners and prune else 0,
    )
