"""What one epoch of each bundle model costs on a third of iFashion, at the settings of the study `papers`."""

import os
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from common import CPU, model_on, steps_of
from scipy.sparse import csr_array

from bench.catalog import find_dataset, find_split
from bench.data.matrices import from_pairs, row_counts
from bench.data.split import HeldOut
from bench.evaluation.ranking import rank
from bench.models.base import Model, Stage
from bench.prepare import load_split
from bench.study.config import load_study
from bench.study.plan import Plan

#: An epoch that takes longer is estimated from its steps in this time, and validation from this many users.
SECONDS, USERS = 10, 512
#: The epochs that a run with early stopping is taken to need, unless its limit is lower.
USUAL_EPOCHS = 100


def steps_per_epoch(model: Model, stage: Stage) -> float:
    config, examples = model.config, model.data.pairs.nnz
    if model.name == "dropoutnet":
        users = min(config.block_users, model.data.n_users)
        block = min(config.block_pairs, 2 * users * min(config.targets_per_user, model.data.warm.sum()))
        return model.data.n_users // users * (block // config.batch_size)
    if model.name == "cb2cf":
        examples = model.data.warm.sum()
    if model.name in ("heater", "cvar"):
        examples *= 1 + config.negatives
    updates = config.updates_per_batch if stage.name == "generator" else 1
    return examples * getattr(config, "epoch_share", 1) * updates / config.batch_size


def epoch_seconds(model: Model, number: int) -> float:
    steps, done = steps_of(model, number), 0
    planned = steps_per_epoch(model, model.stages()[number])
    list(islice(steps, 2))
    started = time.perf_counter()
    while done < planned and time.perf_counter() - started < SECONDS:
        next(steps)
        done += 1
    return (time.perf_counter() - started) / done * planned


@torch.no_grad()
def validation_seconds(model: Model, validation: csr_array) -> float:
    active, (users, targets) = np.flatnonzero(row_counts(validation)), validation.nonzero()
    some = from_pairs(users[users < active[USERS]], targets[users < active[USERS]], validation.shape)
    started = time.perf_counter()
    scorer = model.eval().validation_scorer()
    built = time.perf_counter()
    rank(scorer, model.data, HeldOut(some), ["all"], CPU)
    return built - started + (time.perf_counter() - built) * len(active) / USERS


def epochs() -> Iterator[str]:
    folder = Path(os.environ.get("BENCH_MIRROR", "."), "../samples/ifashion-third")
    if not folder.is_dir():
        yield "skipped: needs the folder `samples` beside BENCH_MIRROR"
        return
    torch.set_num_threads(1)
    split = load_split(find_split(find_dataset("third", {"third": {"path": str(folder), "components": 2}})), folder)
    plan = Plan(load_study("papers", {"datasets": ["ifashion"], "seeds": [0], "tuning": []}))
    specs = {job.model.name: job.model for job in plan.jobs if job.model.name == job.model.base}
    yield f"One thread, {split.dataset.pairs.nnz:,} pairs, of which {split.train.nnz:,} train:"
    for name, spec in sorted(specs.items()):
        if not plan.registry[name].model.uses_gpu:
            continue
        model, total, parts = model_on(name, split.training(ranks_targets=True), **spec.settings), 0.0, []
        model.solve(torch.Generator())
        for number, stage in enumerate(model.stages()):
            epoch = epoch_seconds(model, number)
            validation = validation_seconds(model, split.validation) if stage.validate_every else 0
            count = min(stage.epochs, USUAL_EPOCHS) if stage.patience else stage.epochs
            total += count * (epoch + validation / (stage.validate_every or 1))
            parts.append(f"{count} epochs of {epoch:.1f} s, validation {validation:.1f} s")
        hours = total / 3600 / (split.dataset.pairs.nnz / 1e6)
        yield f"{name}: {'; '.join(parts)}; a run takes {hours:.1f} core-hours per million pairs"
