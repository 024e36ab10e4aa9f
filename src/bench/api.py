"""The Python interface: load data, train, evaluate, recommend. `bench run` and `bench recommend` are built on it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd
import torch

from bench.data.dataset import Dataset
from bench.data.prepare import load_split
from bench.data.spec import Holdout, Kind, SplitMethod, SplitSpec
from bench.data.split import Split
from bench.errors import BenchError, unknown
from bench.evaluation.lists import sides, top_lists
from bench.evaluation.ranking import rank as rank_held_out
from bench.evaluation.task import Task, TaskChoices, View
from bench.models.base import Model
from bench.runs.devices import DeviceChoice, take_device
from bench.runs.job import ModelSpec
from bench.runs.record import Part
from bench.runs.run import build_model
from bench.runs.seeding import seeded
from bench.runs.store import STORE, WEIGHTS
from bench.runs.tensorfile import read_tensors
from bench.schema import released_values
from bench.study.options import split_spec, task_for
from bench.study.single_run import plan_run, run_in_folder

_CPU = torch.device("cpu")


@dataclass(frozen=True)
class Data:
    """A data set with its split, as `load_data` gives it."""

    _spec: SplitSpec
    _split: Split

    @property
    def name(self) -> str:
        return self._spec.dataset.name


def load_data(
    dataset: str | Path,
    *,
    split: SplitMethod | None = None,
    split_seed: int = 0,
    holdout: Holdout | None = None,
    study: str | Path | None = None,
    downloads: str | Path = STORE / "raw",
) -> Data:
    """Read and split a data set, given by name or as a folder. `study` is a study whose `data` and `sources` apply."""
    spec = split_spec(str(dataset), split, split_seed, holdout, str(study) if study else None)
    return Data(spec, load_split(spec, Path(downloads)).prove())


def train(
    data: Data,
    model: str,
    *,
    out: str | Path,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    plugins: Sequence[str | Path] = (),
    device: DeviceChoice = "auto",
    rank: Kind | None = None,
    select: Mapping[str, Any] | None = None,
) -> "TrainedRun":
    """Train one model into the folder `out`, or go on where an earlier call stopped. No test metric is computed."""
    task = task_for(data._spec, {"rank": rank, "select": select})
    job = plan_run(data._spec, task, model, seed, settings or {}, plugins, None, test=False)
    run_in_folder(job, data._split, Path(out), device)
    return load_run(out)


def load_run(folder: str | Path, *, plugin: str | Path | None = None) -> "TrainedRun":
    """Open the folder of `train`, `bench run` or a study's run. `plugin` is the model's file, if it has moved."""
    folder = Path(folder)
    meta, weights = read_tensors(folder / WEIGHTS, "weights")
    split = Split.load(folder / meta["split"], Dataset.load(folder / meta["dataset"]))
    spec = ModelSpec.parse(meta["model"] | ({"plugin": str(plugin)} if plugin else {}), str(folder / WEIGHTS))
    entry = spec.entry()
    task = Task.parse(meta["task"], str(folder / WEIGHTS)) if meta["task"] else Task.of_papers(split.dataset.kind)
    settings = released_values(entry.model.Config) | spec.settings
    model = build_model(entry, settings, split.training(task.ranks_targets), meta["seed"])
    model.load_state_dict(weights)
    return TrainedRun(model.eval(), split, task, meta["seed"])


@dataclass(frozen=True)
class TrainedRun:
    """A trained model with its data, as `train` and `load_run` give it. It computes on the CPU."""

    _model: Model
    _split: Split
    _task: Task
    _seed: int

    @property
    def _views(self) -> tuple[View, ...]:
        return get_args(View) if self._task.ranks_targets else ("all",)

    def evaluate(
        self, part: Part = "validation", *, metrics: Sequence[str] = (), ks: Sequence[int] = ()
    ) -> pd.DataFrame:
        """The columns `candidates`, `metric`, `k` and `value`. The metrics and Ks default to the run's own."""
        if part not in ("validation", "test"):
            raise BenchError(unknown("part", part, ["validation", "test"]))
        asked = TaskChoices.parse({"metrics": metrics or self._task.metrics, "ks": ks or self._task.ks}, "evaluate")
        task = self._task.model_copy(update={"views": self._views, "metrics": asked.metrics, "ks": asked.ks})
        with torch.no_grad(), take_device("cpu"), seeded(_CPU, self._seed, "score"):
            scorer = self._model.scorer() if part == "test" else self._model.validation_scorer()
            held_out = self._split.held_out(part)
            ranks = rank_held_out(scorer, self._model.data, held_out, task.views, _CPU, depth=task.depth)
        rows = [
            (view, metric, k, ranks[view].values(metric, k).mean())
            for view, metric, k in task.measures
            if view in ranks
        ]
        return pd.DataFrame(rows, columns=["candidates", "metric", "k", "value"])

    def recommend(self, k: int = 10, *, queries: Sequence[str] | None = None, candidates: View = "all") -> pd.DataFrame:
        """The top `k` per query, by your own ids. The default queries are all that is cold, or else all users."""
        columns, rows = self._lists(k, queries, candidates)
        return pd.DataFrame(rows, columns=columns)

    def _lists(
        self, k: int, queries: Sequence[str] | None, view: str
    ) -> tuple[list[str], Iterator[tuple[str, int, str, float]]]:
        """The columns and, lazily, the rows of `recommend`."""
        data, (query, candidate) = self._model.data, sides(self._split, self._task)
        if view not in self._views:
            raise BenchError(unknown(f"candidates for lists of {self._task.rank}", view, self._views))
        if k < 1:
            raise BenchError(f"k must be at least 1, not {k}")
        if queries is None:
            chosen = np.arange(data.n_users) if data.ranks_targets else np.flatnonzero(~data.warm)
        else:
            index = {name: position for position, name in enumerate(query.ids)}
            names = [queries] if isinstance(queries, str) else queries
            if missing := [name for name in names if name not in index]:
                raise BenchError(f"the data set has no {query.name} {missing[0]!r} (ids are text)")
            chosen = np.array([index[name] for name in names], int)
        with torch.no_grad(), seeded(_CPU, self._seed, "score"):
            scorer = torch.no_grad()(self._model.scorer())
        return [query.name, "rank", candidate.name, "score"], top_lists(
            scorer, self._split, self._task, chosen, k, view, _CPU
        )
