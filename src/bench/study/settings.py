"""From a model's defaults to its settings on one data set."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from bench.data.spec import DatasetSpec
from bench.models.base import Backbone, Preset
from bench.models.registry import Entry, Registry
from bench.results.description import ModelSpec
from bench.results.experiments import EVERY_MODEL
from bench.runs.job import describe_model
from bench.schema import read_yaml, shared_path
from bench.study.config import Rule, Study

_DEMO_DATA = ["demo-bundles", "demo-items"]
#: With this rule among a study's, every model has its authors' forms and schedules.
AUTHORS = Rule(models=[EVERY_MODEL], authors=True)


class Resolved(NamedTuple):
    settings: dict[str, Any]
    pinned: set[str]
    """What an ablation or the overrides set on top of the base model. Tuning the base does not move it."""
    notes: list[str]
    official: bool


@cache
def builtin_rules() -> list[Rule]:
    return [Rule.parse(rule, "config/models.yaml") for rule in read_yaml(shared_path("config/models.yaml"))]


def resolve(
    entry: Entry,
    dataset: DatasetSpec,
    rules: Sequence[Rule],
    overrides: Mapping[str, Any] | None = None,
    *,
    ranks_targets: bool = False,
) -> Resolved:
    """Later wins: defaults, the rules for the base model, then each preset with its own rules, then `overrides`."""
    values = dict(entry.model.defaults_where_targets_are_listed) if ranks_targets else {}
    pinned: set[str] = set(overrides or ())
    applied: list[Rule] = []
    demo = Rule(
        models=[layer.name for layer in entry.lineage if not layer.ablation],
        datasets=_DEMO_DATA,
        set=dict(entry.model.demo_settings),
    )
    names = {EVERY_MODEL, *(layer.name for layer in entry.lineage)}
    fitting = [rule for rule in [*builtin_rules(), demo, *rules] if names.intersection(rule.models)]
    fitting = [rule for rule in fitting if _applies(rule, dataset, ranks_targets=ranks_targets)]
    if any(rule.authors for rule in fitting):
        fitting = [rule for rule in fitting if not rule.departure]
    for layer in entry.lineage:
        own = [rule for rule in fitting if layer.name in rule.models]
        applied += own
        for change in [layer.preset, *(rule.set for rule in own)]:
            values.update(change)
            pinned.update(change if layer.ablation else ())
    config = entry.model.Config.parse({**values, **(overrides or {})}, f"settings of {entry.name} on {dataset.name}")
    prefix = f"{entry.name}." if issubclass(entry.model, Backbone) else ""
    notes = list(dict.fromkeys(filter(None, (_note(rule, rule in rules, prefix) for rule in applied))))
    return Resolved(config.model_dump(mode="json"), pinned, notes, any(rule.official for rule in applied))


def _applies(rule: Rule, dataset: DatasetSpec, *, ranks_targets: bool) -> bool:
    if rule.listed not in (None, "targets" if ranks_targets else "others"):
        return False
    named = not rule.datasets or dataset.name in rule.datasets or dataset.base in rule.datasets
    return named and dataset.config.cold in (rule.cold or [dataset.config.cold])


def _note(rule: Rule, of_study: bool, prefix: str) -> str:
    """A study cannot change a setting without the report saying so."""
    changes = ", ".join(f"{prefix}{key}={value}" for key, value in rule.set.items())
    return rule.note or (f"The study sets {changes}." if of_study and changes else "")


def resolve_backbone(
    registry: Registry,
    entry: Entry,
    dataset: DatasetSpec,
    rules: Sequence[Rule],
    settings: Mapping[str, Any],
    *,
    ranks_targets: bool,
) -> Resolved | None:
    """The settings of the backbone that the entry calls for with `settings`, if it has one."""
    if not entry.model.backbone:
        return None
    backbone, given = registry.backbone_of(entry), entry.model.backbone_settings(settings)
    return resolve(backbone, dataset, rules, given, ranks_targets=ranks_targets)


def model_spec(
    registry: Registry,
    entry: Entry,
    dataset: DatasetSpec,
    rules: list[Rule],
    settings: Mapping[str, Any],
    *,
    ranks_targets: bool,
) -> ModelSpec:
    """The entry with `settings`, and the backbone that they call for."""
    backbone = resolve_backbone(registry, entry, dataset, rules, settings, ranks_targets=ranks_targets)
    return describe_model(entry, settings, backbone and describe_model(registry.backbone_of(entry), backbone.settings))


def take_backbone_settings(entry: Entry, settings: Mapping[str, Any]) -> tuple[dict[str, Any], list[Rule]]:
    """Divide `settings` into the model's own, and a rule for those that name its backbone, as `bpr.l2` does."""
    prefix = f"{entry.model.backbone}."
    own = {name: value for name, value in settings.items() if not name.startswith(prefix)}
    others = {name.removeprefix(prefix): value for name, value in settings.items() if name not in own}
    return own, [Rule(models=[prefix[:-1]], set=others)] if others else []


def study_registry(study: Study) -> Registry:
    """The built-in models, the study's plug-ins and its named variants."""
    registry = Registry(study.plugins)
    for experiment in study.experiments:
        for name, variant in experiment.variants.items():
            registry.add(registry.ranked(variant.model).derive(name, Preset(variant.title, variant.set)))
    return registry
