"""A conditional VAE (Sohn, Lee and Yan, NeurIPS 2015) that generates a bundle's items from a user's items."""

from collections.abc import Iterator

import torch
from pydantic import Field
from torch import Generator, Tensor

from bench.blocks.content import ContentInput, ContentLinear
from bench.blocks.decoder import softplus_sum
from bench.blocks.losses import Losses
from bench.blocks.sampling import batches
from bench.blocks.sparse import Sparse
from bench.blocks.tensors import rows, sample_gaussian, xavier_linear, xavier_table
from bench.citation import cite
from bench.data.split import TrainingData
from bench.models.base import Scorer
from bench.models.network import Network
from bench.models.settings import BatchSize, Epochs, HiddenSize, LearningRate, Patience
from bench.schema import Schema
from bench.tuning.space import Between


class CVAEConfig(Schema):
    embedding_size: int = Field(64, ge=1)
    """The width of the latent vector z."""
    hidden_size: HiddenSize = 128
    epochs: Epochs = 50
    patience: Patience = None
    batch_size: BatchSize = 2048
    learning_rate: LearningRate = 1e-3
    kl_weight: float = Field(1.0, ge=0)
    """The weight of the divergence between the posterior and the prior."""


def gaussian_kl(posterior: Tensor, prior: Tensor) -> Tensor:
    """(n,) KL(posterior || prior). Each holds the means, then the log-variances."""
    (mean, log_variance), (prior_mean, prior_log_variance) = posterior.chunk(2, -1), prior.chunk(2, -1)
    ratio = log_variance - prior_log_variance
    return (ratio.exp() - ratio - 1 + (mean - prior_mean).square() / prior_log_variance.exp()).sum(-1) / 2


class CVAE(Network):
    name = "cvae"
    title = "CVAE"
    summary = "A conditional variational autoencoder generates the items of a bundle for each user."
    citation = cite(
        "sohn2015cvae",
        "Sohn, Kihyuk; Lee, Honglak; Yan, Xinchen",
        "Learning Structured Output Representation using Deep Conditional Generative Models",
        "NeurIPS",
        2015,
    )
    Config = CVAEConfig
    core_hours = 8.7
    needs = "bundles"
    space = {"embedding_size": [16, 32, 64, 128], "learning_rate": Between(3e-4, 1e-2), "kl_weight": Between(0.3, 100)}
    demo_settings = {**Network.demo_settings, "batch_size": 64, "hidden_size": 32, "kl_weight": 3}
    config: CVAEConfig

    def __init__(self, config: CVAEConfig, data: TrainingData) -> None:
        super().__init__(config, data)
        hidden, latent = config.hidden_size, config.embedding_size
        self.pairs, self.bundles = Sparse(data.pairs), Sparse(data.content.values)
        self.condition_net = ContentLinear(ContentInput(data.user_items, unit_length=True), hidden, xavier_table)
        self.bundle_net = ContentLinear(ContentInput(data.content.values), hidden, xavier_table)
        self.prior, self.recognition = xavier_linear(hidden, 2 * latent), xavier_linear(2 * hidden, 2 * latent)
        self.decoder_head = xavier_linear(latent + hidden, hidden)
        self.decoder = xavier_linear(hidden, self.bundles.n_columns)

    def _bernoulli(self, hidden: Tensor, bundles: Tensor) -> Tensor:
        """The negative log-likelihood, summed over items and averaged over the batch.

        It is the softplus of all logits, less the logits of the bundle's own items.
        """
        items, layer = self.bundles.take(bundles), self.decoder
        own = (hidden * items.times(layer.weight)).sum() + rows(layer.bias, items.columns).sum()
        return (softplus_sum(hidden, layer) - own) / len(bundles)

    def losses(self, users: Tensor, bundles: Tensor, generator: Generator) -> Losses:
        condition = self.condition_net(users).relu()
        posterior = self.recognition(torch.cat([condition, self.bundle_net(bundles).relu()], 1))
        hidden = self.decoder_head(torch.cat([sample_gaussian(posterior, generator), condition], 1)).relu()
        likelihood = self._bernoulli(hidden, bundles)
        divergence = gaussian_kl(posterior, self.prior(condition)).mean()
        return {"loss": likelihood + self.config.kl_weight * divergence, "likelihood": likelihood, "kl": divergence}

    def epoch_losses(self, epoch: int, generator: Generator) -> Iterator[Losses]:
        for batch in batches(len(self.pairs.columns), self.config.batch_size, generator):
            yield self.losses(self.pairs.owners[batch], self.pairs.columns[batch], generator)

    def scorer(self) -> Scorer:
        """Decodes the prior's mean, and sums the items' probabilities over each bundle."""
        condition = self.condition_net(self.user_ids).relu()
        hidden = self.decoder_head(torch.cat([self.prior(condition).chunk(2, 1)[0], condition], 1)).relu()
        weight, bias = self.decoder.weight, self.decoder.bias[:, None]
        return self.from_user_scores(
            lambda users: self.bundles.times(torch.addmm(bias, weight, hidden[users].T).sigmoid_()).T
        )
