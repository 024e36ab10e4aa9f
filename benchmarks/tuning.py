"""16 trials of the search of the study `papers`, beside the 8 unpruned ones in sequence of `cpu`. Validation only."""

import contextlib
import io
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import torch

from bench.prepare import load_split
from bench.results.record import Record
from bench.runs.worker import execute
from bench.study.config import load_study
from bench.study.plan import Plan
from bench.tuning.sampler import best_trial

DATASETS, MODELS = ("meal", "youshu"), ("cb2cf", "gar", "cvar", "vbpr")


class Search(NamedTuple):
    seconds: float
    value: float
    pruned: int
    epochs: int


def search(store: Path, dataset: str, model: str, **keys: object) -> Search:
    """At the settings and the selection of `cpu`. The time is the processor's, without the data and the backbone."""
    experiment = {"name": "a", "datasets": dataset, "models": model, "seeds": 0, "select": {"candidates": "all"}}
    plan = Plan(load_study("cpu", {"experiments": [experiment], **keys}), store)
    [run], [spec] = plan.runs, plan.splits
    if not plan.store.has_split(spec):
        split = load_split(spec, plan.store.raw)
        split.dataset.save(plan.store.dataset(spec.dataset))
        split.save(plan.store.split(spec))
    with contextlib.redirect_stderr(io.StringIO()):
        for backbone in run.backbones.values():
            execute(backbone, plan.store, "cpu")
        started = time.process_time()
        for trial in run.trials:
            execute(trial, plan.store, "cpu")
    seconds, trials = time.process_time() - started, [Record.load(plan.store.record(trial)) for trial in run.trials]
    pruned, epochs = sum(trial.pruned for trial in trials), sum(len(trial.history) for trial in trials)
    return Search(seconds, trials[best_trial(trials)].selection_value, pruned, epochs)


def tuning() -> Iterator[str]:
    if not os.environ.get("BENCH_MIRROR"):
        yield "skipped: needs BENCH_MIRROR"
        return
    torch.set_num_threads(1)
    pruning = load_study("papers").tuning[0].model_dump() | {"trials": 16}
    with tempfile.TemporaryDirectory() as store:
        for dataset in DATASETS:
            for model in MODELS:
                old, new = (search(Path(store), dataset, model, **keys) for keys in ({}, {"tuning": [pruning]}))
                yield (
                    f"{dataset} {model}: {new.seconds:.0f} s for {old.seconds:.0f} s, {new.seconds / old.seconds:.2f} "
                    f"times, and {new.epochs / old.epochs:.2f} times the epochs; "
                    f"validation Recall@20 {new.value:.4f} for {old.value:.4f}; {new.pruned} of 16 pruned"
                )
