"""The Gaussian forward process of a diffusion model (Ho, Jain and Abbeel, NeurIPS 2020)."""

import torch
from torch import Generator, Tensor, nn
from torch.nn import functional

from bench.blocks.tensors import constant, gram, normal


class Schedule(nn.Module):
    """Coefficients for linearly spaced betas. Index 0 is step 1."""

    def __init__(self, steps: int, beta_start: float, beta_end: float) -> None:
        super().__init__()
        beta = torch.linspace(beta_start, beta_end, steps, dtype=torch.float64)
        alpha_bar = (1 - beta).cumprod(0)
        before = functional.pad(alpha_bar[:-1], (1, 0), value=1)
        self.signal = constant(alpha_bar.sqrt().float())
        self.noise = constant((1 - alpha_bar).sqrt().float())
        self.from_clean = constant((before.sqrt() * beta / (1 - alpha_bar)).float())
        self.from_noisy = constant(((1 - beta).sqrt() * (1 - before) / (1 - alpha_bar)).float())

    def posterior_mean(self, clean: Tensor, noisy: Tensor, times: Tensor) -> Tensor:
        """The mean of q(x_{t-1} | x_t, x_0) (equation 7 of the paper), for (n, items) inputs and (n,) `times`."""
        return self.from_clean[times, None] * clean + self.from_noisy[times, None] * noisy


def encoded_noise(weight: Tensor, count: int, generator: Generator) -> Tensor:
    """(count, d) draws of `noise @ weight` for standard normal noise, with `weight` of shape (items, d).

    They are Gaussian with covariance W^T W, so they can be drawn in d dimensions through its Cholesky factor.
    """
    n_items, size = weight.shape
    if n_items < 4 * size:  # nothing to gain, and W^T W may be singular
        return normal((count, n_items), generator).to(weight.dtype) @ weight
    factor = torch.linalg.cholesky_ex(gram(weight).double()).L.to(weight.dtype)
    return normal((count, size), generator).to(weight.dtype) @ factor.T
