"""The one training loop. It sees validation through its `Selector`, and never the test pairs."""

import math
import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace

import torch
from torch import Tensor
from tqdm import tqdm

from bench.blocks.losses import Losses
from bench.errors import NonFiniteError
from bench.evaluation.selection import Selector
from bench.models.base import Backbone, Factors, Model, Stage
from bench.runs.checkpoint import Checkpoint, Progress
from bench.runs.seeding import seeded
from bench.tuning.pruner import Pruner, curve


class Trainer:
    """Fits a model that is already on `device`. After `fit`, the model holds the kept epoch's weights.

    With `epochs`, each stage runs for just so many and nothing is validated, so there need be no `selector`.
    """

    def __init__(
        self,
        model: Model,
        selector: Selector | None,
        seed: int,
        device: torch.device,
        checkpoint: Checkpoint | None = None,
        *,
        pruner: Pruner | None = None,
        quiet: bool = False,
        epochs: Sequence[int] | None = None,
    ) -> None:
        self.model, self.selector, self.seed, self.device = model, selector, seed, device
        self.checkpoint, self.pruner, self.pruned = checkpoint, pruner, False
        self.progress, self.quiet, self.epochs = Progress(), quiet, epochs
        self._best: dict[str, Tensor] = {}

    def fit(self, factors: Factors | None = None) -> Progress:
        saved = self.checkpoint.load() if self.checkpoint else None
        if saved:
            self.model.load_state_dict(saved.weights)
            self.progress, self._best = saved.progress, saved.best
            print(f"Resuming after epoch {self.progress.epoch} of stage {self.progress.stage + 1}.", file=sys.stderr)
        else:
            self._solve(factors)
        stages = self.model.stages()
        if isinstance(self.model, Backbone):  # it has no score for the cold targets that validation holds
            stages = [replace(stage, validate_every=None) for stage in stages]
        if self.epochs is not None:
            stages = [replace(s, epochs=n, validate_every=None) for s, n in zip(stages, self.epochs, strict=True)]
        for number, stage in list(enumerate(stages))[self.progress.stage :]:
            if saved and number == self.progress.stage:
                for optimizer, state in zip(stage.optimizers, saved.optimizers, strict=True):
                    groups = state["param_groups"] or optimizer.state_dict()["param_groups"]
                    optimizer.load_state_dict(state | {"param_groups": groups})
            else:
                self.progress = Progress(number, seconds=self.progress.seconds, history=self.progress.history)
                self._best = {}
            saved = None
            self._run(stage, self.pruner if stage is stages[-1] else None)
        self.model.eval()
        return self.progress

    def _solve(self, factors: Factors | None) -> None:
        started = time.perf_counter()
        with seeded(self.device, self.seed, "solve") as generator:
            if factors:
                if not all(part.isfinite().all() for part in factors):
                    raise NonFiniteError(f"its backbone, {self.model.backbone}, diverged")
                self.model.user_factors.copy_(factors.users)
                self.model.target_factors.copy_(factors.targets)
            self.model.solve(generator)
        self.progress.seconds = time.perf_counter() - started

    def _run(self, stage: Stage, pruner: Pruner | None) -> None:
        progress = self.progress
        title = f"{self.model.name} {stage.name}"
        with tqdm(
            desc=title, total=stage.epochs, initial=progress.epoch, unit="epoch", mininterval=1, disable=self.quiet
        ) as bar:
            while progress.epoch < stage.epochs and progress.stale < (stage.patience or math.inf):
                if pruner and progress.epoch and pruner.stops(curve(progress.history), _grace(stage)):
                    self.pruned = True
                    break
                progress.epoch += 1
                entry = self._epoch(stage)
                progress.history.append({"stage": stage.name, "epoch": progress.epoch, **entry})
                if self.checkpoint:
                    self.checkpoint.save(progress, self.model, self._best, stage.optimizers)
                bar.set_postfix({key: entry[key] for key in ("loss", "validation") if key in entry}, refresh=False)
                bar.update()
        if self._best:
            self.model.load_state_dict(self._best)
        else:
            progress.kept_epoch = progress.epoch

    def _epoch(self, stage: Stage) -> dict[str, float]:
        progress, started = self.progress, time.perf_counter()
        self.model.train()
        with seeded(self.device, self.seed, progress.stage, progress.epoch) as generator:
            entry = _mean_terms(stage.epoch(progress.epoch, generator))
        progress.seconds += time.perf_counter() - started
        if not all(map(math.isfinite, entry.values())):
            raise NonFiniteError("the loss is not finite")
        if stage.validate_every and (progress.epoch % stage.validate_every == 0 or progress.epoch == stage.epochs):
            entry["validation"] = self._validate(stage)
        return entry

    def _validate(self, stage: Stage) -> float:
        assert self.selector is not None
        progress = self.progress
        self.model.eval()
        with torch.no_grad(), seeded(self.device, self.seed, "score"):
            value = self.selector(self.model.validation_scorer(), self.device)
        improved = value > progress.best_value
        progress.stale = 0 if improved else progress.stale + 1
        # While validation stays at zero it prefers no epoch, and the latest is kept.
        if stage.keep == "best" and (improved or progress.best_value == 0):
            self._best = {name: tensor.detach().clone() for name, tensor in self.model.state_dict().items()}
            progress.kept_epoch = progress.epoch
        progress.best_value = max(value, progress.best_value)
        return value


def _grace(stage: Stage) -> int:
    """The validations before which a trial is not pruned: as many as it may stall for, or a third of all."""
    return stage.patience or math.ceil(stage.epochs / (stage.validate_every or 1) / 3)


def _mean_terms(steps: Iterable[Losses]) -> dict[str, float]:
    """Sums stay on the device until the epoch has ended."""
    totals: dict[str, Tensor] = {}
    count = 0
    for losses in steps:
        count += 1
        for name, value in losses.items():
            totals[name] = totals.get(name, 0) + (value.detach().double() if isinstance(value, Tensor) else value)
    return {name: float(total) / count for name, total in totals.items()}
