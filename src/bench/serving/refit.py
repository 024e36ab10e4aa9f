"""A model for use: a run's settings, fitted on all pairs for the epochs that validation chose."""

import os
import sys
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

import torch
from scipy.sparse import csr_array

from bench.data.split import Split, usual_groups
from bench.errors import BenchError
from bench.models.base import Backbone, Factors
from bench.runs.checkpoint import CHECKPOINT, Checkpoint
from bench.runs.devices import DeviceChoice, take_device
from bench.runs.job import entry_of
from bench.runs.loop import Trainer, chosen_epochs
from bench.runs.ownership import ALL_PAIRS, MANIFEST, Manifest, Subject, check_run_folder, own_results, stored_header
from bench.runs.run import own_folder
from bench.runs.store import WEIGHTS
from bench.runs.tensorfile import read_tensors, write_tensors
from bench.serving.migrations import with_whole_encoders
from bench.serving.protection import run_inputs, source_inputs
from bench.serving.stored import StoredRun, build
from bench.storage import DamagedFileError, digest, discard, file_hash

#: Raised whenever a change to this file moves the refitted model, so that a stored one is fitted anew.
REFIT_REVISION = 2


def refit(run: StoredRun, out: Path, choice: DeviceChoice, *, overwrite: bool = False) -> None:
    """Write the model and its data into `out`, or go on where an earlier call stopped."""
    if run.is_refitted:
        raise BenchError(f"{run.folder} is fitted on all pairs already")
    subject = Subject.of_weights(run.meta)._replace(split=ALL_PAIRS, seed=None)
    evaluation = own_results(out)
    check_run_folder(out, subject, [WEIGHTS, CHECKPOINT, MANIFEST, *evaluation], run_inputs(run), overwrite=overwrite)
    prepared = run.folder / run.meta["dataset"]
    identity = digest(["refit", REFIT_REVISION, run.meta["identity"], file_hash(prepared)])
    stored = stored_header(out)
    if stored.get("identity") == identity:
        with suppress(DamagedFileError):
            read_tensors(out / WEIGHTS, "weights")  # verifies the checksum
            return
    split = _on_all_pairs(run.split)
    data = split.training(run.task.ranks_targets)
    model = build(run.spec, run.entry, data, run.seed)
    epochs = chosen_epochs(run.model.stages(), run.meta["progress"])
    files = {"dataset": out / "datasets" / f"{identity}.npz", "split": out / "splits" / f"{identity}.npz"}
    schedule = f", for {' + '.join(map(str, epochs))} epoch(s)" if epochs else ""
    print(f"Fitting {run.spec.name} on all {data.pairs.nnz:,} pairs{schedule}.", file=sys.stderr)
    with own_folder(out):
        Manifest(subject=subject, inputs=source_inputs(run)).save(out)
        split.dataset.save(files["dataset"])
        split.save(files["split"])
        factors = _factors(run, split, choice)
        with take_device(choice if model.uses_gpu else "cpu") as device:
            trainer = Trainer(
                model.to(device), None, run.seed, device, Checkpoint(out / CHECKPOINT, identity), epochs=epochs
            )
            progress = trainer.fit(factors)
        meta = run.meta | {name: os.path.relpath(path, out) for name, path in files.items()}
        meta |= {"model": run.spec.model_dump(mode="json"), "progress": asdict(progress)}
        meta |= {"identity": identity, "refit_of": run.meta["identity"], "refit_revision": REFIT_REVISION}
        write_tensors(out / WEIGHTS, "weights", meta | {"dataset_name": subject.dataset}, model.state_dict())
        for name in evaluation:  # the results of the run that `overwrite` replaces
            discard(out / name)
        discard(out / CHECKPOINT)
        if "refit_of" in stored and stored["identity"] != identity:  # the data of the model that this one replaces
            for path in files.values():
                discard(path.with_stem(stored["identity"]))


def refit_warnings(run: StoredRun) -> list[str]:
    """What a user must know before using a model that an earlier release refitted."""
    was_split_by_time = any(note.startswith("pairs before ") for note in run.split.dataset.notes)
    if run.is_refitted and "refit_revision" not in run.meta and was_split_by_time:
        return [
            f"{run.folder} was refitted by an earlier release, and does not know the words and categories that came "
            "after its training period. Repeat `bench refit`."
        ]
    return []


def _on_all_pairs(split: Split) -> Split:
    """A split that trains on all of the prepared data: on all users, and with encoders fitted on all content."""
    dataset = with_whole_encoders(split.dataset)
    pairs, rebuilds = dataset.pairs, split.rebuild_user_items
    whole, nothing = replace(dataset, parts={"train": pairs}), csr_array(pairs.shape, dtype=pairs.dtype)
    return Split(whole, pairs, nothing, nothing, usual_groups(pairs), cold=False, rebuild_user_items=rebuilds)


def _factors(run: StoredRun, split: Split, choice: DeviceChoice) -> Factors | None:
    """The backbone is trained on all pairs too."""
    if (spec := run.spec.backbone) is None:
        return None
    backbone = build(spec, entry_of(spec), split.training(run.task.ranks_targets), run.seed)
    assert isinstance(backbone, Backbone)
    with take_device(choice if backbone.uses_gpu else "cpu") as device:
        Trainer(backbone.to(device), None, run.seed, device).fit()
        return Factors(*(part.to(torch.device("cpu")) for part in backbone.factors()))
