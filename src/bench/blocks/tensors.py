"""Small tensor operations that most models need."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Generator, Tensor, nn

#: Draws the first weights of a matrix, given its numbers of rows and columns.
Initialiser = Callable[[int, int], Tensor]


def constant(values: np.ndarray | Tensor, dtype: torch.dtype | None = None) -> Tensor:
    """A buffer for values computed from the data. It moves to its module's device, and is not saved with weights."""
    return nn.Buffer(torch.as_tensor(values, dtype=dtype), persistent=False)


def rows(table: Tensor, ids: Tensor) -> Tensor:
    """`table[ids]`. Plain indexing is slower, and sums its gradient in an order that depends on threads' timing."""
    if ids.ndim == 1:
        return table.index_select(0, ids)
    return table.index_select(0, ids.reshape(-1)).view(*ids.shape, *table.shape[1:])


class _Unit(torch.autograd.Function):
    """`functional.normalize`, with a gradient that takes fewer passes over memory than autograd's."""

    @staticmethod
    def forward(ctx: Any, vectors: Tensor) -> Tensor:
        scale = torch.linalg.vector_norm(vectors, dim=-1, keepdim=True).clamp_(min=1e-12).reciprocal_()
        result = vectors * scale
        ctx.save_for_backward(result, scale)
        return result

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        result, scale = ctx.saved_tensors
        scratch = gradient * result
        return torch.addcmul(gradient, result, scratch.sum(-1, keepdim=True), value=-1, out=scratch).mul_(scale)


def unit(vectors: Tensor) -> Tensor:
    """Rows of length 1. A zero row stays zero."""
    return _Unit.apply(vectors)


class _Tanh(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor) -> Tensor:
        result = (2 * values).sigmoid_().mul_(2).sub_(1)
        ctx.save_for_backward(result)
        return result

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return torch.ops.aten.tanh_backward(gradient, *ctx.saved_tensors)


def tanh(values: Tensor) -> Tensor:
    """tanh by way of a sigmoid, which on a CPU can be three times as fast for large arrays. The error is below 3e-7."""
    return values.tanh() if values.is_cuda or values.numel() < 50_000 else _Tanh.apply(values)


class _Gram(torch.autograd.Function):
    """W^T W, whose gradient needs one product and not two."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor) -> Tensor:
        ctx.save_for_backward(weight)
        return weight.T @ weight

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return ctx.saved_tensors[0] @ (gradient + gradient.T)


def gram(weight: Tensor) -> Tensor:
    return _Gram.apply(weight)


def uniform(shape: tuple[int, ...], generator: Generator) -> Tensor:
    return torch.rand(shape, generator=generator, device=generator.device)


def normal(shape: tuple[int, ...], generator: Generator) -> Tensor:
    return torch.randn(shape, generator=generator, device=generator.device)


def sample_gaussian(parameters: Tensor, generator: Generator) -> Tensor:
    """(n, d) draws from diagonal Gaussians. Each row of the (n, 2 d) `parameters` holds means, then log-variances."""
    mean, log_variance = parameters.chunk(2, 1)
    return mean + (log_variance / 2).exp() * normal(mean.shape, generator)


def integers(high: int, shape: tuple[int, ...], generator: Generator) -> Tensor:
    return torch.randint(high, shape, generator=generator, device=generator.device)


def dropout(values: Tensor, rate: float, generator: Generator | None) -> Tensor:
    """Inverted dropout. Without a generator, as in evaluation, nothing is dropped."""
    if generator is None or not rate:
        return values
    return values * ((uniform(values.shape, generator) >= rate) / (1 - rate))


def xavier_table(count: int, size: int, *, gaussian: bool = False) -> nn.Parameter:
    initialise = nn.init.xavier_normal_ if gaussian else nn.init.xavier_uniform_
    return nn.Parameter(initialise(torch.empty(count, size)))


def linear(inputs: int, outputs: int, initialise: Initialiser) -> nn.Linear:
    """A linear layer whose weights come from `initialise`, and whose bias is zero."""
    layer = nn.Linear(inputs, outputs)
    with torch.no_grad():
        layer.weight.copy_(initialise(outputs, inputs))
        layer.bias.zero_()
    return layer


def xavier_linear(inputs: int, outputs: int) -> nn.Linear:
    return linear(inputs, outputs, xavier_table)


def small_normal(*shape: int) -> Tensor:
    """TensorFlow's truncated normal with deviation 0.01."""
    return nn.init.trunc_normal_(torch.empty(shape), std=0.01, a=-0.02, b=0.02)
