"""A track is a data set, split one way, under one task. Two results compare if they are on the same track."""

from collections.abc import Sequence
from dataclasses import dataclass

from bench.catalog import find_splits
from bench.data.spec import DatasetSpec, SplitSpec
from bench.errors import BenchError
from bench.evaluation.task import Task
from bench.study.config import Experiment


@dataclass(eq=False)
class Track:
    label: str
    """The split's, or `pooled`."""
    split: SplitSpec
    """For a pooled track, that of its first member."""
    task: Task
    """With the metrics and Ks of every experiment on it."""
    members: Sequence["Track"] = ()
    """The tracks that a pooled one is made of."""

    @property
    def dataset(self) -> DatasetSpec:
        return self.split.dataset

    @property
    def singles(self) -> Sequence["Track"]:
        """Its members, or itself alone."""
        return self.members or [self]

    @property
    def first(self) -> "Track":
        return self.singles[0]

    @property
    def only_cold_positives(self) -> bool:
        """Whether targets are listed and every held-out one is cold. The view `all` can then be gamed."""
        return self.task.ranks_targets and self.split.holdout == "targets"

    def widen(self, task: Task) -> None:
        metrics, ks = dict.fromkeys([*self.task.metrics, *task.metrics]), sorted({*self.task.ks, *task.ks})
        self.task = self.task.model_copy(update={"metrics": tuple(metrics), "ks": tuple(ks)})


def splits_of(experiment: Experiment, dataset: DatasetSpec) -> list[SplitSpec]:
    return find_splits(dataset, experiment.split, experiment.split_seeds, experiment.holdout)


class Tracks:
    """A study's tracks. Its files name one by data set, split and `rank`, so those three must tell them apart."""

    def __init__(self) -> None:
        self.single: dict[tuple[str, str, str], Track] = {}
        self.pooled: dict[tuple[Track, ...], Track] = {}

    def add(self, experiment: Experiment, splits: Sequence[SplitSpec]) -> Track:
        """The experiment's track on these splits of one data set, which is a pooled one if there are several."""
        task = Task.of(splits[0], experiment)
        members = tuple(self._single(experiment, split, task) for split in splits)
        if len(members) == 1:
            return members[0]
        if members not in self.pooled:
            others = [
                t for t in self.pooled.values() if (t.dataset.name, t.task.rank) == (splits[0].dataset.name, task.rank)
            ]
            self.pooled[members] = Track(f"pooled-{len(others) + 1}" if others else "pooled", splits[0], task, members)
        self.pooled[members].widen(task)
        return self.pooled[members]

    def _single(self, experiment: Experiment, split: SplitSpec, task: Task) -> Track:
        name = split.dataset.name
        track = self.single.setdefault((name, split.label, task.rank), Track(split.label, split, task))
        for key, differs in (("holdout", track.split.key != split.key), ("select", track.task.select != task.select)):
            if differs:
                raise BenchError(
                    f"{experiment.name} has another `{key}` on {name} ({split.label}) than an earlier experiment, and "
                    f"their results would have the same names. Give the data a second name: `data: {{other: {{base: "
                    f"{name}}}}}`, or use two studies."
                )
        track.widen(task)
        return track
