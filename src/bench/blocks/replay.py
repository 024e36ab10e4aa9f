"""Runs many tiny training steps from one recorded CUDA graph, because launching kernels would dominate their time."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from bench.blocks.losses import Losses
from bench.blocks.tensors import rows

#: Steps that run as usual first, so that the optimiser's state and the libraries' buffers exist.
_WARM_UP = 3


def replayed(step: Callable[..., Losses], *tables: Tensor) -> Iterator[Losses]:
    """`map(step, *tables)` on a CUDA device. Each result is overwritten by the next.

    `step` is recorded once. So it must not wait for the device, and its shapes and Python values must not change.
    """
    count, row = len(tables[0]), tables[0].new_zeros(1, dtype=torch.long)

    def next_step() -> Losses:
        losses = step(*(rows(table, row)[0] for table in tables))
        row.add_(1)
        return losses

    usual, side, graph = torch.cuda.current_stream(), torch.cuda.Stream(), torch.cuda.CUDAGraph()
    side.wait_stream(usual)
    with torch.cuda.stream(side):
        first = [next_step() for _ in range(min(_WARM_UP, count))]
    usual.wait_stream(side)
    yield from first
    with torch.cuda.graph(graph, stream=side):  # this runs nothing
        losses = next_step()
    for _ in range(count - len(first)):
        graph.replay()
        yield losses
