"""Content as a network's input: standardised dense vectors for text, the sparse item vector for bundles."""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from bench.blocks.sparse import Sparse
from bench.blocks.tensors import Initialiser, constant, rows, unit


class ContentInput(nn.Module):
    """The (targets, width) content matrix x. With `unit_length`, its rows are scaled to length 1."""

    def __init__(self, values: csr_array | np.ndarray, *, unit_length: bool = False) -> None:
        """`values` is dense, or sparse and binary."""
        super().__init__()
        self.width = int(values.shape[1])
        self.sparse = None if isinstance(values, np.ndarray) else Sparse(values)
        if self.sparse is None:
            dense = torch.from_numpy(values)
            self.dense = constant(unit(dense) if unit_length else dense)
        elif unit_length:
            self.sparse.values = constant(self.sparse.lengths(self.sparse.owners).rsqrt())

    def times(self, targets: Tensor, weight: Tensor, *, squared: bool = False) -> Tensor:
        """x[targets] @ weight for `targets` of any shape; with `squared`, x's entries are squared first."""
        if self.sparse is None:
            inputs = rows(self.dense, targets)
            return (inputs.square() if squared else inputs) @ weight
        taken = self.sparse.take(targets.reshape(-1))
        taken = taken._replace(values=taken.values.square()) if squared else taken
        return taken.times(weight).view(*targets.shape, -1)


class ContentLinear(nn.Module):
    """A linear layer on the content of targets. It maps (n,) target ids to (n, size) outputs."""

    def __init__(self, content: ContentInput, size: int, initialise: Initialiser) -> None:
        super().__init__()
        self.content = content
        self.weight = nn.Parameter(initialise(content.width, size).detach())
        self.bias = nn.Parameter(torch.zeros(size))

    def forward(self, targets: Tensor) -> Tensor:
        return self.content.times(targets, self.weight) + self.bias
