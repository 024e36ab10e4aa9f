"""The tower that DropoutNet, Heater and GAR put on top of pretrained factors."""

from collections.abc import Callable

import torch
from torch import Generator, Tensor, nn

from bench.blocks.tensors import dropout
from bench.features.scaling import standardise

Initialiser = Callable[[int, int], Tensor]


def linear(inputs: int, outputs: int, initialise: Initialiser) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    with torch.no_grad():
        layer.weight.copy_(initialise(outputs, inputs))
        layer.bias.zero_()
    return layer


class Tower(nn.Module):
    """What follows a first linear layer: batch normalisation, tanh, dropout, and a linear output."""

    def __init__(self, hidden: int, outputs: int, initialise: Initialiser, rate: float = 0.0) -> None:
        super().__init__()
        self.norm, self.output, self.rate = nn.BatchNorm1d(hidden, eps=1e-3), linear(hidden, outputs, initialise), rate

    def forward(self, hidden: Tensor, generator: Generator | None = None) -> Tensor:
        return self.output(dropout(self.norm(hidden).tanh(), self.rate, generator if self.training else None))


def standardised(factors: Tensor, limit: float = 5.0) -> Tensor:
    return torch.from_numpy(standardise(factors.cpu().numpy(), limit)).to(factors.device)
