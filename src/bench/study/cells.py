"""The parts of a plan: a cell is one model on one split, and a grid is one experiment's cells."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bench.data.spec import SplitSpec
from bench.study.config import Experiment
from bench.study.jobs import Job


class CellKey(NamedTuple):
    dataset: str
    split: str
    model: str
    variant: str


@dataclass
class Cell:
    """One model on one split, over its seeds."""

    key: CellKey
    split: SplitSpec
    title: str
    deterministic: bool
    reference: bool = False
    official: bool = False
    notes: list[str] = field(default_factory=list)
    tuned_as: str = ""
    """For a change to a tuned model, that model's title. The change takes its values, and has no trials of its own."""
    jobs: dict[int, Job] = field(default_factory=dict)
    """By seed."""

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
    cells: list[Cell] = field(default_factory=list)
    sweeps: dict[str, list[tuple[Any, Cell]]] = field(default_factory=dict)
    """By the sweep's name: each value with its cell."""

    @property
    def focus(self) -> str | None:
        return self.experiment.focus or next(iter(self.experiment.rows), None)

    @property
    def splits(self) -> list[SplitSpec]:
        return list({cell.split.key: cell.split for cell in self.cells}.values())
