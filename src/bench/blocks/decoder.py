"""A loss on a very wide linear layer, formed with its gradient a few rows at a time."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

CHUNK_ROWS = 256

#: Takes the logits of some rows, an array of their shape, and their slice of the batch. Returns those rows' loss terms
#: as a vector, and fills the array with the gradient of the terms' sum. It may overwrite the logits. Both arrays are
#: used again, since allocating ones of this size costs more than a pass over them.
Head = Callable[[Tensor, Tensor, slice], Tensor]


def wide_array(like: Tensor, count: int, width: int) -> Tensor:
    """An empty (count, width) array for a product to write into.

    Its rows start on cache lines, an odd number of them apart. A CPU product into rows that do not is a third slower.
    """
    lines = -(-width // 16) | 1
    return like.new_empty(count, 16 * lines)[:, :width]


class _DecoderLoss(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, hidden: Tensor, weight: Tensor, bias: Tensor, head: Head) -> tuple[Tensor, Tensor]:
        to_hidden, to_weight, to_bias = torch.empty_like(hidden), torch.zeros_like(weight), torch.zeros_like(bias)
        scratch = [wide_array(hidden, min(CHUNK_ROWS, len(hidden)), len(weight)) for _ in range(2)]
        terms = []
        for start in range(0, len(hidden), CHUNK_ROWS):
            chunk = slice(start, start + CHUNK_ROWS)
            inputs = hidden[chunk]
            logits, gradient = (array[: len(inputs)] for array in scratch)
            terms.append(head(torch.mm(inputs, weight.T, out=logits).add_(bias), gradient, chunk))
            torch.mm(gradient, weight, out=to_hidden[chunk])
            to_weight.addmm_(gradient.T, inputs)
            to_bias += gradient.sum(0)
        ctx.gradients = to_hidden, to_weight, to_bias
        summed = torch.stack(terms).sum(0)
        ctx.mark_non_differentiable(summed)
        return summed.sum().to(hidden.dtype), summed

    @staticmethod
    def backward(ctx: Any, gradient: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        gradients, ctx.gradients = ctx.gradients, None
        return *(part.mul_(gradient) for part in gradients), None


def decoder_loss(hidden: Tensor, layer: nn.Linear, head: Head) -> tuple[Tensor, Tensor]:
    """The total loss of `layer(hidden)` under `head`, and its terms. No (batch, outputs) array is made."""
    return _DecoderLoss.apply(hidden, layer.weight, layer.bias, head)
