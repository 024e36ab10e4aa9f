"""Losses on a linear layer with very many outputs, such as one for each item.

Each loss is computed together with its gradient, on a part of the (batch, outputs) logits at a time.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

#: Rows of the batch per matrix product. Fewer would be slower, and more would take more memory.
_PRODUCT_ROWS = 1024
#: On a CPU, the head is given about this many logits at a time, so that its passes over them stay in the cache.
_CACHED_CELLS = 1 << 20
#: A product of this many numbers from 0.5 to 1 is still far from underflow.
_FACTORS = 32

#: `head(logits, gradient, rows)` returns the vector of loss terms for the slice `rows` of the batch, and writes the
#: gradient of their sum into `gradient`. It may overwrite `logits`. Both arrays are reused between calls, because
#: allocating arrays of this size costs more than a pass over them.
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
        few = _PRODUCT_ROWS if hidden.is_cuda else min(max(_CACHED_CELLS // len(weight), 1), _PRODUCT_ROWS)
        chunk_array, small_array = (
            wide_array(hidden, min(rows, len(hidden)), len(weight)) for rows in (_PRODUCT_ROWS, few)
        )
        terms = []
        for start in range(0, len(hidden), _PRODUCT_ROWS):
            chunk = slice(start, start + _PRODUCT_ROWS)
            inputs = hidden[chunk]
            gradient = torch.mm(inputs, weight.T, out=chunk_array[: len(inputs)])  # the logits, until the head is done
            for offset, part in zip(range(start, len(hidden), few), gradient.split(few), strict=False):
                logits = torch.add(part, bias, out=small_array[: len(part)])
                terms.append(head(logits, part, slice(offset, offset + len(part))))
                to_bias += part.sum(0)
            torch.mm(gradient, weight, out=to_hidden[chunk])
            to_weight.addmm_(gradient.T, inputs)
        ctx.gradients = to_hidden, to_weight, to_bias
        summed = torch.stack(terms).sum(0)
        ctx.mark_non_differentiable(summed)
        return summed.sum().to(hidden.dtype), summed

    @staticmethod
    def backward(ctx: Any, gradient: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        gradients, ctx.gradients = ctx.gradients, None
        return *(part.mul_(gradient) for part in gradients), None


def decoder_loss(hidden: Tensor, layer: nn.Linear, head: Head) -> tuple[Tensor, Tensor]:
    """The total loss that `head` gives to `layer(hidden)`, and the vector of its terms."""
    return _DecoderLoss.apply(hidden, layer.weight, layer.bias, head)


class _SoftplusSum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, hidden: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        to_hidden, to_weight, to_bias = torch.zeros_like(hidden), torch.empty_like(weight), torch.empty_like(bias)
        width = max(_CACHED_CELLS * (32 if hidden.is_cuda else 1) // len(hidden) // _FACTORS, 1) * _FACTORS
        total, arrays = hidden.new_zeros((), dtype=torch.float64), hidden.new_empty(2, width, len(hidden))
        for start in range(0, len(weight), width):
            tile = slice(start, start + width)
            logits, chances = arrays[:, : len(weight[tile])]
            torch.sigmoid(torch.addmm(bias[tile, None], weight[tile], hidden.T, out=logits), out=chances)
            to_hidden.addmm_(chances.T, weight[tile])
            torch.mm(chances, hidden, out=to_weight[tile])
            torch.sum(chances, 1, out=to_bias[tile])
            # softplus(x) = max(x, 0) - log(sigmoid(|x|)), and one logarithm serves a product of many.
            likelier = torch.maximum(chances, 1 - chances, out=chances)
            groups = likelier.unflatten(0, (-1, _FACTORS)).prod(1) if len(likelier) == width else likelier
            total += logits.relu_().sum() - groups.log().sum()
        ctx.gradients = to_hidden, to_weight, to_bias
        return total.to(hidden.dtype)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, ...]:
        gradients, ctx.gradients = ctx.gradients, None
        return tuple(part.mul_(gradient) for part in gradients)


def softplus_sum(hidden: Tensor, layer: nn.Linear) -> Tensor:
    """`softplus(layer(hidden)).sum()`, without holding all logits in memory."""
    return _SoftplusSum.apply(hidden, layer.weight, layer.bias)
