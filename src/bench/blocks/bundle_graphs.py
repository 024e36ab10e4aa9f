"""The graphs between users, bundles and items that CrossCBR, MultiCBR and CoHeat propagate vectors over."""

from typing import NamedTuple

import torch
from torch import Generator, Tensor, nn

from bench.blocks.graph import Edges, Graph
from bench.blocks.tensors import rows, unit, xavier_table
from bench.data.split import TrainingData


class Dropped(NamedTuple):
    """The edge weights of the three graphs after one draw of edge dropout. `pooling` is for the bundle-item graph."""

    user_items: Edges
    user_bundles: Edges
    pooling: Tensor


class Views(NamedTuple):
    """Two vectors for each user or bundle: `history` from the user-bundle graph, `items` from the user-item graph."""

    history: Tensor
    items: Tensor

    def take(self, ids: Tensor) -> "Views":
        return Views(rows(self.history, ids), rows(self.items, ids))


class Distinct(NamedTuple):
    """A batch's ids without repeats. `ids[positions]` is the batch, and `counts` says how often each id occurs."""

    ids: Tensor
    positions: Tensor
    counts: Tensor


def distinct(ids: Tensor) -> Distinct:
    return Distinct(*torch.unique(ids, return_inverse=True, return_counts=True))


class BundleGraphs(nn.Module):
    """The three graphs, and a table of learned vectors for each of users, bundles and items."""

    def __init__(self, data: TrainingData, size: int) -> None:
        super().__init__()
        self.user_bundles, self.user_items = Graph(data.pairs), Graph(data.user_items)
        self.bundle_items = Graph(data.content.values)
        counts = data.n_users, data.n_targets, self.bundle_items.n_columns
        self.users, self.bundles, self.items = (xavier_table(count, size, gaussian=True) for count in counts)

    def drop(self, rates: tuple[float, float, float] = (0, 0, 0), generator: Generator | None = None) -> Dropped:
        """`rates` are for the user-item, user-bundle and bundle-item graphs. By default all three stay intact."""
        return Dropped(
            self.user_items.edges(rates[0], generator),
            self.user_bundles.edges(rates[1], generator),
            self.bundle_items.mean_weights(rates[2], generator),
        )

    def two_views(self, layers: int, dropped: Dropped) -> tuple[Views, Views]:
        """The views of all users, then of all bundles. A bundle's `items` view is the mean of its items' vectors."""
        history = _read_out(self.user_bundles, self.users, self.bundles, layers, dropped.user_bundles)
        users, items = _read_out(self.user_items, self.users, self.items, layers, dropped.user_items)
        return Views(history[0], users), Views(history[1], self.bundle_items.times(items, dropped.pooling))


def _read_out(graph: Graph, left: Tensor, right: Tensor, layers: int, edges: Edges) -> tuple[Tensor, Tensor]:
    """For both sides of `graph`, the input plus each layer's output at unit length. Layers are fed unscaled outputs."""
    left_sum, right_sum = left, right
    for _ in range(layers):
        left, right = graph.propagate(left, right, edges)
        left_sum, right_sum = left_sum + unit(left), right_sum + unit(right)
    return left_sum, right_sum
