"""CrossCBR (Ma et al., KDD 2022): a bundle view and an item view, contrasted with each other."""

from collections.abc import Iterator

import torch
from pydantic import Field
from torch import Generator, Tensor
from torch.optim import Adam

from bench.blocks.bundle_graphs import BundleGraphs, Dropped, distinct
from bench.blocks.losses import Losses, bpr, contrast, descend
from bench.blocks.sampling import Examples, batches
from bench.citation import cite
from bench.data.split import TrainingData
from bench.models.base import Model, Scorer, Stage
from bench.schema import Rate, Schema
from bench.tuning.space import Between


class CrossCBRConfig(Schema):
    embedding_size: int = Field(64, ge=1)
    epochs: int = Field(100, ge=1)
    validate_every: int = Field(5, ge=1)
    batch_size: int = Field(2048, ge=1)
    learning_rate: float = Field(1e-3, gt=0)
    weight_decay: float = Field(1e-4, ge=0)
    layers: int = Field(1, ge=1)
    edge_dropout: tuple[Rate, Rate, Rate] = (0.2, 0.2, 0.2)
    """On the user-item, user-bundle and bundle-item graphs, drawn once per epoch."""
    contrast_weight: float = Field(0.04, ge=0)
    temperature: float = Field(0.25, gt=0)


class CrossCBR(Model):
    name = "crosscbr"
    title = "CrossCBR"
    summary = "Graph networks on users' bundles and on their items are trained to agree."
    citation = cite(
        "ma2022crosscbr",
        "Ma, Yunshan; He, Yingzhi; Zhang, An; Wang, Xiang; Chua, Tat-Seng",
        "CrossCBR: Cross-view Contrastive Learning for Bundle Recommendation",
        "KDD",
        2022,
    )
    no_new_targets = "it learns a vector for each bundle's id, cold ones included"
    Config = CrossCBRConfig
    core_hours = 1.1
    needs = "bundles"
    space = {
        "contrast_weight": Between(0.01, 0.5),
        "temperature": Between(0.1, 0.5),
        "weight_decay": Between(1e-6, 1e-3),
    }
    demo_settings = {"embedding_size": 16, "epochs": 12, "batch_size": 256, "learning_rate": 0.01, "validate_every": 2}
    config: CrossCBRConfig

    def __init__(self, config: CrossCBRConfig, data: TrainingData) -> None:
        super().__init__(config, data)
        self.graphs, self.examples = BundleGraphs(data, config.embedding_size), Examples(data, "all-targets")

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

    def stages(self) -> list[Stage]:
        config = self.config
        optimizer = Adam(self.parameters(), config.learning_rate, weight_decay=config.weight_decay, fused=True)

        def epoch(_: int, generator: Generator) -> Iterator[Losses]:
            dropped = self.graphs.drop(config.edge_dropout, generator)
            for batch in batches(len(self.examples), config.batch_size, generator, drop_last=True):
                yield descend(optimizer, self.losses(*self.examples.draw(batch, 1, generator), dropped))

        return [Stage(config.epochs, [optimizer], epoch, validate_every=config.validate_every)]

    def scorer(self) -> Scorer:
        users, bundles = self.graphs.two_views(self.config.layers, self.graphs.drop())
        return self.inner_products(torch.cat(users, 1), torch.cat(bundles, 1))
