"""Carries out several short runs for the price of one start.

This process only imports. Each job runs in a fork of it, and so has its own memory, random state, device and log, and
cannot take the others with it when it fails or is killed.
"""

import base64
import gc
import json
import multiprocessing
import os
import sys
import zlib
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from bench.errors import BenchError
from bench.models.registry import Registry
from bench.runs.devices import DeviceChoice
from bench.runs.job import Job
from bench.runs.store import Store
from bench.runs.worker import execute

_SHOWN_LINES = 20
_CARD_CHECK = "PYTORCH_NVML_BASED_CUDA_CHECK"


def pack(runs: Sequence[Job]) -> str:
    """The runs as one short argument of a command."""
    return base64.b64encode(zlib.compress(json.dumps([run.model_dump(mode="json") for run in runs]).encode())).decode()


def unpack(text: str) -> list[Job]:
    return [Job.model_validate(run) for run in json.loads(zlib.decompress(base64.b64decode(text)))]


def execute_batch(runs: Sequence[Job], store: Store, choice: DeviceChoice, jobs_per_gpu: int) -> None:
    """Make each missing result of the runs and their trials. A failure stops only what builds on it."""
    failed: list[str] = []

    def made(job: Job) -> bool:
        if not store.result(job).exists() and job.key not in failed:
            if not all(map(made, [*job.trials, *filter(None, [job.backbone])])):
                return False
            if not _in_a_fork(job, store, choice, jobs_per_gpu):
                failed.append(job.key)
        return job.key not in failed

    _import_once(runs)
    for job in (job for run in runs for job in [*run.trials, run]):
        made(job)
    if failed:
        raise BenchError(f"{len(failed)} job(s) of this batch failed: {', '.join(failed)}")


def _import_once(runs: Sequence[Job]) -> None:
    """What each fork would otherwise import. Plug-ins are left to the forks."""
    users_choice = os.environ.get(_CARD_CHECK, "0")
    os.environ[_CARD_CHECK] = "1"  # after torch's other check for a card, a fork cannot use it
    built_in = Registry().entries
    if any(
        run.model.plugin or (run.model.base in built_in and built_in[run.model.base].model.uses_gpu) for run in runs
    ):
        import_module("torch._dynamo")  # torch's optimisers load it when the first is built
    if any(run.search for run in runs):
        import_module("optuna")
    os.environ[_CARD_CHECK] = users_choice
    gc.freeze()


def _in_a_fork(job: Job, store: Store, *device: Any) -> bool:
    """Whether the job succeeded. The batch's own log gets its outcome, and the end of its log if it failed."""
    process, log = multiprocessing.get_context("fork").Process(target=_work, args=(job, store, *device)), store.log(job)
    process.start()
    process.join()
    print(f"{'Failed' if process.exitcode else 'Finished'} {job.key}", file=sys.stderr, flush=True)
    if process.exitcode:
        with log.open("a") as stream:
            print(f"The job ended with status {process.exitcode}.", file=stream)
        print(*log.read_text(errors="replace").splitlines()[-_SHOWN_LINES:], sep="\n", file=sys.stderr, flush=True)
    return not process.exitcode


def _work(job: Job, store: Store, choice: DeviceChoice, jobs_per_gpu: int) -> None:
    store.log(job).parent.mkdir(parents=True, exist_ok=True)
    with store.log(job).open("w") as log:
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)
    try:
        execute(job, store, choice, jobs_per_gpu)
    except (BenchError, OSError) as error:
        sys.exit(f"Error: {error}")
