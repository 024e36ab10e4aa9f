"""EpicCBR (Li, Liu and Wei, WSDM 2026): MultiCBR beside a second half that knows a bundle by its items alone.

X is user-bundle, Y user-item and Z bundle-item. Z' weighs Z by the items' popularity, and Y' adds related items to Y.
"""

from typing import NamedTuple

import numpy as np
import torch
from pydantic import Field
from scipy.sparse import csr_array, vstack
from torch import Generator, Tensor

from bench.blocks.bundle_graphs import distinct
from bench.blocks.graph import Graph
from bench.blocks.losses import Losses, bpr, contrast
from bench.blocks.sparse import Sparse
from bench.blocks.tensors import rows, uniform, unit, xavier_table
from bench.citation import cite
from bench.data.matrices import binary, column_counts
from bench.data.split import TrainingData
from bench.models.base import Scorer
from bench.models.multicbr import MultiCBR, MultiCBRConfig, perturb, read_out
from bench.tuning.space import Between

_ITEMS_AT_ONCE = 2048


class EpicCBRConfig(MultiCBRConfig):
    contrast_weight: float = Field(0.5, ge=0)
    """The weight of all contrastive terms. It is the paper's lambda."""
    warm_share: float = Field(0.1, ge=0, le=1)
    """k: the weight of the warm half. The cold half has the rest."""
    agreement_weight: float = Field(0.1, ge=0)
    """Mu: the weight of the contrast between the two halves."""
    edge_weight: float = Field(0.2, ge=0)
    """The weight of an edge from a user to an item that is related to one of theirs."""
    cold_user_item_share: float = Field(0.23, ge=0, le=1)
    """The user-item view's share of the cold half. The bundle-item view has the rest."""
    contrasted_items: int = Field(20, ge=0)
    """Drawn in each step, to be contrasted with their partners."""


def popularity_weights(data: TrainingData) -> np.ndarray:
    """(items,) from 0 to 10. Popularity up to 5 stays, and each quintile of the rest takes one unit."""
    users = column_counts(data.pairs)
    of_bundles = np.minimum(1, users / np.percentile(users[data.warm], 90))
    popularity = column_counts(data.user_items) + data.content.values.T @ of_bundles
    high = popularity > 5
    if high.any():
        knots = [5, *np.quantile(popularity[high], [0.2, 0.4, 0.6, 0.8, 1])]
        popularity[high] = np.interp(popularity[high], knots, np.arange(5, 11))
    return np.where(popularity > 0, popularity, 2)


class Relations(NamedTuple):
    """Binary (items, items) matrices, by the Jaccard similarity of two items in Y and in Z."""

    by_users: csr_array
    """Class 2: high in Y and low in Z."""
    by_bundles: csr_array
    """Class 3: the reverse."""
    opposed: csr_array
    """Class 4: lowest in both."""


def jaccard(matrix: csr_array, items: np.ndarray) -> csr_array:
    """(len(items), all items), between the columns of a binary matrix. No item is similar to itself."""
    counts, shared = column_counts(matrix), (csr_array(matrix[:, items].T) @ matrix).tocoo()
    own, other = items[shared.row], shared.col
    shared.data = (own != other) * shared.data / (counts[own] + counts[other] - shared.data)
    shared.eliminate_zeros()
    return csr_array(shared)


