"""The tower that DropoutNet, Heater and GAR put on top of pretrained factors."""

import torch
from torch import Generator, Tensor, nn

from bench.blocks.tensors import Initialiser, dropout, linear, tanh
from bench.features.scaling import standardise


class Tower(nn.Module):
    """The layers after a first linear layer: batch normalisation, tanh, dropout, and a linear output."""

    def __init__(self, hidden: int, outputs: int, initialise: Initialiser, rate: float = 0.0) -> None:
        super().__init__()
        self.norm, self.output, self.rate = nn.BatchNorm1d(hidden, eps=1e-3), linear(hidden, outputs, initialise), rate

    def forward(self, hidden: Tensor, generator: Generator | None = None) -> Tensor:
        return self.output(dropout(tanh(self.norm(hidden)), self.rate, generator if self.training else None))


def paired_scores(left: Tower, left_hidden: Tensor, right: Tower, right_hidden: Tensor) -> Tensor:
    """(n,) the inner products of `left(left_hidden)` and `right(right_hidden)`, row by row, without dropout.

    Where it is cheaper, the two output layers are first multiplied into one matrix, which each row then passes alone.
    """
    first, second = tanh(left.norm(left_hidden)), tanh(right.norm(right_hidden))
    count, (outputs, hidden) = len(first), left.output.weight.shape
    if hidden * (count + outputs) >= 2 * outputs * count:
        return torch.linalg.vecdot(left.output(first), right.output(second))
    (weight, bias), (other_weight, other_bias) = left.output.parameters(), right.output.parameters()
    pulled = torch.addmm(bias @ other_weight, first, weight.T @ other_weight)
    return torch.linalg.vecdot(pulled, second) + first @ (other_bias @ weight) + bias @ other_bias


def standardised(factors: Tensor, limit: float = 5.0) -> Tensor:
    """`factors` with zero mean and unit variance in each column, clipped to `limit`. Rows of zeros stay zero."""
    return torch.from_numpy(standardise(factors.cpu().numpy(), limit)).to(factors.device)
