"""GoRec (Bai et al., ACM Multimedia 2023): a conditional variational autoencoder of BPR factors, given content."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from pydantic import Field
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits
from torch import Generator, Tensor, nn
from torch.nn import functional

from bench.blocks.content import DenseContentConfig
from bench.blocks.losses import Losses
from bench.blocks.sampling import batches
from bench.blocks.tensors import constant, dropout, rows, sample_gaussian, unit
from bench.citation import cite
from bench.data.split import TrainingData
from bench.models.base import Scorer
from bench.models.bpr import BPR_WIDTHS
from bench.models.network import Network
from bench.models.settings import Epochs, LearningRate, Patience
from bench.schema import Rate
from bench.tuning.space import Between


class GoRecConfig(DenseContentConfig):
    embedding_size: int = Field(64, ge=1)
    """The width of the BPR factors and of every layer."""
    epochs: Epochs = 500
    patience: Patience = 16
    batch_size: int = Field(256, ge=2)
    """Warm targets per step."""
    learning_rate: LearningRate = 1e-3
    uniformity_weight: float = Field(5.0, ge=0)
    """The weight of the term that spreads the latent means apart."""
    divergence_weight: float = Field(10.0, ge=0)
    """The weight of the divergence between the posterior and the prior on content."""
    dropout: Rate = 0.3
    """It applies to the content that the decoder reads."""
    cluster_size: int = Field(10, ge=1)
    """Warm targets per cluster of content, on average."""
    teacher_reads_content: bool = False
    """Whether the BPR factors that it learns to generate are trained with content, as those of the authors are."""


def uniformity(vectors: Tensor) -> Tensor:
    """The logarithm of the mean of exp(-2 |a - b|^2) over all pairs of different rows, at unit length."""
    vectors, count = unit(vectors), len(vectors)
    own = torch.eye(count, dtype=torch.bool, device=vectors.device)
    return (4 * vectors @ vectors.T - 4).masked_fill(own, -torch.inf).logsumexp((0, 1)) - math.log(count * (count - 1))


def divergence(sample: Tensor, prior_sample: Tensor) -> Tensor:
    """KL(softmax(prior_sample) || softmax(sample)), as a mean over all entries."""
    own, prior = sample.log_softmax(1), prior_sample.log_softmax(1)
    return (prior.exp() * (prior - own)).mean()


def _hidden_layer(inputs: int, size: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, size, bias=False), nn.BatchNorm1d(size), nn.Tanh())


class GoRec(Network):
    name = "gorec"
    title = "GoRec"
    summary = "A conditional variational autoencoder generates BPR factors from content and from its cluster's mean."
    citation = cite(
        "bai2023gorec",
        "Bai, Haoyue; Hou, Min; Wu, Le; Yang, Yonghui; Zhang, Kun; Hong, Richang; Wang, Meng",
        "GoRec: A Generative Cold-start Recommendation Framework",
        "ACM Multimedia",
        2023,
    )
    Config = GoRecConfig
    backbone = "bpr"
    core_hours = 0.2
    space = {
        "embedding_size": BPR_WIDTHS,
        "learning_rate": Between(2e-4, 1e-2),
        "uniformity_weight": Between(1, 30),
        "divergence_weight": Between(3, 10_000),
        "dropout": Between(0, 0.3, log=False),
        "cluster_size": [3, 5, 10, 20, 30],
    }
    demo_settings = {**Network.demo_settings, "batch_size": 32}
    config: GoRecConfig

    def __init__(self, config: GoRecConfig, data: TrainingData) -> None:
        super().__init__(config, data)
        content, size = config.dense_rows(data.content, normalize(data.content.dense)), config.embedding_size
        self.content = constant(content)
        width = content.shape[1]
        # Each of the two gives a mean and a log-variance.
        self.encoder = nn.Sequential(_hidden_layer(width + size, size), nn.Linear(size, 2 * size))
        self.prior = nn.Linear(width, 2 * size)
        self.decoder = nn.Sequential(_hidden_layer(width + size, size), nn.Linear(size, size), nn.Linear(size, size))
        clusters = min(math.ceil(len(self.warm_ids) / config.cluster_size), len(np.unique(content[data.warm], axis=0)))
        self.centres = nn.Buffer(torch.zeros(clusters, width))
        self.cluster_factors = nn.Buffer(torch.zeros(clusters, size))

    @classmethod
    def backbone_settings(cls, settings: Mapping[str, Any]) -> dict[str, Any]:
        return super().backbone_settings(settings) | {"with_content": settings["teacher_reads_content"]}

    def clusters(self, targets: Tensor) -> Tensor:
        """The nearest centre of each."""
        offsets = self.centres.square().sum(1) / 2
        return torch.cat([(self.content[some] @ self.centres.T - offsets).argmax(1) for some in targets.split(4096)])

    def solve(self, generator: Generator) -> None:
        from sklearn.cluster import KMeans  # slow to import, and no other job needs it

        with threadpool_limits(1):  # its sums depend on the number of threads
            means = KMeans(len(self.centres), n_init=1, random_state=generator.initial_seed() % 2**32)
            means.fit(self.content[self.warm_ids].cpu().numpy())
        self.centres.copy_(torch.from_numpy(means.cluster_centers_))
        members = self.clusters(self.warm_ids)
        self.cluster_factors.zero_().index_add_(0, members, self.target_factors[self.warm_ids])
        self.cluster_factors.div_(members.bincount(minlength=len(self.centres)).clamp(min=1)[:, None])

    def losses(self, targets: Tensor, generator: Generator) -> Losses:
        config, content, factors = self.config, rows(self.content, targets), rows(self.target_factors, targets)
        posterior = self.encoder(torch.cat([content, factors], 1))
        sample, prior_sample = sample_gaussian(posterior, generator), sample_gaussian(self.prior(content), generator)
        rebuilt = self.decoder(torch.cat([dropout(content, config.dropout, generator), sample], 1))
        error, apart = functional.mse_loss(rebuilt, factors), divergence(sample, prior_sample)
        spread = uniformity(posterior.chunk(2, 1)[0])
        loss = error + config.uniformity_weight * spread + config.divergence_weight * apart
        return {"loss": loss, "reconstruction": error, "uniformity": spread, "divergence": apart}

    def epoch_losses(self, epoch: int, generator: Generator) -> Iterator[Losses]:
        for batch in batches(len(self.warm_ids), self.config.batch_size, generator, drop_last=True):
            yield self.losses(self.warm_ids[batch], generator)

    def scorer(self) -> Scorer:
        """Every target, warm ones too, is decoded from its content and the mean factors of its cluster."""
        factors = self.cluster_factors[self.clusters(self.target_ids)]
        mean = self.encoder(torch.cat([self.content, factors], 1)).chunk(2, 1)[0]
        return self.inner_products(self.user_factors, self.decoder(torch.cat([self.content, mean], 1)))
