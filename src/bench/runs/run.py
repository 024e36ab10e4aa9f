"""One run: build a model, fit it or go on fitting it, evaluate it, and say what happened in a record."""

import glob
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import torch

from bench.data.matrices import matrix_digest
from bench.data.split import Split, TrainingData
from bench.errors import BenchError, NonFiniteError
from bench.evaluation.evaluate import evaluate
from bench.evaluation.selection import Selector
from bench.evaluation.task import Measure, Task
from bench.locks import hold
from bench.models.base import Backbone, Factors, Model
from bench.models.registry import Entry
from bench.results.description import ModelSpec
from bench.results.migrations import former_identity
from bench.results.record import Record
from bench.runs.checkpoint import CHECKPOINT, Checkpoint, Progress
from bench.runs.job import Job, describe_model
from bench.runs.loop import Trainer
from bench.runs.provenance import provenance
from bench.runs.seeding import seeded
from bench.runs.store import WEIGHTS
from bench.runs.tensorfile import read_meta, read_tensors, write_tensors
from bench.storage import DamagedFileError, digest, discard, sweep
from bench.tuning.pruner import Pruner

LOCK = ".lease"


@dataclass(frozen=True)
class Pretrained:
    """A backbone's factors, and the time that they took."""

    factors: Factors
    seconds: float

    def save(self, path: Path) -> None:
        write_tensors(path, "factors", {"seconds": self.seconds}, self.factors._asdict())

    @classmethod
    def load(cls, path: Path) -> "Pretrained":
        meta, tensors = read_tensors(path, "factors")
        return cls(Factors(**tensors), meta["seconds"])


class StoredFit(NamedTuple):
    """A folder that may hold a fit's weights, and the record that was made with them, which says on what."""

    folder: Path
    record: Record | None


def build_model(entry: Entry, settings: Mapping[str, Any], data: TrainingData, seed: int) -> Model:
    """Build a model on the CPU, so that a seed gives the same starting weights on every device.

    The model gets its own copies of the settings and the data, and may change them. Read-only arrays would not protect
    the originals, because a tensor that shares an array's memory ignores that flag. Whatever evaluates or serves the
    model must therefore read `data`, and never `model.data`.
    """
    config = entry.model.Config.parse(deepcopy(dict(settings)), f"settings of {entry.name}")
    if issubclass(entry.model, Backbone):  # its key names no direction
        data = replace(data, ranks_targets=True)
    with seeded(torch.device("cpu"), seed, "build"):
        return entry.model(config, deepcopy(data))


@contextmanager
def own_folder(folder: Path, *results: Path) -> Iterator[None]:
    """Hold a run's folder against other processes, and clear away what a killed one left half written.

    `results` are the files outside the folder that only its holder writes.
    """
    with hold(folder / LOCK):
        for pattern in ("*.safetensors", "*.npz"):
            sweep(folder, pattern)
        for path in results:
            sweep(path.parent, glob.escape(path.name))
        yield


