"""Propagation on a bipartite graph, mean pooling and edge dropout."""

from typing import NamedTuple

from scipy.sparse import csr_array
from torch import Generator, Tensor

from bench.blocks.sparse import Sparse
from bench.blocks.tensors import constant, uniform

_EPSILON = 1e-8


class Edges(NamedTuple):
    """The weight of each edge in each direction."""

    to_rows: Tensor
    to_columns: Tensor


class Graph(Sparse):
    """The graph of a binary matrix, whose rows and columns are the two kinds of node."""

    def __init__(self, matrix: csr_array) -> None:
        super().__init__(matrix)
        self.intact = constant(self._symmetric(self.values))

    def _symmetric(self, kept: Tensor) -> Tensor:
        row_scale = 1 / (self.row_sums(kept).sqrt() + _EPSILON)
        column_scale = 1 / (self.column_sums(kept).sqrt() + _EPSILON)
        return kept * row_scale.index_select(0, self.owners) * column_scale.index_select(0, self.columns)

    def _survivors(self, rate: float, generator: Generator | None) -> Tensor:
        if generator is None or not rate:
            return self.values
        return self.values * (uniform(self.values.shape, generator) >= rate)

    def edges(self, rate: float = 0.0, generator: Generator | None = None) -> Edges:
        """Symmetrically normalised edge weights, after dropping each direction of each edge with chance `rate`."""
        if generator is None or not rate:
            return Edges(self.intact, self.intact)
        return Edges(*(self._symmetric(self._survivors(rate, generator)) for _ in range(2)))

    def propagate(self, row_nodes: Tensor, column_nodes: Tensor, edges: Edges | None = None) -> tuple[Tensor, Tensor]:
        """One LightGCN layer: each node's new vector is the weighted sum of its neighbours' vectors."""
        to_rows, to_columns = edges or self.edges()
        return self.times(column_nodes, to_rows), self.transposed_times(row_nodes, to_columns)

    def mean_weights(self, rate: float = 0.0, generator: Generator | None = None) -> Tensor:
        """Weights with which `times` averages over the entries of a row that survive dropout. An empty row gives 0."""
        kept = self._survivors(rate, generator)
        return kept / (self.row_sums(kept) + _EPSILON).index_select(0, self.owners)
