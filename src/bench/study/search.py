"""Which models a study tunes, and over what."""

from bench.data.spec import DatasetSpec
from bench.errors import BenchError
from bench.models.base import Model
from bench.models.registry import Entry, Registry
from bench.results.description import Search
from bench.results.experiments import EVERY_MODEL
from bench.study.config import Rule, Tuning
from bench.study.settings import model_spec, resolve
from bench.tuning.space import Between


def tuning_for(
    entry: Entry, dataset: DatasetSpec, tunings: list[Tuning], rules: list[Rule]
) -> tuple[Tuning, Entry] | None:
    """The rule that covers the entry, and the entry that is searched: an ablation takes its base model's choice."""
    tunings = [tuning for tuning in tunings if dataset.name in (tuning.datasets or [dataset.name])]
    if len({(tuning.trials, tuning.prune, tuning.at_once) for tuning in tunings}) > 1:
        raise BenchError(
            f"tuning: the models on {dataset.name} must all get the same number of trials, `prune` and `at_once`"
        )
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
    stated = {name: values for layer in entry.lineage for name, values in tuning.spaces.get(layer.name, {}).items()}
    space = {
        name: values if isinstance(values, Between) else list(values)
        for name, values in {**entry.space, **stated}.items()
        if name not in resolved.pinned
    }
    for name, values in space.items():
        if name == "embedding_size" and entry.model.backbone:
            raise BenchError(f"{entry.name} cannot search `embedding_size`: its backbone is planned before the search")
        ends = [values.low, values.high] if isinstance(values, Between) else values
        configs = [
            entry.model.Config.parse({**resolved.settings, name: end}, f"search space of {entry.name}") for end in ends
        ]
        if isinstance(values, list):  # YAML reads 1e-3 as text
            space[name] = [
                getattr(c, name) if isinstance(end, str) else end for c, end in zip(configs, ends, strict=True)
            ]
    model = model_spec(registry, entry, dataset, rules, resolved.settings)
    prune = tuning.prune and entry.model.stages is not Model.stages
    return Search(model=model, space=space, trials=tuning.trials, at_once=tuning.at_once, prune=prune)
