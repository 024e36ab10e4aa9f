"""CoHeat (Jeon et al., WWW 2024): a gate on popularity mixes two views, and a rising temperature closes it."""

from collections.abc import Iterator

import torch
from pydantic import Field
from torch import Generator, Tensor, nn

from bench import citation as papers
from bench.blocks.bundle_graphs import Dropped, Views, distinct
from bench.blocks.losses import Losses, bpr
from bench.blocks.sampling import batches
from bench.blocks.tensors import constant, unit
from bench.data.matrices import column_counts
from bench.data.split import TrainingData
from bench.models.base import Scorer
from bench.models.network import BundleGraphConfig, BundleGraphNetwork
from bench.models.settings import BatchSize
from bench.schema import Rate
from bench.tuning.space import Between


class CoHeatConfig(BundleGraphConfig):
    heating_epochs: int | None = Field(None, ge=1)
    """The paper's T: the temperature rises for this many epochs, and then stays. It is at most `epochs`."""
    batch_size: BatchSize = Field(2048, ge=2)
    layers: int = Field(1, ge=1)
    """The number of propagation layers on each graph."""
    edge_dropout: tuple[Rate, Rate, Rate] = (0.5, 0.5, 0.5)
    """On the user-item, user-bundle and bundle-item graphs, drawn for every batch."""
    alignment_weight: float = Field(0.1, ge=0)
    """The weight of the terms that align the two views and spread their vectors."""
    final_temperature: float = Field(1e4, ge=1)
    """The last value of the temperature, by which a bundle's popularity is divided in the gate."""


def uniformity(vectors: Tensor, counts: Tensor) -> Tensor:
    """ln of the mean of exp(-2 squared distance) over pairs i < j of a list in which row i stands `counts[i]` times."""
    total, weights = counts.sum(), counts * (-2 * vectors.square().sum(1)).exp()
    everything = weights @ (4 * vectors @ vectors.T).exp_() @ weights
    return ((everything - total) / (total * (total - 1))).log()


def alignment_and_uniformity(views: Views, counts: Tensor) -> Tensor:
    items, history, counts = unit(views.items), unit(views.history), counts.to(views.items.dtype)
    alignment = (items - history).square().sum(1) @ counts / counts.sum()
    return alignment + (uniformity(items, counts) + uniformity(history, counts)) / 2


class CoHeat(BundleGraphNetwork):
    name = "coheat"
    title = "CoHeat"
    summary = "Two graph views are mixed by a bundle's popularity, so that a cold bundle is scored by its items."
    citation = papers.COHEAT
    Config = CoHeatConfig
    core_hours = 3.8
    space = {
        "embedding_size": [32, 64, 128],
        "learning_rate": Between(3e-4, 1e-2),
        "alignment_weight": Between(0.02, 1),
        "weight_decay": Between(1e-6, 1e-3),
    }
    config: CoHeatConfig

    def __init__(self, config: CoHeatConfig, data: TrainingData) -> None:
        super().__init__(config, data)
        self.popularity = constant(column_counts(data.pairs), torch.float32)
        self.temperature = nn.Buffer(torch.ones(()))

    def heat(self, epoch: int) -> None:
        config = self.config
        length = min(config.heating_epochs or config.epochs, config.epochs)
        self.temperature.fill_(config.final_temperature ** min(epoch / length, 1))

    def gated(self, bundles: Views, ids: Tensor) -> Tensor:
        """The bundles' two views side by side, weighted. A cold bundle's gate is 0."""
        gate, some = (self.popularity[ids] / self.temperature).tanh()[..., None], bundles.take(ids)
        return torch.cat([gate * some.history, (1 - gate) * some.items], -1)

    def losses(self, users: Tensor, bundles: Tensor, dropped: Dropped) -> Losses:
        """`users` is (n, 1), and `bundles` is (n, 2): the positive, then the negative."""
        all_users, all_bundles = self.graphs.two_views(self.config.layers, dropped)
        ranking = bpr((torch.cat(all_users.take(users), -1) * self.gated(all_bundles, bundles)).sum(-1)).mean()
        sides = (all_users, distinct(users[:, 0])), (all_bundles, distinct(bundles[:, 0]))
        terms = [alignment_and_uniformity(views.take(batch.ids), batch.counts) for views, batch in sides]
        both = (terms[0] + terms[1]) / 2
        return {"loss": ranking + self.config.alignment_weight * both, "bpr": ranking, "alignment_uniformity": both}

    def epoch_losses(self, epoch: int, generator: Generator) -> Iterator[Losses]:
        self.heat(epoch)
        for batch in batches(len(self.examples), self.config.batch_size, generator, drop_last=True):
            dropped = self.graphs.drop(self.config.edge_dropout, generator)
            yield self.losses(*self.examples.draw(batch, 1, generator), dropped)

    def scorer(self) -> Scorer:
        users, bundles = self.graphs.two_views(self.config.layers, self.graphs.drop())
        return self.inner_products(torch.cat(users, 1), self.gated(bundles, self.target_ids))
