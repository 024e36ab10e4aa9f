"""CVAR (Zhao et al., SIGIR 2022): a conditional autoencoder generates id embeddings for a frozen click model."""

from collections.abc import Iterator

import torch
from pydantic import Field
from torch import Generator, Tensor, nn

from bench.blocks.content import ContentConfig, ContentInput
from bench.blocks.losses import Losses, click
from bench.blocks.optimizers import adam, descend
from bench.blocks.sampling import Examples, batches
from bench.blocks.tensors import constant, normal, rows
from bench.citation import cite
from bench.data.matrices import column_counts
from bench.data.split import TrainingData
from bench.models.base import Scorer, Stage
from bench.models.network import Network
from bench.models.settings import Epochs, LearningRate, NegativeCount, NegativesAmong, Patience, WeightDecay
from bench.tuning.space import Between

_NOISE = 1e-4


class CVARConfig(ContentConfig):
    embedding_size: int = Field(64, ge=1)
    """The width of the id embeddings, the side vector and z."""
    click_epochs: int = Field(20, ge=1)
    """Stage 1. All are run: validation targets are cold, so they cannot judge a model of ids."""
    epochs: Epochs = 100
    patience: Patience = 10
    batch_size: int = Field(2048, ge=1)
    """Labelled examples per step, negatives included."""
    learning_rate: LearningRate = 1e-3
    weight_decay: WeightDecay = 1e-6
    negatives: NegativeCount = 5
    negatives_among: NegativesAmong = "targets"
    updates_per_batch: int = Field(1, ge=1)
    """The number of steps that the generator takes on each batch."""
    distance_weight: float = Field(1e-4, ge=0)
    """Its term is summed over the batch, so it goes with `batch_size`."""


def wasserstein(first: tuple[Tensor, Tensor], second: tuple[Tensor, Tensor]) -> Tensor:
    """The summed squared distance between diagonal Gaussians, each given as means and standard deviations."""
    return (first[0] - second[0]).square().sum() + (first[1] - second[1]).square().sum()


def _gaussian(layer: nn.Linear, inputs: Tensor) -> tuple[Tensor, Tensor]:
    mean, log_variance = layer(inputs).chunk(2, -1)
    return mean, (log_variance / 2).exp()


class CVAR(Network):
    name = "cvar"
    title = "CVAR"
    summary = "A conditional variational autoencoder generates a cold target's id vector for a frozen click model."
    citation = cite(
        "zhao2022cvar",
        "Zhao, Xu; Ren, Yi; Du, Ying; Zhang, Shenzheng; Wang, Nian",
        "Improving Item Cold-start Recommendation via Model-agnostic Conditional Variational Autoencoder",
        "SIGIR",
        2022,
    )
    Config = CVARConfig
    core_hours = 1.5
    space = {
        "embedding_size": [16, 32, 64, 128],
        "learning_rate": Between(3e-4, 2e-2),
        "click_epochs": [5, 10, 20, 40, 80, 160],
        "weight_decay": Between(1e-7, 1e-4),
    }
    demo_settings = {**Network.demo_settings, "batch_size": 1024, "click_epochs": 8}
    config: CVARConfig

    def __init__(self, config: CVARConfig, data: TrainingData) -> None:
        super().__init__(config, data)
        size, counts, content = config.embedding_size, column_counts(data.pairs), data.content
        self.examples = Examples(data, config.negatives_among)
        self.counts = constant(counts / counts.max(), torch.float32)
        # A bundle's items are a multi-valued field and are summed. Dense content is one field, at unit length.
        self.content = ContentInput.of(content, config, unit_length=content.kind != "items")
        # The click model is an FM on the two ids. Column 0 of a row is its linear weight, so it is generated too.
        self.user_table = nn.Parameter(torch.empty(data.n_users, 1 + size))
        self.target_table = nn.Parameter(torch.empty(data.n_targets, 1 + size))
        self.offset = nn.Parameter(torch.empty(()))
        self.id_encoder, self.side_encoder = nn.Linear(1 + size, 2 * size), nn.Linear(size, 2 * size)
        self.decoder = nn.Linear(size + 1, 1 + size)
        for parameter in self.parameters():
            nn.init.uniform_(parameter, -0.01, 0.01)
        self.side_table = nn.Parameter(torch.randn(self.content.width, size))

    def predict(self, users: Tensor, targets: Tensor, offset: Tensor) -> Tensor:
        return offset + users[..., 0] + targets[..., 0] + (users[..., 1:] * targets[..., 1:]).sum(-1)

    def side(self, targets: Tensor) -> tuple[Tensor, Tensor]:
        return _gaussian(self.side_encoder, self.content.times(targets, self.side_table))

    def decode(self, gaussian: tuple[Tensor, Tensor], targets: Tensor, generator: Generator | None = None) -> Tensor:
        latent, deviation = gaussian
        if generator is not None:
            latent = latent + _NOISE * deviation * normal(latent.shape, generator)
        return self.decoder(torch.cat([latent, self.counts[targets][..., None]], -1))

    def losses(self, users: Tensor, targets: Tensor, generator: Generator) -> Losses:
        """Stage 2. `users` and `targets` broadcast to (n, 1 + negatives)."""
        embeddings = rows(self.target_table.detach(), targets)
        own, side = _gaussian(self.id_encoder, embeddings), self.side(targets)
        generated = self.decode(side, targets, generator)
        clicks = click(self.predict(rows(self.user_table.detach(), users), generated, self.offset.detach()))
        rebuilt = (self.decode(own, targets, generator) - embeddings).square().sum(-1).mean()
        distance = wasserstein(own, side)
        loss = clicks + rebuilt + self.config.distance_weight * distance
        return {"loss": loss, "click": clicks, "reconstruction": rebuilt, "distance": distance}

    def stages(self) -> list[Stage]:
        config, pairs = self.config, max(1, self.config.batch_size // (1 + self.config.negatives))
        networks = nn.ModuleList([self.id_encoder, self.side_encoder, self.decoder])
        first = adam([self.user_table, self.target_table, self.offset], config.learning_rate, config.weight_decay)
        second = adam([self.side_table, *networks.parameters()], config.learning_rate, config.weight_decay)

        def examples(generator: Generator) -> Iterator[tuple[Tensor, Tensor]]:
            for batch in batches(len(self.examples), pairs, generator):
                yield self.examples.draw(batch, config.negatives, generator)

        def click_epoch(_: int, generator: Generator) -> Iterator[Losses]:
            for users, targets in examples(generator):
                scores = self.predict(rows(self.user_table, users), rows(self.target_table, targets), self.offset)
                yield descend(first, {"loss": click(scores)})

        def generator_epoch(_: int, generator: Generator) -> Iterator[Losses]:
            for users, targets in examples(generator):
                for _ in range(config.updates_per_batch):
                    yield descend(second, self.losses(users, targets, generator))

        return [
            Stage(config.click_epochs, [first], click_epoch, validate_every=None, name="clicks"),
            Stage(config.epochs, [second], generator_epoch, config.patience, name="generator"),
        ]

    def scorer(self) -> Scorer:
        generated = self.decode(self.side(self.target_ids), self.target_ids)
        users, targets = self.user_table, torch.where(self.warm[:, None], self.target_table, generated)
        left = torch.cat([users[:, :1] + self.offset, torch.ones_like(users[:, :1]), users[:, 1:]], 1)
        return self.inner_products(left, nn.functional.pad(targets, (1, 0), value=1))
