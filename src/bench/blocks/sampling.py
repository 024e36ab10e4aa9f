"""Batches of training pairs, and negatives for them."""

from typing import Literal

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Generator, Tensor, nn

from bench.blocks.sparse import Sparse
from bench.blocks.tensors import constant, integers, rows
from bench.data.split import TrainingData

#: The side from which a model draws its negatives. Papers draw items, and where users are cold those are the `others`.
NegativeSide = Literal["targets", "others"]


def batches(count: int, size: int, generator: Generator, *, drop_last: bool = False) -> tuple[Tensor, ...]:
    """One shuffled pass over `range(count)`. `drop_last` drops a short last batch, unless it is the only one."""
    order = torch.randperm(count, generator=generator, device=generator.device)
    return order[: count - count % size if drop_last and count > size else count].split(size)


def choose(pool: Tensor, shape: tuple[int, ...], generator: Generator) -> Tensor:
    """Uniform draws from the vector `pool`, with replacement."""
    return pool[integers(len(pool), shape, generator)]


def _below(limits: Tensor, count: int, generator: Generator) -> Tensor:
    """(len(limits), count) uniform integers below each limit."""
    return integers(1 << 62, (len(limits), count), generator) % limits[:, None]


def positives(matrix: Sparse, ids: Tensor, count: int, generator: Generator) -> Tensor:
    """(len(ids), count) columns, uniform over the entries of each row. No row may be empty."""
    return matrix.columns[matrix.starts[ids, None] + _below(matrix.lengths(ids), count, generator)]


class Negatives(nn.Module):
    """Draws negatives for rows of `matrix`: uniformly among the columns in `pool` in which the row has no entry.

    It needs no rejection step. A row that has an entry in every such column draws from the whole pool.
    """

    def __init__(self, matrix: csr_array, pool: np.ndarray) -> None:
        super().__init__()
        taken = csr_array(matrix[:, pool])
        taken.sort_indices()
        lengths = np.diff(taken.indptr).astype(np.int64)
        owners = np.repeat(np.arange(len(lengths)), lengths)
        free_before = taken.indices - (np.arange(taken.nnz) - taken.indptr[owners])
        full = lengths == len(pool)
        lengths[full] = 0
        self.pool = constant(pool, torch.long)
        self.free = constant(len(pool) - lengths)
        self.starts = constant(np.cumsum(lengths) - lengths)
        self.keys = constant((owners * len(pool) + free_before)[~full[owners]])

    def draw(self, ids: Tensor, count: int, generator: Generator) -> Tensor:
        """(len(ids), count) columns, with replacement."""
        # The r-th free column is r plus the number of taken ones that have at most r free columns before them.
        rank = _below(self.free[ids], count, generator)
        skipped = torch.searchsorted(self.keys, ids[:, None] * len(self.pool) + rank, right=True)
        return rows(self.pool, rank + skipped - self.starts[ids, None])


class Examples(nn.Module):
    """The training pairs, and the one sampler of negatives for them. `side` says where the negatives come from.

    `targets` draws warm targets, and `all-targets` also cold ones. `others` draws from the side that has no content.
    `ranked` draws from the side that the task lists, because a pairwise loss only learns to order that side.

    A `checked` negative never forms a training pair. An unchecked one is any id of its side that has a training pair.
    """

    def __init__(
        self, data: TrainingData, side: NegativeSide | Literal["ranked", "all-targets"], *, checked: bool = True
    ) -> None:
        super().__init__()
        users, targets = data.pairs.nonzero()
        self.users, self.targets = constant(users, torch.long), constant(targets, torch.long)
        self.draws_users = side == "others" or (side == "ranked" and not data.ranks_targets)
        if self.draws_users:
            self.negatives = Negatives(csr_array(data.pairs.T), np.arange(data.n_users))
        else:
            self.negatives = Negatives(data.pairs, np.flatnonzero(data.warm | (side == "all-targets")))
        self.checked, self.paired = checked, constant(np.unique(users if self.draws_users else targets), torch.long)

    def __len__(self) -> int:
        return len(self.users)

    def negatives_for(self, users: Tensor, targets: Tensor, count: int, generator: Generator) -> Tensor:
        """(n, count) negatives for n training pairs."""
        if not self.checked:
            return choose(self.paired, (len(users), count), generator)
        return self.negatives.draw(targets if self.draws_users else users, count, generator)

    def beside(self, batch: Tensor, negatives: Tensor) -> tuple[Tensor, Tensor]:
        """Users and targets that broadcast to (len(batch), 1 + negatives). Column 0 is the training pair."""
        users, targets = self.users[batch, None], self.targets[batch, None]
        if self.draws_users:
            return torch.cat([users, negatives], 1), targets
        return users, torch.cat([targets, negatives], 1)

    def draw(self, batch: Tensor, count: int, generator: Generator) -> tuple[Tensor, Tensor]:
        """The pairs that `batch` numbers, each `beside` its `count` negatives."""
        return self.beside(batch, self.negatives_for(self.users[batch], self.targets[batch], count, generator))
