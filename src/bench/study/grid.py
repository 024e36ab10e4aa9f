"""A grid is one experiment's models by its tracks, and a cell is one model on one track."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bench.evaluation.task import Task
from bench.runs.job import Job
from bench.study.config import Experiment
from bench.study.tracks import Track


class CellKey(NamedTuple):
    dataset: str
    split: str
    model: str
    variant: str
    rank: str


@dataclass
class Cell:
    """One model on one split, over its seeds."""

    key: CellKey
    track: Track
    title: str
    deterministic: bool
    reference: bool = False
    official: bool = False
    notes: list[str] = field(default_factory=list)
    tuned_as: str = ""
    """The title of the model whose tuned values this ablation, variant or point of a sweep takes; else empty."""
    jobs: dict[int, Job] = field(default_factory=dict)
    """By seed."""

    @property
    def outside(self) -> bool:
        """Whether its results are lists that another framework made."""
        return next(iter(self.jobs.values())).role == "outside"

    @property
    def trials(self) -> int:
        """The tuning budget behind its settings."""
        search = next(iter(self.jobs.values())).search
        return search.trials if search else 0

    @property
    def origin(self) -> str:
        """Where its settings come from."""
        if self.tuned_as:
            return f"With the values tuned for {self.tuned_as}, not tuned again"
        if self.trials:
            return f"Tuned on validation in {self.trials} trial{'s' * (self.trials > 1)}"
        return "Based on the authors' settings" if self.official else "Not tuned"


@dataclass
class Grid:
    """What is left of an experiment once the study is narrowed."""

    experiment: Experiment
    tasks: dict[Track, Task]
    """For each of its data sets: the track, which is pooled if there are several splits, and what it asks of that."""
    contest: bool = False
    """Whether the experiment names no focus of its own, as one with `models: "*"` does not."""
    cells: list[Cell] = field(default_factory=list)
    sweeps: dict[str, list[tuple[Any, Cell]]] = field(default_factory=dict)
    """By the sweep's name: each value with its cell."""

    @property
    def focus(self) -> str | None:
        return self.experiment.focus

    @property
    def tracks(self) -> list[Track]:
        """Those on which it has cells. None is pooled."""
        return list(dict.fromkeys(cell.track for cell in self.cells))

    def shown(self, track: Track) -> list[Track]:
        """What tables show of one of `tasks`: its splits, and then their pool. A fold's one seed says too little."""
        return [track] if track.split.method == "folds" else [*track.members, track]

    def task_on(self, shown: Track) -> Task:
        return next(task for track, task in self.tasks.items() if shown is track or shown in track.members)

    @property
    def shown_tracks(self) -> list[Track]:
        """Those of its tables and figures, without sweeps."""
        return [shown for track in self.tasks if track.first in self.tracks for shown in self.shown(track)]
