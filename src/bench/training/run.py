"""One run: build a model, fit it or go on fitting it, evaluate it, and say what happened in a record."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import torch

from bench.data.spec import SplitSpec
from bench.data.split import Split, TrainingData
from bench.errors import NonFiniteError
from bench.evaluation.evaluate import evaluate
from bench.evaluation.protocol import PROTOCOL_REVISION
from bench.locks import hold
from bench.models.base import Backbone, Factors, Model
from bench.models.registry import Entry
from bench.schema import keyed_values
from bench.storage import DamagedFileError, digest
from bench.training.checkpoint import CHECKPOINT, Checkpoint, Progress
from bench.training.loop import Trainer
from bench.training.provenance import provenance
from bench.training.record import Record
from bench.training.seeding import seeded
from bench.training.tensorfile import read_tensors, write_tensors

WEIGHTS, LOCK = "weights.safetensors", ".lease"


@dataclass(frozen=True)
class Pretrained:
    """A backbone's factors, what they cost, and what they came from."""

    factors: Factors
    seconds: float
    identity: str

    def save(self, path: Path) -> None:
        write_tensors(path, "factors", {"seconds": self.seconds, "identity": self.identity}, self.factors._asdict())

    @classmethod
    def load(cls, path: Path) -> "Pretrained":
        meta, tensors = read_tensors(path, "factors")
        return cls(Factors(**tensors), **meta)


def build_model(entry: Entry, settings: Mapping[str, Any], data: TrainingData, seed: int) -> Model:
    """Built on the CPU, so that a seed gives the same starting weights on every device."""
    config = entry.model.Config.parse(dict(settings), f"settings of {entry.name}")
    with seeded(torch.device("cpu"), seed, "build"):
        return entry.model(config, data)


@contextmanager
def own_folder(folder: Path) -> Iterator[None]:
    """Hold a run's folder against other processes, and clear away what a killed one left half written."""
    with hold(folder / LOCK):
        for scratch in folder.glob(".*.safetensors.*.part"):
            scratch.unlink()
        yield


@dataclass(frozen=True)
class Run:
    """The caller holds `folder` with `own_folder`. It receives the checkpoint, and the weights if they are kept."""

    entry: Entry
    settings: Mapping[str, Any]
    spec: SplitSpec
    split: Split
    seed: int
    folder: Path
    device: torch.device
    pretrained: Pretrained | None = None

    @property
    def identity(self) -> str:
        backbone = self.pretrained and self.pretrained.identity
        model = [
            self.entry.model.name,
            self.entry.revision,
            keyed_values(self.entry.model.Config, self.settings),
            backbone,
        ]
        return digest([PROTOCOL_REVISION, model, self.spec.key, self.split.digest, self.seed])

    def _trainer(self) -> Trainer:
        model = build_model(self.entry, self.settings, self.split.training, self.seed).to(self.device)
        checkpoint = Checkpoint(self.folder / CHECKPOINT, self.identity)
        return Trainer(model, self.split.validation, self.seed, self.device, checkpoint)

    def discard_checkpoint(self) -> None:
        """To be called once the result is stored."""
        (self.folder / CHECKPOINT).unlink(missing_ok=True)

    def pretrain(self) -> Pretrained:
        trainer = self._trainer()
        assert isinstance(trainer.model, Backbone)
        try:
            trainer.fit()
            factors = trainer.model.factors()
        except NonFiniteError:  # each model on these factors then records that it diverged
            factors = Factors(*(torch.full_like(part, torch.nan) for part in trainer.model.factors()))
        return Pretrained(factors, trainer.progress.seconds, self.identity)

    def execute(self, *, test: bool, about_weights: Mapping[str, Any] | None) -> Record:
        """Without `test`, the test pairs are not touched. Weights are stored only if `about_weights` is given."""
        trainer = self._trainer()
        model, evaluations, divergence = trainer.model, {}, ""
        try:
            if not self._restore(trainer):
                trainer.fit(self.pretrained.factors if self.pretrained else None)
                if about_weights is not None:
                    meta = {**about_weights, "identity": self.identity, "progress": asdict(trainer.progress)}
                    write_tensors(self.folder / WEIGHTS, "weights", meta, model.state_dict())
            with torch.no_grad(), seeded(self.device, self.seed, "score"):
                evaluations["validation"] = evaluate(
                    model.validation_scorer(), model.data, self.split.validation, self.device
                )
                if test:
                    evaluations["test"] = evaluate(model.scorer(), model.data, self.split.test, self.device)
        except NonFiniteError as error:
            evaluations = {}
            divergence = f"{self.entry.name} diverged with seed {self.seed} at epoch {trainer.progress.epoch}: {error}"
            (self.folder / WEIGHTS).unlink(missing_ok=True)
        progress = trainer.progress
        record = blank_record(self.spec, self.split, self.entry.name, self.entry.revision, self.seed, self.device)
        return replace(
            record,
            settings=dict(self.settings),
            divergence=divergence,
            history=progress.history,
            kept_epoch=progress.kept_epoch,
            seconds=progress.seconds + (self.pretrained.seconds if self.pretrained else 0),
            parameters=sum(parameter.numel() for parameter in model.parameters()),
            beyond={part: evaluation.beyond for part, evaluation in evaluations.items()},
            ranks={part: evaluation.ranks for part, evaluation in evaluations.items()},
        )

    def _restore(self, trainer: Trainer) -> bool:
        """Load this run's finished weights, if an earlier attempt got that far."""
        if not (self.folder / WEIGHTS).exists():
            return False
        try:
            meta, weights = read_tensors(self.folder / WEIGHTS, "weights")
        except DamagedFileError:
            return False
        if meta["identity"] != self.identity:
            return False
        trainer.model.load_state_dict(weights)
        trainer.model.eval()
        trainer.progress = Progress(**meta["progress"])
        return True


def blank_record(
    spec: SplitSpec, split: Split, model: str, revision: int | str, seed: int, device: torch.device
) -> Record:
    """A record that says whose it is and what made it, and holds no result yet."""
    name, kind = spec.dataset.name, split.dataset.kind
    return Record(name, kind, spec.label, model, revision, seed, {}, split.digest, provenance(device))
