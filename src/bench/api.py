"""The Python interface: load data, train, evaluate, recommend. `bench run` and `bench recommend` are built on it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import torch

from bench.data.dataset import Dataset
from bench.data.spec import SplitSpec
from bench.data.split import Split
from bench.errors import BenchError, unknown
from bench.evaluation.lists import sides, top_lists
from bench.evaluation.protocol import protocol_for
from bench.evaluation.ranking import rank
from bench.models.base import Model
from bench.schema import released_values
from bench.study.alone import plan_run, run_alone
from bench.study.jobs import ModelSpec
from bench.study.prepare import load_split, split_spec
from bench.study.store import STORE
from bench.training.devices import DeviceChoice, take_device
from bench.training.record import Part
from bench.training.run import WEIGHTS, build_model
from bench.training.seeding import seeded
from bench.training.tensorfile import read_tensors

_CPU = torch.device("cpu")
SplitMethod = Literal["released", "random"]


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
    study: str | Path | None = None,
    downloads: str | Path = STORE / "raw",
) -> Data:
    """Read and split a data set, given by name or as a folder. `study` is a study whose `data` and `sources` apply."""
    spec = split_spec(str(dataset), split, split_seed, str(study) if study else None)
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
) -> "TrainedRun":
    """Train one model into the folder `out`, or go on where an earlier call stopped. No test metric is computed."""
    run_alone(
        plan_run(data._spec, model, seed, settings or {}, plugins, None, test=False), data._split, Path(out), device
    )
    return load_run(out)


def load_run(folder: str | Path, *, plugin: str | Path | None = None) -> "TrainedRun":
    """Open the folder of `train`, `bench run` or a study's run. `plugin` is the model's file, if it has moved."""
    folder = Path(folder)
    meta, weights = read_tensors(folder / WEIGHTS, "weights")
    split = Split.load(folder / meta["split"], Dataset.load(folder / meta["dataset"]))
    spec = ModelSpec.parse(meta["model"] | ({"plugin": str(plugin)} if plugin else {}), str(folder / WEIGHTS))
    entry = spec.entry()
    model = build_model(entry, released_values(entry.model.Config) | spec.settings, split.training, meta["seed"])
    model.load_state_dict(weights)
    return TrainedRun(model.eval(), split, meta["seed"])


@dataclass(frozen=True)
class TrainedRun:
    """A trained model with its data, as `train` and `load_run` give it. It computes on the CPU."""

    _model: Model
    _split: Split
    _seed: int

    def evaluate(self, part: Part = "validation") -> pd.DataFrame:
        """The protocol's metrics, in the columns `candidates`, `metric`, `k` and `value`."""
        if part not in ("validation", "test"):
            raise BenchError(unknown("part", part, ["validation", "test"]))
        data, protocol = self._split.training, protocol_for(self._split.dataset.kind)
        with torch.no_grad(), take_device("cpu"), seeded(_CPU, self._seed, "score"):
            scorer = self._model.scorer() if part == "test" else self._model.validation_scorer()
            ranks = rank(scorer, data, self._split.parts[part], protocol.views, _CPU)
        rows = [
            (view, metric, k, ranks[view].values(metric, k).mean())
            for view, metric, k in protocol.measures
            if view in ranks
        ]
        return pd.DataFrame(rows, columns=["candidates", "metric", "k", "value"])

    def recommend(
        self, k: int = 10, *, queries: Sequence[str] | None = None, candidates: Literal["all", "cold"] = "all"
    ) -> pd.DataFrame:
        """The top `k` per query, by your own ids. Default queries: all users for bundles, else all that is cold."""
        columns, rows = self._lists(k, queries, candidates)
        return pd.DataFrame(rows, columns=columns)

    def _lists(
        self, k: int, queries: Sequence[str] | None, view: str
    ) -> tuple[list[str], Iterator[tuple[str, int, str, float]]]:
        """The columns and, lazily, the rows of `recommend`."""
        data, (query, candidate) = self._split.training, sides(self._split)
        if view not in (views := protocol_for(data.kind).views):
            raise BenchError(unknown(f"candidates for cold {data.kind}", view, views))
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
        return [query.name, "rank", candidate.name, "score"], top_lists(scorer, self._split, chosen, k, view, _CPU)
