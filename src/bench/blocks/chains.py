"""A chain is a product of several fixed matrices that is too large to form. Its rows are computed a few at a time."""

from functools import cached_property

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from bench.blocks.sparse import csr_times

#: A product of two sparse matrices takes about this many times as long per term as one with a dense matrix.
_SPARSE_COST = 40


class Link:
    """One matrix of a chain. Its transpose is computed once, for all the chains that hold this link."""

    def __init__(self, matrix: csr_array | np.ndarray) -> None:
        self.matrix = (
            matrix.astype(np.float32) if isinstance(matrix, np.ndarray) else csr_array(matrix, dtype=np.float32)
        )

    @cached_property
    def T(self) -> "Link":
        return Link(self.matrix.T)


Chain = tuple[Link, ...]


def transposed(chain: Chain) -> Chain:
    return tuple(link.T for link in reversed(chain))


def chain_rows(chain: Chain, ids: np.ndarray) -> Tensor:
    """The rows `ids` of the chain's product, as a dense array. Partial products stay sparse while that is cheaper."""
    links = iter(chain)
    product = next(links).matrix[ids]
    for link in links:
        if isinstance(product, csr_array) and isinstance(link.matrix, csr_array):
            if _SPARSE_COST * product.nnz < np.prod(product.shape):
                product = product @ link.matrix
                continue
            product = product.toarray(order="F")
        if isinstance(link.matrix, csr_array):
            product = csr_times(link.T.matrix, torch.from_numpy(product.T)).numpy().T
        elif isinstance(product, csr_array):
            product = product @ link.matrix
        else:
            product = (torch.from_numpy(product) @ torch.from_numpy(link.matrix)).numpy()
    return torch.from_numpy(product.toarray() if isinstance(product, csr_array) else product)