def mine_relations(user_items: csr_array, bundle_items: csr_array) -> Relations:
    """High is from the 95th percentile, low up to the 20th, and lowest up to the 5th.

    Only pairs that occur together count, and the percentiles are those of the pairs of evenly spaced items.
    """
    items, matrices = np.arange(user_items.shape[1]), (user_items, bundle_items)
    samples = (jaccard(matrix, items[:: -(-len(items) // _ITEMS_AT_ONCE)]).data for matrix in matrices)
    (y_lowest, y_low, y_high), (z_lowest, z_low, z_high) = (
        np.percentile(sample, [5, 20, 95], method="lower") if len(sample) else [1, 1, 1] for sample in samples
    )
    found = []
    for some in np.split(items, items[_ITEMS_AT_ONCE::_ITEMS_AT_ONCE]):
        y, z = (jaccard(matrix, some) for matrix in matrices)
        opposed = (y + z > 0) > (y > y_lowest) + (z > z_lowest)
        found.append(((y >= y_high) > (z > z_low), (z >= z_high) > (y > y_low), opposed))
    return Relations(*(binary(vstack(parts, "csr")) for parts in zip(*found, strict=True)))


def symmetrically_scaled(matrix: csr_array) -> csr_array:
    row_scale, column_scale = (1 / (np.sqrt(matrix.sum(axis=axis)) + 1e-8) for axis in (1, 0))
    return csr_array(matrix.multiply(row_scale[:, None]).multiply(column_scale))


class EpicCBR(MultiCBR):
    name = "epiccbr"
    title = "EpicCBR"
    summary = "MultiCBR beside a second half that knows a bundle only by its items, weighted by their popularity."
    citation = cite(
        "li2026epiccbr",
        "Li, Yihang; Liu, Zhuo; Wei, Wei",
        "EpicCBR: Item-Relation-Enhanced Dual-Scenario Contrastive Learning for Cold-Start Bundle Recommendation",
        "WSDM",
        2026,
    )
    revision = 1
    Config = EpicCBRConfig
    core_hours = 10.0
    space = {
        **MultiCBR.space,
        "warm_share": Between(0, 1, log=False),
        "agreement_weight": Between(0.01, 0.5),
        "edge_weight": Between(0, 1, log=False),
    }
    demo_settings = {**MultiCBR.demo_settings, "epochs": 6, "batch_size": 512, "learning_rate": 0.02}
    config: EpicCBRConfig

    def __init__(self, config: EpicCBRConfig, data: TrainingData) -> None:
        super().__init__(config, data)
        assert data.user_items is not None
        owned, held = data.user_items, data.content.values
        relations = mine_relations(owned, held)
        related = binary(owned @ (relations.by_users + relations.by_bundles))
        self.graphs.bundle_items = Graph(csr_array(held.multiply(popularity_weights(data))))
        self.widened = Graph(symmetrically_scaled(owned + config.edge_weight * related))
        self.partners, self.opponents = Sparse(relations.by_bundles), Sparse(relations.opposed)
        self.cold_users, self.cold_items = (xavier_table(n, config.embedding_size, gaussian=True) for n in owned.shape)

    def cold_half(self, generator: Generator | None = None) -> tuple[Tensor, Tensor]:
        """All users and all bundles, with no table of bundles."""
        config, held, (_, owning_noise, holding_noise) = self.config, self.graphs.bundle_items, self.config.noise
        users, items = read_out(
            self.widened, self.cold_users, self.cold_items, config.user_item_layers, owning_noise, generator
        )
        pooled_bundles = perturb(held.times(items, held.mean_weights()), holding_noise, generator)
        bundles, items = read_out(
            held, pooled_bundles, self.cold_items, config.bundle_item_layers, holding_noise, generator
        )
        pooled_users = perturb(self.widened.times(items, self.widened.mean_weights()), owning_noise, generator)
        share = config.cold_user_item_share
        return pooled_users.lerp(users, share), bundles.lerp(pooled_bundles, share)

    def joined(self, warm: Tensor, cold: Tensor) -> Tensor:
        return torch.cat([self.config.warm_share * warm, (1 - self.config.warm_share) * cold], -1)

    def item_contrast(self, items: Tensor, generator: Generator) -> Tensor:
        """The mean over `items` of the cross-entropy of an item's partners, among them and as many of its opponents.

        An item without a partner, or with too few opponents, is left out.
        """
        counts = self.partners.lengths(items)
        usable = (counts > 0) & (self.opponents.lengths(items) >= counts)
        items, counts = items[usable], counts[usable]
        partners, opponents = self.partners.take(items), self.opponents.take(items)
        shuffled = (opponents.owners + uniform(opponents.owners.shape, generator).double()).argsort()
        place = torch.arange(len(shuffled), device=items.device) - opponents.starts[opponents.owners]
        drawn = opponents.columns[shuffled][place < counts[opponents.owners]]
        anchors = rows(unit(rows(self.cold_items, items)), partners.owners) / self.config.temperature
        near, far = ((anchors * unit(rows(self.cold_items, others))).sum(1) for others in (partners.columns, drawn))
        totals = near.new_zeros(len(items)).index_add(0, partners.owners, near.exp() + far.exp())
        return (totals.log().sum() - (near / counts[partners.owners]).sum()) / max(1, len(items))

    def losses(self, users: Tensor, bundles: Tensor, generator: Generator | None) -> Losses:
        """Without a generator there is no noise, and no item is drawn."""
        config, tau = self.config, self.config.temperature
        vectors, spread, agreement = [], [], []
        for ids, warm, cold in zip((users, bundles), self.fused(generator), self.cold_half(generator), strict=True):
            vectors.append(self.joined(rows(warm, ids), rows(cold, ids)))
            batch = distinct(ids[:, 0])
            halves = rows(warm, batch.ids), rows(cold, batch.ids)
            both = self.joined(*halves)
            spread.append(contrast(both, both, batch.counts, tau))
            agreement.append(contrast(*halves, batch.counts, tau))
        if config.contrasted_items:
            spread.append(users.new_zeros((), dtype=vectors[0].dtype))
            if generator:
                order = torch.randperm(len(self.cold_items), generator=generator, device=users.device)
                spread[-1] = self.item_contrast(order[: config.contrasted_items], generator) / 2
        ranking, apart = bpr((vectors[0] * vectors[1]).sum(-1)).mean(), torch.stack(spread).mean()
        between = torch.stack(agreement).sum()
        loss = ranking + config.contrast_weight * (apart + config.agreement_weight * between)
        return {"loss": loss, "bpr": ranking, "contrast": apart, "agreement": between}

    def scorer(self) -> Scorer:
        return self.inner_products(*map(self.joined, self.fused(), self.cold_half()))
