"""CrossCBR (Ma et al., KDD 2022): a bundle view and an item view, contrasted with each other."""

from collections.abc import Iterator

import torch
from pydantic import Field
from torch import Generator, Tensor

from bench import citation as papers
from bench.blocks.bundle_graphs import Dropped, distinct
from bench.blocks.losses import Losses, bpr, contrast
from bench.blocks.sampling import batches
from bench.models.base import Scorer
from bench.models.network import BundleGraphConfig, BundleGraphNetwork
from bench.models.settings import Temperature
from bench.schema import Rate
from bench.tuning.space import Between


class CrossCBRConfig(BundleGraphConfig):
    layers: int = Field(1, ge=1)
    """The number of propagation layers on each graph."""
    edge_dropout: tuple[Rate, Rate, Rate] = (0.2, 0.2, 0.2)
    """On the user-item, user-bundle and bundle-item graphs, drawn once per epoch."""
    contrast_weight: float = Field(0.04, ge=0)
    """The weight of the contrast between the two views."""
    temperature: Temperature = 0.25


class CrossCBR(BundleGraphNetwork):
    name = "crosscbr"
    title = "CrossCBR"
    summary = "Graph networks on users' bundles and on their items are trained to agree."
    citation = papers.CROSSCBR
    Config = CrossCBRConfig
    core_hours = 1.1
    space = {
        "embedding_size": [32, 64, 128],
        "learning_rate": Between(3e-4, 1e-2),
        "contrast_weight": Between(0.01, 0.5),
        "temperature": Between(0.1, 0.5),
        "weight_decay": Between(1e-6, 1e-3),
    }
    config: CrossCBRConfig

    def losses(self, users: Tensor, bundles: Tensor, dropped: Dropped) -> Losses:
        """`users` is (n, 1), and `bundles` is (n, 2): the positive, then the negative."""
        config = self.config
        all_users, all_bundles = self.graphs.two_views(config.layers, dropped)
        user, bundle = all_users.take(users), all_bundles.take(bundles)
        ranking = bpr((user.history * bundle.history + user.items * bundle.items).sum(-1)).mean()
        contrasts = []
        for views, batch in ((all_users, distinct(users[:, 0])), (all_bundles, distinct(bundles[:, 0]))):
            some = views.take(batch.ids)
            contrasts.append(contrast(some.items, some.history, batch.counts, config.temperature))
        cross_view = (contrasts[0] + contrasts[1]) / 2
        return {"loss": ranking + config.contrast_weight * cross_view, "bpr": ranking, "contrast": cross_view}

    def epoch_losses(self, epoch: int, generator: Generator) -> Iterator[Losses]:
        dropped = self.graphs.drop(self.config.edge_dropout, generator)
        for batch in batches(len(self.examples), self.config.batch_size, generator, drop_last=True):
            yield self.losses(*self.examples.draw(batch, 1, generator), dropped)

    def scorer(self) -> Scorer:
        users, bundles = self.graphs.two_views(self.config.layers, self.graphs.drop())
        return self.inner_products(torch.cat(users, 1), torch.cat(bundles, 1))