@dataclass(frozen=True)
class Run:
    """The caller holds `folder` with `own_folder`. It receives the checkpoint, and the weights if they are kept."""

    job: Job
    entry: Entry
    settings: Mapping[str, Any]
    """The job's, with the values that tuning gives it."""
    split: Split
    folder: Path
    device: torch.device
    pretrained: Pretrained | None = None

    @property
    def task(self) -> Task:
        return self.job.task

    @property
    def seed(self) -> int:
        return self.job.seed

    @cached_property
    def model(self) -> ModelSpec:
        return describe_model(self.entry, self.settings, self.job.model.backbone)

    @cached_property
    def selector(self) -> Selector:
        data, validation = self.split.training(self.task.ranks_targets), self.split.held_out("validation")
        return Selector(self.task, data, validation, caps_weights=self.split.caps_weights)

    @cached_property
    def _identities(self) -> list[str]:
        """The mark of this fit's weights and checkpoint, and then the one that earlier releases gave them.

        It comes from the key of an untuned run with these settings, so the best trial's weights can serve the run.
        """
        job, content = self.job, self.split.data.content
        model, role = (
            self.model.model_copy(update={"name": self.model.base}),
            "run" if job.role == "trial" else job.role,
        )
        fit = Job(split=job.split, task=job.task, model=model, seed=job.seed, role=role).info
        # The split's digest leaves out sentence embeddings, but weights only fit the vectors that they were trained on.
        if content.encoder and content.encoder.embedded:
            return [digest([fit.key, self.split.digest, matrix_digest({"values": content.values})])]
        former = former_identity(fit, job.split.former_key or "", self.split.digest, self.selector.measure)
        return [digest([fit.key, self.split.digest]), former]

    def _trainer(self, pruner: Pruner | None = None) -> Trainer:
        model = build_model(self.entry, self.settings, self.selector.data, self.seed).to(self.device)
        path, identity = self.folder / CHECKPOINT, self._identities[0]
        with suppress(BenchError):
            if (stored := read_meta(path, "checkpoint")["identity"]) in self._identities:
                identity = stored
        return Trainer(model, self.selector, self.seed, self.device, Checkpoint(path, identity), pruner=pruner)

    def discard_checkpoint(self) -> None:
        """To be called once the result is stored."""
        discard(self.folder / CHECKPOINT)

    def pretrain(self) -> Pretrained:
        trainer = self._trainer()
        assert isinstance(trainer.model, Backbone)
        try:
            trainer.fit()
            factors = trainer.model.factors()
        except NonFiniteError:  # each model on these factors then records that it diverged
            factors = Factors(*(torch.full_like(part, torch.nan) for part in trainer.model.factors()))
        return Pretrained(factors, trainer.progress.seconds)

    def execute(self, *, test: bool, about: Mapping[str, Any], sources: Sequence[StoredFit]) -> Record:
        """Fit, unless this fit's weights are stored in one of the `sources`, and evaluate.

        The weights go into the folder, with `about` in their header. Without `test`, the test pairs are not touched.
        """
        trainer, evaluations = self._trainer(), {}
        model, measure = trainer.model, self.selector.measure
        try:
            source, stored = next(
                ((s, meta) for s in sources if (meta := self._restore(trainer, s.folder))), (None, None)
            )
            if source and stored:
                print(f"Evaluating the weights in {source.folder}; nothing is trained.", file=sys.stderr)
                measure = Measure(*stored["selected_on"] or Task.of_papers(self.task.kind).select)
            else:
                trainer.fit(self.pretrained.factors if self.pretrained else None)
            if not source or source.folder != self.folder:
                self._save(trainer, about)
            elif (
                stored and stored["dataset"] != about["dataset"]
            ):  # the data has been prepared anew, perhaps more fully
                write_tensors(self.folder / WEIGHTS, "weights", {**stored, **about}, model.state_dict())
            with torch.no_grad(), seeded(self.device, self.seed, "score"):
                for part in ["validation", "test"] if test else ["validation"]:
                    scorer = model.scorer if part == "test" else model.validation_scorer
                    held_out = self.split.held_out(part)
                    evaluations[part] = evaluate(scorer(), self.selector.data, held_out, self.task, self.device)
        except NonFiniteError as error:
            return self._diverged(trainer, error)
        record, judged = self._record(trainer), measure == self.selector.measure
        return replace(
            record,
            provenance=(source.record if source and source.record else record).provenance,
            selected_on=measure,
            selection_value=self.selector.value(evaluations["validation"].ranks) if judged else None,
            beyond={part: evaluation.beyond for part, evaluation in evaluations.items()},
            ranks={part: evaluation.ranks for part, evaluation in evaluations.items()},
        )

    def run_trial(self, *, about: Mapping[str, Any], to_beat: float, pruner: Pruner | None) -> Record:
        """Fit as a tuning trial, whose record has no ranks.

        Its weights are kept only if its value is above `to_beat`, since it cannot win otherwise.
        """
        trainer = self._trainer(pruner)
        try:
            progress = trainer.fit(self.pretrained.factors if self.pretrained else None)
            if trainer.pruned:
                print(f"Pruned after epoch {progress.epoch}.", file=sys.stderr)
                return replace(self._record(trainer), selection_value=progress.best_value, pruned=True)
            with torch.no_grad(), seeded(self.device, self.seed, "score"):
                value = self.selector(trainer.model.validation_scorer(), self.device)
        except NonFiniteError as error:
            return self._diverged(trainer, error)
        if value > to_beat:
            self._save(trainer, about)
        return replace(self._record(trainer), selection_value=value)

    def _record(self, trainer: Trainer) -> Record:
        """Of the training alone."""
        progress = trainer.progress
        return replace(
            blank_record(self.job, self.split, self.device),
            settings=dict(self.settings),
            selected_on=self.selector.measure,
            history=progress.history,
            kept_epoch=progress.kept_epoch,
            seconds=progress.seconds + (self.pretrained.seconds if self.pretrained else 0),
            parameters=sum(parameter.numel() for parameter in trainer.model.parameters()),
        )

    def _diverged(self, trainer: Trainer, error: NonFiniteError) -> Record:
        discard(self.folder / WEIGHTS)
        where = f"with seed {self.seed} at epoch {trainer.progress.epoch}"
        return replace(self._record(trainer), divergence=f"{self.entry.name} diverged {where}: {error}")

    def _save(self, trainer: Trainer, about: Mapping[str, Any]) -> None:
        meta = {
            "identity": self._identities[0],
            "progress": asdict(trainer.progress),
            "selected_on": self.selector.measure,
        }
        write_tensors(self.folder / WEIGHTS, "weights", {**about, **meta}, trainer.model.state_dict())

    def _restore(self, trainer: Trainer, folder: Path) -> dict[str, Any] | None:
        """Load this fit's finished weights if `folder` has them, and return their header."""
        if not (folder / WEIGHTS).exists():
            return None
        try:
            meta, weights = read_tensors(folder / WEIGHTS, "weights")
        except DamagedFileError:
            print(f"{folder / WEIGHTS} is damaged, and is not used.", file=sys.stderr)
            return None
        if meta["identity"] not in self._identities:
            return None
        trainer.model.load_state_dict(weights)
        trainer.model.eval()
        trainer.progress = Progress(**meta["progress"])
        return meta


def blank_record(job: Job, split: Split, device: torch.device) -> Record:
    """A record that says whose it is and what made it, and holds no result yet."""
    return Record(job.info, job.model.settings, split.digest, provenance(device), job.task.select, list(job.task.views))
