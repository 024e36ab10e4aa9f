"""Jobs, each with all that it needs to run and a key that is known before any job has run.

A key names a fit: it is a digest of what decides the weights. It leaves out paths, devices and threads, and all of the
task that training does not use.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, Self

from bench.data.spec import SplitSpec
from bench.errors import BenchError
from bench.evaluation.task import PROTOCOL_REVISION, Task
from bench.models.plugins import Plugin
from bench.models.registry import Entry, Registry
from bench.schema import Schema, keyed_values
from bench.storage import digest
from bench.tuning.pruner import PRUNER
from bench.tuning.sampler import SAMPLER, known_trials
from bench.tuning.space import Between

#: All trials train with this seed, so that narrowing a study's seeds changes no choice.
TUNING_SEED = 0


class ModelSpec(Schema):
    name: str
    base: str
    """The name of the model's class."""
    revision: int | str
    settings: dict[str, Any]
    plugin: str = ""
    backbone: "ModelSpec | None" = None
    fits_on_validation: bool = False
    """See `Model.fits_on_validation`."""
    keyed: dict[str, Any] | None = None
    """The settings as they enter keys, where that is not all of them: see `keyed_values`."""

    @classmethod
    def of(cls, entry: Entry, settings: Mapping[str, Any], backbone: Self | None = None) -> Self:
        base, plugin, keyed = entry.model.name, entry.plugin, keyed_values(entry.model.Config, settings)
        return cls(
            name=entry.name,
            base=base,
            revision=entry.revision,
            settings=dict(settings),
            plugin=plugin,
            backbone=backbone,
            fits_on_validation=entry.model.fits_on_validation(),
            keyed=None if keyed == settings else keyed,
        )

    @property
    def identity(self) -> list[Any]:
        settings = self.settings if self.keyed is None else self.keyed
        return [self.name, self.base, self.revision, settings, self.backbone and self.backbone.identity]

    def entry(self) -> Entry:
        """The model that this was made with. A plug-in that has changed since is refused before it is run."""
        plugin = Plugin.read(self.plugin) if self.plugin else None
        # Runs that 0.1.0 stored have the hash of the plug-in's own file, whatever that imports.
        revisions = (plugin.revision, plugin.own_hash) if plugin else (Registry()[self.base].revision,)
        if self.revision not in revisions:
            what = f"{self.plugin}, or a file that it imports," if plugin else self.base
            raise BenchError(f"{what} has changed since this run was planned or trained")
        return replace(Registry([plugin] if plugin else [])[self.base], name=self.name)


class Search(Schema):
    """The first `trials` trials on `model`. A larger budget goes on from a smaller one."""

    model: ModelSpec
    space: dict[str, Between | list[Any]]
    trials: int
    at_once: int
    prune: bool

    @property
    def method(self) -> list[Any]:
        """What names the sampler and the pruner in a key. Trials in sequence with no pruning need no name."""
        return [SAMPLER, self.at_once, PRUNER if self.prune else None] if self.at_once > 1 or self.prune else []


class Job(Schema):
    split: SplitSpec
    task: Task
    model: ModelSpec
    seed: int
    role: Literal["run", "trial", "backbone", "outside"] = "run"
    search: Search | None = None
    """A trial takes its values from the tuner, and a run takes those of the best trial."""
    pinned: list[str] = []
    """Settings of the search space that keep the value that `model` gives them."""
    test: bool = True
    lists: dict[str, str] = {}
    """For outside results: the file of each candidate view. Their hashes are the model's settings."""

    @cached_property
    def key(self) -> str:
        """`dataset/model/name`, which is the job's place under each folder of the store."""
        search = self.search and [
            self.search.model.identity,
            self.search.model_dump(mode="json", include={"space"})["space"],
            self.search.trials,
            self.pinned,
            *self.search.method,
        ]
        selection = self.task.select if self.selects else None
        task = [] if self.role == "backbone" else self.task.fit_identity(selection)
        if self.role == "outside" and self.task.list_length != Task.of_papers(self.task.kind).list_length:
            task.append(self.task.list_length)
        identity = digest([PROTOCOL_REVISION, self.split.key, self.model.identity, self.seed, self.role, search, *task])
        label = f"trial{self.search.trials}" if self.search and self.role == "trial" else f"seed{self.seed}"
        return f"{self.split.dataset.name}/{self.model.name}/{label}-{identity}"

    @property
    def selects(self) -> bool:
        """Whether the selection measure picks its epoch or its settings."""
        return bool(self.search or self.model.fits_on_validation)

    @property
    def search_key(self) -> str:
        """The same for all trials of one search, and for all runs that take their values from it."""
        assert self.search is not None
        return "/".join([self.split.tuned_on.key, self.task.rank, self.search.model.name])

    def settings_with(self, chosen: Mapping[str, Any]) -> dict[str, Any]:
        """The model's settings, with the values that a trial gives to those that are searched and not pinned."""
        searched = self.search.space if self.search else ()
        return self.model.settings | {
            name: chosen[name] for name in searched if name in chosen and name not in self.pinned
        }

    @cached_property
    def backbone(self) -> "Job | None":
        if self.model.backbone is None:
            return None
        return Job(split=self.split, task=self.task, model=self.model.backbone, seed=self.seed, role="backbone")

    @property
    def trials_read(self) -> int:
        """How many of its search's first trials it builds on."""
        if self.search is None:
            return 0
        return known_trials(self.search.trials, self.search.at_once) if self.role == "trial" else self.search.trials

    @cached_property
    def trials(self) -> "list[Job]":
        """The trials that this job reads."""
        if self.search is None:
            return []
        searches = [self.search.model_copy(update={"trials": number}) for number in range(self.trials_read)]
        shared: dict[str, Any] = {
            "split": self.split.tuned_on,
            "task": self.task,
            "model": self.search.model,
            "seed": TUNING_SEED,
        }
        return [Job(**shared, role="trial", search=search, test=False) for search in searches]
