"""Carries out one job that fits or scores a model."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from bench.data.split import Split
from bench.errors import BenchError
from bench.evaluation.lists import score_lists
from bench.results.description import ModelSpec
from bench.results.record import Record
from bench.runs.devices import DeviceChoice, device_name, take_device
from bench.runs.job import TUNING_SEED, Job, entry_of
from bench.runs.run import Pretrained, Run, StoredFit, blank_record, own_folder
from bench.runs.store import Store
from bench.storage import DamagedFileError
from bench.tuning.pruner import Pruner
from bench.tuning.sampler import best_trial, final_value, suggest


def execute(
    job: Job,
    store: Store,
    choice: DeviceChoice = "auto",
    jobs_per_gpu: int = 1,
    *,
    replace_result: bool = False,
    on_start: Callable[[], None] = lambda: None,
) -> None:
    """Write the job's record, or a backbone's factors. A run that diverges is finished too: its record says so.

    A result that is there, perhaps by another study since this one was planned, stays unless `replace_result` is set.
    `on_start` is called once the job has its folder and its device, and so has no more waiting to do.
    """
    split = store.load_split(job.split)
    store.check_against_audit(job.split, split)
    folder = store.folder(job)
    with own_folder(folder, store.factors(job) if job.role == "backbone" else store.own_record(job)):
        if not replace_result and store.result(job).exists():
            return
        print(f"Starting {job.key}", file=sys.stderr, flush=True)
        if job.role == "outside":
            _score_outside(job, split).save(store.own_record(job))
            return
        entry = entry_of(job.model)
        pretrained = Pretrained.load(store.factors(job.backbone)) if job.backbone else None
        with take_device(choice if entry.model.uses_gpu else "cpu", jobs_per_gpu) as device:
            print(f"Device: {device_name(device)}", file=sys.stderr, flush=True)
            on_start()
            trials = _trials(job, store)
            config = entry.model.Config.parse(_settings(job, trials), f"settings of {entry.name}")
            run = Run(job, entry, config.model_dump(mode="json"), split, folder, device, pretrained)
            if job.role == "backbone":
                run.pretrain().save(store.factors(job))
            else:
                record = _record(job, run, trials, store)
                record.save(store.own_record(job))
                if record.divergence:
                    print(record.divergence, file=sys.stderr)
        run.discard_checkpoint()


def _trials(job: Job, store: Store) -> list[Record]:
    trials = [record for trial in job.trials if (record := store.read(trial))]
    if len(trials) < len(job.trials):
        raise BenchError("the record of one of its tuning trials is missing")
    if any("test" in record.ranks for record in trials):
        raise BenchError("a tuning trial's record holds test results")
    return trials


def _settings(job: Job, trials: Sequence[Record]) -> dict[str, Any]:
    if job.search is None:
        return job.model.settings
    if job.role == "trial":
        return job.info.settings_with(suggest(job.search.space, trials, job.search.trials, job.search.at_once))
    return job.info.settings_with(trials[best_trial(trials)].settings)


def _record(job: Job, run: Run, trials: Sequence[Record], store: Store) -> Record:
    about = _about_weights(job, run.model, store)
    if job.role == "trial":
        finished = [trial.history for trial in trials if final_value(trial) >= 0]
        pruner = Pruner(finished) if job.search and job.search.prune else None
        return run.run_trial(about=about, to_beat=max(map(final_value, trials), default=-1), pruner=pruner)
    sources = [StoredFit(run.folder, _earlier(job, store))]
    if trials and job.seed == TUNING_SEED:  # the winning trial was this very fit, unless a setting or the split differs
        sources.append(StoredFit(store.folder(job.trials[best_trial(trials)]), trials[best_trial(trials)]))
    return run.execute(test=job.test, about=about, sources=sources)


def _earlier(job: Job, store: Store) -> Record | None:
    """Any evaluation of the job's fit so far. A damaged one is about to be replaced."""
    with suppress(DamagedFileError):
        return store.read(job.model_copy(update={"test": False}))
    return None


def _about_weights(job: Job, model: ModelSpec, store: Store) -> dict[str, Any]:
    """What it takes to use the weights later. Paths are relative, so that a store can move."""
    files = {"dataset": store.dataset(job.split.dataset), "split": store.split(job.split)}
    return {
        "model": model.model_dump(mode="json"),
        "task": job.task.model_dump(mode="json"),
        "seed": job.seed,
        **{name: os.path.relpath(path, store.folder(job)) for name, path in files.items()},
    }


def _score_outside(job: Job, split: Split) -> Record:
    scored = {view: score_lists(Path(path), split, job.task, view) for view, path in job.lists.items()}
    ranks = {view: found for view, found in scored.items() if found}
    record = blank_record(job, split, torch.device("cpu"))
    # How the lists were made is not known, and the machine that scored them says nothing about it.
    provenance = record.provenance | {"device": "outside", "threads": None, "peak_memory_mb": None}
    return replace(record, provenance=provenance, ranks={"test": ranks})
