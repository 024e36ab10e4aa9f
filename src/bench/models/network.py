"""What the built-in models that are trained by gradient descent have in common."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, ClassVar, Literal

from torch import Generator
from torch.optim import Optimizer

from bench.blocks.bundle_graphs import BundleGraphs
from bench.blocks.losses import Losses
from bench.blocks.optimizers import adam, descend
from bench.blocks.sampling import Examples
from bench.blocks.tensors import constant
from bench.data.matrices import row_counts
from bench.data.split import TrainingData
from bench.models.base import Model, Stage
from bench.models.settings import BatchSize, EmbeddingSize, Epochs, LearningRate, Patience, ValidateEvery, WeightDecay
from bench.schema import Schema


class Network(Model):
    """A subclass defines `epoch_losses`, and is then trained in one stage with one optimiser.

    Its config has `epochs` and `learning_rate`. It may also have `patience`, `validate_every` and `weight_decay`.
    A model with several optimisers or a changing learning rate overrides `stages` instead.
    """

    demo_settings: ClassVar[Mapping[str, Any]] = {
        "embedding_size": 16,
        "epochs": 12,
        "batch_size": 256,
        "learning_rate": 0.01,
    }

    def __init__(self, config: Any, data: TrainingData) -> None:
        super().__init__(config, data)
        # The ids of the targets and of the users that have a training pair.
        self.warm_ids = constant(data.warm.nonzero()[0])
        self.active_users = constant(row_counts(data.pairs).nonzero()[0])

    @classmethod
    def fits_on_validation(cls, settings: Mapping[str, Any]) -> bool:
        return settings.get("keep") != "last" or settings.get("patience") is not None

    def optimizer(self) -> Optimizer:
        return adam(self.parameters(), self.config.learning_rate, getattr(self.config, "weight_decay", 0))

    def epoch_losses(self, epoch: int, generator: Generator) -> Iterator[Losses]:
        """Yield the losses of each batch of epoch 1, 2, ... The optimiser takes one step after each."""
        raise NotImplementedError

    def stages(self) -> list[Stage]:
        config, optimizer = self.config, self.optimizer()

        def epoch(number: int, generator: Generator) -> Iterator[Losses]:
            return map(partial(descend, optimizer), self.epoch_losses(number, generator))

        patience, validate_every = getattr(config, "patience", None), getattr(config, "validate_every", 1)
        return [Stage(config.epochs, [optimizer], epoch, patience, validate_every)]


class BundleGraphConfig(Schema):
    embedding_size: EmbeddingSize = 64
    epochs: Epochs = 100
    patience: Patience = None
    validate_every: ValidateEvery = 5
    batch_size: BatchSize = 2048
    learning_rate: LearningRate = 1e-3
    weight_decay: WeightDecay = 1e-4
    negatives_among: Literal["all-targets", "targets", "others"] = "all-targets"
    """Negatives are all bundles, only the warm ones (`targets`), or users (`others`)."""


class BundleGraphNetwork(Network):
    """CrossCBR and its successors, which propagate id vectors over the graphs between users, bundles and items."""

    needs = "bundles"
    no_new_targets = "it learns a vector for each bundle's id, cold ones included"
    demo_settings = {**Network.demo_settings, "validate_every": 2}

    def __init__(self, config: BundleGraphConfig, data: TrainingData) -> None:
        super().__init__(config, data)
        self.graphs, self.examples = BundleGraphs(data, config.embedding_size), Examples(data, config.negatives_among)
