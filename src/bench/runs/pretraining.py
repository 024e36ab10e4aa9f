"""Fits a backbone.

It has no score for a cold target, so the split's validation part cannot judge it. It is judged on a tenth of its
training pairs instead, and is then fitted on all of them for as many epochs as did best.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace

import numpy as np
import torch

from bench.data.matrices import binary, from_pairs
from bench.data.order import Order
from bench.data.spec import other_side
from bench.data.split import HeldOut, TrainingData
from bench.evaluation.selection import Selector
from bench.evaluation.task import Measure, Task
from bench.models.base import Backbone, Factors, Model
from bench.runs.checkpoint import Checkpoint
from bench.runs.loop import Trainer, chosen_epochs
from bench.tuning.pruner import Pruner

_HELD_OUT_SHARE = 0.1
_MEASURE = Measure("all", "recall", 20)


def hold_out_warm_pairs(data: TrainingData) -> tuple[TrainingData, HeldOut]:
    """The data without a tenth of its pairs, and that tenth. Every user and every target keeps at least one pair."""
    order = np.random.RandomState(0).permutation(data.pairs.nnz)
    users, targets = (ids[order] for ids in data.pairs.nonzero())
    firsts = np.concatenate([np.unique(ids, return_index=True)[1] for ids in (users, targets)])
    held = np.setdiff1d(np.arange(len(order)), firsts)[-max(round(_HELD_OUT_SHARE * len(order)), 1) :]
    pairs = from_pairs(users[held], targets[held], data.pairs.shape)
    return replace(data, pairs=binary(data.pairs - pairs)), HeldOut(pairs, excluded=~data.warm)


@dataclass(frozen=True)
class Pretraining:
    """The fit of one backbone. `build` makes the untrained model for given data, in `order`."""

    build: Callable[[TrainingData], Model]
    data: TrainingData
    order: Order
    seed: int
    device: torch.device
    quiet: bool = False

    def _backbone(self, data: TrainingData) -> Backbone:
        backbone = self.build(data).to(self.device)
        assert isinstance(backbone, Backbone)
        return backbone

    def validated(self, checkpoint: Checkpoint | None = None, pruner: Pruner | None = None) -> Trainer:
        """A trainer on most of the pairs, which validates on the rest. It has no selector if no pair can be spared."""
        data, held_out = hold_out_warm_pairs(self.data)
        backbone, selector = self._backbone(data), None
        if held_out.pairs.nnz:
            listed = data.kind if backbone.lists_targets else other_side(data.kind)
            task = Task(kind=data.kind, rank=listed, views=("all",), metrics=("recall",), ks=(20,), select=_MEASURE)
            selector = Selector(task, replace(data, ranks_targets=backbone.lists_targets), held_out, self.order)
        return Trainer(backbone, selector, self.seed, self.device, checkpoint, pruner=pruner, quiet=self.quiet)

    def fit(self, checkpoint: Checkpoint | None = None, of_stopping: Checkpoint | None = None) -> tuple[Factors, float]:
        """The factors, and the seconds of training. `of_stopping` belongs to the fit that picks the epochs."""
        backbone, epochs, seconds = self._backbone(self.data), None, 0.0
        if any(stage.patience for stage in backbone.stages()):
            progress = self.validated(of_stopping).fit()
            epochs, seconds = chosen_epochs(backbone.stages(), asdict(progress)), progress.seconds
        progress = Trainer(backbone, None, self.seed, self.device, checkpoint, quiet=self.quiet, epochs=epochs).fit()
        return Factors(*(part.cpu() for part in backbone.factors())), seconds + progress.seconds
