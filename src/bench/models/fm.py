"""A factorisation machine (Rendle, ICDM 2010) on the user's id and the target's content."""

from collections.abc import Iterator

import torch
from pydantic import Field
from torch import Generator, Tensor, nn
from torch.optim import Adam

from bench.blocks.content import ContentConfig, ContentInput
from bench.blocks.losses import Losses, click
from bench.blocks.optimizers import adam
from bench.blocks.sampling import Examples, batches
from bench.blocks.tensors import rows
from bench.citation import cite
from bench.data.split import TrainingData
from bench.models.base import Scorer
from bench.models.network import Network
from bench.models.settings import EmbeddingSize, Epochs, LearningRate, NegativeCount, Patience, WeightDecay
from bench.tuning.space import Between


class FMConfig(ContentConfig):
    embedding_size: EmbeddingSize = 256
    epochs: Epochs = 100
    patience: Patience = 10
    batch_size: int = Field(1024, ge=1)
    """Labelled examples per step, negatives included."""
    learning_rate: LearningRate = 1e-3
    negatives: NegativeCount = 5
    weight_decay: WeightDecay = 1e-4
    content_pairs: bool = True
    """Whether a target's features also interact with each other. Where targets are listed, the default is false."""


class FM(Network):
    name = "fm"
    title = "FM"
    summary = "A factorisation machine on a user's id and a target's content."
    citation = cite("rendle2010fm", "Rendle, Steffen", "Factorization Machines", "ICDM", 2010)
    Config = FMConfig
    space = {
        "embedding_size": [32, 64, 128, 256],
        "weight_decay": Between(1e-6, 1e-2),
        "learning_rate": Between(1e-4, 1e-2),
    }
    demo_settings = {**Network.demo_settings, "batch_size": 1024}
    # Those terms learn the warm targets' popularity by heart, and are noise in a list of cold ones.
    defaults_where_targets_are_listed = {"content_pairs": False}
    config: FMConfig

    def __init__(self, config: FMConfig, data: TrainingData) -> None:
        super().__init__(config, data)
        self.content, self.examples = ContentInput.of(data.content, config), Examples(data, "ranked")
        self.offset = nn.Parameter(torch.zeros(()))
        # Column 0 is a feature's linear weight w_a, and the rest is its vector v_a.
        self.user_table = nn.Parameter(0.01 * torch.randn(data.n_users, 1 + config.embedding_size))
        self.feature_table = nn.Parameter(0.01 * torch.randn(self.content.width, 1 + config.embedding_size))

    def target_terms(self, targets: Tensor) -> tuple[Tensor, Tensor]:
        """The vector (1, V^T x) that meets a user's row, and the terms that depend on the target alone."""
        summed = self.content.times(targets, self.feature_table)
        linear, vector = summed[..., :1], summed[..., 1:]
        alone = self.offset + linear
        if self.config.content_pairs:
            own = self.content.times(targets, self.feature_table[:, 1:].square().sum(1, keepdim=True), squared=True)
            alone = alone + (vector.square().sum(-1, keepdim=True) - own) / 2
        return torch.cat([torch.ones_like(linear), vector], -1), alone[..., 0]

    def predict(self, users: Tensor, targets: Tensor) -> Tensor:
        vectors, alone = self.target_terms(targets)
        return (rows(self.user_table, users) * vectors).sum(-1) + alone

    def optimizer(self) -> Adam:
        tables = {"params": [self.user_table, self.feature_table], "weight_decay": self.config.weight_decay}
        return adam([tables, {"params": [self.offset]}], self.config.learning_rate)

    def epoch_losses(self, epoch: int, generator: Generator) -> Iterator[Losses]:
        config = self.config
        for batch in batches(len(self.examples), max(1, config.batch_size // (1 + config.negatives)), generator):
            yield {"loss": click(self.predict(*self.examples.draw(batch, config.negatives, generator)))}

    def scorer(self) -> Scorer:
        vectors, alone = self.target_terms(self.target_ids)
        users = nn.functional.pad(self.user_table, (0, 1), value=1)
        return self.inner_products(users, torch.cat([vectors, alone[:, None]], 1))
