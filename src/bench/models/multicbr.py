"""MultiCBR (Ma et al., TOIS 2024): three graph views are fused first, and the result is contrasted with itself."""

from collections.abc import Iterator

import torch
from pydantic import Field, NonNegativeFloat
from torch import Generator, Tensor

from bench.blocks.bundle_graphs import distinct
from bench.blocks.graph import Graph
from bench.blocks.losses import Losses, bpr, contrast
from bench.blocks.sampling import batches
from bench.blocks.tensors import rows, uniform, unit
from bench.citation import cite
from bench.models.base import Scorer
from bench.models.network import BundleGraphConfig, BundleGraphNetwork
from bench.models.settings import Temperature, WeightDecay
from bench.tuning.space import Between

Triple = tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat]


class MultiCBRConfig(BundleGraphConfig):
    weight_decay: WeightDecay = 1e-5
    view_weights: Triple = (0.35, 0.15, 0.5)
    """The weights of the user-bundle, user-item and bundle-item views."""
    user_bundle_layers: Triple = (0.7, 0.2, 0.1)
    """Weights of layers 0, 1 and 2."""
    user_item_layers: Triple = (0.6, 0.2, 0.2)
    """The weights of layers 0, 1 and 2 on the user-item graph."""
    bundle_item_layers: Triple = (0.6, 0.1, 0.3)
    """The weights of layers 0, 1 and 2 on the bundle-item graph."""
    noise: Triple = (0.2, 0.1, 0.1)
    """Lengths of the noise on the three graphs, in the order of `view_weights`."""
    contrast_weight: float = Field(0.04, ge=0)
    """The weight of the contrast of the fused vectors with themselves."""
    temperature: Temperature = 0.23


def perturb(vectors: Tensor, length: float, generator: Generator | None) -> Tensor:
    """Move each vector by `length`, in a random direction that keeps its signs."""
    if generator is None or not length:
        return vectors
    noise = uniform(vectors.shape, generator).to(vectors.dtype)
    scale = length / torch.linalg.vector_norm(noise, dim=-1, keepdim=True).clamp_(min=1e-12)
    return vectors + noise.mul_(scale).mul_(vectors.detach().sign())


def read_out(
    graph: Graph, left: Tensor, right: Tensor, weights: Triple, noise: float, generator: Generator | None
) -> tuple[Tensor, Tensor]:
    left_sum, right_sum = weights[0] * left, weights[0] * right
    for weight in weights[1:]:
        left, right = (perturb(nodes, noise, generator) for nodes in graph.propagate(left, right))
        left_sum, right_sum = left_sum.add(unit(left), alpha=weight), right_sum.add(unit(right), alpha=weight)
    return left_sum, right_sum


class MultiCBR(BundleGraphNetwork):
    name = "multicbr"
    title = "MultiCBR"
    summary = "Three graph views of users, bundles and items are fused, and the result is contrasted with itself."
    citation = cite(
        "ma2024multicbr",
        "Ma, Yunshan; He, Yingzhi; Wang, Xiang; Wei, Yinwei; Du, Xiaoyu; Fu, Yuyangzi; Chua, Tat-Seng",
        "MultiCBR: Multi-view Contrastive Learning for Bundle Recommendation",
        "ACM Transactions on Information Systems",
        2024,
        "article",
    )
    Config = MultiCBRConfig
    core_hours = 4.7
    space = {
        "embedding_size": [32, 64, 128],
        "learning_rate": Between(3e-4, 1e-2),
        "contrast_weight": Between(0.01, 0.5),
        "temperature": Between(0.1, 0.5),
        "weight_decay": Between(1e-6, 1e-3),
    }
    config: MultiCBRConfig

    def views(self, generator: Generator | None = None) -> tuple[list[Tensor], list[Tensor]]:
        """All users and all bundles in each of the three views. With a generator, they are noisy."""
        config, graphs, noise = self.config, self.graphs, self.config.noise
        history = read_out(
            graphs.user_bundles, graphs.users, graphs.bundles, config.user_bundle_layers, noise[0], generator
        )
        owning = read_out(graphs.user_items, graphs.users, graphs.items, config.user_item_layers, noise[1], generator)
        holding = read_out(
            graphs.bundle_items, graphs.bundles, graphs.items, config.bundle_item_layers, noise[2], generator
        )
        # A pooled vector gets the noise of the graph through which it was pooled.
        bundles = perturb(graphs.bundle_items.times(owning[1], graphs.bundle_items.mean_weights()), noise[2], generator)
        users = perturb(graphs.user_items.times(holding[1], graphs.user_items.mean_weights()), noise[1], generator)
        return [history[0], owning[0], users], [history[1], bundles, holding[0]]

    def fused(self, generator: Generator | None = None) -> tuple[Tensor, Tensor]:
        first, second, third = self.config.view_weights
        users, bundles = (first * side[0] + second * side[1] + third * side[2] for side in self.views(generator))
        return users, bundles

    def losses(self, users: Tensor, bundles: Tensor, generator: Generator | None) -> Losses:
        """`users` is (n, 1), and `bundles` is (n, 2): the positive, then the negative."""
        all_users, all_bundles = self.fused(generator)
        ranking = bpr((rows(all_users, users) * rows(all_bundles, bundles)).sum(-1)).mean()
        terms = []
        for table, batch in ((all_users, distinct(users[:, 0])), (all_bundles, distinct(bundles[:, 0]))):
            some = rows(table, batch.ids)
            terms.append(contrast(some, some, batch.counts, self.config.temperature))
        spread = torch.stack(terms).mean()
        return {"loss": ranking + self.config.contrast_weight * spread, "bpr": ranking, "contrast": spread}

    def epoch_losses(self, epoch: int, generator: Generator) -> Iterator[Losses]:
        for batch in batches(len(self.examples), self.config.batch_size, generator, drop_last=True):
            yield self.losses(*self.examples.draw(batch, 1, generator), generator)

    def scorer(self) -> Scorer:
        return self.inner_products(*self.fused())
