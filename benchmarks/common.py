"""Timing, memory and data for the benchmarks."""

import resource
import sys
import time
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array

from bench.data.dataset import Content
from bench.data.matrices import from_pairs, keep_columns
from bench.data.spec import Kind
from bench.data.split import TrainingData
from bench.evaluation.task import Task
from bench.models.base import Model
from bench.models.registry import Registry
from bench.runs.run import build_model

CPU = torch.device("cpu")
#: Arguments of `generated`.
IFASHION = "bundles", 53_897, 27_694, 1_679_708, 42_563, 4
AMAZON = "items", 14_850, 23_232, 548_296, 10_000, 50


def timed(*works: Callable[[], Any], rounds: int = 3) -> list[float]:
    """The median seconds of each piece of work. They take turns, after one round to warm up."""
    seconds = np.zeros((rounds + 1, len(works)))
    for turn, index in np.ndindex(seconds.shape):
        started = time.perf_counter()
        works[index]()
        seconds[turn, index] = time.perf_counter() - started
    return list(np.median(seconds[1:], axis=0))


def peak_gigabytes() -> float:
    status = Path("/proc/self/status")
    if status.exists():  # unlike getrusage, this does not start from the parent's peak
        return int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e9
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def generated(
    kind: Kind, users: int, targets: int, pairs: int, features: int, per_target: int
) -> tuple[TrainingData, csr_array]:
    """Random data with skewed popularity, and its held-out pairs. Only its size means anything."""
    rng = np.random.default_rng(0)

    def links(rows: int, columns: int, number: int) -> csr_array:
        ids = [rng.permutation(n)[(n * rng.random(number) ** 2).astype(int)] for n in (rows, columns)]
        return from_pairs(*ids, (rows, columns))

    values, everything = links(targets, features, per_target * targets), links(users, targets, pairs)
    tfidf = csr_array(values.multiply(1 / np.sqrt(np.maximum(values.sum(axis=1), 1))[:, None]), dtype=np.float32)
    content = Content(
        "items" if kind == "bundles" else "words", values, tfidf, rng.standard_normal((targets, 300), np.float32)
    )
    warm, owned = np.arange(targets) < 0.7 * targets, links(users, features, 42 * users) if kind == "bundles" else None
    data = TrainingData(kind, keep_columns(everything, warm), content, owned, Task.of_papers(kind).ranks_targets)
    return data, keep_columns(everything, ~warm)


def model_on(name: str, data: TrainingData, **settings: Any) -> Model:
    """With its default settings, and random factors in place of a backbone's."""
    entry = Registry()[name]
    model = build_model(entry, {**entry.preset, **settings}, data, 0)
    if model.backbone:
        model.user_factors.normal_(std=0.1)
        model.target_factors.normal_(std=0.1).mul_(model.warm[:, None])
    return model


def steps_of(model: Model, stage: int = -1) -> Iterator[Any]:
    """Training steps without end."""
    epoch, generator = model.train().stages()[stage].epoch, torch.Generator(model.warm.device).manual_seed(0)
    for number in count(1):
        yield from epoch(number, generator)
