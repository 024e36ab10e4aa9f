"""Many shifted linear systems at once, by conjugate gradients."""

from collections.abc import Callable

import torch
from torch import Tensor

from bench.errors import BenchError

_MAX_STEPS = 5000


def solve_shifted(
    product: Callable[[Tensor], Tensor], shift: Tensor | float, right: Tensor, tolerance: float
) -> Tensor:
    """Solve (A + shift[j] I) x = right[:, j] for each column j. `product` applies the positive semi-definite A.

    Each column stops at its own relative residual, so that it does not depend on the others.
    """
    solution, residual, direction = torch.zeros_like(right), right.clone(), right.clone()
    error = residual.square().sum(0)
    goal = error * tolerance**2
    for _ in range(_MAX_STEPS):
        active = error > goal
        if not active.any():
            return solution
        image = product(direction).add_(direction * shift)
        step = torch.where(active, error / (direction * image).sum(0), 0)
        solution.addcmul_(direction, step)
        residual.addcmul_(image, step, value=-1)
        error, before = residual.square().sum(0), error
        direction.mul_(torch.where(active, error / before, 0)).add_(residual)
    raise BenchError(f"a linear system did not converge in {_MAX_STEPS} steps; regularise it more")
