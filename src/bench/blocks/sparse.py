"""Products with fixed sparse matrices.

They run on `embedding_bag`, which is a CSR product: it is fast and repeatable on CPU and on CUDA alike, and a matrix
is then a few plain tensors that move with their module.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.nn import functional

from bench.blocks.tensors import constant, rows


def _product(starts: Tensor, columns: Tensor, values: Tensor, dense: Tensor) -> Tensor:
    weights = values.to(dense.dtype)
    return functional.embedding_bag(
        columns, dense.contiguous(), starts, mode="sum", per_sample_weights=weights, include_last_offset=True
    )


def csr_times(matrix: csr_array, dense: Tensor) -> Tensor:
    """`matrix` @ `dense` on the CPU, without gradients. It is several times as fast as SciPy's."""
    starts, columns = torch.from_numpy(matrix.indptr), torch.from_numpy(matrix.indices)
    return _product(starts, columns, torch.from_numpy(matrix.data), dense)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, dense: Tensor, matrix: tuple[Tensor, Tensor, Tensor], transposed: Any) -> Tensor:
        ctx.transposed = transposed
        return _product(*matrix, dense.detach())

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        starts, columns, values = ctx.transposed()
        return _product(starts, columns, values, gradient), None, None


def _transposed(owners: Tensor, columns: Tensor, values: Tensor, n_columns: int) -> tuple[Tensor, Tensor, Tensor]:
    order = columns.int().argsort(stable=True)  # a radix sort, so half the bytes take half the time
    counts = columns.new_zeros(n_columns).scatter_add_(0, columns, torch.ones_like(columns))
    return functional.pad(counts.cumsum(0), (1, 0)), rows(owners, order), rows(values, order)


class SparseRows(NamedTuple):
    """Some rows of a sparse matrix, packed: entry e is at (`owners[e]`, `columns[e]`)."""

    starts: Tensor
    owners: Tensor
    columns: Tensor
    values: Tensor

    def times(self, dense: Tensor) -> Tensor:
        """(rows, d) product with `dense`, of shape (columns, d)."""
        matrix = self.starts, self.columns, self.values
        return _Product.apply(dense, matrix, lambda: _transposed(self.owners, self.columns, self.values, len(dense)))

    def dense(self, n_columns: int) -> Tensor:
        result = self.values.new_zeros(len(self.starts) - 1, n_columns)
        return result.index_put_((self.owners, self.columns), self.values)


class Sparse(nn.Module):
    """A fixed sparse matrix M, stored with its transpose. Entry e, in row order, is at (`owners[e]`, `columns[e]`)."""

    def __init__(self, matrix: csr_array) -> None:
        super().__init__()
        self.n_rows, self.n_columns = map(int, matrix.shape)
        owners = np.repeat(np.arange(self.n_rows), np.diff(matrix.indptr))
        order = np.argsort(matrix.indices, kind="stable")
        self.starts = constant(matrix.indptr, torch.long)
        self.owners = constant(owners)
        self.columns = constant(matrix.indices, torch.long)
        self.values = constant(matrix.data, torch.float32)
        self.column_order = constant(order)
        self.column_starts = constant(np.searchsorted(matrix.indices[order], np.arange(self.n_columns + 1)))
        self.column_owners = constant(owners[order])

    def _by_rows(self, values: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
        return self.starts, self.columns, self.values if values is None else values

    def _by_columns(self, values: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
        ordered = (self.values if values is None else values).index_select(0, self.column_order)
        return self.column_starts, self.column_owners, ordered

    def times(self, dense: Tensor, values: Tensor | None = None) -> Tensor:
        """M @ dense. `values` replaces the entries' values."""
        return _Product.apply(dense, self._by_rows(values), lambda: self._by_columns(values))

    def transposed_times(self, dense: Tensor, values: Tensor | None = None) -> Tensor:
        """M.T @ dense."""
        return _Product.apply(dense, self._by_columns(values), lambda: self._by_rows(values))

    def row_sums(self, values: Tensor) -> Tensor:
        return values.new_zeros(self.n_rows).index_add_(0, self.owners, values)

    def column_sums(self, values: Tensor) -> Tensor:
        return values.new_zeros(self.n_columns).index_add_(0, self.columns, values)

    def lengths(self, ids: Tensor) -> Tensor:
        return self.starts[ids + 1] - self.starts[ids]

    def take(self, ids: Tensor) -> SparseRows:
        lengths = self.lengths(ids)
        starts = functional.pad(lengths.cumsum(0), (1, 0))
        owners = torch.repeat_interleave(lengths)
        entries = torch.arange(len(owners), device=ids.device) + rows(self.starts[ids] - starts[:-1], owners)
        return SparseRows(starts, owners, rows(self.columns, entries), rows(self.values, entries))

    def dense_rows(self, ids: Tensor) -> Tensor:
        """M[ids] as a dense (len(ids), columns) array."""
        return self.take(ids).dense(self.n_columns)


class _SampledDots(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, anchors: Tensor, table: Tensor, ids: Tensor) -> Tensor:
        ctx.save_for_backward(anchors, table, ids)
        # The gradient of a weighted sum of rows, with respect to its weights, is these inner products.
        with torch.enable_grad():
            weights = anchors.new_zeros(ids.shape, requires_grad=True)
            sums = functional.embedding_bag(ids, table.detach(), mode="sum", per_sample_weights=weights)
        return torch.autograd.grad(sums, weights, anchors)[0]

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        anchors, table, ids = (saved.detach() for saved in ctx.saved_tensors)
        count, width = ids.shape
        starts = torch.arange(count + 1, device=ids.device) * width
        owners = torch.arange(count * width, device=ids.device) // width
        columns, values = ids.reshape(-1), gradient.reshape(-1)
        to_table = _product(*_transposed(owners, columns, values, len(table)), anchors)
        return _product(starts, columns, values, table), to_table, None


def sampled_dots(anchors: Tensor, table: Tensor, ids: Tensor) -> Tensor:
    """(n, k) inner products of `anchors[i]` with `table[ids[i, j]]`, without the (n, k, d) array of those rows."""
    return _SampledDots.apply(anchors.contiguous(), table.contiguous(), ids.contiguous())


class _GroupSums(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weights: Tensor, vectors: Tensor, starts: Tensor, owners: Tensor) -> Tensor:
        (count, width), groups = weights.shape, len(starts) - 1
        ids = owners[:, None] + groups * torch.arange(width, device=owners.device)
        ctx.save_for_backward(weights, vectors, ids)
        first = (starts[:-1] + count * torch.arange(width, device=owners.device)[:, None]).flatten()
        members = torch.arange(count, device=owners.device).repeat(width)
        sums = functional.embedding_bag(
            members, vectors.detach(), first, mode="sum", per_sample_weights=weights.detach().T.flatten()
        )
        return sums.view(width, groups, -1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        weights, vectors, ids = (saved.detach() for saved in ctx.saved_tensors)
        # One call gives both: the weighted sums of the gradient's rows, and their inner products with the vectors.
        with torch.enable_grad():
            weights.requires_grad_()
            to_vectors = functional.embedding_bag(
                ids, gradient.flatten(0, 1).contiguous(), mode="sum", per_sample_weights=weights
            )
        return torch.autograd.grad(to_vectors, weights, vectors)[0], to_vectors.detach(), None, None


def group_sums(weights: Tensor, vectors: Tensor, groups: SparseRows) -> Tensor:
    """(k, rows, d) weighted sums of the (e, d) `vectors` of each row's entries, for each column of (e, k) `weights`."""
    return _GroupSums.apply(weights.contiguous(), vectors.contiguous(), groups.starts, groups.owners)
