"""Losses that several models share."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

from bench.blocks.tensors import unit

#: The terms of one step's loss by name, among them `loss`.
Losses = Mapping[str, Tensor]


def bpr(scores: Tensor) -> Tensor:
    """The (n,) Bayesian personalised ranking losses of (n, 2) scores. Column 0 is the positive's score."""
    return functional.softplus(scores[:, 1] - scores[:, 0])


def click(scores: Tensor) -> Tensor:
    """Mean binary cross-entropy of (n, 1 + negatives) logits whose column 0 is the positive's."""
    return (functional.softplus(scores).sum() - scores[:, 0].sum()) / scores.numel()


def first_is_right(logits: Tensor) -> Tensor:
    """Softmax cross-entropy over the last axis, with entry 0 as the right answer."""
    return logits.logsumexp(-1) - logits[..., 0]


def contrast(anchors: Tensor, others: Tensor, counts: Tensor, temperature: float) -> Tensor:
    """The InfoNCE loss in which `others[i]` is the positive of `anchors[i]`, and all other rows are negatives.

    Row i counts as if the batch held it `counts[i]` times.
    """
    counts = counts.to(anchors.dtype)
    logits = torch.addmm(counts.log(), unit(anchors) / temperature, unit(others).T)
    own = torch.arange(len(counts), device=counts.device)
    return (functional.cross_entropy(logits, own, reduction="none") + counts.log()) @ counts / counts.sum()
